"""One fit, which sees only the labels of a split's training rows."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from hsicreg.experiments.evaluation.candidates import full_name, last_step, reads_labels
from hsicreg.hooks.arguments import named_parameters
from hsicreg.rows import Rows
from hsicreg.targets import only_labels_of


@dataclass
class Trial:
    """`fitted` holds the rows of the fit; None is all.

    Warnings are held back, because most trials of a search are thrown away.
    """

    model: Any
    embedding: np.ndarray
    fitted: np.ndarray | None
    held: list[warnings.WarningMessage] = field(default_factory=list)

    def release_warnings(self) -> None:
        for warning in self.held:
            warnings.warn(warning.message, warning.category, stacklevel=2)


def configured(model: Any, setting: dict[str, Any]) -> Any:
    return clone(model).set_params(**{str(full_name(model, k)): v for k, v in setting.items()})


def run_trial(model: Any, rows: Rows, train: np.ndarray, fitted: np.ndarray | None) -> Trial:
    """Fit a copy on the rows `fitted` (None: all) with the labels of `train`; embed all rows."""
    model = clone(model)
    y = only_labels_of(rows.y, train) if rows.y is not None and reads_labels(model) else None
    with warnings.catch_warnings(record=True) as held:
        return Trial(model, _embed(model, replace(rows, y=y), fitted), fitted, held)


def _prepared(model: Any, X: Any) -> Any:
    """X as the fitted model's last step gets it."""
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    return X


def _embed(model: Any, rows: Rows, fitted: np.ndarray | None) -> np.ndarray:
    if fitted is None:
        return _fit_transform(model, rows)
    seen = _fit_transform(model, rows.take(fitted))
    embedding = np.empty((len(rows), seen.shape[1]))
    embedding[fitted] = seen
    others = np.setdiff1d(np.arange(len(rows)), fitted, assume_unique=True)
    if len(others):
        new, transform = rows.take(others), last_step(model).transform
        embedding[others] = transform(_prepared(model, new.X), **_extras(new, transform))
    return embedding


def _fit_transform(model: Any, rows: Rows) -> np.ndarray:
    # Step by step, because how a Pipeline hands on arguments depends on a global setting.
    X = rows.X
    while isinstance(model, Pipeline):
        if len(first := model[:-1]):
            X = first.fit_transform(X, rows.y)
            model.steps[:-1] = first.steps
        model = model[-1]
    return np.asarray(model.fit_transform(X, rows.y, **_extras(rows, model.fit)))


def _extras(rows: Rows, method: Any) -> dict[str, Any]:
    """The covariates, batch and nuisances, where there are any and `method` takes them."""
    given = {
        "covariates": rows.covariates or None,
        "batch": rows.batch,
        "remove": rows.remove or None,
    }
    taken = named_parameters(method)
    return {name: value for name, value in given.items() if value is not None and name in taken}
