"""Any number of pieces and nearly cut clusters, on every path and either side of each limit."""

from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
import textbook
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from textbook import angle, cloud

from hsicreg import Problem, RegularizedEmbedding
from hsicreg.hooks.registry import registry
from hsicreg.spectral import solution, solvers
from hsicreg.spectral.davidson import iteration as davidson
from hsicreg.spectral.davidson import preconditioner
from hsicreg.spectral.eigenproblem import Eigenproblem
from hsicreg.spectral.solvers import AutoSolver, DenseSolver, IterativeSolver
from hsicreg.spectral.spectra import local_gap
from hsicreg_plugins import LLE, LaplacianEigenmap

pytestmark = pytest.mark.filterwarnings("ignore::hsicreg.EmbeddingWarning")


def assert_agree(X, **settings):
    """The eigenvalues must agree, and the axes too where a gap determines them."""
    ours = RegularizedEmbedding(**settings).fit(X)
    exact = RegularizedEmbedding(**settings, solver="dense").fit(X)
    assert ours.diagnostics_["solver"] != "dense"
    assert ours.diagnostics_["converged"]
    np.testing.assert_allclose(ours.eigenvalues_, exact.eigenvalues_, rtol=1e-4, atol=1e-11)
    if exact.diagnostics_["eigengap"] > max(1e-8, 0.01 * np.abs(exact.eigenvalues_).max()):
        assert angle(ours.embedding_, exact.embedding_) < 1e-3


@settings(max_examples=25)
@given(
    local=st.sampled_from(sorted(set(registry().local_terms) - {"auto"})),
    centers=st.sampled_from([2, 3, 7, 16, 20, 200]),
    spread=st.sampled_from([0.5, 2.0, 3.0]),
    d=st.sampled_from([2, 5]),
    regularizers=st.sampled_from([["hsic"], []]),
    budget=st.sampled_from([preconditioner.FACTOR_BUDGET, 0]),
    roomy=st.sampled_from([2**28, 0]),
)
@example("ltsa", 20, 0.5, 2, ["hsic"], preconditioner.FACTOR_BUDGET, 0)
@example("adaptive", 3, 2.0, 5, [], preconditioner.FACTOR_BUDGET, 2**28)
def test_blobs_give_the_dense_answer(local, centers, spread, d, regularizers, budget, roomy):
    X = make_blobs(301, 10, centers=centers, cluster_std=spread, random_state=centers)[0]
    with (
        mock.patch.multiple(solvers, DENSE_ROWS=300, _DENSE_ROWS_PER_VECTOR=0),
        mock.patch.object(preconditioner, "FACTOR_BUDGET", budget),
        mock.patch.object(davidson, "_ROOMY_BYTES", roomy),
    ):
        assert_agree(X, n_components=d, local=local, n_neighbors=10, regularizers=regularizers)


def test_twenty_clusters_just_past_the_dense_solver():
    assert_agree(make_blobs(solvers.DENSE_ROWS + 1, n_features=10, centers=20, random_state=0)[0])


@pytest.mark.parametrize(("budget", "with_mass"), [(0, False), (0, True), (1e9, False)])
@pytest.mark.parametrize("link", [1e-3, 1e-8])
def test_many_nearly_cut_clusters_take_few_steps(link, budget, with_mass, monkeypatch):
    monkeypatch.setattr(preconditioner, "FACTOR_BUDGET", budget)
    X, y = make_blobs(800, 10, centers=40, cluster_std=0.3, random_state=1)
    heads, rng = np.unique(y, return_index=True)[1], np.random.default_rng(2)
    ring = sp.csr_array((link * rng.uniform(1, 2, 40), (heads, np.roll(heads, 1))), (800, 800))
    L = LaplacianEigenmap().matrix(Problem(X, n_neighbors=8)) + sp.csgraph.laplacian(ring + ring.T)
    mass = rng.uniform(1, 3, 800) if with_mass else None
    found = Eigenproblem(sp.csr_array(L), 800, IterativeSolver(), mass).smallest(4)
    exact = Eigenproblem(sp.csr_array(L), 800, DenseSolver(), mass).smallest(4)
    assert found.converged
    assert found.iterations < 20
    np.testing.assert_allclose(found.values[:4], exact.values[:4], rtol=1e-3)


def test_a_polynomial_that_is_too_weak_gives_way_to_a_factor(monkeypatch):
    monkeypatch.setattr(preconditioner, "FACTOR_BUDGET", 1e-9)
    monkeypatch.setattr(preconditioner, "_MAX_DEGREE", 6)
    L = LLE().matrix(Problem(textbook.sheet(400)[0]))
    found = Eigenproblem(L, 400, IterativeSolver()).smallest(2)
    assert (found.method, found.converged) == ("factorized", True)
    assert angle(found.vectors[:, :2], textbook.smallest(L.toarray(), 2)[1]) < 1e-4


@pytest.mark.parametrize(("limit", "error"), [(800, 1e-6), (799, 1e-6), (570, 1e-3), (400, 0.05)])
def test_the_weight_scale_loosens_without_a_jump(limit, error, monkeypatch):
    monkeypatch.setattr(solution, "EXACT_LIMIT", limit)
    monkeypatch.setattr(preconditioner, "FACTOR_BUDGET", 0)
    L = LaplacianEigenmap().matrix(Problem(cloud(800)))
    expected = np.linalg.eigvalsh(L.toarray())[1 + 5]
    assert local_gap(Eigenproblem(L, 800, AutoSolver()), 5).value == pytest.approx(
        expected, rel=error
    )
