"""What a result depends on besides its settings: the data's content and the code's version."""

import dataclasses
import hashlib
import json
import platform
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hsicreg.datasets import Dataset
from hsicreg.experiments.record import VERSION_TAG_PREFIX

PACKAGES = ("hsicreg", "numpy", "scipy", "scikit-learn", "numba", "hydra-core", "mlflow")
_PACKAGES_OF_METHODS = {"umap": ["umap-learn"], "tsne": ["openTSNE"]}
# 64 bits: no two of a store's runs meet by chance.
_DIGEST_LETTERS = 16


def digest(content: Any) -> str:
    text = json.dumps(content, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LETTERS]


def fingerprint(dataset: Dataset) -> str:
    """A hash of the values and of what is known about the rows, whatever the file is called."""
    X = dataset.X
    if sparse.issparse(X):
        X = X.tocsr()
        arrays = [X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)]
    elif isinstance(X, pd.DataFrame):
        arrays = [pd.util.hash_pandas_object(X, index=False).to_numpy()]
    else:
        arrays = [X]
    values = [hashlib.sha256(np.ascontiguousarray(array).data).hexdigest() for array in arrays]
    parts = [dataset.y, dataset.ids]
    if dataset.batch is not None or dataset.covariates is not None:
        parts += [dataset.batch, dataset.covariates]
    if dataset.remove is not None:
        parts += [dataset.remove]
    rows = [None if part is None else np.asarray(part).tolist() for part in parts]
    return digest([X.shape, arrays[0].dtype.str, values, rows])


def data_digest(dataset: Dataset, values: str) -> str:
    """A hash of all that a result can take from the data. `values` is its `fingerprint`."""
    parts = {field.name: getattr(dataset, field.name) for field in dataclasses.fields(dataset)}
    columns = [
        [(name, repr(kind)) for name, kind in part.dtypes.items()]
        for part in parts.values()
        if isinstance(part, pd.DataFrame)
    ]
    rest = {
        name: np.asarray(part, dtype=object).tolist()
        for name, part in parts.items()
        if name not in ("X", "name", "notes", "remove")
    }
    return digest([values, columns, rest])


def version_tags(method: str) -> dict[str, str]:
    plugins = [point.dist.name for point in metadata.entry_points(group="hsicreg") if point.dist]
    packages = [*PACKAGES, *plugins, *_PACKAGES_OF_METHODS.get(method, ())]
    versions = {"python": platform.python_version()} | {name: _version(name) for name in packages}
    return {VERSION_TAG_PREFIX + name: version for name, version in versions.items() if version}


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""
