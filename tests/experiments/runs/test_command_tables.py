"""Sources, covariates, categories and AnnData files, from a run to `hsicreg transform`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hsicreg import RegularizedEmbedding, load
from hsicreg.experiments.tracking import pyfunc
from hsicreg_plugins import LabelHSIC


@pytest.fixture
def table(hsicreg):
    rng = np.random.default_rng(0)
    kind, donor = np.arange(120) % 2, np.arange(120) // 60
    X = rng.normal(size=(120, 3)) + np.c_[3 * kind, donor, np.zeros(120)]
    columns = {"type": np.array(["a", "b"])[kind], "donor": np.array(["x", "y"])[donor]}
    table = pd.DataFrame(X, columns=["=wide", "shifted", "noise"]).assign(**columns)
    table["age"] = rng.uniform(20, 80, 120).round(1)
    table.to_csv("cells.csv", index=False)
    return table


def test_sources_and_covariates_reach_the_fit_and_new_rows(hsicreg, table, pictures):
    roles = ["data.path=cells.csv", "data.batch=donor", "data.covariates=[age]", "local=le"]
    terms = ["regularizers=[label_hsic]", "regularizers.label_hsic.on=age"]
    hsicreg.untracked(*roles, "data.exclude=[type]", *terms, "output=out")
    model = RegularizedEmbedding(local="le", regularizers=[LabelHSIC(on="age")])
    X = table.iloc[:, :3].to_numpy()
    Y = model.fit_transform(X, covariates=table[["age"]], batch=table["donor"])
    np.testing.assert_allclose(hsicreg.coordinates("out/embedding.csv"), Y, atol=1e-6)
    assert "mixing" in hsicreg.json("out/metrics.json")

    table.assign(noise=table["noise"] + 0.1).to_csv("new.csv", index=False)
    hsicreg("transform", "out", "new.csv")
    expected = model.transform(X + np.array([0, 0, 0.1]), batch=table["donor"])
    np.testing.assert_allclose(hsicreg.coordinates("new_embedding.csv"), expected, atol=1e-6)
    logged = pyfunc._load_pyfunc("out/model.hsicreg").predict(pd.read_csv("new.csv"))
    np.testing.assert_allclose(logged, expected, atol=1e-6)


def test_a_mixed_table_gets_its_axes_explained_and_new_rows_judged(hsicreg, table, pictures):
    steps = ["preprocess.encode=true", "preprocess.pca=3", "data.exclude=[age]"]
    hsicreg.untracked("data.path=cells.csv", "data.label=type", *steps, "local=none", "output=out")
    assert load("out/model.hsicreg")[0].columns_ == ["=wide", "shifted", "noise", "donor"]
    first = hsicreg.rows("out/axis_features.csv")[0]
    axis = hsicreg.coordinates("out/embedding.csv")[:, 0]
    assert first["feature"] == "'=wide"
    assert float(first["dim_1"]) == pytest.approx(np.corrcoef(table["=wide"], axis)[0, 1], abs=1e-4)

    new = {
        "=wide": [-0.5, 3.5, 0],
        "shifted": 0,
        "noise": [0, 0, 30],
        "donor": ["x", "unseen", "x"],
    }
    pd.DataFrame(new).to_csv("new.csv", index=False)
    hsicreg("transform", "out", "new.csv")
    mapped = pd.read_csv("new_embedding.csv")
    assert list(mapped["predicted_label"][:2]) == ["a", "b"]
    assert list(mapped["novelty"] > 3) == [False, False, True]


def test_an_anndata_file_comes_back_with_the_embedding(hsicreg, table):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(table.iloc[:, :3].to_numpy())
    cells.obs["type"] = pd.Categorical(table["type"])
    cells.write_h5ad("cells.h5ad")
    before = Path("cells.h5ad").read_bytes()
    run = ["data.path=cells.h5ad", "data.label=type", "local=le"]
    assert "replace the input" in hsicreg.untracked(*run, "output=cells.h5ad", status=1).err
    hsicreg.untracked(*run, "output=done/cells.h5ad")
    (folder,) = Path("outputs").glob("*/*")
    Y = hsicreg.coordinates(folder / "embedding.csv")
    np.testing.assert_array_equal(anndata.read_h5ad("done/cells.h5ad").obsm["X_hsicreg"], Y)

    hsicreg("transform", folder, "cells.h5ad", "output=mapped.h5ad")
    mapped = anndata.read_h5ad("mapped.h5ad")
    np.testing.assert_allclose(mapped.obsm["X_hsicreg"], Y, atol=1e-8)
    assert list(mapped.obs) == [
        "type",
        "novelty",
        "novelty_pvalue",
        "predicted_label",
        "confidence",
    ]
    assert Path("cells.h5ad").read_bytes() == before
