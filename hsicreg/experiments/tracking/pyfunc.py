"""The loader behind `mlflow.pyfunc.load_model`. Logged models name this module: never move it."""

from typing import Any

import pandas as pd

import hsicreg
from hsicreg.datasets.names import Names, as_list
from hsicreg.errors import InputError
from hsicreg.hooks.arguments import named_parameters


class _Embedder:
    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Map rows. A data frame's columns are matched by name, and extra ones are ignored."""
        rows, index, source = model_input, None, {}
        if isinstance(rows, pd.DataFrame):
            index, columns = rows.index, self.model[0].columns_
            names, keys = Names(list(map(str, rows.columns))), as_list(self.model[0].batch_name_)
            found = {key: at for key in keys if (at := names.get(key)) is not None}
            if found and "batch" in named_parameters(self.model[-1].transform):
                source = {"batch": {key: rows.iloc[:, at].astype(str) for key, at in found.items()}}
            if nuisances := self.model[0].nuisance_names_:
                table = rows.iloc[:, _positions(nuisances, rows)]
                source["remove"] = table.set_axis(nuisances, axis=1)
            if columns is not None and not isinstance(rows.columns, pd.RangeIndex):
                rows = rows.iloc[:, _positions(columns, rows)]
            rows = rows.to_numpy()
        Y = self.model[-1].transform(self.model[:-1].transform(rows), **source)
        return pd.DataFrame(Y, index, [f"dim_{axis + 1}" for axis in range(Y.shape[1])])


def _positions(columns: list[str], frame: pd.DataFrame) -> list[Any]:
    """Names match as they do in a file, so a header's padding does not matter."""
    names = Names([str(name) for name in frame.columns])
    found = [names.get(name) for name in columns]
    if missing := [name for name, at in zip(columns, found, strict=True) if at is None]:
        raise InputError(f"The model needs these columns: {', '.join(missing[:10])}.")
    return found


def _load_pyfunc(path: str) -> _Embedder:
    return _Embedder(hsicreg.load(path))
