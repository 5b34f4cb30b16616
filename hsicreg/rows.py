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

    @classmethod
    def checked(
        cls,
        X: Matrix,
        y: Any = None,
        covariates: Any = None,
        batch: Any = None,
        graph: Any = None,
        pairwise: bool = False,
    ) -> "Rows":
        """From the arguments of `fit`. Each must have an entry for every row of X."""
        n_rows = X.shape[0]
        if covariates is not None and not isinstance(covariates, Mapping | pd.DataFrame):
            raise InputError(
                f"covariates must be a dict or a data frame, not {type(covariates).__name__}. "
                "Name each one: covariates={'age': age}."
            )
        advice = " To split rows, scikit-learn needs the covariates in a data frame, not a dict."
        named = {
            name: _one_a_row(f"The covariate {name!r}", values, n_rows, advice)
            for name, values in ({} if covariates is None else covariates).items()
        }
        labels = None if y is None else _one_a_row("y", y, n_rows)
        return cls(X, labels, named, batch, graph, pairwise)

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
        )


def _one_a_row(name: str, values: Any, n_rows: int, advice: str = "") -> np.ndarray:
    array = as_labels(values)
    if array.shape[:1] != (n_rows,):
        raise InputError(f"{name} has shape {array.shape}, but X has {n_rows} rows.{advice}")
    return array
