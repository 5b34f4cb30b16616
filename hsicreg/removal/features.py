"""The few coordinates in which rows are moved: independence cannot be learnt in many."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from hsicreg.linalg.rows import (
    Matrix,
    column_means,
    dense,
    double,
    squared_distances,
    squared_norms,
)
from hsicreg.targets import Targets
from hsicreg.transform.cross_fit import Predictor, cross_fit, label_columns

# The labels' spread, in units of the data's. Their predictions have as much of it as they earn.
_LABEL_SPREAD = 2.0
_FITTED_ROWS = 5_000
# In typical distances. A row further out would decide the axes and every move by itself.
_FARTHEST = 30.0


@dataclass(frozen=True, eq=False)
class Features:
    """X's principal components and, with labels, those of their predictions; over `unit`.

    With `unit_rows`, for the cosine metric, rows are first scaled to length 1.
    """

    mean: np.ndarray
    axes: np.ndarray
    unit: float
    unit_rows: bool
    predictor: Predictor | None = None
    label_axes: np.ndarray | None = None

    @classmethod
    def fit(cls, X: Matrix, targets: Targets | None, count: int, unit_rows: bool) -> "Features":
        X = normalize(X) if unit_rows else X
        sample = _without_strays(double(X[:: -(-X.shape[0] // _FITTED_ROWS)]))
        mean, axes = column_means(sample), _principal_axes(sample, count)
        lengths = squared_norms(sample @ axes - mean @ axes)
        unit = float(np.sqrt(np.median(lengths) or lengths.mean())) or 1.0
        if targets is None:
            return cls(mean, axes, unit, unit_rows)
        predictor = cross_fit(X, targets)
        spread = np.sqrt(label_columns(targets)[targets.known].var(axis=0).sum())
        predictions = predictor(sample) * (_LABEL_SPREAD / spread)
        label_axes = _principal_axes(predictions, count)
        growth = np.sqrt(1 + (predictions @ label_axes).var(axis=0).sum())
        label_axes *= _LABEL_SPREAD / spread / growth
        return cls(mean, axes, unit * growth, unit_rows, predictor, label_axes)

    def __call__(self, X: Matrix) -> np.ndarray:
        X = normalize(X) if self.unit_rows else X
        Z = (X @ self.axes - self.mean @ self.axes) / self.unit
        if self.predictor:
            Z = np.c_[Z, self.predictor(X) @ self.label_axes]
        return Z.clip(-_FARTHEST, _FARTHEST)

    def in_data_units(self, Z: np.ndarray) -> np.ndarray:
        Z = Z * self.unit
        # Back at their distance from the origin, from which the cosine metric sees them.
        return np.c_[Z, np.full(len(Z), np.linalg.norm(self.mean))] if self.unit_rows else Z


def _without_strays(X: Matrix) -> Matrix:
    squares = np.median(squared_distances(X, X[:: -(-X.shape[0] // 15)]), axis=1)
    return X[squares <= _FARTHEST**2 * np.median(squares)] if np.median(squares) else X


def _principal_axes(X: Matrix, count: int) -> np.ndarray:
    """As columns, without those along which X does not vary."""
    if min(X.shape) <= count:
        pca = PCA(svd_solver="full").fit(dense(X))
    else:
        pca = PCA(count, svd_solver="arpack" if sp.issparse(X) else "auto", random_state=0).fit(X)
    return pca.components_[pca.singular_values_ >= 1e-7 * pca.singular_values_[0]].T
