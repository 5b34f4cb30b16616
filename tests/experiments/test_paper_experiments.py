"""The paper's experiments, on small stand-ins for its data."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from hsicreg.experiments.cli import main

SMALL = ["embedding.n_components=4", "protocol.dimensions=[2]", "protocol.repeats=1"]


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def sweep(name, *overrides):
        quiet = ["tracking.enabled=false", "cache.enabled=false"]
        assert main(["-m", f"experiment={name}", *quiet, *overrides]) == 0
        paths = sorted(Path().glob("multirun/*/*/*/run.json"))
        results = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
        for params in (result["params"] for result in results):
            assert params["embedding.output_scale"] == "unit_norm"
            assert params["local"] == ("lle" if "local=lle" in overrides else "ltsa")
        return results

    return sweep


def images(classes, each, pixels=20):
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(classes), each)
    return rng.integers(200, size=(classes, pixels))[y] + rng.integers(55, size=(len(y), pixels)), y


def test_mnist_comes_from_openml_and_both_methods_search(experiment, monkeypatch):
    X, y = images(3, 30, pixels=784)
    asked = []

    def fetch_openml(**keys):
        asked.append(keys["data_id"])
        return X, y.astype(str).astype(object)

    monkeypatch.setattr("hsicreg.experiments.config.data.fetch_openml", fetch_openml)
    sizes = ["data.per_class=15", "protocol.train_size=10", "protocol.test_size=5"]
    plain, hsic = experiment("paper_mnist", "method=spectral", "local=lle", *sizes, *SMALL)
    assert set(asked) == {554}
    own = {"normalize_rows", "n_neighbors"}
    assert set(plain["chosen"]["knn_accuracy_d2"][0]) == own
    kernel = {"regularizers__hsic__width", "regularizers__hsic__weight"}
    assert set(hsic["chosen"]["knn_accuracy_d2"][0]) == own | kernel
    assert hsic["metrics"]["knn_accuracy"] > 0.8


def test_yaleb_runs_every_candidate_of_the_most_demanding_term(experiment):
    X, y = images(3, 15)
    savemat("faces.mat", {"fea": X, "gnd": y[:, None] + 1})
    only = ["method=spectral", "local=ltsa", "regularizers=[hsic]", "protocol.train_size=10"]
    (result,) = experiment("paper_yaleb", "data.path=faces.mat", *only, *SMALL)
    assert result["metrics"]["knn_accuracy"] > 0.8


def test_faces_are_read_from_columns(experiment, pictures):
    savemat("frey.mat", {"ff": images(1, 40, pixels=560)[0].T})
    results = experiment("paper_faces", "data.path=frey.mat")
    assert [result["params"]["regularizers"] for result in results] == ["none", "hsic"]
    assert len(next(Path().rglob("embedding.csv")).read_text().splitlines()) == 41


def test_toys_cover_six_surfaces(experiment):
    results = experiment("paper_toys", "data.n_samples=60", "regularizers=[hsic]")
    assert len({result["params"]["data"] for result in results}) == 6


@pytest.mark.parametrize(
    ("name", "source"), [("paper_yaleb", "dengcai"), ("paper_faces", "roweis")]
)
def test_a_missing_file_comes_with_its_source(name, source, experiment, capsys):
    one_job = ["method=spectral", "local=le", "regularizers=[]", "tracking.enabled=false"]
    assert main(["-m", f"experiment={name}", *one_job]) == 1
    assert source in capsys.readouterr().err
