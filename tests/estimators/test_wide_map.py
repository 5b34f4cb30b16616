"""The map as features, beside PCA, and its settings for sizes and gaps."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

from hsicreg import InputError, RegularizedEmbedding, RegularizedMap, load, save
from hsicreg.map.balance import balance

DIGITS, LABELS = load_digits(return_X_y=True)
X, y, NEW, NEW_LABELS = DIGITS[:800], LABELS[:800], DIGITS[800:1100], LABELS[800:1100]


def nearest(A):
    return cdist(A, A).argsort(axis=1)[:, 1:16]


def recall(A, B):
    return (nearest(A)[:, :, None] == nearest(B)[:, None]).any(axis=2).mean()


def found_clusters(Y):
    return HDBSCAN(min_cluster_size=10, copy=True).fit_predict(Y)


def test_separation_trades_neighbours_for_gaps_and_both_ends_beat_pca():
    faithful, parted = (RegularizedMap(5, separation=s).fit_transform(X) for s in (0, 1))
    linear = PCA(5).fit_transform(X)
    assert recall(X, faithful) > recall(X, parted) > recall(X, linear)
    scores = [adjusted_mutual_info_score(y, found_clusters(Y)) for Y in (parted, faithful, linear)]
    assert scores[0] > 0.85 and scores[0] > max(scores[1:])


def test_a_low_exaggeration_also_cuts_fewer_links():
    assert balance(30, 0, 0.3).pruning < balance(30, 0, 1).pruning == balance(30, 0, 4).pruning


def test_a_featureless_cloud_stays_one_cloud():
    cloud = np.random.default_rng(0).normal(size=(600, 30))
    assert np.mean(found_clusters(RegularizedMap(10).fit_transform(cloud)) >= 0) < 0.6


@pytest.mark.parametrize("d", [4, 17, 100])
def test_any_width_uses_its_axes_places_new_rows_and_is_saved(d, tmp_path):
    model = RegularizedMap(d, n_steps=100).fit(sp.csr_array(X))
    Y, placed = model.embedding_, model.transform(NEW)
    assert Y.shape == (800, d) and np.linalg.matrix_rank(Y, tol=0.1) >= min(d, 50)
    assert spearmanr(pdist(X), pdist(Y)).statistic > 0.7
    assert KNeighborsClassifier(3).fit(Y, y).score(placed, NEW_LABELS) > 0.9
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").transform(NEW), placed)


def test_there_may_be_more_axes_than_rows_or_columns():
    data = np.random.default_rng(0).normal(size=(8, 3))
    Y = RegularizedMap(20, separation=0).fit_transform(data)
    assert spearmanr(pdist(data), pdist(Y)).statistic > 0.8


def test_under_cosine_a_rows_length_does_not_count():
    lengths = 2.0 ** np.random.default_rng(0).integers(-3, 4, (1_100, 1))
    plain, scaled = (
        RegularizedMap(5, metric="cosine", n_steps=50).fit(X * factors[:800])
        for factors in (np.ones_like(lengths), lengths)
    )
    np.testing.assert_allclose(scaled.embedding_, plain.embedding_)
    np.testing.assert_allclose(scaled.transform(NEW * lengths[800:]), plain.transform(NEW))


def test_with_labels_a_new_row_still_lands_in_a_cluster():
    model = RegularizedMap(5, ["hsic", "label_hsic"], separation=1, n_steps=200).fit(X, y)
    Y = model.embedding_
    spacing = np.quantile(np.sort(cdist(Y, Y))[:, 1], 0.9)
    assert np.mean(cdist(model.transform(NEW), Y).min(axis=1) < spacing) > 0.8
    np.testing.assert_allclose(model.transform(X), Y, atol=1e-8)


def test_density_draws_blobs_in_the_order_of_their_spreads():
    rng, blob = np.random.default_rng(0), np.arange(600) // 150
    data = rng.normal(size=(600, 10)) * np.array([0.2, 1, 3, 1])[blob, None] + 25 * np.eye(10)[blob]
    Y = RegularizedMap(2, ["hsic", "density"], n_steps=300).fit_transform(data)
    small, middle, large, other = (Y[blob == each].std(axis=0).mean() for each in range(4))
    assert 1.1 * small < min(middle, other) and 1.1 * max(middle, other) < large
    radii = (np.log(np.sort(cdist(A, A))[:, 1:16].mean(axis=1)) for A in (data, Y))
    assert np.corrcoef(*radii)[0, 1] > 0.9
    with pytest.raises(InputError, match="only RegularizedMap"):
        RegularizedEmbedding(regularizers=["density"]).fit(data)


@pytest.mark.parametrize("n_rows", [4, 40])
def test_density_takes_few_rows_and_copies(n_rows):
    data = np.repeat(X[:n_rows], 2, axis=0)
    Y = RegularizedMap(2, ["hsic", "density"], n_steps=60).fit_transform(data)
    assert (Y[::2] == Y[1::2]).all() and pdist(Y[::2]).min() > 0
