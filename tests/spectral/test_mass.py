"""Every path under a mass, against SciPy's generalised eigenproblem on the constrained space."""

import numpy as np
import pytest
import scipy.sparse as sp
import textbook
from scipy.linalg import eigh, null_space
from solver_paths import PATHS
from textbook import angle, sheet

from hsicreg import LowRank, Problem
from hsicreg.linalg.operators import WeightedSum
from hsicreg.spectral.eigenproblem import Eigenproblem
from hsicreg.spectral.reduced import ReducedBasis
from hsicreg.spectral.solvers import DenseSolver, IterativeSolver
from hsicreg.spectral.spectra import local_gap, regularizer_strength
from hsicreg_plugins import LLE, LaplacianEigenmap

N = 200
X = sheet(N)[0]
MASS = np.exp(np.random.default_rng(3).normal(size=N))
KERNEL = textbook.median_gaussian(X)
C = np.eye(N) - 1 / N


def generalised(B):
    basis = null_space(MASS[None])
    values, vectors = eigh(basis.T @ C @ B @ C @ basis, basis.T @ (MASS[:, None] * basis))
    return values, basis @ vectors


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("weight", [0, 1e-3])
@pytest.mark.parametrize("term", [LaplacianEigenmap(), LLE()], ids=["le", "lle"])
def test_every_path_solves_the_generalised_problem(term, weight, path):
    L = term.matrix(Problem(X))
    solver = Eigenproblem(L, N, PATHS[path], MASS)
    found = solver.smallest(3, -weight * KERNEL if weight else None)
    values, vectors = generalised(L.toarray() - weight * KERNEL)
    Y = found.vectors[:, :3]
    assert found.converged
    assert found.method == path
    assert angle(Y, vectors[:, :3]) < 1e-4
    np.testing.assert_allclose(found.values[:3], values[:3], rtol=1e-6, atol=1e-13)
    np.testing.assert_allclose(Y.T @ (MASS[:, None] * Y), np.eye(3), atol=1e-10)
    np.testing.assert_allclose(MASS @ Y, 0, atol=1e-10)
    np.testing.assert_allclose(solver.local @ Y, L @ Y, atol=1e-12)
    assert solver.mean_diagonal == pytest.approx(np.mean(L.diagonal() / MASS))


@pytest.mark.parametrize("method", [DenseSolver(), IterativeSolver()])
def test_the_gap_lies_past_the_pieces(method):
    L = LaplacianEigenmap().matrix(Problem(X + 50 * (np.arange(N) % 3)[:, None]))
    expected = generalised(L.toarray())[0][2 + 2]
    assert local_gap(Eigenproblem(L, N, method, MASS), 2).value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("operator", [KERNEL, LowRank(X), LowRank(sp.csr_array(X))])
def test_a_regularizers_strength(operator):
    values, vectors = generalised(-(operator @ np.eye(N)))
    found = regularizer_strength(operator, 2, IterativeSolver(), MASS)
    assert found.value == pytest.approx(-values[1], rel=1e-6)
    assert angle(found.vectors[:, :2], vectors[:, :2]) < 1e-3


def test_a_reduced_basis_that_holds_the_solution_returns_it():
    L = LaplacianEigenmap().matrix(Problem(X))
    basis = ReducedBasis(WeightedSum([(1.0, L)]), KERNEL, MASS)
    solutions = {t: generalised(L.toarray() + t * KERNEL)[1][:, :2] for t in (-0.1, -1.0)}
    for Y in solutions.values():
        basis.add(Y)
    assert angle(basis.start(-0.1, 2), solutions[-0.1]) < 1e-6
