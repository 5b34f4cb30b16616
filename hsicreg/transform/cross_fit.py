"""Predicts each row's label by a model that has not seen that row.

A row's fold follows from its values. So a training row gets the same prediction whenever it comes
again, its copies cannot vouch for it, and a new row's prediction is as good as a training row's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag, solve
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.preprocessing import normalize

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.kernels import Kernel
from hsicreg.linalg.operators import LowRank
from hsicreg.linalg.rows import Matrix, dense, double, representative_order, row_hashes
from hsicreg.neighbors.spaces import geometry
from hsicreg.targets import Targets
from hsicreg.transform.kernel import TRIAL_ROWS, KernelRidge

# Each model sees nine tenths of the labels.
_FOLDS = 10
# Twenty rows for each landmark. More would take longer and change little.
_MOST_ROWS = 20 * TRIAL_ROWS
_RIDGES = np.logspace(-6, 2, 17)
# A table's columns often act through thresholds, which a smooth kernel misses. So steps in single
# columns are tried beside it, with twice its spread.
_STEPS_A_COLUMN, _MOST_STEPS, _STEPS_SPREAD = 32, 512, 2.0


@dataclass(eq=False)
class Predictor:
    """x ↦ [k(x, landmarks), x[columns] > cuts] · coefficients[fold] + offset.

    For classes, the softmax of that.
    """

    kernel: Kernel
    landmarks: Matrix
    columns: np.ndarray
    cuts: np.ndarray
    coefficients: np.ndarray
    offset: np.ndarray
    has_classes: bool
    metric: str

    def __call__(self, X: Matrix) -> np.ndarray:
        def predict(rows: slice) -> np.ndarray:
            part = _points(X[rows], self.metric)
            steps, folds = _steps(part, self.columns, self.cuts), _folds(part)
            features = np.c_[self.kernel(part, self.landmarks), steps]
            found = np.tile(self.offset, (len(folds), 1))
            for fold in np.unique(folds):
                found[folds == fold] += features[folds == fold] @ self.coefficients[fold]
            return softmax(found, axis=1) if self.has_classes else found

        return np.concatenate(map_threads(predict, slices(X.shape[0], 1_024)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """`earned`, from 0 to 1, is how well labels are predicted on rows that were left out.

    `predictions` are the `predictor`'s for the fitted rows. Distances alone give no predictor.
    """

    earned: float
    predictor: Predictor | None
    predictions: np.ndarray


@dataclass(eq=False)
class PredictedKernel(LowRank):
    """A term's operator that has to earn its weight, and whose predictor also places new rows."""

    evidence: Evidence


def label_columns(targets: Targets) -> np.ndarray:
    """What is predicted: one-hot classes, or each number that varies, standardised."""
    columns = targets.columns()
    if targets.kind == "classes":
        return columns
    columns = columns[:, np.ptp(columns[targets.known], axis=0) > 0]
    return (columns - columns[targets.known].mean(axis=0)) / columns[targets.known].std(axis=0)


def cross_fit(X: Matrix, targets: Targets, metric: Any = "euclidean") -> Predictor:
    """Kernel ridge regression on Nyström features, once for each fold."""
    rows = np.flatnonzero(targets.known)
    rows = rows[representative_order(X[rows])[:_MOST_ROWS]]
    metric = metric if metric in ("cosine", "haversine") else "euclidean"
    X, Z = _points(X[rows], metric), label_columns(targets)[rows]
    landmarks, mean = X[:TRIAL_ROWS], Z.mean(axis=0)
    kernel, whitener = KernelRidge(landmarks).choose(Z[:TRIAL_ROWS] - mean)
    smooth, folds = kernel(X, landmarks) @ whitener, _folds(X)
    columns, cuts = _cuts(landmarks)
    steps = _steps(X, columns, cuts)
    size = _STEPS_SPREAD * np.sqrt(smooth.var(axis=0).sum() / (steps.var(axis=0).sum() or 1))
    features = np.c_[smooth, size * steps]
    gram, count = features.T @ features, smooth.shape[1]
    error, ridge = _best_ridge(smooth, gram[:count, :count], Z - mean)
    if len(cuts) and (with_steps := _best_ridge(features, gram, Z - mean))[0] < error:
        ridge, whitener = with_steps[1], block_diag(whitener, size * np.eye(len(cuts)))
    else:
        features, gram, columns, cuts = smooth, gram[:count, :count], columns[:0], cuts[:0]
    gram += ridge * np.eye(len(gram))
    moments, scores, coefficients = features.T @ (Z - mean), np.empty(Z.shape), []
    for fold in range(_FOLDS):
        held = features[folds == fold]
        seen = moments - held.T @ (Z[folds == fold] - mean)
        weights = solve(gram - held.T @ held, seen, assume_a="pos")
        scores[folds == fold] = held @ weights
        coefficients.append(whitener @ weights)
    has_classes = targets.kind == "classes"
    scale, offset = _calibration(scores, Z) if has_classes else (1.0, mean)
    return Predictor(
        kernel,
        landmarks,
        columns,
        cuts,
        scale * np.array(coefficients),
        offset,
        has_classes,
        metric,
    )


def _best_ridge(features: np.ndarray, gram: np.ndarray, Z: np.ndarray) -> tuple[float, float]:
    """The least leave-one-out error on a sample of the rows, and its ridge."""
    values, vectors = np.linalg.eigh(gram)
    turned, moments = features[: 2 * TRIAL_ROWS] @ vectors, vectors.T @ (features.T @ Z)

    def error(ridge: float) -> float:
        shrunk = turned / (values.clip(0) + ridge)
        leverages = np.einsum("ij,ij->i", shrunk, turned)[:, None]
        return float(np.sum(((Z[: len(turned)] - shrunk @ moments) / (1 - leverages)) ** 2))

    return min((error(ridge), ridge) for ridge in _RIDGES)


def _cuts(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Columns, and places between their values. Data of many columns get none."""
    values = [np.unique(column) for column in dense(X).T] if X.shape[1] <= _MOST_STEPS else []
    gaps = {at: (own[1:] + own[:-1]) / 2 for at, own in enumerate(values) if len(own) > 2}
    count = min(_STEPS_A_COLUMN, _MOST_STEPS // (len(gaps) or 1))
    if not gaps or count < _STEPS_A_COLUMN // 4:
        return np.zeros(0, np.intp), np.zeros(0)
    levels = (np.arange(count) + 0.5) / count
    cuts = [own[(levels * len(own)).astype(int)] for own in gaps.values()]
    return np.repeat(list(gaps), count), np.concatenate(cuts)


def _steps(X: Matrix, columns: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return dense(X[:, columns]) > cuts


def _points(X: Matrix, metric: str) -> Matrix:
    return normalize(double(X)) if metric == "cosine" else geometry(double(X), metric)


def _folds(X: Matrix) -> np.ndarray:
    # In single precision, so that the last digits of an earlier step seldom change a fold.
    with np.errstate(over="ignore"):
        hashes = row_hashes(X.astype(np.float32))
    return ((hashes >> np.uint64(40)) % np.uint64(_FOLDS)).astype(np.intp)


def _calibration(scores: np.ndarray, Z: np.ndarray) -> tuple[float, np.ndarray]:
    """Platt's scaling: the factor and the offsets whose softmax makes the classes likeliest."""
    # As if one more row had been of any class, which keeps the factor finite.
    Z = (Z * len(Z) + Z.mean(axis=0)) / (len(Z) + 1)

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(guess[0] * scores + guess[1:], axis=1)
        errors = np.exp(logs) - Z
        return -float(np.vdot(Z, logs)), np.r_[np.vdot(errors, scores), errors.sum(axis=0)]

    start, bounds = np.r_[1, np.log(Z.mean(axis=0))], [(0, None)] + [(None, None)] * Z.shape[1]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(best[0]), best[1:]
