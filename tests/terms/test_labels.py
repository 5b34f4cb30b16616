"""Every kind of target, and what each should do to an embedding."""

import numpy as np
import pandas as pd
import pytest
import textbook
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from textbook import angle, sheet, worst_r2

from hsicreg import RegularizedEmbedding
from hsicreg.targets import read_targets
from hsicreg_plugins import LabelHSIC

X, y = (
    array[np.random.default_rng(0).permutation(1_797)[:900]]
    for array in load_digits(return_X_y=True)
)
S, U = sheet()


def supervised(data, labels, d=2, **settings):
    return RegularizedEmbedding(d, regularizers=["label_hsic"], **settings).fit(data, labels)


def accuracy(Y_train, y_train, Y_test, y_test):
    return KNeighborsClassifier(3).fit(Y_train, y_train).score(Y_test, y_test)


@pytest.mark.parametrize(
    ("labels", "kind", "known"),
    [
        ([3, -1, 5, 3], "classes", [1, 0, 1, 1]),
        (["a", None, "b", np.nan], "classes", [1, 0, 1, 0]),
        (["a", np.nan, "b", "a"], "classes", [1, 0, 1, 1]),
        (["a", -1, "b", "a"], "classes", [1, 0, 1, 1]),
        (pd.Series(["a", pd.NA, "b", "a"], dtype="string"), "classes", [1, 0, 1, 1]),
        ([1.0, np.nan, 2.0, -1.0], "classes", [1, 0, 1, 0]),
        ([True, False, None, True], "classes", [1, 1, 0, 1]),
        ([0.5, -1.0, np.nan, 2.0], "continuous", [1, 1, 0, 1]),
        (np.arange(40) * 7, "continuous", [1] * 40),
        ([[0, 1], [1, 1], [-1, -1]], "multilabel", [1, 1, 0]),
        ([[0.5, 1], [1, np.nan], [2, 3]], "continuous", [1, 0, 1]),
    ],
)
def test_kinds_of_target(labels, kind, known):
    targets = read_targets(labels)
    assert (targets.kind, targets.known.tolist()) == (kind, known)


@pytest.mark.parametrize("d", [2, 9])
def test_the_classes_names_do_not_matter(d):
    names = np.array(list("jihgfedcba"))[y]
    assert angle(supervised(X, names, d).embedding_, supervised(X, y, d).embedding_) < 1e-2


@pytest.mark.parametrize("mapping", ["neighbors", "kernel", "labels"])
@pytest.mark.parametrize(("d", "least"), [(2, 0.92), (9, 0.96)])
def test_labels_help_on_new_rows(mapping, d, least):
    model = supervised(X[:600], y[:600], d, out_of_sample=mapping)
    assert accuracy(model.transform(X[:600]), y[:600], model.transform(X[600:]), y[600:]) > least


def test_small_classes_get_their_own_places():
    kept = np.random.default_rng(0).random(900) < np.where(y < 3, 1, 0.2)
    Y = supervised(X[kept], y[kept]).embedding_
    centres = np.array([Y[y[kept] == label].mean(axis=0) for label in range(10)])
    assert pdist(centres).min() > 0.15 * pdist(centres).max()


@pytest.mark.parametrize("share", [0.05, 0.3, 0.8])
def test_some_labels_beat_none(share):
    known = np.random.default_rng(0).random(900) < share
    with_labels = supervised(X, np.where(known, y, -1), 5).embedding_
    without = RegularizedEmbedding(5).fit_transform(X)
    scores = [accuracy(Y[known], y[known], Y[~known], y[~known]) for Y in (with_labels, without)]
    assert scores[0] >= scores[1]


@pytest.mark.parametrize("missing", [0, 0.5])
def test_numeric_targets_take_the_axes_whatever_their_units(missing):
    targets = np.c_[1e6 * np.sin(5 * U[:, 0]), 1e-3 * np.cos(4 * U[:, 1])]
    given = np.where(np.random.default_rng(0).random((300, 1)) < missing, np.nan, targets)
    assert worst_r2(supervised(S, given).embedding_, targets) > 0.97


def test_multi_label_targets():
    targets = np.c_[y % 2, y > 4, y == 3]
    assert worst_r2(supervised(X, targets, 3).embedding_, targets.astype(float)) > 0.9


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_numeric_kernels_match_the_textbook(kernel):
    Z = U**2
    K = Z @ Z.T if kernel == "linear" else textbook.median_gaussian(Z)
    model = RegularizedEmbedding(regularizers=[LabelHSIC(0.1, kernel)], scaling="raw").fit(S, Z)
    assert (
        angle(model.embedding_, textbook.smallest(textbook.ltsa(S, 12, 2) - 0.1 * K, 2)[1]) < 1e-6
    )
