"""Our results against dense textbook formulas and known coordinates."""

import numpy as np
import pytest
import textbook
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import KernelPCA
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.metrics import pairwise
from solver_paths import PATHS
from textbook import angle, sheet, worst_r2

from hsicreg import Problem, RegularizedEmbedding
from hsicreg.datasets import make_surface
from hsicreg.spectral.solvers import IterativeSolver
from hsicreg.spectral.spectra import regularizer_strength
from hsicreg_plugins import HSIC, LabelHSIC, LaplacianEigenmap, SurrogateHSIC

X, U = sheet(260)
X = X + 0.01 * np.random.default_rng(1).normal(size=X.shape)
LABELS = np.digitize(U[:, 0] + U[:, 1] ** 2, [0.4, 0.7, 1.3])
REFERENCE = sheet(40, seed=2)[0]
TERMS = {
    "hsic": (HSIC(2e-3), textbook.median_gaussian(X)),
    "label_hsic": (LabelHSIC(5e-2), textbook.delta(LABELS)),
    "surrogate_hsic": (SurrogateHSIC(1e-3, REFERENCE), textbook.surrogate(X, REFERENCE)),
    "negative": (HSIC(-1e-3, kernel="linear"), X @ X.T),
}
MATRICES = {name: formula(X, 12, 2) for name, formula in textbook.LOCAL.items()}


@pytest.mark.parametrize("solver", PATHS)
@pytest.mark.parametrize("names", [[], *([name] for name in TERMS), list(TERMS)], ids="+".join)
@pytest.mark.parametrize("local", [*textbook.LOCAL, None])
def test_raw_scaling_matches_the_textbook(local, names, solver):
    if local is None and names in ([], ["negative"]):
        pytest.skip("nothing determines the axes")
    B = MATRICES.get(local, 0) - sum(TERMS[name][0].weight * TERMS[name][1] for name in names)
    values, vectors = textbook.smallest(B, 2)
    model = RegularizedEmbedding(
        local=local,
        regularizers={name: TERMS[name][0] for name in names},
        scaling="raw",
        solver=PATHS[solver],
    ).fit(X, LABELS)
    assert model.diagnostics_["solver"] == solver or local is None
    np.testing.assert_allclose(model.eigenvalues_, values, rtol=1e-6, atol=1e-12)
    assert angle(model.embedding_, vectors) < 1e-4


@pytest.mark.parametrize("local", textbook.LOCAL)
@pytest.mark.parametrize("name", ["hsic", "label_hsic", "surrogate_hsic"])
def test_weight_zero_is_the_plain_method(local, name):
    plain = RegularizedEmbedding(local=local, regularizers=[]).fit_transform(X)
    model = RegularizedEmbedding(local=local, regularizers=[name])
    model.set_params(**{f"regularizers__{name}__weight": 0}).fit(X, LABELS)
    np.testing.assert_array_equal(model.embedding_, plain)
    assert model.lambdas_ == {name: 0}


@pytest.mark.parametrize("local", textbook.LOCAL)
@pytest.mark.parametrize("solver", PATHS)
def test_relative_weight_is_the_gap_over_the_kernels_eigenvalue(local, solver):
    nu = textbook.smallest(MATRICES[local], 3)[0][-1]
    mu = -textbook.smallest(-TERMS["hsic"][1], 2)[0][-1]
    model = RegularizedEmbedding(local=local, regularizers=[HSIC(0.7)], solver=PATHS[solver]).fit(X)
    assert model.lambdas_["hsic"] == pytest.approx(0.7 * nu / mu, rel=1e-6)


def test_plain_lle_is_scikit_learns():
    theirs = LocallyLinearEmbedding(n_neighbors=12, eigen_solver="dense").fit_transform(X)
    ours = RegularizedEmbedding(local="lle", regularizers=[]).fit_transform(X) / np.sqrt(len(X))
    np.testing.assert_allclose(ours, theirs * np.sign(np.sum(ours * theirs, axis=0)), atol=1e-7)


def test_no_local_term_is_kernel_pca():
    theirs = KernelPCA(3, kernel="rbf", gamma=1 / (2 * 0.8**2)).fit_transform(X)
    assert angle(RegularizedEmbedding(3, None, [HSIC(sigma=0.8)]).fit_transform(X), theirs) < 1e-8


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("laplacian", np.exp(-cdist(X, X) / np.median(pdist(X)))),
        ("polynomial", pairwise.polynomial_kernel(X)),
        ("cosine", pairwise.cosine_similarity(X)),
    ],
)
def test_other_kernels(name, expected):
    model = RegularizedEmbedding(2, None, [HSIC(1.0, name)], scaling="raw").fit(X)
    np.testing.assert_allclose(model.eigenvalues_, textbook.smallest(-expected, 2)[0], rtol=1e-8)


def test_heat_weights():
    linked = MATRICES["le"] < 0
    W = linked * textbook.gaussian(X, X, 0.2)
    L = LaplacianEigenmap("heat", sigma=0.2).matrix(Problem(X)).toarray()
    np.testing.assert_allclose(L, np.diag(W.sum(axis=1)) - W, atol=1e-12)


@pytest.mark.parametrize("local", ["ltsa", "hlle"])
@pytest.mark.parametrize("d", [2, 3])
def test_tangent_methods_recover_known_coordinates(local, d):
    u = np.random.default_rng(0).random((900, d))
    bent = np.column_stack([np.cos(3 * u[:, 0]) / 3, np.sin(3 * u[:, 0]) / 3, u[:, 1:]])
    assert worst_r2(RegularizedEmbedding(d, local, [], 16).fit_transform(bent), u) > 0.995


@pytest.mark.parametrize("n_samples", [1_500, 12_000])
def test_defaults_unroll_the_swiss_roll(n_samples):
    roll = make_surface("swiss_roll", n_samples)
    assert worst_r2(RegularizedEmbedding().fit_transform(roll.X), roll.coordinates) >= 0.98


@given(
    local=st.sampled_from(list(textbook.LOCAL)),
    n=st.integers(20, 90),
    features=st.integers(3, 20),
    k=st.integers(6, 14),
    weight=st.floats(-0.1, 1),
    solver=st.sampled_from(["dense", "iterative"]),
)
def test_any_small_problem_has_the_textbook_eigenvalues(local, n, features, k, weight, solver):
    data = np.random.default_rng(n).random((n, features))
    B = textbook.LOCAL[local](data, k, 2) - weight * textbook.median_gaussian(data)
    model = RegularizedEmbedding(2, local, [HSIC(weight)], k, scaling="raw", solver=solver)
    Y = model.fit_transform(data) / np.sqrt(n)
    np.testing.assert_allclose(model.eigenvalues_, textbook.smallest(B, 2)[0], atol=1e-9)
    np.testing.assert_allclose(Y.T @ Y, np.eye(2), atol=1e-10)
    np.testing.assert_allclose(Y.sum(axis=0), 0, atol=1e-10)
    assert sum(model.diagnostics_["objective"].values()) == pytest.approx(np.trace(Y.T @ B @ Y))


@pytest.mark.parametrize("rank", [1, 2, 5])
def test_the_strength_of_a_matrix_of_lower_rank_is_its_last_eigenvalue(rank):
    factor = np.random.default_rng(rank).normal(size=(300, rank))
    expected = np.linalg.svd(factor - factor.mean(axis=0), compute_uv=False)[-1] ** 2
    found = regularizer_strength(factor @ factor.T, 6, IterativeSolver())
    assert found.value == pytest.approx(expected, rel=1e-6)
