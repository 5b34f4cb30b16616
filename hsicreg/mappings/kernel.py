"""Kernel ridge regression from features to coordinates."""

from dataclasses import dataclass

import numpy as np

from hsicreg.kernels import Kernel, median_distance
from hsicreg.parallel import map_threads, slices
from hsicreg.samples import Matrix, representative_order

# Up to this many rows all are landmarks.
LANDMARKS = 3_000
# In median distances.
WIDTHS = (0.25, 0.5, 1.0, 4.0)
RIDGES = np.logspace(-7, 0, 8)
_TRIAL_ROWS = 1_000


@dataclass(eq=False)
class KernelMapping:
    """x ↦ offset + k(x, landmarks) · coefficients."""

    kernel: Kernel
    landmarks: Matrix
    coefficients: np.ndarray
    offset: np.ndarray

    def __call__(self, X: Matrix) -> np.ndarray:
        def predict(rows: slice) -> np.ndarray:
            return self.kernel(X[rows], self.landmarks) @ self.coefficients

        return self.offset + np.concatenate(map_threads(predict, slices(X.shape[0], 1_024)))


class KernelRidge:
    """The work on X, done once for any number of targets.

    For each target, leave-one-out error picks the Gaussian's width, on a sample, and the ridge.
    """

    def __init__(self, X: Matrix) -> None:
        self._X = X
        self._order = representative_order(X)
        sample = X[self._order[:_TRIAL_ROWS]]
        median = median_distance(sample)
        kernels = [Kernel("gaussian", width * median) for width in WIDTHS]
        self._trials = {kernel: np.linalg.eigh(kernel(sample, sample)) for kernel in kernels}
        self._whole: dict[Kernel, tuple[np.ndarray, np.ndarray]] = {}

    def fit(self, Y: np.ndarray) -> KernelMapping:
        offset = Y.mean(axis=0)
        rows = self._order[:LANDMARKS]
        targets, landmarks = Y[rows] - offset, self._X[rows]
        trials = self._trials
        kernel = min(trials, key=lambda k: _best_ridge(*trials[k], targets[:_TRIAL_ROWS])[0])
        if kernel not in self._whole:
            is_tried = len(rows) <= _TRIAL_ROWS
            whole = trials[kernel] if is_tried else np.linalg.eigh(kernel(landmarks, landmarks))
            self._whole[kernel] = whole
        values, vectors = self._whole[kernel]
        _, ridge, coefficients = _best_ridge(values, vectors, targets)
        if len(rows) < len(Y):
            coefficients = self._fit_all_rows(kernel, landmarks, Y - offset, ridge)
        return KernelMapping(kernel, landmarks, coefficients, offset)

    def _fit_all_rows(
        self, kernel: Kernel, landmarks: Matrix, targets: np.ndarray, ridge: float
    ) -> np.ndarray:
        """Ridge regression of every row on its Nyström features."""
        values, vectors = self._whole[kernel]
        gram, moments = np.zeros(vectors.shape), np.zeros((len(values), targets.shape[1]))
        for rows in slices(len(targets), 4_096):
            similarities = kernel(self._X[rows], landmarks)
            gram += similarities.T @ similarities
            moments += similarities.T @ targets[rows]
        # The Gram matrix squares the condition number, so the weakest directions are noise in it.
        kept = values > 1e-8 * values[-1]
        whitener = vectors[:, kept] / np.sqrt(values[kept])
        system = whitener.T @ gram @ whitener + ridge * np.eye(kept.sum())
        return whitener @ np.linalg.solve(system, whitener.T @ moments)


def _best_ridge(
    values: np.ndarray, vectors: np.ndarray, targets: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The least leave-one-out error, its ridge and its coefficients, from K's eigenpairs."""
    inverses = 1 / (np.maximum(values, 0)[:, None] + RIDGES)
    diagonals = vectors**2 @ inverses
    spectral = (vectors.T @ targets)[:, None, :] * inverses[:, :, None]
    coefficients = (vectors @ spectral.reshape(len(values), -1)).reshape(spectral.shape)
    errors = np.sum((coefficients / diagonals[:, :, None]) ** 2, axis=(0, 2))
    best = errors.argmin()
    return float(errors[best]), float(RIDGES[best]), coefficients[:, best].copy()
