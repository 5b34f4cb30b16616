import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.utils.estimator_checks import check_estimator

from hsicreg.dependence import HSICSelector, class_matrix, hsic, permutation_test, surrogate_hsic
from hsicreg.errors import InputError
from hsicreg.metrics import knn_score

STRATEGIES = ["forward", "backward", "sparse"]


def gaussian(A, B, pool=None):
    sigma = np.median(pdist(A if pool is None else pool))
    return np.exp(-cdist(A, B, "sqeuclidean") / (2 * sigma**2))


def trace_form(K, L):
    C = np.eye(len(K)) - 1 / len(K)
    return np.trace(K @ C @ L @ C) / len(K) ** 2


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@given(st.integers(0, 1000), st.integers(4, 30))
def test_biased_and_normalised_hsic_are_the_trace(seed, n):
    X, Y = np.hsplit(normal(n, 5, seed=seed), [3])
    K, L = gaussian(X, X), gaussian(Y, Y)
    assert hsic(X, Y) == pytest.approx(trace_form(K, L))
    cosine = trace_form(K, L) / np.sqrt(trace_form(K, K) * trace_form(L, L))
    assert hsic(X, Y, normalize=True) == pytest.approx(cosine)


def test_unbiased_hsic_is_the_u_statistic():
    X, Y = np.hsplit(normal(7, 4), 2)
    K, L = gaussian(X, X), gaussian(Y, Y)
    quadruples = itertools.permutations(range(7), 4)
    expected = np.mean([K[i, j] * (L[i, j] + L[q, r] - 2 * L[i, q]) for i, j, q, r in quadruples])
    assert hsic(X, Y, unbiased=True) == pytest.approx(expected)


def test_linear_kernels_give_the_squared_covariance():
    x, y = normal(2, 50)
    expected = np.cov(x, y, bias=True)[0, 1] ** 2
    assert hsic(x, y, kernel_x="linear", kernel_y="linear") == pytest.approx(expected)


def test_classes_get_the_delta_kernel_and_missing_ones_are_left_out():
    X, y = normal(12, 2), np.array(list("abc") * 4, dtype=object)
    expected = trace_form(gaussian(X[2:], X[2:]), y[2:, None] == y[2:])
    y[:2] = None
    assert hsic(X, y) == pytest.approx(expected)


def test_kernels_may_be_matrices_or_functions_and_are_not_changed():
    X, Y = np.hsplit(normal(20, 4), 2)
    K = gaussian(X, X)
    assert hsic(K, Y, kernel_x="precomputed") == pytest.approx(hsic(X, Y))
    assert hsic(X, Y, kernel_x=lambda A, B: K) == pytest.approx(hsic(X, Y))
    assert hsic(sparse.csr_array(X), Y) == pytest.approx(hsic(X, Y))
    np.testing.assert_array_equal(K, gaussian(X, X))


def test_the_permutation_test_finds_dependence_without_correlation():
    x = np.linspace(-1, 1, 80)
    result = permutation_test(x, x**2, n_permutations=199)
    assert result.pvalue == 1 / 200
    assert result.statistic == pytest.approx(hsic(x, x**2))
    assert permutation_test(x, np.ones(80), n_permutations=19).pvalue == 1


def test_p_values_are_uniform_under_independence():
    pairs = (normal(2, 20, seed=seed) for seed in range(200))
    p = np.array([permutation_test(x, y, n_permutations=39).pvalue for x, y in pairs])
    assert 0.04 <= np.mean(p <= 0.1) <= 0.16
    assert p.mean() == pytest.approx(0.5, abs=0.06)


def textbook_surrogate(X, S, pool):
    cross = gaussian(X, S, pool)
    inverse = np.linalg.inv(gaussian(S, S, pool) + 1e-3 * np.eye(len(S)))
    return trace_form(gaussian(X, X, pool), cross @ inverse @ cross.T)


def test_surrogate_hsic_inverts_the_references_kernel():
    X, S = normal(25, 3), normal(9, 3, seed=1) + 1
    expected = textbook_surrogate(X, S, np.r_[X, S])
    assert surrogate_hsic(X, S, ridge=1e-3) == pytest.approx(expected)
    assert surrogate_hsic(sparse.csr_array(X), S, ridge=1e-3) == pytest.approx(expected)
    assert surrogate_hsic(X, X, normalize=True) == pytest.approx(1)


def test_the_class_matrix_holds_every_ordered_pair():
    y = np.repeat(["c", "a", "b"], [8, 14, 11])
    X = normal(33, 3) + 2 * (y == "a")[:, None]
    expected = [[textbook_surrogate(X[y == a], X[y == b], X) for b in "abc"] for a in "abc"]
    np.testing.assert_allclose(class_matrix(X, y, ridge=1e-3), expected, rtol=1e-6)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("target", ["classes", "numbers", "embedding", "some missing"])
def test_the_selector_finds_the_columns_that_matter(strategy, target):
    X = normal(200, 12)
    total = X[:, 3] + X[:, 8]
    y = {
        "classes": np.where(total > 0, "up", "down"),
        "numbers": total,
        "embedding": np.c_[total, 0.3 * X[:, 3]],
        "some missing": np.where(X[:, 0] > 0.5, -1, total > 0),
    }[target]
    X[:, 1], X[:, 5] = 7, 1000 * X[:, 5]
    frame = pd.DataFrame(X).add_prefix("x")
    selector = HSICSelector(2, strategy=strategy).fit(frame, y)
    assert list(selector.get_feature_names_out()) == ["x3", "x8"]


def test_backward_selection_finds_columns_that_matter_only_jointly():
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(150, 12))
        selector = HSICSelector(2, strategy="backward").fit(X, X[:, 2] * X[:, 6] > 0)
        assert set(selector.selected_) == {2, 6}


def test_sparse_selection_prefers_a_group_to_the_best_single_column():
    X = np.random.default_rng(0).normal(size=(100, 12))
    X[:, 1:4] = X[:, [1]] + 0.3 * X[:, 1:4]
    y = np.c_[1.15 * X[:, 0], X[:, 1:4].mean(axis=1)]
    assert set(HSICSelector(3, strategy="sparse").fit(X, y).selected_) == {1, 2, 3}


def test_a_constant_column_is_not_preferred_to_a_weak_one():
    X = np.random.default_rng(0).normal(size=(100, 4))
    X[:, 3] = 1
    assert list(HSICSelector(2).fit(X, X[:, 0] + 0.2 * X[:, 1]).selected_) == [0, 1]


def test_a_shuffle_that_gives_the_same_statistic_is_a_tie():
    # Every order of a regular simplex gives one statistic, summed in another order.
    assert permutation_test(np.eye(7), normal(7), n_permutations=99).pvalue == 1


def test_the_first_forward_step_takes_the_largest_unbiased_hsic():
    X, y = normal(40, 8), normal(40, seed=1)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    grams = (np.exp(-(np.subtract.outer(z, z) ** 2) / 2) for z in Z.T)
    scores = [hsic(K, y, kernel_x="precomputed", unbiased=True) for K in grams]
    assert HSICSelector(3).fit(X, y).selected_[0] == np.argmax(scores)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_selector_is_a_scikit_learn_estimator(strategy):
    check_estimator(HSICSelector(2, strategy=strategy))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: hsic(X, X[1:]), "10 rows and Y has 9"),
        (lambda X: hsic(X, X, kernel_x="rbf"), "rbf"),
        (lambda X: hsic(X[:3], X[:3], unbiased=True), "at least 4"),
        (lambda X: hsic(X, [None] * 10), "known target"),
        (lambda X: surrogate_hsic(X, X[:, :1]), "same features"),
        (lambda X: class_matrix(X, X[:, 0]), "class labels"),
        (lambda X: HSICSelector().fit(X, [1] * 10), "one class"),
        (lambda X: HSICSelector(strategy="best").fit(X, X), "forward"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(normal(10, 2))


@pytest.mark.parametrize("names", [[-1, 1], [-1.0, 0.0], [-2, -1, 0, 1]])
def test_minus_one_is_a_class_where_it_cannot_mean_missing(names):
    X = np.random.default_rng(0).random((80, 3))
    codes = (X[:, 0] * len(names)).astype(int)
    for measure in (
        lambda y: hsic(X, y),
        lambda y: permutation_test(X, y, n_permutations=19).pvalue,
        lambda y: class_matrix(X, y),
        lambda y: HSICSelector(1).fit(X, y).selected_,
        lambda y: knn_score(X[:50], y[:50], X[50:], y[50:]),
    ):
        np.testing.assert_array_equal(measure(np.array(names)[codes]), measure(codes))
