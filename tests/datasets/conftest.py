import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import io


def _named_matrix(frame):
    return {"X": frame.to_numpy(float), "feature_names": np.array(frame.columns, dtype=str)}


_WRITERS = {
    "csv": lambda path, frame: frame.to_csv(path, index=False),
    "xlsx": lambda path, frame: frame.to_excel(path, index=False),
    "parquet": lambda path, frame: frame.to_parquet(path),
    "npy": lambda path, frame: np.save(path, frame.to_records(index=False)),
    "npz": lambda path, frame: np.savez(path, **_named_matrix(frame)),
    "mat": lambda path, frame: io.savemat(path, _named_matrix(frame)),
    "h5ad": lambda path, frame: anndata.AnnData(frame.astype(float).rename(str)).write_h5ad(path),
}


@pytest.fixture(params=_WRITERS)
def in_each_format(request, tmp_path):
    """Saves a table of numbers in every format that can name its columns."""

    def save(frame):
        path = tmp_path / f"table.{request.param}"
        _WRITERS[request.param](path, frame)
        return path

    return save


@pytest.fixture
def as_csv(tmp_path):
    def save(columns, **settings):
        path = tmp_path / "résumé, [v2].CSV"
        pd.DataFrame(columns).to_csv(path, index=False, **settings)
        return path

    return save
