"""The adaptive Laplacian, and the rule by which local="auto" chooses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, make_blobs, make_s_curve, make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from textbook import angle, sheet, worst_r2

from hsicreg import (
    EmbeddingWarning,
    LocalTerm,
    Problem,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
)
from hsicreg.datasets import make_surface
from hsicreg.metrics import knn_score, neighbor_recall
from hsicreg_plugins import LTSA, AdaptiveLaplacian, AutoLocal

pytestmark = pytest.mark.filterwarnings("error::hsicreg.EmbeddingWarning")
DIGITS, CLASSES = (array[:900] for array in load_digits(return_X_y=True))


def row_by_row(X, k, reg=0.05):
    distances = cdist(X, X)
    candidates = distances.argsort(axis=1)[:, 1 : 3 * k + 1]
    radii = np.take_along_axis(distances, candidates, axis=1).mean(axis=1)
    W = np.zeros_like(distances)
    for row, listed in enumerate(candidates):
        chosen = listed[np.argsort(distances[row, listed] ** 2 - radii[listed] ** 2 / 2)[:k]]
        gram = (X[chosen] - X[row]) @ (X[chosen] - X[row]).T
        gram += reg * gram.diagonal().mean() * np.eye(k)
        used, weights = np.linalg.solve(gram, np.ones(k)) > 0, np.zeros(k)
        weights[used] = np.linalg.solve(gram[used][:, used], np.ones(used.sum())).clip(0)
        weights = (weights / weights.sum() + 0.005) / np.arange(1, k + 1)
        W[row, chosen] = weights / weights.sum()
    W += W.T
    for _ in range(2_000):
        W /= np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=1)))
    return np.eye(len(X)) - W


@settings(max_examples=8)
@given(seed=st.integers(0, 99), k=st.integers(4, 12), features=st.integers(3, 30))
def test_the_matrix_follows_its_definition(seed, k, features):
    X = np.random.default_rng(seed).normal(size=(60, features))
    L = AdaptiveLaplacian().matrix(Problem(X, n_neighbors=k)).toarray()
    np.testing.assert_allclose(L, row_by_row(X, k), atol=0.05)
    np.testing.assert_allclose(L.sum(axis=1), 0, atol=1e-12)


def test_on_images_it_classifies_better_than_pca_and_keeps_distances():
    model = RegularizedEmbedding(10, "auto").fit(DIGITS)

    def accuracy(Y):
        return knn_score(Y[::5], CLASSES[::5], Y[1::5], CLASSES[1::5])

    assert model.diagnostics_["local"] == "adaptive"
    assert accuracy(model.embedding_) > accuracy(PCA(10).fit_transform(DIGITS))
    assert spearmanr(pdist(DIGITS[:300]), pdist(model.embedding_[:300])).statistic > 0.6


def with_coordinates(make, n, noise):
    X, along = make(n, noise=noise, random_state=0)
    return X, np.c_[along, X[:, 1]]


@pytest.mark.parametrize(("n", "seed"), [(800, 0), (800, 2), (1_000, 3), (2_000, 0)])
def test_auto_unrolls_a_clean_roll(n, seed):
    X, angle = make_swiss_roll(n, random_state=seed)
    arc_length = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2
    model = RegularizedEmbedding(local="auto").fit(X)
    assert model.diagnostics_["local"] == "ltsa"
    assert worst_r2(model.embedding_, np.c_[arc_length, X[:, 1]]) > 0.99


@pytest.mark.parametrize("surface", [(make_s_curve, 1_000, 0.05), (make_swiss_roll, 6_000, 0.1)])
def test_noise_gets_a_warning_whose_remedy_works(surface):
    X, truth = with_coordinates(*surface)
    with pytest.warns(EmbeddingWarning, match="Noise swamps LTSA.*local='auto'") as caught:
        assert worst_r2(RegularizedEmbedding(local="ltsa").fit_transform(X), truth) < 0.5
    assert len(caught) == 1
    model = RegularizedEmbedding(local="auto").fit(X)
    assert model.diagnostics_["local_settings"]["geodesic"]
    assert worst_r2(model.embedding_, truth) > 0.95


@pytest.mark.parametrize("noise", [1e-5, 1e-3])
def test_repeated_measurements_get_a_warning_whose_remedy_works(noise):
    X, truth = (np.tile(each, (3, 1)) for each in with_coordinates(make_swiss_roll, 1_000, 0))
    X += noise * np.random.default_rng(1).normal(size=X.shape)
    with pytest.warns(EmbeddingWarning):
        assert worst_r2(RegularizedEmbedding(local="ltsa").fit_transform(X), truth) < 0.5
    assert worst_r2(RegularizedEmbedding(local="auto").fit_transform(X), truth) > 0.95


@pytest.mark.parametrize(
    "X",
    [
        np.random.default_rng(1).normal(size=(400, 3)),
        np.random.default_rng(1).normal(size=(40, 500)),
        make_blobs(400, centers=8, cluster_std=0.1, random_state=1)[0],
    ],
    ids=["a solid", "few wide rows", "flat clusters"],
)
def test_auto_finds_no_surface_where_there_is_none(X):
    assert isinstance(AutoLocal().choose(Problem(X)), AdaptiveLaplacian)


@pytest.mark.parametrize("X", [DIGITS[:300], with_coordinates(make_s_curve, 600, 0.05)[0]])
def test_a_fit_on_its_own_graph_gives_the_same_result(X):
    model = RegularizedEmbedding(local="auto").fit(X)
    again = RegularizedEmbedding(local="auto").fit(X, graph=model.graph_)
    assert model.graph_.n_neighbors == 12 and "neighbors" not in again.diagnostics_["seconds"]
    np.testing.assert_allclose(again.embedding_, model.embedding_, atol=1e-8)


def test_auto_makes_do_with_a_sparse_graph_of_distances():
    graph = kneighbors_graph(DIGITS, 12, mode="distance")
    Y = RegularizedEmbedding(10, "auto", [], metric="precomputed").fit_transform(graph)
    assert knn_score(Y[::2], CLASSES[::2], Y[1::2], CLASSES[1::2]) > 0.95


@pytest.mark.parametrize("declared", [False, True])
def test_any_term_may_ask_for_more_neighbours(declared):
    class Wide(LocalTerm):
        def neighbors_needed(self, n_neighbors):
            return 25 if declared else n_neighbors

        def matrix(self, problem):
            assert (problem.graph.n_neighbors, problem.neighbors(10**6).n_neighbors) == (12, 299)
            return LTSA(patch_neighbors=25).matrix(problem)

    X = sheet()[0]
    expected = RegularizedEmbedding(local="ltsa", n_neighbors=25).fit_transform(X)
    assert angle(RegularizedEmbedding(local=Wide()).fit_transform(X), expected) < 1e-6


@pytest.mark.parametrize(
    ("local", "tried"), [("auto", {"auto", "adaptive", "ltsa"}), (["le", "lle"], {"le", "lle"})]
)
def test_the_search_tries_each_local_term(local, tried):
    small = {"n_neighbors": 10, "weight_factors": [1], "widths": [1], "out_of_sample": "neighbors"}
    model = RegularizedEmbeddingCV(3, local, **small).fit(DIGITS[:200])
    assert set(model.cv_results_["param_local"]) == tried
    assert model.best_estimator_.local == model.best_params_["local"]


def test_a_sparse_roll_is_found_by_its_narrow_patches():
    roll = make_surface("swiss_roll", 500)
    assert worst_r2(RegularizedEmbedding().fit_transform(roll.X), roll.coordinates) > 0.95


@pytest.mark.parametrize(
    ("blobs", "d", "least"),
    [
        ({"n_samples": 900, "n_features": 20, "centers": 3}, 10, 0.34),
        ({"n_samples": 1500, "n_features": 4, "centers": 30, "cluster_std": 1.2}, 3, 0.645),
    ],
    ids=["noise within clusters needs the last pull", "many clusters need the least gap"],
)
def test_neighbours_are_kept_within_clusters(blobs, d, least):
    X = make_blobs(**blobs, random_state=0)[0]
    with pytest.warns(EmbeddingWarning, match="pieces"):
        assert neighbor_recall(X, RegularizedEmbedding(d).fit_transform(X)) > least


@pytest.mark.parametrize(
    ("n", "noise", "seed"),
    [(500, 0, 7), (500, 0, 15), (500, 0, 26), (1_000, 0.3, 1), (2_000, 0.5, 0)],
)
def test_auto_unrolls_a_roll_whose_patches_span_layers_or_drown_in_noise(n, noise, seed):
    X, angle = make_swiss_roll(n, noise=noise, random_state=seed)
    assert worst_r2(RegularizedEmbedding().fit_transform(X), np.c_[angle**2, X[:, 1]]) > 0.9
