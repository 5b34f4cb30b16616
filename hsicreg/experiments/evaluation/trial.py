"""One fit, which sees only the labels of a split's training rows."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hsicreg.experiments.evaluation.candidates import full_name, reads_labels
from hsicreg.targets import as_labels, read_targets


@dataclass
class Trial:
    """Warnings are held back, because most trials of a search are thrown away."""

    model: Any
    embedding: np.ndarray
    held: list[warnings.WarningMessage] = field(default_factory=list)

    def release_warnings(self) -> None:
        for warning in self.held:
            warnings.warn(warning.message, warning.category, stacklevel=2)


def configured(model: Any, setting: dict[str, Any]) -> Any:
    return clone(model).set_params(**{str(full_name(model, k)): v for k, v in setting.items()})


def run_trial(model: Any, X: Any, y: Any, train: np.ndarray, fitted: np.ndarray | None) -> Trial:
    """Fit a copy on the rows `fitted` (None: all) with the labels of `train`; embed all rows."""
    model = clone(model)
    y = only_labels_of(train, y) if y is not None and reads_labels(model) else None
    with warnings.catch_warnings(record=True) as held:
        return Trial(model, _embed(model, X, y, fitted), held)


def _embed(model: Any, X: Any, y: Any, fitted: np.ndarray | None) -> np.ndarray:
    if fitted is None:
        return np.asarray(model.fit_transform(X, y))
    seen = model.fit_transform(_safe_indexing(X, fitted), None if y is None else y[fitted])
    embedding = np.empty((X.shape[0], seen.shape[1]))
    embedding[fitted] = seen
    others = np.setdiff1d(np.arange(X.shape[0]), fitted, assume_unique=True)
    if len(others):
        embedding[others] = model.transform(_safe_indexing(X, others))
    return embedding


def only_labels_of(rows: np.ndarray, y: Any) -> np.ndarray:
    """y with every other row marked as missing."""
    y = as_labels(y)
    if y.dtype.kind in "iub" and read_targets(y).kind == "classes":
        shown = np.full(y.shape, -1)
    else:
        shown = np.full(y.shape, np.nan if y.dtype.kind in "iubf" else None)
    shown[rows] = y[rows]
    return shown
