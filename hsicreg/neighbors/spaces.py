"""Each metric as a change of the rows, after which a simpler distance applies.

Most of the metrics that people use become Euclidean, and so share its quick searches.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS

from hsicreg._cpu.memory import require_memory
from hsicreg.errors import InputError
from hsicreg.linalg.rows import (
    COMPACT_TYPES,
    EXACT_LIMIT,
    Matrix,
    dense,
    scaled_rows,
    squared_norms,
)
from hsicreg.neighbors.exact import TREE_FEATURES

EUCLIDEAN = ("euclidean", "l2", "minkowski")


def _unchanged(values: Any) -> Any:
    return values


@dataclass(frozen=True)
class Space:
    """Rows at distance 0 under the metric are equal after `rows`.

    If `is_euclidean`, the metric is `distances` of the Euclidean distances between such rows.
    """

    rows: Callable[[Matrix], Matrix] = _unchanged
    distances: Callable[[np.ndarray], np.ndarray] = _unchanged
    is_euclidean: bool = True


def space_of(points: Matrix, metric: Any, params: dict[str, Any] | None) -> Space:
    """The metric's space. `points` give the variances that `params` leave out."""
    params = params or {}
    if metric == "seuclidean" and params.keys() <= {"V"}:
        return _standardised(points, params.get("V"))
    if metric == "mahalanobis" and params.keys() <= {"V", "VI"}:
        return _whitened(points, params)
    if metric in PAIRWISE_BOOLEAN_FUNCTIONS:
        return Space(lambda X: (X != 0).astype(np.float64), is_euclidean=False)
    if params and (metric, params) != ("minkowski", {"p": 2}):
        return Space(is_euclidean=False)
    match metric:
        case "sqeuclidean":
            return Space(distances=np.square)
        case "cosine":
            return Space(_unit_rows, lambda chords: chords**2 / 2)
        case "correlation":
            return Space(_unit_deviations, lambda chords: chords**2 / 2)
        case "haversine":
            return Space(on_sphere, lambda chords: 2 * np.arcsin(np.minimum(chords / 2, 1)))
    return Space(is_euclidean=metric in EUCLIDEAN)


def can_move_rows(metric: Any, metric_params: Any) -> bool:
    """Whether rows can be shifted in their features, to line sources up or to hide a nuisance."""
    return metric in (*EUCLIDEAN, "cosine") and not metric_params


def is_compact(X: Any, metric: Any) -> bool:
    """Whether X is large, and can be searched in the narrow type that it has."""
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype not in COMPACT_TYPES:
        return False
    return metric == "euclidean" and len(X) > EXACT_LIMIT and X.shape[1] > TREE_FEATURES


def geometry(X: Matrix, metric: Any) -> Matrix:
    """The rows whose Euclidean geometry patches and kernels use: X, unless it holds angles."""
    return on_sphere(X) if metric == "haversine" else X


def directions(X: Matrix, metric: Any) -> Matrix:
    """X without the lengths that cosine and correlation ignore. Other metrics leave it as it is."""
    return space_of(X, metric, None).rows(X) if metric in ("cosine", "correlation") else X


def from_geometry(rows: np.ndarray, metric: Any) -> np.ndarray:
    """The features that `geometry` would take to these rows, or nearest to them."""
    if metric != "haversine":
        return rows
    x, y, z = rows.T
    return np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]


def on_sphere(X: Matrix) -> np.ndarray:
    if X.shape[1] != 2:
        raise InputError(
            "metric='haversine' needs 2 columns, latitude and longitude in radians, "
            f"but X has {X.shape[1]}."
        )
    latitude, longitude = dense(X).T
    radius = np.cos(latitude)
    return np.c_[radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]


def _unit_rows(X: Matrix) -> Matrix:
    lengths = np.sqrt(squared_norms(X))
    return scaled_rows(X, 1 / np.where(lengths > 0, lengths, 1))


def _unit_deviations(X: Matrix) -> np.ndarray:
    X = _made_dense(X, "correlation")
    if len(flat := np.flatnonzero(np.ptp(X, axis=1) == 0)):
        raise InputError(
            f"metric='correlation' gives NaN for {len(flat)} rows whose values are all equal. "
            "Drop them, or choose another metric."
        )
    return _unit_rows(X - X.mean(axis=1, keepdims=True))


def _standardised(points: Matrix, given: Any) -> Space:
    n_rows, n_features = points.shape
    if given is not None:
        variances = _parameter("V", given, (n_features,))
    elif sp.issparse(points):
        means = np.asarray(points.mean(axis=0)).ravel()
        stored = np.bincount(points.indices, (points.data - means[points.indices]) ** 2, n_features)
        zeros = n_rows - np.bincount(points.indices, minlength=n_features)
        variances = (stored + zeros * means**2) / (n_rows - 1)
    else:
        variances = points.var(axis=0, ddof=1)
    # A constant column tells no two rows apart, and its variance is rounding alone.
    varies = (variances > 0) & (dense(points.max(axis=0) - points.min(axis=0)).ravel() > 0)
    factors = np.where(varies, variances, np.inf) ** -0.5
    return Space(lambda X: X @ sp.diags_array(factors) if sp.issparse(X) else X * factors)


def _whitened(points: Matrix, params: dict[str, Any]) -> Space:
    shape = points.shape[1], points.shape[1]
    require_memory(40 * shape[0] ** 2, "metric='mahalanobis'", "Use fewer features.")
    if "VI" in params:
        matrix, power = _parameter("VI", params["VI"], shape), 0.5
    elif "V" in params:
        matrix, power = _parameter("V", params["V"], shape), -0.5
    else:
        shifted = _made_dense(points, "mahalanobis") - dense(points[:1])
        matrix, power = np.cov(shifted, rowvar=False).reshape(shape), -0.5
    # With ones on its diagonal, the columns' units cannot pass for directions without variance.
    units = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    values, axes = np.linalg.eigh(matrix / np.outer(units, units))
    kept = values > 1e-12 * values[-1]
    whitener = units[:, None] ** (2 * power) * axes[:, kept] * values[kept] ** power
    return Space(lambda X: X @ whitener)


def _parameter(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(value, np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"metric_params[{name!r}] must be a finite array of shape {shape}.")
    return array


def _made_dense(X: Matrix, metric: str) -> np.ndarray:
    if sp.issparse(X):
        purpose = f"metric={metric!r}, which makes sparse X dense,"
        require_memory(24 * X.shape[0] * X.shape[1], purpose, "Use metric='cosine'.")
    return dense(X)
