"""The indexes against exact results."""

from copy import deepcopy

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors
from textbook import angle, cloud, texts

from hsicreg import RegularizedEmbedding, load, save
from hsicreg.neighbors.approximate.postings import PostingPlan
from hsicreg.neighbors.build import GraphSettings, make_search
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.searches import ApproximateSearch


def index_of(X, k=12, metric="euclidean"):
    return make_search(X, GraphSettings(k, metric, search=ApproximateSearch()))


def recall(found, truth):
    return (truth[:, :, None] == found[:, None, :]).any(axis=2).mean()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_texts_get_the_recall_reported_and_true_distances(metric):
    X = texts(2_000)
    search = index_of(X, metric=metric)
    indices, distances = search.among_points(12)
    lengths, truth = NearestNeighbors(n_neighbors=12, metric=metric).fit(X).kneighbors()
    assert isinstance(search.plan, PostingPlan) and 0.9 <= recall(indices, truth) < 1
    assert search.plan.recall == pytest.approx(recall(indices, truth), abs=0.025)
    whole = (indices == truth).all(axis=1)
    np.testing.assert_allclose(distances[whole], lengths[whole])


def test_a_saved_model_of_texts_maps_as_the_fitted_one_does(tmp_path):
    X = texts(700)
    model = RegularizedEmbedding(local="adaptive", metric="cosine", neighbors="approximate")
    np.testing.assert_array_equal(model.fit_transform(X[:650]), model.transform(3 * X[:650]))
    save(model, tmp_path / "model")
    Y = model.transform(X[650:])
    np.testing.assert_array_equal(load(tmp_path / "model").transform(X[650:]), Y)
    np.testing.assert_allclose(model.transform(X[650:651].toarray()), Y[:1], atol=1e-12)


@pytest.mark.parametrize(
    "X",
    [
        cloud(900, features=250),
        np.unique(np.random.default_rng(0).random((900, 30)) < 0.2, axis=0).astype(float),
        texts(900, 2_000, 30).toarray(),
    ],
    ids=["wide", "tied", "mostly zero"],
)
def test_an_index_ignores_order_and_storage_and_short_lists_start_long_ones(X):
    search, order = index_of(X, 30), np.random.default_rng(0).permutation(len(X))
    indices = search.among_points(30)[0]
    np.testing.assert_array_equal(search.among_points(7)[0], indices[:, :7])
    other = index_of(sp.csr_array(X[order]), 30).among_points(30)[0]
    assert np.mean(order[other] == indices[order]) > 0.995


@settings(max_examples=12)
@given(
    n=st.integers(14, 400),
    features=st.sampled_from([2, 20, 300]),
    density=st.sampled_from([0.02, 1]),
    huge=st.sampled_from([1, 1e20, -1e100]),
    scale=st.sampled_from([1e-40, 1, 1e40]),
)
def test_an_index_copes_with_any_size_and_range(n, features, density, huge, scale):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, features)) * (rng.random((n, features)) < density)
    X[np.arange(n), rng.integers(features, size=n)] = rng.normal(size=n)
    X[0, 0] = huge
    search, exact = index_of(X * scale), NeighborIndex(X * scale)
    assert recall(search.among_points(12)[0], exact.among_points(12)[0]) > 0.88
    far = X[1:9] * scale * 1e20
    assert recall(search.nearest(far, 12)[0], exact.nearest(far, 12)[0]) > 0.5


def test_results_do_not_jump_where_approximation_starts():
    X = cloud(5_400)
    before, after = (RegularizedEmbedding(3, "le").fit(X[:size]) for size in (5_000, 5_001))
    assert after.diagnostics_["kernels"] and not before.diagnostics_["kernels"]
    assert np.degrees(angle(before.embedding_, after.embedding_[:-1])) < 1
    exact, first = (make_search(X[:size], GraphSettings()) for size in (5_358, 5_359))
    assert exact.plan is None and first.plan is not None
    assert recall(first.among_points(12)[0][:-1], exact.among_points(12)[0]) > 0.995


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_tree_gives_way_only_where_rows_fill_many_dimensions(metric):
    rng = np.random.default_rng(0)
    full = rng.normal(size=(22_000, 10))
    assert make_search(full, GraphSettings(metric=metric)).plan is not None
    flat = full[:, :4] @ rng.normal(size=(4, 10))
    assert make_search(flat, GraphSettings(metric=metric)).plan is None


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
    X = cloud(5_500)
    model = RegularizedEmbedding(local="le", regularizers=[], neighbors="exact").fit(X)
    truth = NearestNeighbors(n_neighbors=12).fit(X).kneighbors(return_distance=False)
    np.testing.assert_array_equal(model.graph_.indices, truth)
