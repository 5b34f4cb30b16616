"""Keep libraries from taking code or settings from the working folder. It may be a stranger's."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

# `python -m`, with which launchers start their workers, would import from the working folder.
SAFE_PATH = {"PYTHONSAFEPATH": "1"}


def ignore_matplotlibrc() -> None:
    """Matplotlib reads that file as it is imported, and evaluates parts of it."""
    if Path("matplotlibrc").exists():
        with in_empty_folder():
            import matplotlib  # noqa: F401


@contextlib.contextmanager
def in_empty_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        yield


@contextlib.contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables.keys() & os.environ.keys()}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
