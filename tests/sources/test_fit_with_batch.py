"""`batch` as the estimators' users meet it."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from test_alignment import cells

import hsicreg
from hsicreg import EmbeddingWarning, InputError, RegularizedEmbedding, RegularizedMap
from hsicreg.metrics import knn_score, label_transfer, mixing
from hsicreg_plugins import LabelHSIC

pytestmark = pytest.mark.filterwarnings("ignore:.*pieces")

X, CODES, TYPES, _ = cells([range(3)] * 3, per_type=30, n_features=80, shift=5)
BATCH = np.array(["ann", "bo", "cy"])[CODES]
OLD, NEW = BATCH != "cy", BATCH == "cy"


def embedding(**settings):
    return RegularizedEmbedding(4, **{"local": "adaptive"} | settings)


@pytest.fixture(scope="module", params=[embedding(), RegularizedMap()], ids=["embedding", "map"])
def model(request):
    return request.param.fit(X[OLD], TYPES[OLD], batch=BATCH[OLD])


def test_the_sources_mix(model):
    scored = model.embedding_, BATCH[OLD], TYPES[OLD]
    assert mixing(*scored) > 0.85 and label_transfer(*scored) == 1


@pytest.mark.parametrize("local", ["lle", "ltsa", "le", "auto", None])
def test_every_local_term_sees_lined_up_rows(local):
    assert mixing(embedding(local=local).fit_transform(X, batch=BATCH), BATCH, TYPES) > 0.8


def test_a_known_source_is_mapped_row_by_row(model):
    together = model.transform(X[OLD], batch=BATCH[OLD])
    np.testing.assert_allclose(together, model.embedding_, atol=1e-12)
    for row in (0, 100):
        alone = model.transform(X[[row]], batch=BATCH[[row]])
        np.testing.assert_allclose(alone[0], together[row], atol=1e-12)
    new = X[90:100] + np.random.default_rng(0).normal(size=(10, 80))
    first = model.transform(new[:1], batch=["bo"])
    np.testing.assert_allclose(first, model.transform(new, batch=["bo"] * 10)[:1], atol=1e-9)


def test_a_new_source_is_lined_up_and_not_remembered(model):
    Y = model.transform(X[NEW], batch=BATCH[NEW])
    assert knn_score(model.embedding_, TYPES[OLD], Y, TYPES[NEW]) == 1
    np.testing.assert_array_equal(model.predict_labels(X[NEW], batch=BATCH[NEW]), TYPES[NEW])
    np.testing.assert_allclose(model.transform(X, batch=BATCH)[NEW], Y, atol=1e-9)
    assert list(model.alignment_.sources) == ["ann", "bo"]


@pytest.mark.parametrize("mapping", ["neighbors", "kernel", "projection", "labels"])
def test_novelty_is_high_for_a_new_type_and_not_for_a_new_source(mapping):
    seen = OLD & (TYPES < 2)
    model = embedding(out_of_sample=mapping).fit(X[seen], TYPES[seen], batch=BATCH[seen])
    novelty = model.novelty(X[NEW], batch=BATCH[NEW])
    assert np.median(novelty[TYPES[NEW] < 2]) < 1.3 < novelty[TYPES[NEW] == 2].min()


@pytest.mark.parametrize(
    "call", ["transform", "novelty", "novelty_pvalue", "predict_labels", "label_probabilities"]
)
def test_a_source_is_never_guessed(model, call):
    with pytest.raises(InputError, match=r"several sources \('ann', 'bo'\).*Pass batch"):
        getattr(model, call)(X[OLD])


def test_a_model_of_one_source_needs_no_batch():
    model = embedding().fit(X[NEW], batch=BATCH[NEW])
    np.testing.assert_allclose(model.transform(X[NEW]), model.embedding_, atol=1e-12)


def test_diagnostics_say_how_far_each_source_moved_and_what_is_unmixed():
    X, batch, y, true = cells([(0, 1, 2, 3), (0, 1, 2, 4), (0, 1, 2)], shift=2)
    found = embedding().fit(X, y, batch=batch).diagnostics_
    offsets = [(X - true)[batch == source][0] for source in range(3)]
    moves = np.linalg.norm(offsets - offsets[0], axis=1) / np.sqrt(true.var(axis=0).sum())
    assert found["source_moves"] == pytest.approx(dict(zip("012", moves, strict=True)), rel=0.1)
    clusters = sorted(found["unmixed_clusters"], key=lambda cluster: cluster["source"])
    assert [(c["source"], c["label"], c["size"]) for c in clusters] == [
        ("0", "3", 40),
        ("1", "4", 40),
    ]
    assert set(y[clusters[0]["some_rows"]]) == {3} and found["doubtful_sources"] == []


def test_features_are_the_users_own(model):
    np.testing.assert_allclose(model.inverse_transform(model.embedding_), X[OLD], atol=1e-9)
    table = hsicreg.explain(model, X[OLD], batch=BATCH[OLD])
    assert table.iloc[70, 0] == pytest.approx(np.corrcoef(X[OLD, 70], model.embedding_[:, 0])[0, 1])


def test_a_saved_model_lines_up_as_before(model, tmp_path):
    hsicreg.save(model, tmp_path / "model.hsicreg")
    loaded = hsicreg.load(tmp_path / "model.hsicreg")
    np.testing.assert_array_equal(loaded.transform(X, batch=BATCH), model.transform(X, batch=BATCH))


def test_sparse_rows_with_labels_covariates_and_a_cache(tmp_path):
    terms = {"type": LabelHSIC(), "age": LabelHSIC(on="age")}
    age = {"age": np.random.default_rng(0).random(len(X))}
    model = embedding(regularizers=terms, memory=tmp_path)
    counts = sp.csr_array((X + 8).clip(0))
    Y = model.fit_transform(counts, TYPES, covariates=age, batch=BATCH)
    assert sp.issparse(model.samples_) and label_transfer(Y, BATCH, TYPES) == 1
    np.testing.assert_allclose(model.fit_transform(counts, TYPES, covariates=age, batch=BATCH), Y)
    model.fit(counts, TYPES, covariates=age, batch=CODES)
    assert list(model.alignment_.sources) == ["0", "1", "2"]


def test_the_cosine_metric_ignores_the_rows_lengths():
    lengths = np.random.default_rng(0).uniform(0.1, 10, (len(X), 1))
    first, second = (embedding(metric="cosine").fit(A, batch=BATCH) for A in (X, X * lengths))
    np.testing.assert_allclose(first.lined_up_, second.lined_up_, atol=1e-4)


def test_embed_reads_the_batch_from_obs():
    data = anndata.AnnData(X, pd.DataFrame({"donor": pd.Categorical(BATCH)}, map(str, range(270))))
    hsicreg.embed(data, embedding(), batch="donor")
    assert mixing(data.obsm["X_hsicreg"], BATCH, TYPES) > 0.85


def test_no_overlap_is_reported():
    X, batch, *_ = cells([(0, 1, 2), (3, 4, 5)])
    with pytest.warns(EmbeddingWarning, match="No overlap.*'1'"):
        embedding().fit(X, batch=batch)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (BATCH[1:], r"shape \(269,\), but there are 270 rows"),
        ("donor", "one source for each row"),
        ([*BATCH[:-1], None], "missing for 1 of 270 rows, first row 269"),
        (pd.Categorical([np.nan, *BATCH[1:]]), "missing for 1 of"),
        ([" ", *BATCH[1:]], "missing for 1 of"),
        ([*BATCH[:-1], "di"], "only one row: 'di'"),
        (np.arange(270), "270 source.* of only one row"),
        (np.array(["x", "y", "z"])[TYPES], "batch equals the label"),
    ],
)
def test_a_bad_batch_is_named(batch, message):
    with pytest.raises(InputError, match=message):
        embedding().fit(X, TYPES, batch=batch)


def test_other_misuse_is_named(model):
    with pytest.raises(InputError, match=r"one row of 'anne'.*'ann', 'bo'"):
        model.transform(X[:1], batch=["anne"])
    with pytest.raises(InputError, match="fitted without"):
        embedding().fit(X).transform(X, batch=BATCH)
    with pytest.raises(InputError, match="metric='manhattan'"):
        embedding(metric="manhattan").fit(X, batch=BATCH)
    with pytest.raises(InputError, match="source 'di' in batch are the same"):
        embedding().fit(np.r_[X, X[[0, 0]]], batch=[*BATCH, "di", "di"])
