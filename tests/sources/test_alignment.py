"""The alignment alone, against rows whose true place is known."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_blobs, make_swiss_roll

from hsicreg.metrics import label_transfer, mixing, purity
from hsicreg.sources.alignment import Alignment
from hsicreg.sources.batch import read_batch

pytestmark = pytest.mark.filterwarnings("error")


def cells(types_by_source, per_type=40, n_features=12, shift=1.0, seed=0):
    """Rows as measured, their sources and types, and the rows without the sources' offsets."""
    rng = np.random.default_rng(seed)
    pairs = [(source, kind) for source, kinds in enumerate(types_by_source) for kind in kinds]
    batch, y = np.repeat(pairs, per_type, axis=0).T
    true = rng.normal(0, 4, (10, n_features))[y] + rng.normal(size=(len(y), n_features))
    return true + rng.normal(0, shift, (batch.max() + 1, n_features))[batch], batch, y, true


def fitted(X, batch):
    return Alignment.fit(X, read_batch(batch, X.shape[0]))


def lined_up(X, batch):
    return fitted(X, batch)(X, read_batch(batch, X.shape[0]))[0]


def doubtful(X, batch):
    return [name for name, shift in fitted(X, batch).sources.items() if shift.is_doubtful]


def error(Z, true):
    """Each row's distance from its true place, up to one offset, in units of the noise."""
    offsets = Z - true
    return np.sqrt(np.mean((offsets - np.median(offsets, axis=0)) ** 2, axis=1))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.sampled_from([0, 1, 5, 1000]), st.integers(0, 99))
def test_offsets_of_any_size_are_removed(n_sources, shift, seed):
    X, batch, _, true = cells([range(4)] * n_sources, shift=shift, seed=seed)
    assert error(lined_up(X, batch), true).mean() < 0.3


def test_other_units_are_undone():
    X, batch, y, _ = cells([range(4)] * 2)
    X[batch == 1] *= 3
    Z = lined_up(X, batch)
    assert label_transfer(Z, batch, y) == 1 and mixing(Z, batch, y) > 0.9


def test_an_effect_that_differs_by_type_is_removed():
    X, batch, y, _ = cells([range(4)] * 2, per_type=60)
    X[batch == 1] += np.random.default_rng(1).normal(size=(4, 12))[y[batch == 1]]
    centred = X - np.array([X[batch == source].mean(axis=0) for source in (0, 1)])[batch]
    assert mixing(centred, batch, y) < 0.7 and mixing(lined_up(X, batch), batch, y) > 0.9


@pytest.mark.parametrize(
    "types",
    [
        [(0, 1, 2, 3), (0, 1, 2)],
        [(0, 1, 2, 3), (0, 1, 2, 4)],
        [(0, 1, 2, 3), (2, 3, 4, 5)],
        [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)],
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_type_that_a_source_lacks_or_has_alone_keeps_its_place(types, seed):
    X, batch, _, true = cells(types, seed=seed)
    assert error(lined_up(X, batch), true).max() < 1


def test_a_source_that_overlaps_only_with_a_later_one_is_lined_up():
    X, batch, y, _ = cells([(0, 1, 2, 3, 4), (5, 6, 7, 8, 9), (3, 4, 5, 6)])
    assert not doubtful(X, batch) and mixing(lined_up(X, batch), batch, y) > 0.9


def test_groups_of_alike_sources_join():
    X, batch, y, _ = cells([range(3)] * 6, shift=0.1)
    X[batch % 2 == 1] += 3
    assert mixing(lined_up(X, batch), batch % 2, y) > 0.9


def test_sources_without_a_common_type_stay_where_they_are():
    X, batch, *_ = cells([(0, 1, 2), (3, 4, 5)])
    assert doubtful(X, batch) == ["1"]
    np.testing.assert_array_equal(lined_up(X, batch), X)


def test_no_effect_does_no_harm():
    X, y = (part[:700] for part in load_digits(return_X_y=True))
    batch = np.where(y == 3, 0, np.where(y == 8, 1, np.random.default_rng(0).integers(2, size=700)))
    assert purity(lined_up(X, batch), y) > purity(X, y) - 0.015


def test_a_sheet_is_not_torn():
    true = make_swiss_roll(1000, random_state=0)[0]
    batch = np.arange(1000) % 2
    assert error(lined_up(true + batch[:, None] * [2, 1, -1], batch), true).mean() < 0.3


def test_rows_that_are_no_anchors_follow_those_around_them():
    X, batch, _, true = cells([range(4)] * 2, per_type=150, shift=3)
    # The more sources there are, the fewer anchors each has, down to a limit.
    X, true = np.vstack([X, X[:600:6]]), np.vstack([true, true[:600:6]])
    many = np.r_[batch, 2 + np.arange(100) % 25]
    alignment = fitted(X, many)
    assert len(alignment.sources["1"].anchors) == 400
    assert error(alignment(X, read_batch(many, len(X)))[0], true).mean() < 0.3


def test_a_hundred_small_sources_are_lined_up_by_one_offset_each():
    X, batch, y, _ = cells([range(2)] * 100, per_type=4, n_features=6, shift=2)
    Z = lined_up(X, batch)
    assert label_transfer(Z, batch, y) > 0.98
    assert np.ptp((Z - X).reshape(100, 8, 6), axis=1).max() < 1e-9


def test_row_order_units_and_sparse_storage_change_nothing():
    X, batch, *_ = cells([range(3)] * 2, n_features=100)
    X[X < 0] = 0
    Z, order = lined_up(X, batch), np.random.default_rng(0).permutation(len(X))
    np.testing.assert_allclose(lined_up(X[order], batch[order]), Z[order], atol=1e-3)
    np.testing.assert_allclose(lined_up(sp.csr_array(X), batch), Z, atol=1e-3)
    for unit in (1e-30, 1e30):
        assert error(lined_up(X * unit, batch) / unit, Z).max() < 0.05


def test_wide_rows_keep_a_type_that_is_a_whole_source():
    X, batch, y, _ = cells([(0, 1, 2), (3,), (0, 1, 2)], n_features=300, shift=0)
    Z = lined_up(X + (batch == 2)[:, None], batch)
    kept, true = (np.linalg.norm(A[y == 3].mean(0) - A[y == 0].mean(0)) for A in (Z, X))
    assert Z.shape[1] < 60 and kept == pytest.approx(true, rel=0.02)


def test_outliers_and_copies_do_not_disturb_the_others():
    X, batch, _, true = cells([range(4)] * 2, shift=3)
    X[batch == 1] *= 2
    X[-1, 0] = 1e9
    more = np.r_[np.arange(len(X)), [5] * 300, [200] * 300]
    assert error(lined_up(X[more], batch[more])[1 : len(X) - 1], true[1:-1]).mean() < 0.3


def test_a_source_is_named_by_its_value_whatever_the_type():
    assert read_batch([3, 3.0, "3", np.int8(3), 2.5], 5).codes.tolist() == [1, 1, 1, 1, 0]


def test_noise_is_not_taken_for_overlap():
    X, batch = load_digits().data[:600].copy(), np.arange(600) % 2
    X[batch == 1] = np.random.default_rng(0).uniform(0, 16, (300, 64))
    assert doubtful(X, batch) == ["1"]


def test_a_long_move_that_pairs_everything_beats_a_short_one_that_pairs_a_part():
    true = make_blobs(600, 2, centers=4, cluster_std=0.6, random_state=0)[0]
    batch = np.arange(600) % 2
    assert error(lined_up(true + batch[:, None] * [2.5, -3.5], batch), true).mean() < 0.3


def test_a_short_move_that_pairs_a_shared_type_beats_a_long_one_that_pairs_others():
    X, batch, _, true = cells([(0, 1, 2), (2, 3, 4)], n_features=3, shift=0.5)
    assert error(lined_up(X, batch), true).mean() < 0.5


@pytest.mark.parametrize("digit", [2, 6])
def test_a_class_that_only_touches_the_others_is_not_moved(digit):
    X, y = (part[:700] for part in load_digits(return_X_y=True))
    assert doubtful(X, y == digit) == ["True"]
