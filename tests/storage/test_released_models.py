"""Files of every format version open whole. tests/fixtures/make_models.py wrote them."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fixtures.make_models import extras_of
from sklearn.pipeline import Pipeline

from hsicreg import load
from hsicreg.datasets import read_new_rows
from hsicreg.storage.archive import FORMAT_VERSION
from hsicreg.storage.classes import estimator_classes, record_classes
from hsicreg_plugins import LLE

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted(FIXTURES.glob("models_v*/*.hsicreg"))


def document(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("model.json").decode()


def expected_of(path):
    files = sorted(path.parent.glob("expected*.npz"))
    return {name: array for file in files for name, array in np.load(file).items()}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_transforms_as_it_did(path):
    expected, model = expected_of(path), load(path)
    new = expected[f"{path.stem}.input"]
    result = model.transform(new, **extras_of(model, new))
    np.testing.assert_allclose(result, expected[f"{path.stem}.output"], atol=1e-7)
    if (inverse := expected.get(f"{path.stem}.inverse")) is not None:
        estimator = model[-1] if isinstance(model, Pipeline) else model
        np.testing.assert_allclose(estimator.inverse_transform(result), inverse, atol=1e-6)


def test_version_1_keeps_its_settings_and_names():
    preprocess, embed = load(FIXTURES / "models_v1" / "pipeline.hsicreg")
    assert (preprocess.columns_, preprocess.label_name_) == (["x", "y", "höhe"], "side")
    assert isinstance(embed.local, LLE) and embed.local.reg == 0.01
    assert embed.regularizers["c"].reference.shape == (5, 3) and list(embed.lambdas_) == list("abc")
    np.testing.assert_allclose(embed.embedding_.T @ embed.embedding_, np.eye(2), atol=1e-9)


def test_every_version_and_every_class_has_a_fixture():
    documents = [document(path) for path in FILES]
    versions = {json.loads(text)["format_version"] for text in documents}
    assert versions == set(range(1, FORMAT_VERSION + 1))
    newest = [text for text in documents if json.loads(text)["format_version"] == FORMAT_VERSION]
    classes = set(re.findall(r'"class": "(\w+)"', "".join(newest)))
    assert classes == {*estimator_classes(), *record_classes()}


def test_version_1_reads_a_year_of_two_digits_as_it_did(tmp_path):
    """The model was fitted by f1c972a, on these very rows."""
    rows = pd.DataFrame({"when": [f"13 Feb {year}" for year in range(70, 80)], "x": range(10, 20)})
    model = load(FIXTURES / "short_years_f1c972a.hsicreg")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for X in (rows, read_new_rows(tmp_path / "rows.csv", model).X):
        dates = model.transform(X)[:, 1]
        assert (dates.mean(), dates.std()) == pytest.approx((0, 1)) and dates[5] > dates[6]
