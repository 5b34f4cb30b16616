"""Random tables, written in each format by another library, come back with the same values."""

import gzip
import struct

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import io, sparse
from test_binary_formats import save_mat73

from hsicreg.datasets import read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::hsicreg.datasets.ScaleWarning")
quickly = settings(max_examples=8, derandomize=True, deadline=None)
shapes = st.tuples(st.integers(2, 14), st.integers(2, 5))
numbers = st.one_of(
    st.floats(-1e15, 1e15, allow_subnormal=False), st.integers(-999, 999).map(float)
)
names = st.text("ab é猫,;\"'", max_size=5).map("k{}z".format)


def table(X, labels):
    return pd.DataFrame(X).add_prefix("x").assign(y=labels)


def text(separator, decimal):
    return lambda path, X, y: table(X, y).to_csv(path, sep=separator, decimal=decimal, index=False)


def save_idx(path, X):
    path.write_bytes(struct.pack(">HBB2I", 0, 0x0E, 2, *X.shape) + X.astype(">f8").tobytes())


def save_mtx(path, X):
    with gzip.open(path, "wb") as file:
        io.mmwrite(file, sparse.coo_array(X))


def save_h5ad(path, X, y):
    obs = pd.DataFrame({"y": y}, index=[f"cell {at}" for at in range(len(X))])
    anndata.AnnData(sparse.csc_matrix(X), obs).write_h5ad(path)


TABLES = {
    "commas.csv": text(",", "."),
    "semicolons.csv.gz": text(";", ","),
    "t.tsv": text("\t", "."),
    "spaces.txt": text(" ", "."),
    "t.xlsx": lambda path, X, y: table(X, y).to_excel(path),
    "t.parquet": lambda path, X, y: table(X, y).to_parquet(path),
    "records.npy": lambda path, X, y: np.save(path, table(X, y).to_records(False, {"y": "U9"})),
}
NAMED_ARRAYS = {
    "t.npz": lambda path, X, y: np.savez(path, X=X, y=y),
    "t.mat": lambda path, X, y: io.savemat(path, {"X": X, "y": np.array(y, object)}),
    "v73.mat": lambda path, X, y: save_mat73(path, X=X, y=y),
    "t.h5ad": save_h5ad,
}
LONE_ARRAYS = {
    "t.npy": np.save,
    "sparse.npz": lambda path, X: sparse.save_npz(path, sparse.csc_array(X)),
    "t.mtx.gz": save_mtx,
    "t.idx": save_idx,
}


@pytest.mark.parametrize("name", TABLES | NAMED_ARRAYS)
@quickly
@given(X=arrays(float, shapes, elements=numbers), classes=st.lists(names, min_size=1, max_size=3))
def test_numbers_and_labels_come_back(tmp_path_factory, name, X, classes):
    path, y = tmp_path_factory.mktemp("table") / name, np.resize(classes, len(X)).tolist()
    (TABLES | NAMED_ARRAYS)[name](path, X, y)
    # Unless asked for, a column that happens to count the rows is left out.
    data = read_dataset(path, label="y", features="x*" if name in TABLES else None)
    # openpyxl writes 16 digits.
    tolerance = 1e-15 if name == "t.xlsx" else 0
    np.testing.assert_allclose(sparse.csr_array(data.X).toarray(), X, rtol=tolerance)
    assert list(data.y) == y


@pytest.mark.parametrize("name", LONE_ARRAYS)
@quickly
@given(X=arrays(float, shapes, elements=numbers))
def test_a_lone_array_comes_back(tmp_path_factory, name, X):
    path = tmp_path_factory.mktemp("array") / name
    LONE_ARRAYS[name](path, X)
    assert np.array_equal(sparse.csr_array(read_dataset(path).X).toarray(), X)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm"])
@quickly
@given(images=arrays("u1", shapes.flatmap(lambda s: st.sampled_from([(3, *s), (3, *s, 3)]))))
def test_pixels_come_back(tmp_path_factory, suffix, images):
    folder = tmp_path_factory.mktemp("images")
    for at, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{at}.{suffix}")
    data = read_dataset(folder)
    assert np.array_equal(data.X.reshape(3, *data.image_shape), images)
    assert not any("8 bits" in note for note in data.notes)
