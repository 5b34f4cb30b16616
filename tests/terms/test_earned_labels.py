"""Labels shape a fit as far as they can be predicted on rows that were left out."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import shuffle

from hsicreg import EmbeddingWarning, RegularizedEmbedding, RegularizedMap, weight_path
from hsicreg.cache import MemoryCache
from hsicreg.targets import read_targets
from hsicreg.transform.cross_fit import cross_fit
from hsicreg_plugins import HSIC, LabelHSIC

RNG = np.random.default_rng(0)
N = 500
X = RNG.normal(size=(3 * N, 8)) * [3, 3, 1, 1, 1, 1, 1, 1]
# Noisy, and along a direction that two axes would not show.
NOISY = X[:, 5] + RNG.normal(size=3 * N) > 0
BOTH = ["hsic", "label_hsic"]
MODELS = [RegularizedEmbedding(2, regularizers=BOTH), RegularizedMap(2, BOTH, n_steps=150)]


def separation(Y, y):
    """How often a row's nearest other row has its label."""
    return np.mean(y[np.argsort(cdist(Y, Y), axis=1)[:, 1]] == y)


@pytest.mark.parametrize("model", MODELS, ids=["embedding", "map"])
def test_a_noisy_label_helps_on_new_rows_and_is_not_memorised(model):
    Y = model.fit_transform(X[:N], NOISY[:N])
    votes = KNeighborsClassifier(40).fit(Y, NOISY[:N]).predict_proba(model.transform(X[N:]))
    best = roc_auc_score(NOISY[N:], X[N:, 5])
    assert roc_auc_score(NOISY[N:], votes[:, 1]) > best - 0.05
    assert separation(Y, NOISY[:N]) < 0.75
    np.testing.assert_allclose(model.transform(X[:N:7]), Y[::7], atol=1e-7)


@pytest.mark.parametrize("model", MODELS, ids=["embedding", "map"])
@pytest.mark.parametrize("known", [1, 0.3])
def test_random_labels_are_left_out(model, known):
    y = np.random.default_rng(1).integers(4, size=300)
    with pytest.warns(EmbeddingWarning, match="no better than chance"):
        Y = model.fit_transform(X[:300], np.where(np.arange(300) < known * 300, y, -1))
    assert model.lambdas_["label_hsic"] == 0 and model.diagnostics_["label_r2"]["label_hsic"] < 0.1
    assert separation(Y[:90], y[:90]) < 0.45


@pytest.mark.parametrize("y", [None, np.full(100, -1)])
def test_a_map_without_any_label_is_the_plain_map(y):
    with pytest.warns(EmbeddingWarning, match="holds no labels"):
        Y = MODELS[1].fit_transform(X[:100], y)
    np.testing.assert_array_equal(Y, RegularizedMap(n_steps=150).fit_transform(X[:100]))


def test_a_rare_class_earns_its_weight():
    rare = np.random.default_rng(3).random(2 * N) < 0.012 * np.exp(1.5 * X[: 2 * N, 5])
    assert RegularizedEmbedding(regularizers=BOTH).fit(X[: 2 * N], rare).lambdas_["label_hsic"] > 0


def test_copies_cannot_vouch_for_a_random_label():
    rows, y = np.tile(np.arange(100), 3), np.random.default_rng(2).integers(2, size=100)
    with pytest.warns(EmbeddingWarning, match="no better than chance"):
        RegularizedEmbedding(regularizers=BOTH).fit(X[rows], y[rows])


@pytest.mark.parametrize(
    ("local", "term"), [("adaptive", LabelHSIC()), ("auto", LabelHSIC(kernel="delta"))]
)
def test_a_named_term_or_kernel_takes_labels_as_given(local, term):
    model = RegularizedEmbedding(2, local, [term]).fit(X[:200], NOISY[:200])
    assert separation(model.embedding_, NOISY[:200]) == 1 and not model.diagnostics_["label_r2"]


def test_a_rows_prediction_is_that_of_a_ridge_fitted_without_it():
    data = RNG.normal(size=(60, 70))
    y = data[:, :30].sum(axis=1) + RNG.normal(size=60) * 3
    predictor, z = cross_fit(data, read_targets(y)), (y - y.mean()) / y.std()
    gamma = 0.5 / predictor.kernel.sigma**2
    misses = [
        KernelRidge(ridge, kernel="rbf", gamma=gamma).fit(data[1:], z[1:]).predict(data[:1])[0]
        - predictor(data)[0, 0]
        for ridge in np.logspace(-6, 2, 17)
    ]
    assert np.abs(misses).min() < 1e-7
    np.testing.assert_allclose(predictor(sparse.csr_array(data)), predictor(data), atol=1e-9)


@pytest.mark.parametrize(("column", "width"), [(0, 128), (-1, 260)], ids=["leading", "faint"])
def test_many_wide_rows_are_reduced_only_where_the_label_allows(column, width):
    # Fewer labels than rows keep the test quick.
    wide, noise = np.random.default_rng(4).normal(size=(2, 4_200, 260))
    y = np.where(np.arange(4_200) < 600, wide[:, column] + 0.5 * noise[:, 0], np.nan)
    wide[:, :20] *= 10
    predictor = cross_fit(wide, read_targets(y))
    assert predictor.landmarks.shape[1] == width
    assert np.corrcoef(predictor(wide[600:])[:, 0], wide[600:, column])[0, 1] > 0.75


def test_a_threshold_in_a_skewed_column_is_found():
    table = np.c_[X[:, 2:7], np.exp(3 * X[:, 7])]
    table, y = table / table.std(axis=0), X[:, 7] > 0
    assert roc_auc_score(y[N:], cross_fit(table[:N], read_targets(y[:N]))(table[N:])[:, 1]) > 0.98


def test_distances_alone_earn_by_their_neighbours_votes():
    distances, model = cdist(X[:200], X[:200]), RegularizedEmbedding(metric="precomputed")
    model.set_params(regularizers=BOTH)
    assert model.fit(distances, X[:200, 0] > 0).diagnostics_["label_r2"]["label_hsic"] > 0.5
    with pytest.warns(EmbeddingWarning, match="no better than chance"):
        model.fit(distances, shuffle(X[:200, 0] > 0, random_state=0))


def test_a_path_agrees_with_single_fits_and_weight_0_is_the_plain_method():
    data, y = X[:200], NOISY[:200]
    path = weight_path(MODELS[0], data, y, regularizer="label_hsic", weights=[0, 3])
    for model, terms in zip(path, ([HSIC()], BOTH), strict=True):
        single = RegularizedEmbedding(regularizers=terms).fit(data, y)
        np.testing.assert_allclose(model.transform(X[-20:]), single.transform(X[-20:]), atol=1e-2)


def test_fits_share_a_predictor_through_their_memory_only_for_the_same_labels():
    model = RegularizedEmbedding(regularizers=BOTH, memory=MemoryCache())
    first, other_graph, other_labels = (
        model.set_params(n_neighbors=k).fit(X[:200], y[:200]).mapping_.predictors[0]
        for k, y in ((12, NOISY), (8, NOISY), (8, X[:, 0] > 0))
    )
    assert first is other_graph and first is not other_labels
