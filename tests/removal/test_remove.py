"""What `remove` hides from probes that the product does not use, and what it keeps."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from hsicreg import (
    EmbeddingWarning,
    InputError,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedMap,
    RegularizedProjection,
    explain,
    weight_path,
)

N = 1_000
RNG = np.random.default_rng(0)
GROUP, AGE = RNG.integers(2, size=2 * N), RNG.integers(18, 80, 2 * N)
X = RNG.normal(size=(2 * N, 5)) * [2, 1, 1, 1, 1]
LABEL = X[:, 0] > 0
# No linear map removes either: the group also sets a spread, and age acts through its square.
X[:, 1] = X[:, 1] * (0.3 + 1.5 * GROUP) + GROUP
X[:, 2] += 3 * ((AGE - 49) / 31) ** 2
BOTH = pd.DataFrame({"group": np.array(["f", "m"])[GROUP], "age": AGE})
FEW = {"group": GROUP[:200]}


def auc(Y, classes):
    half, trees = len(Y) // 2, HistGradientBoostingClassifier(max_iter=30)
    trees.fit(Y[:half], classes[:half])
    return roc_auc_score(classes[half:], trees.predict_proba(Y[half:])[:, 1])


def r2(Y, numbers):
    half, trees = len(Y) // 2, HistGradientBoostingRegressor(max_iter=20)
    return trees.fit(Y[:half], numbers[:half]).score(Y[half:], numbers[half:])


def new_rows(model, data, nuisances, y=None):
    model.fit(data[:N], y, remove=nuisances[:N])
    return model.transform(data[N:], remove=nuisances[N:])


def census():
    """Answers to four questions, so that most rows recur. The first goes with the group."""
    rng = np.random.default_rng(1)
    answers = rng.integers(4, size=(2 * N, 4)).astype(float)
    answers[:, 0] = rng.binomial(3, 0.2 + 0.6 * GROUP)
    return answers


@pytest.fixture(scope="module")
def fitted():
    return RegularizedEmbedding(4).fit(X[:N], remove=BOTH[:N])


@pytest.fixture(scope="module")
def pooled():
    return RegularizedEmbedding(4).fit(census()[:N], remove=BOTH[["group"]][:N])


def test_a_class_and_a_number_go_at_once_and_the_signal_stays(fitted):
    Y = fitted.transform(X[N:], remove=BOTH[N:])
    assert auc(X[N:], GROUP[N:]) > 0.85 and auc(Y, GROUP[N:]) < 0.6
    assert r2(Y, AGE[N:]) < 0.03 and r2(X[N:], abs(AGE[N:] - 49)) > 0.3 > 5 * r2(
        Y, abs(AGE[N:] - 49)
    )
    assert auc(Y, LABEL[N:]) > 0.95


@pytest.mark.parametrize(
    "model",
    [
        RegularizedMap(n_steps=100),
        RegularizedProjection(5),
        RegularizedEmbedding(4, metric="cosine"),
        RegularizedEmbeddingCV(
            3, "le", [], n_neighbors=12, out_of_sample="neighbors", cv=2, max_samples=200
        ),
    ],
    ids=["map", "projection", "cosine", "search"],
)
def test_every_estimator_hides_it(model):
    Y = new_rows(model, X, BOTH[["group"]])
    assert auc(Y, GROUP[N:]) < 0.6 and auc(Y, LABEL[N:]) > 0.85
    assert model.diagnostics_["nuisances"]["group"]["probe_auc"] < 0.6


def test_rows_that_recur_do_not_give_their_group_away(pooled):
    answers = census()[N:]
    Y = pooled.transform(answers, remove=BOTH[["group"]][N:])
    assert pooled.diagnostics_["pooled_cells"] == len(np.unique(pooled.embedding_, axis=0))
    assert auc(answers, GROUP[N:]) > 0.9 and auc(Y, GROUP[N:]) < 0.62
    assert auc(Y, answers[:, 1] > 1) > 0.9


def test_labels_keep_a_signal_that_the_leading_axes_lack():
    faint = np.c_[X[:, :2], np.random.default_rng(2).normal(size=(2 * N, 30))]
    faint[:, -1] *= 0.5
    y = faint[:, -1] > 0
    model = RegularizedEmbedding(2, regularizers=["hsic", "label_hsic"])
    Y = new_rows(model, faint, BOTH[["group"]], y[:N])
    assert auc(Y, y[N:]) > 0.9 and auc(Y, GROUP[N:]) < 0.6


@pytest.mark.parametrize("kind", ["fitted", "pooled"])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(rows=st.lists(st.integers(0, 2 * N - 1), min_size=1, max_size=5))
def test_a_row_does_not_depend_on_the_others_in_the_call(fitted, pooled, kind, rows):
    model, data, table = (
        (fitted, X, BOTH) if kind == "fitted" else (pooled, census(), BOTH[["group"]])
    )
    company = [*rows, *range(300)]
    together = model.transform(data[company], remove=table.iloc[company])
    alone = model.transform(data[rows], remove=table.iloc[rows])
    np.testing.assert_allclose(alone, together[: len(rows)], atol=1e-9)
    np.testing.assert_array_equal(together[len(rows) :], model.embedding_[:300])


def test_the_audit_finds_what_is_left_and_warns(fitted):
    with pytest.warns(EmbeddingWarning, match="still reveals 'group'"):
        kept = RegularizedProjection(5, remove_strength=0).fit(X[:N], remove={"group": GROUP[:N]})
    left, gone = kept.diagnostics_["nuisances"]["group"], fitted.diagnostics_["nuisances"]
    assert left["probe_auc"] == pytest.approx(auc(X, GROUP), abs=0.08) and left["rows"] == N // 4
    assert left["hsic_pvalue"] < 0.01 < gone["group"]["hsic_pvalue"]
    assert gone["age"]["probe_r2"] < 0.03
    np.testing.assert_allclose(kept.embedding_, RegularizedProjection(5).fit_transform(X[:N]))


@pytest.mark.filterwarnings("ignore:The result still reveals")
@pytest.mark.parametrize("answers", [census(), X[:, [1, 0, 3, 4]]], ids=["pooled", "moved"])
def test_strength_trades_signal_for_independence(answers):
    found = []
    for strength in (0, 0.5, 0.85):
        Y = new_rows(RegularizedProjection(4, remove_strength=strength), answers, BOTH[["group"]])
        found.append([auc(Y, GROUP[N:]), r2(Y, answers[N:, 0])])
    assert np.all(np.diff(found, axis=0) < 0)


def test_one_far_row_does_not_decide_the_moves():
    data = X.copy()
    data[3] = 1e9
    Y = new_rows(RegularizedEmbedding(4), data, BOTH[["group"]])
    assert auc(Y, GROUP[N:]) < 0.6 and auc(Y, LABEL[N:]) > 0.9


def test_whole_numbers_that_name_sites_are_classes():
    site = np.arange(N) % 25
    data = X[:N] + 2 * np.random.default_rng(3).normal(size=(25, 5))[site]
    model = RegularizedProjection(remove_strength=0.5).fit(data, remove={"site": site})
    assert "probe_auc" in model.diagnostics_["nuisances"]["site"]


def test_a_number_that_is_mostly_its_largest_value_is_still_binned():
    share = np.where(GROUP == 1, 1.0, np.minimum(RNG.random(2 * N) * 5, 1))
    data = np.c_[X[:, 0], X[:, 3] * np.where(share < 1, 5, 1)]
    Y = new_rows(RegularizedProjection(), data, pd.DataFrame({"share": share}))
    assert Y[share[N:] < 1].var(axis=0).max() < 2 * Y[share[N:] == 1].var(axis=0).max()


@pytest.mark.parametrize("waves", [1, 2])
def test_a_number_whose_effect_rises_and_falls_is_hidden_or_else_reported(waves):
    wave = np.cos(2 * np.pi * waves * (AGE - 49) / 62)
    data, age = np.c_[X[:, 0], X[:, 3] + 3 * wave, X[:, 4]], BOTH[["age"]]
    assert (
        r2(data, wave) > 0.7 and r2(new_rows(RegularizedProjection(3), data, age), wave[N:]) < 0.1
    )
    with pytest.warns(EmbeddingWarning, match="still reveals 'age'"):
        RegularizedProjection(3, remove_strength=0).fit(data[:N], remove=age[:N])


def test_a_projection_does_not_magnify_what_is_left_of_a_column_that_is_the_nuisance():
    data, dose = np.c_[X[:, [0, 3, 4]], GROUP], pd.DataFrame({"dose": GROUP + 0.5})
    assert auc(new_rows(RegularizedProjection(4), data, dose), GROUP[N:]) < 0.6


@pytest.mark.parametrize("kind", ["numbers", "recurring", "sparse"])
def test_a_nuisance_that_the_rows_do_not_reveal_costs_nothing(kind):
    data, unrelated = census() if kind == "recurring" else X, {"coin": np.arange(2 * N) % 2}
    if kind == "sparse":
        data = sparse.csr_array(data)
        data.indices, data.indptr = data.indices.astype(np.int64), data.indptr.astype(np.int64)
    model = RegularizedProjection(3)
    np.testing.assert_allclose(
        model.fit_transform(data, remove=unrelated), model.fit_transform(data), atol=1e-9
    )


def test_a_nuisance_beyond_the_leading_axes_is_not_taken_for_absent():
    wide = np.c_[np.random.default_rng(4).normal(size=(2 * N, 22)), 0.01 * GROUP]
    model = RegularizedProjection(20)
    assert auc(new_rows(model, wide, BOTH[["group"]]), GROUP[N:]) < 0.6
    assert model.diagnostics_["moved"]


def test_sparse_rows_paths_sources_and_explanations_take_it_too():
    dense = RegularizedEmbedding().fit(X[:200], remove=FEW)
    (stored,) = weight_path(
        dense, sparse.csr_array(X[:200]), regularizer="hsic", weights=[0.5], remove=FEW
    )
    np.testing.assert_allclose(stored.embedding_, dense.embedding_, atol=1e-2)
    assert explain(dense, X[:200], remove=FEW).iloc[0].abs().max() > 0.8
    assert dense.novelty(X[:1] + 100)[0] > 10
    batch = np.arange(200) % 2
    Y = dense.fit_transform(X[:200], batch=batch, remove=FEW)
    np.testing.assert_array_equal(dense.transform(X[:200], batch=batch, remove=FEW), Y)


def test_routing_slices_it_and_hands_it_to_transform():
    steps = make_pipeline(RegularizedProjection(3), LogisticRegression())
    table = BOTH[["group"]][:300]
    with sklearn.config_context(enable_metadata_routing=True):
        steps.fit(X[:300], LABEL[:300], remove=table)
        assert steps.score(X[:300], LABEL[:300], remove=table) > 0.8
        pytest.importorskip(
            "sklearn", "1.9", "In 1.7 the scorer does not hand it on to a Pipeline."
        )
        scores = cross_val_score(steps, X[:300], LABEL[:300], cv=2, params={"remove": table})
    assert scores.min() > 0.8


@pytest.mark.parametrize(
    ("remove", "message"),
    [
        (None, "fitted to remove"),
        ({"group": ["f"]}, "fitted to remove"),
        ({"group": ["x"], "age": [30]}, "did not see"),
        ({"group": [None], "age": [30]}, "missing"),
        ({"group": ["f"], "age": [np.nan]}, "missing"),
        ({"group": ["f"], "age": ["old"]}, "holds text"),
        ({"group": ["f", "m"], "age": [30, 31]}, "shape"),
    ],
)
def test_a_new_row_without_its_nuisance_is_an_error(fitted, remove, message):
    with pytest.raises(InputError, match=message):
        fitted.transform(X[:1], remove=remove)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"remove": GROUP[:200]}, "dict or a data frame"),
        ({}, {"remove": {"one": np.ones(200)}}, "same in all rows"),
        ({}, {"remove": {"id": np.arange(200).astype(str)}}, "not an id"),
        ({}, {"remove": {"two": X[:200, :2]}}, "several columns"),
        ({}, {"remove": FEW, "graph": sparse.eye_array(200)}, "Leave graph out"),
        ({"metric": "manhattan"}, {"remove": FEW}, "metric="),
        ({"remove_strength": 2}, {"remove": FEW}, "from 0 to 1"),
    ],
)
def test_bad_input_is_named(parameters, arguments, message):
    with pytest.raises(InputError, match=message):
        RegularizedEmbedding(**parameters).fit(X[:200], **arguments)


def test_a_model_without_it_refuses_it_and_a_shuffled_index_is_refused(fitted):
    with pytest.raises(InputError, match="fitted without it"):
        RegularizedProjection().fit(X[:200]).transform(X[:200], remove=FEW)
    with pytest.raises(InputError, match="another order"):
        fitted.fit(pd.DataFrame(X), remove=BOTH[::-1])
