"""A loaded model is the saved one."""

import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline

from hsicreg import (
    InputError,
    LowRank,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedMap,
    RegularizedProjection,
    Regularizer,
    load,
    save,
)
from hsicreg.datasets import Preprocessor
from hsicreg.hooks.registry import registry
from hsicreg_plugins import HSIC, LLE, SurrogateHSIC

RNG = np.random.default_rng(0)
X, NEW = RNG.random((90, 20)), RNG.random((7, 20))
X[:, :2] *= 6
Y = np.array(["low", "mid", "high"], object)[(X[:, 0] // 2).astype(int)]
COLUMNS = [f"größe {at}" for at in range(20)]

MODELS = {
    "every regularizer": RegularizedMap(regularizers=list(registry().regularizers), n_steps=20),
    "term objects": RegularizedEmbedding(
        local=LLE(reg=0.01),
        regularizers={"a": HSIC(weight=2), "b": SurrogateHSIC(reference=X[:9])},
    ),
    "no local term": RegularizedEmbedding(local=None),
    "kernel mapping": RegularizedEmbedding(out_of_sample="kernel"),
    "projection mapping": RegularizedEmbedding(out_of_sample="projection"),
    "label mapping": RegularizedEmbedding(regularizers=["label_hsic"], out_of_sample="labels"),
    "projection": RegularizedProjection(),
    "tuned": RegularizedEmbeddingCV(),
    "approximate search": RegularizedEmbedding(neighbors="approximate"),
    "metric": RegularizedEmbedding(local="le", metric="minkowski", metric_params={"p": 1}),
    "pipeline": Pipeline(
        [("preprocess", Preprocessor(True, True, "median")), ("embed", RegularizedEmbedding())]
    ),
}


def reloaded(model, folder):
    save(model, folder / "model.hsicreg")
    return load(folder / "model.hsicreg")


@pytest.fixture(scope="module")
def fitted():
    return {name: clone(model).fit(X, Y) for name, model in MODELS.items()}


@pytest.mark.parametrize("name", MODELS)
def test_nothing_is_lost(fitted, name, tmp_path):
    model = fitted[name]
    loaded = reloaded(model, tmp_path)
    assert repr(loaded) == repr(model) and vars(loaded).keys() >= vars(model).keys()
    assert np.array_equal(loaded.transform(NEW), model.transform(NEW))
    save(loaded, tmp_path / "again.hsicreg")
    assert (tmp_path / "again.hsicreg").read_bytes() == (tmp_path / "model.hsicreg").read_bytes()


def test_another_process_transforms_identically(fitted, tmp_path):
    np.save(tmp_path / "new.npy", NEW)
    for name, model in fitted.items():
        save(model, tmp_path / f"{name}.hsicreg")
    script = """
import pathlib, pickle, numpy, hsicreg.storage
from unittest import mock
# Only while loading: Numba reads its own cache of compiled code with pickle.
with mock.patch.multiple(pickle, load=None, loads=None, Unpickler=None):
    models = {path.stem: hsicreg.storage.load(path) for path in pathlib.Path().glob("*.hsicreg")}
for name, model in models.items():
    numpy.save(name, model.transform(numpy.load("new.npy")))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, model in fitted.items():
        assert np.array_equal(np.load(tmp_path / f"{name}.npy"), model.transform(NEW)), name


def test_results_and_the_inverse_survive_and_samples_are_stored_once(fitted, tmp_path):
    model = fitted["term objects"]
    loaded = reloaded(model, tmp_path)
    for name in ("embedding_", "eigenvalues_", "lambdas_", "diagnostics_"):
        np.testing.assert_equal(getattr(loaded, name), getattr(model, name))
    assert np.array_equal(loaded.graph_.distances, model.graph_.distances)
    points = model.embedding_[:3] + 0.01
    assert np.array_equal(loaded.inverse_transform(points), model.inverse_transform(points))
    with zipfile.ZipFile(tmp_path / "model.hsicreg") as archive:
        assert sum(member.file_size > X.nbytes for member in archive.infolist()) == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_narrow_samples_are_stored_narrow_and_come_back_exactly(dtype, tmp_path):
    narrow = (40 * X).astype(dtype)
    model = RegularizedEmbedding().fit(narrow)
    samples = reloaded(model, tmp_path).samples_
    assert samples.dtype == np.float64 and np.array_equal(samples, narrow)
    with zipfile.ZipFile(tmp_path / "model.hsicreg") as archive:
        assert narrow.nbytes + 128 in [member.file_size for member in archive.infolist()]


@pytest.mark.parametrize("kind", ["sparse", "precomputed"])
def test_other_kinds_of_input(kind, tmp_path):
    if kind == "sparse":
        model, train, new = RegularizedEmbedding(), sparse.csr_array(X), sparse.csr_array(NEW)
    else:
        model = RegularizedEmbedding(metric="precomputed")
        train, new = (np.linalg.norm(rows[:, None] - X, axis=2) for rows in (X, NEW))
    assert np.array_equal(reloaded(model.fit(train), tmp_path).transform(new), model.transform(new))


def test_column_names_and_frame_output_survive(tmp_path):
    model = clone(MODELS["pipeline"]).set_output(transform="pandas")
    loaded = reloaded(model.fit(pd.DataFrame(X, columns=COLUMNS)), tmp_path)
    new = pd.DataFrame(NEW, columns=COLUMNS)
    pd.testing.assert_frame_equal(loaded.transform(new), model.transform(new))
    assert loaded[0].columns_ == COLUMNS
    with pytest.raises(InputError, match="order"):
        loaded.transform(new[COLUMNS[::-1]])


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_resumes_and_a_cache_is_forgotten(make, tmp_path):
    model = RegularizedEmbedding(random_state=make(3), memory=tmp_path / "cache").fit(X)
    loaded = reloaded(model, tmp_path)
    assert loaded.random_state.random() == model.random_state.random()
    assert loaded.memory is None


class Unregistered(Regularizer):
    def operator(self, problem):
        return LowRank(problem.X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RegularizedEmbedding(regularizers=[Unregistered()]), "Unregistered.*entry point"),
        (RegularizedEmbedding(metric=lambda a, b: abs(a - b).sum()), "model.metric.*function"),
        (Pipeline([("pca", PCA(3)), ("embed", RegularizedEmbedding())]), "PCA"),
    ],
)
def test_what_could_not_be_loaded_is_not_saved(model, message, tmp_path):
    with pytest.raises(InputError, match=message):
        save(model.fit(X[:30]), tmp_path / "model.hsicreg")
    assert not list(tmp_path.iterdir())


def test_mistaken_calls_are_explained(fitted, tmp_path):
    for model, path, message in [
        (RegularizedEmbedding(), tmp_path / "m", "Call `fit`"),
        (tmp_path / "m", fitted["metric"], "model comes first"),
        (fitted["metric"], tmp_path, "Name a file"),
        (fitted["metric"], tmp_path / "absent" / "m", "folder that exists"),
    ]:
        with pytest.raises(InputError, match=message):
            save(model, path)
