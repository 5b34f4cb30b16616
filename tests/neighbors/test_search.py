"""Exact neighbours against all the distances, whatever the metric, storage and order."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.utils import _safe_indexing

from hsicreg import InputError, NeighborGraph
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import nearest_in_matrix, smallest

METRICS = ["euclidean", "sqeuclidean", "cosine", "correlation", "seuclidean", "mahalanobis"]
METRICS += ["cityblock", "chebyshev", "canberra", "jaccard", "dice", "hamming"]


def tied_rows(n_rows, n_features, step=1.0, seed=0):
    """Distinct rows of a few values, none of them constant, so that most distances tie."""
    X = np.random.default_rng(seed).integers(-4, 3, (n_rows, n_features)).clip(0) * step
    X[:, 0], X[:, 1] = step, 0
    X[::2, :2] = 0, step
    return np.unique(X, axis=0)


def true_distances(A, B, metric):
    if metric == "seuclidean":
        return cdist(A, B, metric, V=B.var(axis=0, ddof=1))
    if metric == "mahalanobis":
        return cdist(A, B, metric, VI=np.linalg.pinv(np.cov(B.T), rcond=1e-10))
    return cdist(A != 0, B != 0, metric) if metric in ("jaccard", "dice") else cdist(A, B, metric)


def long_indexed(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_features", [8, 20])
def test_lists_are_the_true_ones_in_any_order_storage_and_length(metric, n_features):
    X = tied_rows(150, n_features, step=0.1)
    indices, distances = NeighborIndex(X, metric).among_points(9)
    truth = true_distances(X, X, metric)
    np.fill_diagonal(truth, np.inf)
    np.testing.assert_allclose(distances, np.sort(truth)[:, :9], atol=1e-9)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), atol=1e-9)
    if metric in ("jaccard", "dice"):
        # Rows that these cannot tell apart are set aside before a fit's search.
        X = np.unique(X != 0, axis=0).astype(float)
        indices = NeighborIndex(X, metric).among_points(9)[0]
    order = np.random.default_rng(0).permutation(len(X))
    wider = NeighborIndex(long_indexed(X[order]), metric).among_points(20)[0]
    np.testing.assert_array_equal(order[wider[:, :9]], indices[order])


@given(
    n=st.integers(30, 300),
    features=st.sampled_from([5, 15, 16, 60]),
    k=st.integers(1, 12),
    scale=st.sampled_from([1e-30, 0.3, 1e30]),
    offset=st.sampled_from([0, 100]),
)
def test_ties_ignore_order_scale_and_offset(n, features, k, scale, offset):
    X = tied_rows(n, features, seed=n)
    order = np.random.default_rng(k).permutation(len(X))
    found = NeighborIndex((X[order] + offset) * scale).among_points(k)[0]
    np.testing.assert_array_equal(order[found], NeighborIndex(X).among_points(k)[0][order])


def test_ties_in_given_distances_ignore_order():
    X = tied_rows(200, 20)
    distances, order = cdist(X, X), np.random.default_rng(0).permutation(len(X))
    found = nearest_in_matrix(distances[order][:, order], 7, skip_self=True)[0]
    np.testing.assert_array_equal(order[found], nearest_in_matrix(distances, 7, True)[0][order])


def test_rows_that_all_tie_make_no_hub():
    indices = NeighborIndex(np.eye(200)).among_points(6)[0]
    assert np.bincount(indices.ravel()).max() <= 15


@pytest.mark.parametrize("gap", [1e3, 1e7, 1e20])
def test_tight_clusters_far_apart_are_searched_exactly(gap):
    X = np.random.default_rng(0).normal(size=(300, 30))
    X[:100, 0] += gap
    truth = cdist(X, X).argsort(axis=1)[:, 1:6]
    np.testing.assert_array_equal(NeighborIndex(X).among_points(5)[0], truth)


@pytest.mark.parametrize("features", [3, 30])
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_a_very_far_row_gets_the_points_that_lie_most_its_way(features, store):
    X, new = np.split(np.random.default_rng(0).normal(size=(320, features)), [300])
    indices, distances = NeighborIndex(store(X)).nearest(new * 1e20, 5)
    np.testing.assert_array_equal(indices, np.argsort(-new @ X.T)[:, :5])
    np.testing.assert_allclose(distances[:, 0], 1e20 * np.linalg.norm(new, axis=1))


def test_haversine_distances_are_great_circles():
    X = np.random.default_rng(0).uniform([-1.5, -np.pi], [1.5, np.pi], (100, 2))
    distances = NeighborIndex(X, "haversine").among_points(60)[1]
    np.testing.assert_allclose(distances, np.sort(haversine_distances(X))[:, 1:61], atol=1e-12)


def test_given_variances_are_used_and_constant_columns_ignored():
    X = np.random.default_rng(0).normal(size=(50, 3)) * [1e-9, 1, 1e9]
    V = np.array([1e-18, 4, 1e17])
    expected = np.sort(cdist(X, X, "seuclidean", V=V))[:, 1:4]
    for metric, params in [
        ("seuclidean", {"V": V}),
        ("mahalanobis", {"V": np.diag(V)}),
        ("mahalanobis", {"VI": np.diag(1 / V)}),
    ]:
        np.testing.assert_allclose(NeighborIndex(X, metric, params).among_points(3)[1], expected)
    for metric in ("seuclidean", "mahalanobis"):
        padded = NeighborIndex(np.c_[X, np.full(50, 0.1)], metric).among_points(3)[1]
        np.testing.assert_allclose(padded, NeighborIndex(X, metric).among_points(3)[1])


@pytest.mark.parametrize(
    ("metric", "params", "message"),
    [
        ("haversine", None, "needs 2 columns"),
        ("seuclidean", {"V": [1, 2]}, r"shape \(3,\)"),
        ("correlation", None, "values are all equal"),
        ("nonsense", None, "metric='nonsense' cannot be used"),
    ],
)
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_a_metric_that_cannot_be_used_is_named(metric, params, message, store):
    X = np.r_[np.random.default_rng(0).random((9, 3)), [[1, 1, 1]]]
    with pytest.raises(InputError, match=message):
        NeighborIndex(store(X), metric, params).among_points(2)


@given(width=st.integers(1, 900), count=st.integers(1, 40), levels=st.sampled_from([3, 10**6]))
def test_the_smallest_scores_are_found(width, count, levels):
    scores, count = (
        np.random.default_rng(width).integers(levels, size=(5, width)),
        min(count, width),
    )
    columns = smallest(scores, count)
    assert all(len(set(row)) == count for row in columns)
    found = np.take_along_axis(scores, columns, 1)
    np.testing.assert_array_equal(np.sort(found), np.sort(scores)[:, :count])


def test_a_graph_of_some_rows_lists_their_nearest_among_themselves():
    X = np.random.default_rng(0).random((80, 2))
    graph = NeighborGraph(*NeighborIndex(X).among_points(20))
    rows = np.random.default_rng(1).permutation(80)[:60]
    part = _safe_indexing(graph, rows)
    assert 5 < part.n_neighbors < 20 and len(part) == 60
    indices, distances = NeighborIndex(X[rows]).among_points(part.n_neighbors)
    np.testing.assert_array_equal(part.indices, indices)
    np.testing.assert_allclose(part.distances, distances)
