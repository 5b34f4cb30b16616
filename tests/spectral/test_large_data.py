"""The paths that only large data take, against their exact counterparts."""

from copy import deepcopy
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching
from sklearn.neighbors import NearestNeighbors
from textbook import angle, cloud, gaussian, sheet
from threadpoolctl import threadpool_info

from hsicreg import Problem, RegularizedEmbedding
from hsicreg._cpu.threads import threads
from hsicreg.kernels import Kernel, kernel_operator, nystrom
from hsicreg.linalg import sparse_products as sparse_sums
from hsicreg.spectral import regions, solution
from hsicreg.spectral.davidson import preconditioner
from hsicreg.spectral.factorization import separators
from hsicreg.spectral.factorization.cholesky import Cholesky, Pattern
from hsicreg.spectral.factorization.dissection import dissect
from hsicreg_plugins import HSIC, LLE, LTSA, LaplacianEigenmap

X = cloud(5_200)


@given(
    n=st.integers(20, 1_200),
    features=st.integers(1, 4),
    k=st.integers(1, 8),
    leaf_size=st.sampled_from([3, 20, 120]),
    n_jobs=st.sampled_from([1, 2, 5]),
)
def test_the_factor_solves_any_graph(n, features, k, leaf_size, n_jobs):
    rng = np.random.default_rng(n)
    L = LaplacianEigenmap().matrix(Problem(rng.random((n, features)), n_neighbors=k))
    # Each entry is stored as two halves, as a plugin's matrix may have it.
    L = sp.csr_array((L.data.repeat(2) / 2, L.indices.repeat(2), 2 * L.indptr))
    with mock.patch.multiple(regions, REGION_SIZE=leaf_size, UNCUT_SIZE=0), threads(n_jobs):
        found = regions.Regions(L)
        labels = found.labels[found.order.argsort()]
        factor = Cholesky(Pattern(L, dissect(L, labels)), 0.1)
    pieces = connected_components(L)[1]
    assert len(set(zip(pieces, found.pieces, strict=True))) == pieces.max() + 1 == len(found.widths)
    x = rng.normal(size=(n, 11))
    # The factor is stored in single precision.
    np.testing.assert_allclose(factor.solve((L + 0.1 * sp.eye_array(n)) @ x), x, atol=1e-4)


@given(n=st.integers(30, 600), k=st.integers(1, 8), band=st.sampled_from([0, 1]))
def test_a_separator_parts_the_halves_and_is_no_larger_than_konigs_cover(n, k, band):
    points = np.random.default_rng(n).random((n, 2))
    L = LaplacianEigenmap().matrix(Problem(points, n_neighbors=k))
    halves = (points[:, 0] > 0.5).astype(np.int32)
    with mock.patch.object(separators, "_BAND_SHARE", band):
        sides, heights = separators.separate(L, halves, 1)
    left, right = ((sides == side) & (heights == 0) for side in (0, 1))
    assert L[left][:, right].nnz == 0
    cover = np.sum(maximum_bipartite_matching(L[halves == 0][:, halves == 1]) >= 0)
    assert heights.sum() <= cover if band else heights.sum() == cover


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_approximate_neighbours_have_the_recall_reported(metric):
    wide = cloud(5_500, features=220) * 1e-8 + (1e-6 if metric == "euclidean" else 0)
    model = RegularizedEmbedding(local="le", regularizers=[], metric=metric).fit(wide)
    centred = wide - (1e-6 if metric == "euclidean" else 0)
    distances, truth = NearestNeighbors(n_neighbors=12, metric=metric).fit(centred).kneighbors()
    found = (truth[:, :, None] == model.graph_.indices[:, None, :]).any(axis=2)
    assert 0.95 <= found.mean() < 1
    assert model.diagnostics_["neighbor_recall"] == pytest.approx(found.mean(), abs=0.02)
    whole = found.all(axis=1)
    np.testing.assert_allclose(model.graph_.distances[whole], distances[whole], rtol=1e-3)
    np.testing.assert_array_equal(model.transform(wide[:300]), model.embedding_[:300])
    new = (wide[:50] + wide[50:100]) / 2
    np.testing.assert_allclose(model.transform(new[:1]), model.transform(new)[:1], atol=1e-12)
    # A copy has to build the index again.
    np.testing.assert_array_equal(deepcopy(model).transform(new), model.transform(new))


def test_exact_search_stays_available():
    model = RegularizedEmbedding(local="le", regularizers=[], neighbors="exact").fit(X)
    truth = NearestNeighbors(n_neighbors=12).fit(X).kneighbors(return_distance=False)
    np.testing.assert_array_equal(model.graph_.indices, truth)


@pytest.mark.parametrize(("width", "near_field", "bound"), [(1.0, False, 0.02), (0.12, True, 0.2)])
def test_kernels_have_the_error_reported(width, near_field, bound):
    kernel = Kernel.fit(X, width=width)
    operator = kernel_operator(X, kernel)
    probes = np.random.default_rng(0).normal(size=(len(X), 20))
    probes -= probes.mean(axis=0)
    truth = gaussian(X, X, kernel.sigma) @ probes
    error = np.linalg.norm((operator @ probes - truth).std(axis=0)) / np.linalg.norm(
        truth.std(axis=0)
    )
    assert operator.report["near_field"] == near_field
    assert error < 1.5 * operator.report["error"] < 1.5 * bound


def test_a_factor_kept_in_single_precision_gives_the_same_fit(monkeypatch):
    # The last row is a stray, so that the factor is also restricted to the others.
    data, model = np.r_[X, 50 * X[:1]], RegularizedEmbedding(3, "le")
    Y, lambdas = model.fit_transform(data), model.lambdas_
    monkeypatch.setattr(nystrom, "_COMPACT_ENTRIES", 0)
    assert kernel_operator(X, Kernel.fit(X)).parts[0][1].factor.dtype == np.float32
    assert angle(model.fit_transform(data), Y) < 1e-4 and model.diagnostics_["stray_rows"]
    assert model.lambdas_ == pytest.approx(lambdas, rel=1e-5)


@pytest.mark.filterwarnings("ignore:The gaussian kernel could be")
@pytest.mark.parametrize(("width", "near_field"), [(1.0, False), (0.03, True)])
def test_many_rows_get_a_near_field_only_where_it_helps(width, near_field, monkeypatch):
    monkeypatch.setattr(nystrom, "_FACTOR_ENTRIES", 0)
    monkeypatch.setattr(nystrom, "_LAST_RANK", 128)
    data = np.random.default_rng(0).normal(size=(20_000, 3 if near_field else 60))
    report = kernel_operator(data, Kernel.fit(data, width=width)).report
    assert (report["near_field"], report["rank"]) == (near_field, 32)
    assert (report["error"] < 0.03) == near_field


@pytest.mark.parametrize("term", [LLE(), LTSA(), LaplacianEigenmap()], ids=repr)
def test_the_tolerance_for_large_problems_still_gives_the_dense_result(term, monkeypatch):
    monkeypatch.setattr(preconditioner, "FACTOR_BUDGET", 0)
    monkeypatch.setattr(solution, "EXACT_LIMIT", 100)
    model = RegularizedEmbedding(5, term, solver="iterative").fit(X[:1_200])
    raw = {"regularizers": [HSIC(model.lambdas_["hsic"])], "scaling": "raw", "solver": "dense"}
    exact = RegularizedEmbedding(5, term, **raw).fit(X[:1_200])
    assert angle(model.embedding_, exact.embedding_) < 1e-4
    np.testing.assert_allclose(model.eigenvalues_, exact.eigenvalues_, rtol=1e-5)


def test_the_solver_suits_the_datas_dimension():
    def solver(data):
        return RegularizedEmbedding(regularizers=[]).fit(data).diagnostics_["solver"]

    assert solver(sheet(6_000)[0]) == "factorized"
    assert solver(X) == "polynomial"


@pytest.mark.parametrize("data", [X, sheet(6_000)[0]], ids=["polynomial", "factorized"])
def test_threads_change_nothing(data):
    alone, together = (RegularizedEmbedding(n_jobs=n).fit_transform(data) for n in (1, 3))
    assert angle(alone, together) < 1e-4


def test_a_term_gets_the_blas_threads_asked_for_and_the_fit_restores_them():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    seen = set()

    class Watching(HSIC):
        def operator(self, problem):
            seen.update(blas_threads())
            return super().operator(problem)

    before = blas_threads()
    RegularizedEmbedding(regularizers=[Watching()], n_jobs=2).fit(X[:200])
    # Some BLAS libraries, such as Apple's, offer no control.
    assert 2 in seen or not before
    assert blas_threads() == before


@given(n=st.integers(1, 60), density=st.floats(0, 0.5), terms=st.sampled_from([1, 50, 10**6]))
def test_sparse_products_in_strips_equal_dense_ones(n, density, terms):
    left = sp.random_array((n, 30), density=density, format="csr", rng=n)
    right = sp.random_array((30, 3), density=density, format="csr", rng=n + 1)
    with mock.patch.object(sparse_sums, "_STRIP_TERMS", terms):
        product = sparse_sums.sparse_product(left, right)
    expected = left.toarray() @ right.toarray()
    np.testing.assert_allclose(product.toarray(), expected, atol=1e-14)
    assert product.nnz == np.count_nonzero(expected)
