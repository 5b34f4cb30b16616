import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    # Workers that each start a thread for every core only slow each other down.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
