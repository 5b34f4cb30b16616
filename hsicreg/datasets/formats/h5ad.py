"""AnnData files: observations are the rows, and labels are a column of `obs`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from hsicreg.datasets import limits
from hsicreg.datasets.cells.labels import cells_of
from hsicreg.datasets.columns.companions import Companions, split_roles
from hsicreg.datasets.columns.from_arrays import dataset_from_arrays
from hsicreg.datasets.columns.kinds import may_be_labels
from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.formats import RECORD_SETTINGS
from hsicreg.datasets.formats.parquet import dataset_from_arrow
from hsicreg.datasets.names import Names, listed
from hsicreg.datasets.options import Options
from hsicreg.errors import InputError


def read(path: Path, options: Options) -> Dataset:
    with h5py.File(path, "r") as file:
        limits.check_hdf5(file)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*names are not unique")
        cells = anndata.read_h5ad(path)

    matrices = _matrices(cells)
    source = _chosen(list(matrices), options)
    X, columns = matrices[source]
    obs = Names([str(name) for name in cells.obs.columns], "obs column")
    titles = [] if columns is None else list(map(str, columns))
    of_obs, within = split_roles(options, obs, titles)
    roles, notes = Companions.asked_for(obs, of_obs), list[str]()
    coordinates = {obs.get("y")} if obs.get("x") is not None else set()
    roles.find_label(
        lambda at: at not in coordinates and may_be_labels(pa.array(_text(cells.obs.iloc[:, at]))),
        within.label is not None or options.label_path is not None,
        notes,
    )
    if isinstance(X, pd.DataFrame):
        dataset = dataset_from_arrow(pa.Table.from_pandas(X, preserve_index=False), within)
    else:
        within.refuse_all_but({*RECORD_SETTINGS, "array"} - {"categories"}, "a matrix of numbers")
        arrays = {source: X if sparse.issparse(X) else np.asarray(X)}
        if columns is not None:
            arrays["feature_names"] = np.asarray(columns, dtype=str)
        dataset = dataset_from_arrays(arrays, replace(within, array=source))

    notes = [*dataset.notes, *notes]
    if others := [name for name in matrices if name != source]:
        notes.append(f"Left out: {listed(others)}.")
    fields: dict[str, Any] = {"array": source}
    if within.id is None:
        fields.update(ids=list(cells.obs_names), id_name=cells.obs_names.name)
    fields |= roles.fields(lambda at: _text(cells.obs.iloc[:, at]), notes)
    if obs.names and "y" not in fields and dataset.y is None:
        notes.append(f"No labels. data.label can be one of {listed(obs.names)}.")
    return replace(dataset, notes=tuple(notes), **fields)


def _matrices(cells: anndata.AnnData) -> dict[str, tuple[Any, Any]]:
    """Each matrix that has a row for every observation, with its column names."""
    matrices = {} if cells.X is None else {"X": (cells.X, cells.var_names)}
    if cells.raw is not None:
        matrices["raw"] = (cells.raw.X, cells.raw.var_names)
    matrices |= {f"layers/{key}": (X, cells.var_names) for key, X in cells.layers.items() if key}
    return matrices | {
        f"obsm/{key}": (X, getattr(X, "columns", None)) for key, X in cells.obsm.items()
    }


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


def _text(column: Any) -> list[str]:
    if column.dtype in (np.float32, np.float64):
        return cells_of(column.to_numpy())
    return ["" if gap else str(value) for value, gap in zip(column, column.isna(), strict=True)]
