"""Rows move only on evidence of a technical effect, in `fit` and in `transform`."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from test_alignment import cells, doubtful, error, lined_up

from hsicreg import EmbeddingWarning, RegularizedEmbedding
from hsicreg.metrics import mixing
from hsicreg.sources.lining_up import line_up_new

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*pieces")

X, y = load_digits(return_X_y=True)
OLD = slice(0, 1200, 2)


@pytest.fixture(scope="module")
def reference():
    return RegularizedEmbedding(10).fit(X[OLD], y[OLD], batch=["ref"] * 600)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(2, 6), st.sampled_from([0.05, 0.5, 50]), st.integers(0, 99))
def test_sources_of_any_make_up_stay(n_sources, evenness, seed):
    rng = np.random.default_rng(seed)
    batch = rng.multinomial(1, rng.dirichlet([evenness] * n_sources, 10)[y[:800]]).argmax(axis=1)
    rows = np.flatnonzero(np.bincount(batch)[batch] > 1)
    np.testing.assert_array_equal(lined_up(X[rows], batch[rows]), X[rows])


@pytest.mark.parametrize("size", [2, 10])
def test_many_small_sources_stay_without_a_warning(size):
    batch = np.random.default_rng(0).permutation(300) // size
    model = RegularizedEmbedding().fit(X[:300], batch=batch)
    np.testing.assert_array_equal(model.embedding_, RegularizedEmbedding().fit_transform(X[:300]))
    assert set(model.diagnostics_["source_moves"].values()) == {0}


@pytest.mark.parametrize("digit", [0, 8])
def test_a_class_that_is_a_whole_source_stays_with_a_warning(digit):
    batch = np.where(y[:600] == digit, 2, np.arange(600) % 2)
    with pytest.warns(EmbeddingWarning, match="No overlap.*'2'.*other kinds"):
        model = RegularizedEmbedding().fit(X[:600], batch=batch)
    np.testing.assert_array_equal(model.lined_up_, X[:600])
    assert model.diagnostics_["doubtful_sources"] == ["2"]


@pytest.mark.parametrize("n_features", [3, 10])
@pytest.mark.parametrize("step", [3, 5])
def test_stages_of_one_path_stay_in_order(n_features, step):
    rng, stage = np.random.default_rng(0), np.repeat(range(3), 150)
    rows = rng.normal(size=(450, n_features))
    rows[:, 0] += 3 * (step * stage + rng.uniform(0, 4, 450))
    np.testing.assert_array_equal(lined_up(rows, stage), rows)


def test_stages_of_a_path_that_bends_stay_too():
    rng, stage = np.random.default_rng(0), np.repeat(range(3), 150)
    angles = (5 * stage + rng.uniform(0, 4, 450)) / 3
    rows = 12 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(size=(450, 2))
    np.testing.assert_array_equal(lined_up(rows, stage), rows)


@pytest.mark.parametrize("digit", range(10))
def test_a_new_source_sorted_for_one_class_stays(reference, digit):
    new = X[1::2][y[1::2] == digit]
    Y = reference.transform(new, batch=["sorted"] * len(new))
    np.testing.assert_array_equal(Y, reference.transform(new))


@pytest.mark.parametrize("n_rows", [2, 5, 19, 20, 200])
def test_garbage_is_novel_at_any_number_of_rows(reference, n_rows):
    new, batch = np.random.default_rng(0).normal(100, 0.5, (n_rows, 64)), ["new"] * n_rows
    with pytest.warns(EmbeddingWarning, match="No overlap.*'new'"):
        assert reference.novelty(new, batch=batch).min() > 20
        assert reference.novelty_pvalue(new, batch=batch).max() < 0.01


def test_wide_rows_without_an_effect_get_the_plain_fit_and_can_still_take_a_new_source():
    rows, batch, kinds, _ = cells([range(4)] * 3, n_features=100, shift=0)
    rows, old = sp.csr_array(rows.clip(0)), batch < 2
    model = RegularizedEmbedding(4).fit(rows[old], kinds[old], batch=batch[old])
    np.testing.assert_array_equal(
        model.embedding_, RegularizedEmbedding(4).fit_transform(rows[old])
    )
    new = rows[~old] + np.random.default_rng(0).normal(0, 5, 100)
    assert np.median(model.novelty(new, batch=batch[~old])) < 1.2
    np.testing.assert_array_equal(model.predict_labels(new, batch=batch[~old]), kinds[~old])


@pytest.mark.parametrize("n_features", [20, 100])
def test_under_the_cosine_metric_a_new_source_keeps_the_fitted_rows_lengths(n_features):
    rows, batch, _, _ = cells([range(4)] * 3, n_features=n_features, shift=0)
    model = RegularizedEmbedding(4, metric="cosine").fit(rows[batch < 2], batch=batch[batch < 2])
    shifted = rows + (batch == 2)[:, None] * np.random.default_rng(0).normal(0, 2, n_features)
    Y = model.transform(shifted, batch=batch)
    np.testing.assert_allclose(Y[batch < 2], model.embedding_)
    moved = line_up_new(shifted, batch, model.alignment_)[0]
    assert (moved != shifted).any(axis=1).tolist() == (batch == 2).tolist()
    np.testing.assert_allclose(*np.linalg.norm([moved, shifted], axis=2), rtol=0.4)


def test_a_source_of_one_type_moves_only_if_others_have_moved_as_far():
    _, batch, _, true = cells([range(3), range(3), (2,)], per_type=60, n_features=20)
    true[:, 10:] *= 0.4
    rows = true + 4 * np.eye(20)[[0, 18, 19]][batch] * (batch > 0)[:, None]
    assert error(lined_up(rows, batch), true).max() < 0.5
    assert doubtful(rows[batch != 1], batch[batch != 1]) == ["2"]


@pytest.mark.parametrize("digit", [1, 3, 9])
def test_a_class_of_its_own_does_not_follow_sources_that_have_an_effect(digit):
    batch = np.where(y[:700] == digit, 2, np.arange(700) % 2)
    rows = X[:700] + (batch == 1)[:, None] * np.random.default_rng(0).normal(0, 4, 64)
    moved = (lined_up(rows, batch) != rows).any(axis=1)
    assert len(set(batch[moved])) == 1 and 2 not in batch[moved]


def test_two_topics_as_two_sources_stay():
    rng, topics = np.random.default_rng(0), np.repeat([0, 1], 300)
    # As in text, each topic has clumps along directions of its own.
    threads = rng.normal(size=(2, 30, 30)) * (np.arange(30) % 2 == np.arange(2)[:, None, None])
    threads[..., 0] = 0
    rows = rng.exponential(size=(600, 1)) ** 2 * threads[topics, rng.integers(30, size=600)]
    rows += rng.normal(0, 0.3, (600, 30)) + 1.05 * topics[:, None] * np.eye(30)[0]
    np.testing.assert_array_equal(lined_up(rows, topics), rows)


def test_two_types_that_find_partners_at_one_long_offset_are_evidence():
    rows, batch, _, true = cells([range(2)] * 2, per_type=60, n_features=30, shift=30)
    assert error(lined_up(rows, batch), true).mean() < 0.3


@pytest.mark.parametrize("has_own_shape", [True, False])
def test_a_type_follows_a_far_stronger_effect_only_to_a_place_of_its_own_shape(has_own_shape):
    rows, batch, kinds, _ = cells([range(4)] * 2, per_type=120, n_features=20)
    rng, last = np.random.default_rng(1), kinds == 3
    rows[last, :3] += has_own_shape * rng.normal(0, 4, (240, 3))
    rows[last & (batch == 1), 3:] += rng.normal(0, 3, 17)
    score = mixing(lined_up(rows, batch)[last], batch[last])
    assert score > 0.8 if has_own_shape else score < 0.1
