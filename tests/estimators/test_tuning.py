"""`weight_path`, `RegularizedEmbeddingCV` and the caches behind them."""

import importlib

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from textbook import cloud, sheet, worst_r2

from hsicreg import (
    InputError,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedProjection,
    weight_path,
)
from hsicreg.cache import DiskCache, MemoryCache
from hsicreg.datasets import make_surface
from hsicreg.terms import output
from hsicreg_plugins import HSIC, LLE

S, U = sheet()
X, y = (array[:330] for array in load_digits(return_X_y=True))
SMALL = {"n_neighbors": [12], "weight_factors": [1, 25], "widths": [1]}
pytestmark = pytest.mark.filterwarnings("ignore:The neighbour graph")


@pytest.mark.parametrize(
    "estimator",
    [
        RegularizedEmbedding(3, solver="iterative"),
        RegularizedEmbedding(3, "lle", ["hsic", "label_hsic"], out_of_sample="kernel"),
        RegularizedProjection(3),
    ],
    ids=["iterative", "two terms", "projection"],
)
def test_a_path_agrees_with_separate_fits(estimator):
    data, weights = cloud(330), [3, 0, -0.2, 0.5, 0.5, 40]
    path = weight_path(estimator, data, y % 2, regularizer="hsic", weights=weights)
    for weight, model in zip(weights, path, strict=True):
        alone = clone(estimator).set_params(regularizers__hsic__weight=weight).fit(data, y % 2)
        assert model.get_params()["regularizers__hsic__weight"] == weight
        assert model.lambdas_ == pytest.approx(alone.lambdas_)
        np.testing.assert_allclose(
            model.transform(data + 0.01), alone.transform(data + 0.01), atol=1e-4
        )


def test_a_path_needs_a_known_label():
    with pytest.raises(InputError, match=r"labels are: \['hsic'\]"):
        weight_path(RegularizedEmbedding(), S, regularizer="other", weights=[1])


def test_the_search_uses_labels_and_becomes_its_best_fit():
    model = RegularizedEmbeddingCV(**SMALL, max_samples=300).fit(X, y)
    assert model.best_params_["regularizers__label_hsic__weight"] > 0
    plain = model.cv_results_["params"][0]
    assert plain["regularizers__hsic__weight"] == plain["regularizers__label_hsic__weight"] == 0
    assert model.best_score_ == model.cv_results_["mean_test_score"].max() > 0.9
    again = RegularizedEmbedding(regularizers=["label_hsic", "hsic"]).set_params(
        **model.best_params_
    )
    np.testing.assert_allclose(model.transform(X), again.fit_transform(X, y), atol=1e-9)


def test_random_labels_score_at_chance():
    noise = np.random.default_rng(0).integers(4, size=len(X))
    assert RegularizedEmbeddingCV(**SMALL).fit(X, noise).best_score_ < 0.33


def test_the_search_does_not_score_one_class_as_perfect():
    with pytest.raises(InputError, match="only one class"):
        RegularizedEmbeddingCV().fit(S, np.where(U[:, 0] > 0.5, 1, np.nan))


def test_small_classes_stay_classes_in_every_fold():
    model = RegularizedEmbeddingCV(regularizers=[], n_neighbors=8).fit(S[:100], np.arange(100) // 2)
    assert "labels" in model.cv_results_["param_out_of_sample"]


def test_numeric_targets_with_gaps_are_scored_by_r2():
    target = np.where(np.arange(300) % 3, np.sin(6 * U[:, 0]), np.nan)
    assert RegularizedEmbeddingCV(**SMALL).fit(S, target).best_score_ > 0.95


def test_without_labels_the_search_avoids_a_weight_that_folds_the_roll():
    roll = make_surface("swiss_roll", 1_300)
    model = RegularizedEmbeddingCV(n_neighbors=7, weight_factors=[100], widths=[1]).fit(roll.X)
    assert worst_r2(model.embedding_, roll.coordinates) > 0.95


def test_candidates_that_cannot_be_fitted_are_passed_over():
    model = RegularizedEmbeddingCV(local="hlle", regularizers=[], n_neighbors=[3, 12]).fit(S)
    assert set(model.cv_results_["param_n_neighbors"]) == {12}
    with pytest.raises(InputError, match="at least 5"):
        RegularizedEmbeddingCV(local="hlle", n_neighbors=[3]).fit(S)


@pytest.fixture
def builds(monkeypatch):
    """One entry for each local matrix that gets built."""
    calls, build = [], output.local_matrix
    monkeypatch.setattr(output, "local_matrix", lambda *a: calls.append(a) or build(*a))
    return calls


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_cache_changes_no_number_and_misses_on_any_change(on_disk, tmp_path, builds):
    model = RegularizedEmbedding(local="lle", memory=tmp_path if on_disk else MemoryCache())
    model.fit(S)
    cached = clone(model).set_params(regularizers=[HSIC(2.0)]).fit_transform(S)
    assert len(builds) == 1
    clone(model).set_params(local=LLE(reg=0.1)).fit(S)
    clone(model).set_params(n_neighbors=11).fit(S)
    clone(model).fit(S + np.eye(300, 3) * 1e-9)
    assert len(builds) == 4
    np.testing.assert_array_equal(
        cached, RegularizedEmbedding(2, "lle", [HSIC(2.0)]).fit_transform(S)
    )


def test_damaged_entries_are_recomputed(tmp_path, builds):
    expected = RegularizedEmbedding(memory=tmp_path).fit_transform(S)
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9] + b"different")
    np.testing.assert_array_equal(RegularizedEmbedding(memory=tmp_path).fit_transform(S), expected)
    assert len(builds) == 2


def test_edited_and_reloaded_code_misses_the_cache(tmp_path, monkeypatch):
    source = (
        "from hsicreg import LowRank, Regularizer\n"
        "class Column(Regularizer):\n"
        "    def operator(self, problem):\n"
        "        return LowRank(problem.X[:, {}])\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for column in ("0", "2 + 0"):
        (tmp_path / "edited_term.py").write_text(source.format(column))
        term = importlib.reload(importlib.import_module("edited_term")).Column()
        Y = RegularizedEmbedding(1, None, [term], memory=tmp_path / "cache").fit_transform(S)
        assert worst_r2(Y, S[:, [int(column[0])]]) > 0.999


def test_the_disk_cache_keeps_to_its_cap(tmp_path):
    cache = DiskCache(tmp_path, max_bytes=30_000)
    for index in range(9):
        cache.fetch(lambda index=index: index, lambda: np.zeros(1_000))
    assert 16_000 < sum(entry.stat().st_size for entry in tmp_path.iterdir()) <= 30_000
