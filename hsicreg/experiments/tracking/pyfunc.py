"""The loader behind `mlflow.pyfunc.load_model`. Logged models name this module: never move it."""

from typing import Any

import pandas as pd

import hsicreg
from hsicreg.errors import InputError


class _Embedder:
    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Map rows. A data frame's columns are matched by name, and extra ones are ignored."""
        rows, index = model_input, None
        if isinstance(rows, pd.DataFrame):
            index, columns = rows.index, self.model[0].columns_
            if columns is not None and not isinstance(rows.columns, pd.RangeIndex):
                if missing := [name for name in columns if name not in rows.columns]:
                    raise InputError(f"The model needs these columns: {', '.join(missing[:10])}.")
                rows = rows[columns]
            rows = rows.to_numpy()
        Y = self.model.transform(rows)
        return pd.DataFrame(Y, index, [f"dim_{axis + 1}" for axis in range(Y.shape[1])])


def _load_pyfunc(path: str) -> _Embedder:
    return _Embedder(hsicreg.load(path))
