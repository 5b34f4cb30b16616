"""An axis that rests on a few rows is mended, and what cannot be mended gets one warning."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from textbook import angle, cloud, sheet, worst_r2

from hsicreg import EmbeddingWarning, RegularizedEmbedding, weight_path
from hsicreg_plugins import LTSA

pytestmark = pytest.mark.filterwarnings("error::hsicreg.EmbeddingWarning")
S, U = sheet()


def spike(Y):
    squares = np.sort((Y - Y.mean(axis=0)) ** 2, axis=0)
    return (squares[-10:].sum(axis=0) / squares.sum(axis=0)).max()


def with_a_clique(seed, size, n_rows=400):
    """A cloud, and a few near-copies that lie just off it, as reposts do among posts."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20)) * np.linspace(1, 0.5, 20)
    return np.r_[X, 1.5 * X[0] + 0.05 * rng.normal(size=(size, 20))]


def test_digits_spike_only_under_raw_scaling():
    X = load_digits().data
    with pytest.warns(EmbeddingWarning, match=r"is a spike.* rows \d+") as caught:
        raw = RegularizedEmbedding(10, "ltsa", [], scaling="raw").fit(X)
    assert len(caught) == 1 and spike(raw.embedding_) > 0.9
    model = RegularizedEmbedding(10, "ltsa").fit(X)
    assert spike(model.embedding_) < 0.5 and model.diagnostics_["braced_rows"]


@pytest.mark.parametrize("local", ["ltsa", "hlle", "lle", "adaptive"])
@settings(max_examples=4)
@given(seed=st.integers(0, 99), size=st.integers(2, 11))
def test_a_clique_takes_no_axis(local, seed, size):
    # A clique that fills its patches leaves HLLE undetermined, which is another warning.
    size = min(size, 8) if local == "hlle" else size
    Y = RegularizedEmbedding(4, local).fit_transform(with_a_clique(seed, size))
    assert spike(Y) < 0.5
    np.testing.assert_allclose(Y.T @ Y / len(Y), np.eye(4), atol=1e-9)


def test_bracing_depends_on_neither_solver_order_nor_path():
    X, model = with_a_clique(0, 8), RegularizedEmbedding(4, "ltsa")
    Y = model.fit_transform(X)
    assert set(range(400, 408)) <= set(model.diagnostics_["braced_rows"])
    assert angle(RegularizedEmbedding(4, "ltsa", solver="iterative").fit_transform(X), Y) < 1e-3
    assert angle(model.fit_transform(X[::-1])[::-1], Y) < 1e-6
    path = weight_path(model, X, regularizer="hsic", weights=[0.1, 0.5, 2])
    assert angle(path[1].embedding_, Y) < 1e-6


def test_a_term_may_decline_to_brace():
    class Declining(LTSA):
        def brace(self, problem, rows, lift, gap):
            return None

    X = with_a_clique(0, 8)
    with pytest.warns(EmbeddingWarning, match="is a spike"):
        exact, found = (
            RegularizedEmbedding(4, Declining(), solver=s).fit(X) for s in ("dense", "iterative")
        )
    assert found.diagnostics_["converged"] and angle(found.embedding_, exact.embedding_) < 1e-4


@pytest.mark.parametrize("local", ["ltsa", "le"])
def test_on_large_data_a_rough_solve_is_never_the_result(local):
    X = np.r_[with_a_clique(0, 0, 5_100), 2.5 * np.eye(1, 20) + with_a_clique(0, 12, 1)[1:] * 2]
    with nullcontext() if local == "ltsa" else pytest.warns(EmbeddingWarning, match="spike"):
        report = RegularizedEmbedding(4, local).fit(X).diagnostics_
    assert len(report["residuals"]) == 4 and report["converged"]
    assert bool(report["braced_rows"]) == (local == "ltsa")


def test_a_path_shares_its_braces_and_still_agrees_with_separate_fits():
    calls = []

    class Counting(LTSA):
        def brace(self, *arguments):
            calls.append(arguments)
            return super().brace(*arguments)

    X, weights = load_digits().data, np.geomspace(0.2, 0.5, 4)
    model = RegularizedEmbedding(10, Counting())
    path = weight_path(model, X, regularizer="hsic", weights=weights)
    assert 0 < len(calls) < sum(bool(each.diagnostics_["braced_rows"]) for each in path)
    for weight, each in zip(weights, path, strict=True):
        alone = model.set_params(regularizers__hsic__weight=weight).fit_transform(X)
        assert angle(each.embedding_, alone) < 1e-3


def test_a_term_with_no_brace_warns_and_the_remedy_works():
    X = with_a_clique(0, 11)
    with pytest.warns(EmbeddingWarning, match=r"spike.* rows 4\d\d.*local='auto'"):
        RegularizedEmbedding(4, "le").fit(X)
    assert spike(RegularizedEmbedding(4, "auto").fit_transform(X)) < 0.5


def test_a_small_class_may_have_its_own_axis():
    labels = np.r_[np.zeros(4), 1 + np.arange(296) % 2]
    model = RegularizedEmbedding(2, "ltsa", ["label_hsic"]).fit(cloud(300), labels)
    assert spike(model.embedding_) > 0.9 and not model.diagnostics_["braced_rows"]


@pytest.mark.parametrize("regularizers", [[], ["hsic"]])
@pytest.mark.parametrize("solver", ["dense", "iterative"])
def test_ties_at_zero_get_one_warning(regularizers, solver):
    grid = np.stack(np.meshgrid(np.arange(18.0), np.arange(18.0)), axis=2).reshape(-1, 2)
    X = grid + np.random.default_rng(0).uniform(-0.3, 0.3, grid.shape)
    with pytest.warns(EmbeddingWarning, match="tie at zero.*Raise n_neighbors") as caught:
        RegularizedEmbedding(2, "ltsa", regularizers, 3, solver=solver).fit(X)
    assert len(caught) == 1
    assert worst_r2(RegularizedEmbedding(2, "ltsa", regularizers, 8).fit_transform(X), X) > 0.99


def test_three_neighbours_on_a_sheet_get_one_warning():
    with pytest.warns(EmbeddingWarning, match="Raise n_neighbors") as caught:
        RegularizedEmbedding(local="ltsa", n_neighbors=3).fit(S)
    assert len(caught) == 1
