"""Any number of pieces and nearly cut clusters, on every path and either side of each limit."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from solver_paths import Polynomial
from textbook import angle, cloud

from hsicreg import Problem, RegularizedEmbedding
from hsicreg.hooks.registry import registry
from hsicreg.spectral import solvers
from hsicreg.spectral.davidson.iteration import davidson
from hsicreg.spectral.eigenproblem import Eigenproblem
from hsicreg.spectral.mass import deflation
from hsicreg.spectral.solution import Accuracy
from hsicreg.spectral.solvers import AutoSolver, DenseSolver, IterativeSolver
from hsicreg.spectral.spectra import local_gap
from hsicreg_plugins import LLE, LTSA, LaplacianEigenmap

pytestmark = pytest.mark.filterwarnings("ignore::hsicreg.EmbeddingWarning")


def assert_agree(X, solver="auto", **settings):
    """The eigenvalues must agree, and the axes too where a gap determines them."""
    ours = RegularizedEmbedding(**settings, solver=solver).fit(X)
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
    solver=st.sampled_from([IterativeSolver(), Polynomial()]),
)
@example("ltsa", 20, 0.5, 2, ["hsic"], IterativeSolver())
@example("adaptive", 3, 2.0, 5, [], IterativeSolver())
def test_blobs_give_the_dense_answer(local, centers, spread, d, regularizers, solver):
    X = make_blobs(301, 10, centers=centers, cluster_std=spread, random_state=centers)[0]
    assert_agree(X, solver, n_components=d, local=local, n_neighbors=10, regularizers=regularizers)


def test_twenty_clusters_just_past_the_dense_solver():
    assert_agree(make_blobs(solvers.DENSE_ROWS + 1, n_features=10, centers=20, random_state=0)[0])


@pytest.mark.parametrize(
    ("solver", "with_mass"), [(Polynomial(), False), (Polynomial(), True), (AutoSolver(), False)]
)
@pytest.mark.parametrize("link", [1e-3, 1e-8])
def test_many_nearly_cut_clusters_take_few_steps(link, solver, with_mass):
    X, y = make_blobs(800, 10, centers=40, cluster_std=0.3, random_state=1)
    heads, rng = np.unique(y, return_index=True)[1], np.random.default_rng(2)
    ring = sp.csr_array((link * rng.uniform(1, 2, 40), (heads, np.roll(heads, 1))), (800, 800))
    L = LaplacianEigenmap().matrix(Problem(X, n_neighbors=8)) + sp.csgraph.laplacian(ring + ring.T)
    mass = rng.uniform(1, 3, 800) if with_mass else None
    found = Eigenproblem(sp.csr_array(L), 800, solver, mass).smallest(4)
    exact = Eigenproblem(sp.csr_array(L), 800, DenseSolver(), mass).smallest(4)
    assert found.converged
    assert found.iterations < 20
    np.testing.assert_allclose(found.values[:4], exact.values[:4], rtol=1e-3)


def test_a_polynomial_that_is_too_weak_gives_way_to_a_factor():
    X = np.random.default_rng(0).random((2_000, 6))
    L = LLE(reg=1e-9).matrix(Problem(X, n_neighbors=8))
    found = Eigenproblem(L, 2_000, AutoSolver()).smallest(2)
    assert (found.method, found.converged) == ("factorized", True)
    assert 20 < found.iterations < 60


@pytest.mark.parametrize("term", [LLE(), LTSA()], ids=repr)
def test_eigenvalues_at_the_level_of_rounding_converge(term):
    turns = 20 * np.random.default_rng(0).random(20_000)
    helix = np.c_[np.cos(turns), np.sin(turns), turns / 5]
    found = Eigenproblem(
        term.matrix(Problem(helix, n_components=1)), 20_000, AutoSolver()
    ).smallest(1)
    assert found.converged and found.iterations < 50


def test_the_least_search_space_which_a_million_rows_get_is_enough():
    L = LaplacianEigenmap().matrix(Problem(cloud(300)))
    starts, accuracy = np.random.default_rng(0).normal(size=(4, 300, 7)), Accuracy(3, 1e-13, 300)
    values, *_ = davidson(L, None, deflation(np.ones(300)), starts, 7, accuracy, capacity=21)
    np.testing.assert_allclose(values[:3], np.linalg.eigvalsh(L.toarray())[1:4], rtol=1e-7)


@pytest.mark.parametrize(
    ("n_rows", "error"), [(5_000, 1e-6), (5_001, 1e-6), (7_000, 1e-3), (10_000, 0.05)]
)
def test_the_weight_scale_loosens_without_a_jump(n_rows, error):
    L = LaplacianEigenmap().matrix(Problem(cloud(800)))
    gap = local_gap(Eigenproblem(L, 800, Polynomial(n_rows)), 5)
    assert gap.value == pytest.approx(np.linalg.eigvalsh(L.toarray())[1 + 5], rel=error)
