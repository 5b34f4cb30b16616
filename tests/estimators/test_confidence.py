"""`label_probabilities` and `novelty_pvalue`, against rows that the model has not seen."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from hsicreg import (
    InputError,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedMap,
    RegularizedProjection,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*pieces")

X, CODES = make_blobs(2500, 8, centers=4, cluster_std=[4, 6, 8, 8], random_state=0)
y = np.array(["ant", "bee", "cat", "dog"])[CODES]
OLD, NEW = slice(900), slice(900, None)
SEARCH = RegularizedEmbeddingCV(3, "le", [], n_neighbors=12, out_of_sample="neighbors")


@pytest.fixture(
    scope="module",
    params=[RegularizedEmbedding(3), RegularizedMap(), RegularizedProjection(3), SEARCH],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return request.param.fit(X[OLD], y[OLD])


def test_confidence_is_how_often_the_predicted_label_is_right(model):
    table, predicted = model.label_probabilities(X[NEW]), model.predict_labels(X[NEW])
    np.testing.assert_allclose(table.sum(axis=1), 1)
    np.testing.assert_array_equal(table.idxmax(axis=1), predicted)
    confidence, is_right = table.max(axis=1), predicted == y[NEW]
    assert 0.6 < is_right.mean() < 0.95
    assert confidence.mean() == pytest.approx(is_right.mean(), abs=0.04)
    assert is_right[confidence > 0.9].mean() > is_right[confidence < 0.7].mean() + 0.2


@pytest.mark.parametrize("mapping", ["neighbors", "kernel", "projection", "labels"])
def test_confidence_holds_where_labels_shaped_the_fit(mapping):
    rows, kinds = make_blobs(1500, 20, centers=20, cluster_std=12, random_state=0)
    model = RegularizedEmbedding(3, regularizers=["hsic", "label_hsic"], out_of_sample=mapping)
    table = model.fit(rows[:500], kinds[:500]).label_probabilities(rows[500:])
    np.testing.assert_allclose(table.sum(axis=1), 1)
    np.testing.assert_array_equal(table.idxmax(axis=1), model.predict_labels(rows[500:]))
    confidence, is_right = table.max(axis=1), table.idxmax(axis=1) == kinds[500:]
    assert confidence.mean() == pytest.approx(is_right.mean(), abs=0.06)
    assert confidence[is_right].mean() > confidence[~is_right].mean() + 0.02


def test_p_values_of_typical_rows_are_uniform(model):
    p = model.novelty_pvalue(X[NEW])
    assert 0.03 < np.mean(p < 0.05) < 0.07 and np.mean(p < 0.5) == pytest.approx(0.5, abs=0.05)
    assert model.novelty_pvalue(X[:1] + 100) == pytest.approx(1 / 901)


@pytest.mark.parametrize("mapping", ["neighbors", "kernel", "projection", "labels"])
def test_p_values_depend_on_neither_labels_nor_the_mapping(mapping):
    model = RegularizedEmbedding(regularizers=["label_hsic"], out_of_sample=mapping)
    found = model.fit(X[:150], y[:150]).novelty_pvalue(X[150:200])
    np.testing.assert_allclose(
        found, RegularizedEmbedding().fit(X[:150]).novelty_pvalue(X[150:200])
    )


def test_a_map_votes_on_a_far_row_among_its_neighbours_and_not_in_empty_space():
    rows, kinds = make_blobs(300, 10, centers=6, random_state=0)
    far = rows + np.random.default_rng(0).normal(0, 2, rows.shape)
    model = RegularizedMap().fit(rows, kinds)
    np.testing.assert_array_equal(model.predict_labels(far), kinds)
    assert RegularizedMap().fit(rows[:13], kinds[:13]).label_probabilities(far).shape[0] == 300


def test_distances_give_the_same_p_values():
    by_features = RegularizedEmbedding(local="le").fit(X[:200]).novelty_pvalue(X[200:300])
    model = RegularizedEmbedding(local="le", metric="precomputed").fit(cdist(X[:200], X[:200]))
    np.testing.assert_allclose(model.novelty_pvalue(cdist(X[200:300], X[:200])), by_features)


def test_a_new_type_beside_a_tight_one_is_found_where_a_plain_distance_misses_it():
    rng = np.random.default_rng(0)
    old = np.r_[rng.normal(0, 1, (300, 10)), rng.normal(30, 2.5, (300, 10))]
    model, new = RegularizedEmbedding().fit(old), rng.normal(1.7, 1, (100, 10))
    limit = np.quantile(np.sort(cdist(old, old))[:, 1:6].mean(axis=1), 0.95)
    plain = np.mean(np.sort(cdist(new, old))[:, :5].mean(axis=1) > limit)
    assert np.mean(model.novelty_pvalue(new) < 0.05) > plain + 0.15


def test_p_values_allow_for_principal_axes_that_followed_the_training_rows():
    rng, batch = np.random.default_rng(0), np.arange(1200) % 2
    rows = rng.normal(size=(3, 500))[np.arange(1200) % 3] + rng.normal(size=(1200, 500))
    rows += rng.normal(0, 0.5, 500) * batch[:, None]
    model = RegularizedEmbedding().fit(rows[:600], batch=batch[:600])
    assert 0.25 < np.median(model.novelty_pvalue(rows[600:], batch=batch[600:])) < 0.75


def test_probabilities_keep_the_rows_names_and_need_classes():
    frame = pd.DataFrame(X[:60], [f"row{n}" for n in range(60)])
    few = np.where(np.arange(60) < 3, y[:60], None)
    table = RegularizedEmbedding().fit(frame, few).label_probabilities(frame[:2])
    assert list(table.index) == ["row0", "row1"] and list(table) == sorted(set(y[:3]))
    assert RegularizedEmbedding().fit(frame, ["one"] * 60).label_probabilities(frame).one.all()
    with pytest.raises(InputError, match="one class a row, but y was continuous"):
        RegularizedEmbedding().fit(frame, X[:60, 0]).label_probabilities(frame)
    with pytest.raises(InputError, match="without labels"):
        RegularizedEmbedding().fit(frame).label_probabilities(frame)
