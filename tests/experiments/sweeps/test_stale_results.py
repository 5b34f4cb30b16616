"""A finished job is reused only while nothing that it depends on has changed."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hsicreg.cache import installed_code
from hsicreg.datasets import Dataset
from hsicreg.experiments.runs.provenance import data_digest, fingerprint

X = np.arange(8.0).reshape(2, 4)
REUSED = "(1 in an earlier attempt)"
PLUGIN = """
import hsicreg, stale_helper

@hsicreg.hookimpl
def hsicreg_kernels():
    return {}
"""


@pytest.fixture(autouse=True)
def forget_the_helper():
    yield
    sys.modules.pop("stale_helper", None)


def unfinished(hsicreg, *keys):
    """The second job always fails, so the same command resumes."""
    keys = [*keys, "method=pca", "embedding.n_components=2,0", "output=out"]
    return hsicreg.untracked("-m", *keys, status=1).out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"feature_names": list("abcd")}, {"feature_names": list("bacd")}),
        ({"label_text": ["1", "2"]}, {"label_text": ["01", "02"]}),
        ({"image_shape": (2, 2)}, {"image_shape": (1, 4)}),
        ({"y": np.array([0, 1])}, {"y": np.array([1, 0])}),
        ({"coordinates": X}, {"coordinates": X + 1}),
        ({"covariates": pd.DataFrame({"a": [1, 2]})}, {"covariates": pd.DataFrame({"b": [1, 2]})}),
        ({"X": pd.DataFrame(X)}, {"X": pd.DataFrame(X).astype({0: "category"})}),
        *(({key: "a"}, {key: "b"}) for key in ("id_name", "label_name", "batch_name", "array")),
    ],
)
def test_every_part_of_the_data_counts(before, after):
    datasets = [dataclasses.replace(Dataset(X), **parts) for parts in (before, before, after)]
    first, again, changed = (data_digest(each, fingerprint(each)) for each in datasets)
    assert first == again != changed


def test_swapped_names_fewer_rows_and_edited_code_each_run_the_job_again(hsicreg, cells, install):
    site = install("stale-plugin", PLUGIN).parent
    (site / "stale_helper.py").write_text("SCALE = 1")
    unfinished(hsicreg, *cells)
    assert REUSED in unfinished(hsicreg, *cells)
    text = Path("cells.csv").read_text(encoding="utf-8")
    for path, changed in [
        (Path("cells.csv"), text.replace("a,b", "b,a", 1)),
        (Path("cells.csv"), "\n".join(text.splitlines()[:61])),
        (site / "stale_helper.py", "SCALE = 2"),
    ]:
        path.write_text(changed, encoding="utf-8")
        assert REUSED not in unfinished(hsicreg, *cells)
    assert len(hsicreg.rows("out/0/embedding.csv")) == 60


def test_the_code_is_every_file_of_a_plugin_and_all_that_it_imports(install):
    site = install("stale-plugin").parent
    (site / "stale_plugin").mkdir()
    files = {"stale_plugin/__init__.py": PLUGIN, "stale_plugin/late.py": "", "stale_helper.py": ""}
    files["stale_plugin/table.txt"] = ""
    for name, text in files.items():
        (site / name).write_text(text)
    digests = [installed_code()]
    (site / "unrelated.py").write_text("")
    assert installed_code() == digests[0]
    for name, text in files.items():
        (site / name).write_text(text + "# edited")
        digests.append(installed_code())
    assert len(set(digests)) == len(files) + 1
