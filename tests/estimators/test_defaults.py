"""What a user gets with nothing set."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from textbook import sheet

from hsicreg import (
    InputError,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedMap,
    RegularizedProjection,
    explain,
    metrics,
    weight_path,
)
from hsicreg.dependence import HSICSelector, class_matrix, hsic
from hsicreg.targets import only_labels_of, read_targets, rows_of_labels
from hsicreg_plugins import HSIC

S, U = sheet(120)
FRAME = pd.DataFrame(S, index=[f"cell{n}" for n in range(120)])
COLUMN = pd.Series(np.arange(120) % 2, FRAME.index)
SHUFFLED = COLUMN.sample(frac=1, random_state=0)
SEARCH = RegularizedEmbeddingCV(n_neighbors=10, weight_factors=[1], widths=[1], cv=2)


@pytest.mark.parametrize("estimator", [RegularizedEmbedding, RegularizedProjection])
@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_features_serve_a_penalised_model_as_well_as_pcas(estimator, load):
    X, y = (each[:800] for each in load(return_X_y=True))
    X = scale(X) if load is load_breast_cancer else X
    ours, theirs = (
        make_pipeline(step, LogisticRegression(max_iter=1000))
        .fit(X[::2], y[::2])
        .score(X[1::2], y[1::2])
        for step in (estimator(10), PCA(10))
    )
    assert ours > theirs - 0.03


@pytest.mark.parametrize("model", [RegularizedEmbedding(), RegularizedProjection(), SEARCH])
def test_axes_have_unit_variance(model):
    np.testing.assert_allclose(model.fit(S).embedding_.var(axis=0), 1)


def test_a_projection_that_is_pca_keeps_pcas_units():
    model = RegularizedProjection(2, None, [HSIC(kernel="linear")]).fit(S)
    np.testing.assert_allclose(abs(model.components_), abs(PCA(2).fit(S).components_), atol=1e-9)


@pytest.mark.parametrize("model", [RegularizedEmbedding(), RegularizedMap(n_steps=5), SEARCH])
@pytest.mark.parametrize(
    "given",
    [
        {"y": SHUFFLED},
        {"batch": SHUFFLED},
        {"covariates": {"age": SHUFFLED}},
        {"covariates": SHUFFLED.to_frame("age")},
    ],
)
def test_a_fit_refuses_an_index_in_another_order(model, given):
    with pytest.raises(InputError, match=r"another order.*\.loc\[X\.index\]"):
        model.fit(FRAME, **given)


@pytest.mark.parametrize(
    "call",
    [
        lambda: RegularizedProjection().fit(FRAME, SHUFFLED),
        lambda: RegularizedEmbedding().fit(S, COLUMN, batch=SHUFFLED),
        lambda: weight_path(
            RegularizedEmbedding(), FRAME, SHUFFLED, regularizer="hsic", weights=[1]
        ),
        lambda: RegularizedEmbedding().fit(FRAME, batch=COLUMN).transform(FRAME, batch=SHUFFLED),
        lambda: RegularizedEmbedding().fit(FRAME, batch=COLUMN).novelty(FRAME, batch=SHUFFLED),
        lambda: SEARCH.fit(FRAME, batch=COLUMN).transform(FRAME, batch=SHUFFLED),
        lambda: explain(RegularizedEmbedding(), FRAME, embedding=FRAME[::-1]),
        lambda: metrics.mixing(FRAME, SHUFFLED),
        lambda: metrics.trustworthiness(FRAME, FRAME[::-1]),
        lambda: metrics.knn_score(FRAME, COLUMN, FRAME, SHUFFLED),
        lambda: hsic(FRAME, SHUFFLED),
        lambda: class_matrix(FRAME, SHUFFLED),
        lambda: HSICSelector(1).fit(FRAME, SHUFFLED),
    ],
)
def test_every_other_call_refuses_it_too(call):
    with pytest.raises(InputError, match="another order"):
        call()


@pytest.mark.parametrize("y", [SHUFFLED.loc[FRAME.index], COLUMN.reset_index(drop=True)])
def test_an_aligned_or_unrelated_index_goes_by_position(y):
    model = RegularizedEmbedding(2, "adaptive", ["label_hsic"]).fit(FRAME, y)
    np.testing.assert_array_equal(model.predict_labels(FRAME), COLUMN)


@pytest.mark.parametrize(
    ("values", "classes"),
    [([-1, 0, 1], [0, 1]), ([-1, 1], [-1, 1]), ([-2, -1, 0], [-2, -1, 0])],
)
def test_minus_one_is_read_by_one_rule(values, classes):
    y = np.array(values)[(U[:, 0] * len(values)).astype(int)]
    as_text = np.where(np.isin(y, classes), y.astype(str), None)
    model, other = (
        RegularizedEmbedding(1, regularizers=["label_hsic"]).fit(S, each) for each in (y, as_text)
    )
    np.testing.assert_allclose(model.embedding_, other.embedding_, atol=1e-6)
    assert set(model.predict_labels(S)) == set(classes)
    assert hsic(S, y) == pytest.approx(hsic(S, as_text))
    assert metrics.knn_score(S, y, S, y) == metrics.knn_score(S, as_text, S, as_text)


@pytest.mark.parametrize("values", [[-1, 1, 0], [-1, 1, 1], [-1, 0, -2], [1, 1, 0]])
def test_a_subset_keeps_what_minus_one_means_in_the_whole(values):
    y, rows = np.array(values * 2), np.array([0, 1])
    known = read_targets(y).known
    assert read_targets(rows_of_labels(y, rows)).known.tolist() == known[rows].tolist()
    assert read_targets(only_labels_of(y, rows)).known.tolist() == [*known[rows], *[False] * 4]
