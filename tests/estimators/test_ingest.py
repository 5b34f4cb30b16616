"""A query is mapped onto a reference by its genes' names."""

import numpy as np
import pytest
import scipy.sparse as sp
from simulated_cells import QUERY, REFERENCE, SHUFFLED
from sklearn.decomposition import PCA

import hsicreg
from hsicreg import EmbeddingWarning, InputError, RegularizedEmbedding

pytestmark = pytest.mark.filterwarnings("error::hsicreg.EmbeddingWarning", "ignore:.*pieces")


@pytest.fixture(scope="module")
def model():
    return hsicreg.embed(REFERENCE.copy(), label="type", batch="donor")


def ingested(query, model, **settings):
    query = query.copy()
    hsicreg.ingest(query, model, **settings)
    return query


def accuracy(query):
    return np.mean(query.obs["predicted_label"] == query.obs["type"])


@pytest.mark.parametrize(
    ("estimator", "batch"),
    [
        (None, "donor"),
        (None, None),
        (hsicreg.RegularizedMap(), ["donor", "kit"]),
        (hsicreg.RegularizedEmbeddingCV(3, "le", [], n_neighbors=12), "donor"),
    ],
)
def test_a_query_is_one_new_source_for_a_saved_model(estimator, batch, tmp_path):
    model = hsicreg.embed(REFERENCE.copy(), estimator, label="type", batch=batch)
    hsicreg.save(model, tmp_path / "model.hsicreg")
    query = ingested(QUERY[:, SHUFFLED], hsicreg.load(tmp_path / "model.hsicreg"), key_added="at")
    assert accuracy(query) == 1 and query.obs["confidence"].min() > 0.9
    assert query.obs["novelty_pvalue"].median() > 0.05
    assert list(query.obs["predicted_label"].cat.categories) == ["B", "N", "T"]
    np.testing.assert_allclose(
        query.obsm["at"], ingested(QUERY, model, batch="donor").obsm["X_hsicreg"]
    )


def test_a_projection_maps_a_query_as_it_is():
    model = hsicreg.embed(REFERENCE.copy(), hsicreg.RegularizedProjection(), label="type")
    query = ingested(QUERY[:, SHUFFLED], model)
    np.testing.assert_allclose(query.obsm["X_hsicreg"], model.transform(QUERY.X))
    with pytest.warns(EmbeddingWarning, match="cannot line up"):
        ingested(QUERY, model, batch="donor")


def test_ingest_writes_what_the_methods_return(model):
    query, frame, batch = ingested(QUERY, model), QUERY[:, SHUFFLED].to_df(), QUERY.obs["donor"]
    np.testing.assert_allclose(query.obsm["X_hsicreg"], model.transform(frame, batch=batch))
    table = model.label_probabilities(frame, batch=batch)
    np.testing.assert_allclose(query.obs["confidence"], table.max(axis=1))
    np.testing.assert_allclose(
        query.obs["novelty_pvalue"], model.novelty_pvalue(frame, batch=batch)
    )


@pytest.mark.parametrize("storage", [sp.csc_matrix, np.asarray])
def test_missing_genes_get_the_references_mean(model, storage):
    filled = QUERY.copy()
    filled.X = filled.X.toarray()
    query = filled[:, SHUFFLED[20:]].copy()
    query.X = storage(query.X)
    filled.X[:, SHUFFLED[:20]] = REFERENCE.X.toarray().mean(axis=0)[SHUFFLED[:20]]
    with pytest.warns(EmbeddingWarning, match="lacks 20 of the reference's 120 genes"):
        query = ingested(query, model)
    np.testing.assert_allclose(
        query.obsm["X_hsicreg"], ingested(filled, model).obsm["X_hsicreg"], atol=1e-3
    )


def test_the_references_pca_is_repeated_and_the_querys_own_is_ignored():
    reference, query = REFERENCE.copy(), QUERY[:, SHUFFLED].copy()
    pca = PCA(10, random_state=0).fit(reference.X[:, :80].toarray())
    reference.obsm["X_pca"] = pca.transform(reference.X[:, :80].toarray()).astype("f4")
    query.obsm["X_pca"], query.varm["PCs"] = np.ones((len(query), 10)), np.ones((120, 10))
    with pytest.warns(EmbeddingWarning, match="PCA cannot be repeated"):
        ingested(query, hsicreg.embed(reference, use_rep="X_pca"))
    with pytest.raises(InputError, match=r"obsm\['X_pca'\], which the query lacks"):
        ingested(QUERY, hsicreg.embed(reference, use_rep="X_pca"))

    reference.varm["PCs"] = np.r_[pca.components_.T, np.zeros((40, 10))]
    model = hsicreg.embed(reference, use_rep="X_pca", batch="donor")
    expected = model.transform(pca.transform(QUERY.X[:, :80].toarray()), batch=QUERY.obs["donor"])
    np.testing.assert_allclose(ingested(query, model).obsm["X_hsicreg"], expected, atol=1e-2)


def test_a_layer_is_read_from_the_query_too():
    model = hsicreg.embed(REFERENCE.copy(), use_rep="n", label="type", batch="donor")
    assert accuracy(ingested(QUERY, model)) > 0.95


@pytest.mark.parametrize(
    "change", [np.expm1, lambda X: np.expm1(X).round(), lambda X: 0.1 * X], ids=str
)
def test_a_query_on_another_scale_is_refused(model, change):
    query = QUERY.copy()
    query.X = change(1.5 * query.X.toarray())
    with pytest.raises(InputError, match="another scale"):
        hsicreg.ingest(query, model)
    assert "X_hsicreg" not in query.obsm


def test_what_cannot_be_matched_is_named(model):
    with pytest.raises(InputError, match=r"only 50 of the reference's 120 genes"):
        ingested(QUERY[:, :50], model)
    with pytest.raises(InputError, match=r"1 cell.*too few for a new source"):
        ingested(QUERY[:1], model)
    twins = QUERY.copy()
    twins.var_names = ["G1", *QUERY.var_names[1:]]
    with pytest.raises(InputError, match=r"share a name \('G1'\)"):
        hsicreg.ingest(twins, model)
    with pytest.raises(InputError, match=r"hsicreg\.ingest"):
        model.transform(QUERY)
    with pytest.raises(InputError, match="takes an AnnData"):
        hsicreg.ingest(QUERY.X, model)


def test_a_model_from_fit_matches_by_its_columns_or_warns():
    model = RegularizedEmbedding().fit(REFERENCE.to_df())
    expected = ingested(QUERY, model).obsm["X_hsicreg"]
    np.testing.assert_allclose(ingested(QUERY[:, SHUFFLED], model).obsm["X_hsicreg"], expected)
    refitted = hsicreg.embed(REFERENCE.copy()).fit(REFERENCE.X)
    with pytest.warns(EmbeddingWarning, match="by position"):
        ingested(QUERY, refitted)


def test_a_removed_column_is_read_from_the_query():
    model = hsicreg.embed(REFERENCE.copy(), hsicreg.RegularizedProjection(), remove="kit")
    expected = model.transform(QUERY.X, remove={"kit": QUERY.obs["kit"]})
    np.testing.assert_allclose(ingested(QUERY, model).obsm["X_hsicreg"], expected)
