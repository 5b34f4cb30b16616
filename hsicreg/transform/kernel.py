"""Kernel ridge regression from features to coordinates."""

from dataclasses import dataclass

import numpy as np

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.kernels import Kernel, median_distance
from hsicreg.linalg.rows import Matrix, representative_order
from hsicreg.neighbors.spaces import on_sphere

# Up to this many rows all are landmarks. Their eigenproblem takes a few seconds.
LANDMARKS = 3_000
# In median distances: from local to nearly linear.
WIDTHS = (0.25, 0.5, 1.0, 4.0)
# From near interpolation to heavy smoothing.
RIDGES = np.logspace(-7, 0, 8)
# Each width costs an eigenproblem of this size.
TRIAL_ROWS = 1_000


@dataclass(eq=False)
class KernelMapping:
    """x ↦ offset + k(x, landmarks) · coefficients."""

    kernel: Kernel
    landmarks: Matrix
    coefficients: np.ndarray
    offset: np.ndarray
    # Whether rows are latitudes and longitudes. The landmarks are then points of the sphere.
    spherical: bool = False

    def similarities(self, X: Matrix) -> np.ndarray:
        return self.kernel(on_sphere(X) if self.spherical else X, self.landmarks)

    def __call__(self, X: Matrix) -> np.ndarray:
        def predict(rows: slice) -> np.ndarray:
            return self.similarities(X[rows]) @ self.coefficients

        return self.offset + np.concatenate(map_threads(predict, slices(X.shape[0], 1_024)))


class RidgePath:
    """A kernel matrix's eigenpairs, from which any ridge's leave-one-out error follows."""

    def __init__(self, matrix: np.ndarray, ridges: np.ndarray) -> None:
        self.ridges = ridges
        self.values, self.vectors = np.linalg.eigh(matrix)
        self._inverses = 1 / (np.maximum(self.values, 0)[:, None] + ridges)
        self._diagonals = self.vectors**2 @ self._inverses

    def best_ridge(self, targets: np.ndarray) -> tuple[float, float, np.ndarray]:
        """The least leave-one-out error, its ridge and its coefficients."""
        spectral = (self.vectors.T @ targets)[:, None, :] * self._inverses[:, :, None]
        coefficients = (self.vectors @ spectral.reshape(len(targets), -1)).reshape(spectral.shape)
        errors = np.sum((coefficients / self._diagonals[:, :, None]) ** 2, axis=(0, 2))
        best = errors.argmin()
        return float(errors[best]), float(self.ridges[best]), coefficients[:, best].copy()

    def left_out(self, targets: np.ndarray) -> np.ndarray:
        """At the best ridge, each row's prediction from all the others."""
        _, ridge, coefficients = self.best_ridge(targets)
        return targets - coefficients / self._diagonals[:, self.ridges == ridge]


class KernelRidge:
    """The work on X, done once for any number of targets.

    For each target, leave-one-out error picks the Gaussian's width, on a sample, and the ridge.
    """

    def __init__(self, X: Matrix, spherical: bool = False) -> None:
        X = on_sphere(X) if spherical else X
        self._X, self._spherical = X, spherical
        self._rows = representative_order(X)[:LANDMARKS]
        self._landmarks = X[self._rows]
        sample = self._landmarks[:TRIAL_ROWS]
        median = median_distance(sample)
        kernels = [Kernel("gaussian", width * median) for width in WIDTHS]
        self._trials = {kernel: RidgePath(kernel(sample, sample), RIDGES) for kernel in kernels}
        self._whole = dict(self._trials) if len(self._rows) <= TRIAL_ROWS else {}

    def fit(self, Y: np.ndarray) -> KernelMapping:
        offset, landmarks = Y.mean(axis=0), self._landmarks
        targets = Y[self._rows] - offset
        kernel = min(
            self._trials, key=lambda k: self._trials[k].best_ridge(targets[:TRIAL_ROWS])[0]
        )
        if kernel not in self._whole:
            self._whole[kernel] = RidgePath(kernel(landmarks, landmarks), RIDGES)
        _, ridge, coefficients = self._whole[kernel].best_ridge(targets)
        if len(targets) < len(Y):
            coefficients = self._fit_all_rows(kernel, landmarks, Y - offset, ridge)
        return KernelMapping(kernel, landmarks, coefficients, offset, self._spherical)

    def left_out(self, mapping: KernelMapping, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The landmarks' row numbers, and what the fit to Y predicts for each without it."""
        path, offset = self._whole[mapping.kernel], mapping.offset
        return self._rows, offset + path.left_out(Y[self._rows] - offset)

    def _fit_all_rows(
        self, kernel: Kernel, landmarks: Matrix, targets: np.ndarray, ridge: float
    ) -> np.ndarray:
        """Ridge regression of every row on its Nyström features."""
        values, vectors = self._whole[kernel].values, self._whole[kernel].vectors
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
