"""AnnData files: observations are the rows, and labels are a column of `obs`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd
import pyarrow as pa

from hsicreg.datasets import limits
from hsicreg.datasets.columns.from_arrays import dataset_from_matrix
from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.formats import RECORD_SETTINGS
from hsicreg.datasets.formats.parquet import dataset_from_arrow
from hsicreg.datasets.names import Names
from hsicreg.datasets.options import Options, Trained
from hsicreg.errors import InputError, listed
from hsicreg.estimators.genes import Genes
from hsicreg.linalg.rows import dense


def read(path: Path, options: Options) -> Dataset:
    with h5py.File(path, "r") as file:
        limits.check_hdf5(file)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*names are not unique")
        cells = anndata.read_h5ad(path)

    matrices = _matrices(cells)
    source = _chosen(list(matrices), options)
    X, columns = matrices[source]
    obs = {str(name): column for name, column in cells.obs.items()}
    if isinstance(X, pd.DataFrame):
        # As parts of the index, the columns of obs can be labels and the like, but no features.
        table = pa.Table.from_pandas(X.set_index([cells.obs_names, *obs.values()]))
        dataset = dataset_from_arrow(table, options)
    else:
        options.refuse_all_but({*RECORD_SETTINGS, "array"} - {"categories"}, "a matrix of numbers")
        titles = None if columns is None else list(map(str, columns))
        dataset = dataset_from_matrix(X, source, titles, obs, "obs column", options, [])
    if options.id is None and dataset.id_name != (options.trained.id_name or ""):
        dataset = replace(dataset, ids=list(cells.obs_names), id_name=cells.obs_names.name)
    if options.trained == Trained() and not isinstance(X, pd.DataFrame):
        if columns is not None:
            dataset = replace(dataset, genes=Genes.of(dataset.X, dataset.feature_names or ()))
        else:
            dataset = replace(dataset, genes=Genes.behind(cells, dense(dataset.X)))
    others = [name for name in matrices if name != source]
    notes = [f"Left out: {listed(others)}."] if others else []
    return replace(dataset, array=source, notes=(*dataset.notes, *notes))


def _matrices(cells: anndata.AnnData) -> dict[str, tuple[Any, Any]]:
    """Each matrix that has a row for every observation, with its column names."""
    matrices = {} if cells.X is None else {"X": (cells.X, cells.var_names)}
    if cells.raw is not None:
        matrices["raw"] = (cells.raw.X, cells.raw.var_names)
    matrices |= {f"layers/{key}": (X, cells.var_names) for key, X in cells.layers.items() if key}
    return matrices | {f"obsm/{key}": (X, None) for key, X in cells.obsm.items()}


def _chosen(paths: list[str], options: Options) -> str:
    """`counts` is short for `layers/counts`, unless an earlier matrix has that name."""
    if not paths:
        raise InputError("The file has no X, layer or obsm array to embed.")
    fitted = options.trained.array or ""
    if options.array is None and (fitted == "raw" or "/" in fitted):
        if fitted not in paths:
            raise InputError(
                f"The model was fitted on {fitted!r}, but this file has only {listed(paths)}. "
                "Add it, or name the array that holds the same values in data.array."
            )
        return fitted
    if options.array in paths:
        return str(options.array)
    short: dict[str, str] = {}
    for path in paths:
        name = path.split("/", 1)[-1]
        short[path if name in short else name] = path
    return list(short.values())[Names(list(short), "array").find(options.array or "X", "array")]
