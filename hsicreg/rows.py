"""Samples and everything that goes with them row by row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from hsicreg.errors import InputError
from hsicreg.linalg.rows import Matrix
from hsicreg.targets import as_labels, rows_of_labels


@dataclass(frozen=True, eq=False)
class Rows:
    """`X` holds features or, if `pairwise`, the distances between the rows."""

    X: Matrix
    y: np.ndarray | None = None
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    batch: Any = None
    graph: Any = None
    pairwise: bool = False
    remove: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        X: Matrix,
        y: Any = None,
        covariates: Any = None,
        batch: Any = None,
        graph: Any = None,
        pairwise: bool = False,
        remove: Any = None,
    ) -> "Rows":
        """From the arguments of `fit`. Each must have an entry for every row of X."""
        n_rows = X.shape[0]
        named = _named("covariates", "covariate", covariates, n_rows)
        labels = None if y is None else _one_a_row("y", y, n_rows)
        if isinstance(batch, Mapping):
            batch = pd.DataFrame(
                {key: _one_a_row(f"batch[{key!r}]", each, n_rows) for key, each in batch.items()}
            )
        return cls(X, labels, named, batch, graph, pairwise, read_nuisances(remove, n_rows))

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, rows: np.ndarray) -> "Rows":
        """Those rows alone. Classes stay classes and numbers numbers, however few are left."""
        X = _safe_indexing(self.X, rows)
        graph = None if self.graph is None else self.graph[rows]
        return replace(
            self,
            X=X[:, rows] if self.pairwise else X,
            y=None if self.y is None else rows_of_labels(self.y, rows),
            covariates={name: rows_of_labels(each, rows) for name, each in self.covariates.items()},
            batch=None if self.batch is None else _safe_indexing(self.batch, rows),
            graph=graph[:, rows] if sp.issparse(graph) else graph,  # type: ignore[index]
            remove={name: each[rows] for name, each in self.remove.items()},
        )


def read_nuisances(remove: Any, n_rows: int) -> dict[str, np.ndarray]:
    return {str(name): each for name, each in _named("remove", "nuisance", remove, n_rows).items()}


def _named(argument: str, noun: str, table: Any, n_rows: int) -> dict[str, np.ndarray]:
    if table is not None and not isinstance(table, Mapping | pd.DataFrame):
        raise InputError(
            f"{argument} must be a dict or a data frame, not {type(table).__name__}. "
            f"Name each one: {argument}={{'age': age}}."
        )
    advice = f" To split rows, scikit-learn needs the {noun}s in a data frame, not a dict."
    return {
        name: _one_a_row(f"The {noun} {name!r}", values, n_rows, advice)
        for name, values in ({} if table is None else table).items()
    }


def _one_a_row(name: str, values: Any, n_rows: int, advice: str = "") -> np.ndarray:
    array = as_labels(values)
    if array.shape[:1] != (n_rows,):
        raise InputError(f"{name} has shape {array.shape}, but X has {n_rows} rows.{advice}")
    return array
