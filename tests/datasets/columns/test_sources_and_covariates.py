"""Sources and covariates come from every format that names things, and are never features."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import io

import hsicreg
from hsicreg.datasets import Preprocessor, read_dataset, read_new_rows, write_embedding
from hsicreg.errors import InputError

X = np.random.default_rng(0).random((6, 2))
SIDE = {
    "donor": np.array([7, 7, 2, 2, 7, 2]),
    "age": np.array([-1, -3, np.nan, 40, 41, 8]),
    "sex": np.array(list("fmfmff")),
}
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(**SIDE)
WRITERS = {
    "t.csv": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=","),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "t.parquet": FRAME.to_parquet,
    "t.npz": lambda path: np.savez(path, X=X, **SIDE),
    "t.mat": lambda path: io.savemat(path, {"X": X, **SIDE, "donor": SIDE["donor"] * 1.0}),
    "t.h5ad": lambda path: anndata.AnnData(X, pd.DataFrame(SIDE, list("uvwxyz"))).write_h5ad(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_sources_and_covariates_are_read_and_found_again(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = read_dataset(tmp_path / name, batch="Donor", covariates=["age", "sex"])
    np.testing.assert_allclose(data.X, X, rtol=1e-14)
    assert (list(data.batch), data.batch_name) == (list("772272"), "donor")
    np.testing.assert_allclose(data.covariates["age"], SIDE["age"], rtol=1e-15)
    assert list(data.covariates["sex"]) == list("fmfmff")

    hsicreg.save(Preprocessor().fit(data.X, dataset=data), tmp_path / "model")
    new = read_new_rows(tmp_path / name, hsicreg.load(tmp_path / "model"))
    assert list(new.batch) == list("772272") and np.array_equal(new.X, data.X)


def test_a_lone_array_gives_them_by_column_number(tmp_path):
    np.save(tmp_path / "t.npy", np.c_[SIDE["donor"], X, SIDE["age"]])
    data = read_dataset(tmp_path / "t.npy", batch=1, covariates=-1)
    assert np.array_equal(data.X, X) and list(data.batch) == list("772272")
    assert data.covariates["column 4"][1] == -3


def test_many_dates_are_a_time_and_not_classes(tmp_path):
    days = pd.date_range("2024-01-01", "2025-01-01", periods=25)
    pd.DataFrame({"a": np.sin(np.arange(25)), "day": days}).to_csv(tmp_path / "t.csv", index=False)
    data = read_dataset(tmp_path / "t.csv", label="day", covariates="day")
    np.testing.assert_allclose(
        [data.y, data.covariates.day], [np.linspace(2024, 2025, 25)] * 2, atol=0.005
    )


def test_a_row_without_a_source_is_located(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"row 4, column 'age'.*data\.batch"):
        read_dataset(tmp_path / "t.csv", batch="age")


def test_sources_and_extra_columns_reach_the_output(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    data, path = read_dataset(tmp_path / "t.csv", batch="donor", exclude="age"), tmp_path / "y.csv"
    write_embedding(path, X, data, {"novelty": X[:, 0], "vote": ["=a", None, *"bbbb"]})
    written = pd.read_csv(path, float_precision="round_trip", keep_default_na=False)
    assert list(written) == ["donor", "dim_1", "dim_2", "novelty", "vote"]
    assert list(written["vote"][:3]) == ["'=a", "", "b"] and list(written.novelty) == list(X[:, 0])
    with pytest.raises(InputError, match="each of the 6 rows"):
        write_embedding(path, X, data, {"vote": [1]})


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    class Unprintable:
        def __str__(self):
            raise KeyboardInterrupt

    (path := tmp_path / "y.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_embedding(path, X, hsicreg.datasets.Dataset(X), {"vote": [Unprintable()] * 6})
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]
