"""Predicts each row's label by a model that has not seen that row.

A row's fold follows from its values. So a training row gets the same prediction whenever it comes
again, its copies cannot vouch for it, and a new row's prediction is as good as a training row's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.kernels import Kernel
from hsicreg.linalg.rows import Matrix, double, representative_order, row_hashes
from hsicreg.targets import Targets
from hsicreg.transform.kernel import TRIAL_ROWS, KernelRidge

# Each model sees nine tenths of the labels.
FOLDS = 10
# Twenty rows for each landmark. More would take longer and change little.
_MOST_ROWS = 20 * TRIAL_ROWS


@dataclass(eq=False)
class Predictor:
    """x ↦ k(x, landmarks) · coefficients[fold] + offsets[fold]. For classes, its softmax."""

    kernel: Kernel
    landmarks: Matrix
    coefficients: np.ndarray
    offsets: np.ndarray
    has_classes: bool

    def __call__(self, X: Matrix) -> np.ndarray:
        scores = self.scores(X)
        return softmax(scores, axis=1) if self.has_classes else scores

    def scores(self, X: Matrix) -> np.ndarray:
        def predict(rows: slice) -> np.ndarray:
            part = double(X[rows])
            similarities, folds = self.kernel(part, self.landmarks), _folds(part)
            found = self.offsets[folds]
            for fold in np.unique(folds):
                found[folds == fold] += similarities[folds == fold] @ self.coefficients[fold]
            return found

        return np.concatenate(map_threads(predict, slices(X.shape[0], 1_024)))


def label_columns(targets: Targets) -> np.ndarray:
    """What is predicted: one-hot classes, or each number that varies, standardised."""
    columns = targets.columns()
    if targets.kind == "classes":
        return columns
    columns = columns[:, np.ptp(columns[targets.known], axis=0) > 0]
    return (columns - columns[targets.known].mean(axis=0)) / columns[targets.known].std(axis=0)


def cross_fit(X: Matrix, targets: Targets) -> Predictor:
    """Kernel ridge regression on Nyström features, once for each fold."""
    rows = np.flatnonzero(targets.known)
    rows = rows[representative_order(X[rows])[:_MOST_ROWS]]
    X, Z = double(X[rows]), label_columns(targets)[rows]
    landmarks, mean = X[:TRIAL_ROWS], Z.mean(axis=0)
    kernel, ridge, whitener = KernelRidge(landmarks).choose(Z[:TRIAL_ROWS] - mean)
    features, folds = kernel(X, landmarks) @ whitener, _folds(X)
    gram = features.T @ features + ridge * np.eye(whitener.shape[1])
    moments, scores, coefficients = features.T @ (Z - mean), np.empty(Z.shape), []
    for fold in range(FOLDS):
        held, seen = features[folds == fold], moments.copy()
        seen -= held.T @ (Z[folds == fold] - mean)
        weights = solve(gram - held.T @ held, seen, assume_a="pos")
        scores[folds == fold] = held @ weights
        coefficients.append(whitener @ weights)
    has_classes = targets.kind == "classes"
    scale, offsets = _calibration(scores, Z) if has_classes else (1.0, mean)
    offsets = np.tile(offsets, (FOLDS, 1))
    return Predictor(kernel, landmarks, scale * np.array(coefficients), offsets, has_classes)


def skill(predictions: np.ndarray, truth: np.ndarray) -> float:
    """The share of the labels' variance that is predicted, less two standard errors; from 0."""
    errors = ((truth - truth.mean(axis=0)) ** 2).sum(axis=1)
    gains = errors - ((truth - predictions) ** 2).sum(axis=1)
    sure = gains.mean() - 2 * gains.std() / np.sqrt(len(gains))
    return float(max(sure / errors.mean(), 0))


def _folds(X: Matrix) -> np.ndarray:
    # In single precision, so that the last digits of an earlier step seldom change a fold.
    with np.errstate(over="ignore"):
        hashes = row_hashes(X.astype(np.float32))
    return ((hashes >> np.uint64(40)) % np.uint64(FOLDS)).astype(np.intp)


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
