"""A polynomial stand-in for (A + shift·I)⁻¹, for matrices whose factors would fill in.

Chebyshev's iteration on the diagonally scaled matrix needs only sparse products, in single
precision, and never touches the regularizers, whose products cost more.
"""

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from hsicreg.operators import ThreadedSparse
from hsicreg.samples import Matrix

MAX_DEGREE = 100
DEGREE_FACTOR = 0.7


class Chebyshev:
    def __init__(self, matrix: Matrix) -> None:
        diagonal = matrix.diagonal()
        self._unit = float(diagonal.mean())
        self._diagonal = np.maximum(diagonal / self._unit, 1e-6).astype(np.float32)[:, None]
        single = type(matrix)(
            ((matrix.data / self._unit).astype(np.float32), matrix.indices, matrix.indptr),
            shape=matrix.shape,
        )
        self._matrix = ThreadedSparse(single)
        self._top = self._largest_scaled_eigenvalue()

    def solve(self, block: np.ndarray, shift: float, lowest: float) -> np.ndarray:
        """Roughly (A + shift·I)⁻¹ block, for components with eigenvalues above `lowest`."""
        shift, lowest = shift / self._unit, lowest / self._unit
        top = 1 + (self._top - 1) * float((self._diagonal / (self._diagonal + shift)).max())
        condition = top * (1 + shift) / max(lowest + shift, 1e-12)
        degree = int(np.clip(DEGREE_FACTOR * np.sqrt(condition), 1, MAX_DEGREE))
        bottom = top / (1 + (degree / DEGREE_FACTOR) ** 2)
        middle, radius = (top + bottom) / 2, (top - bottom) / 2
        scaling = np.repeat(1 / (self._diagonal + np.float32(shift)), block.shape[1], axis=1)
        residual = block.astype(np.float32, order="C")
        step = residual * scaling / np.float32(middle)
        total = step.copy()
        ratio = radius / middle
        for _ in range(degree - 1):
            product = self._matrix @ step
            residual -= product
            if shift:
                residual -= np.float32(shift) * step
            next_ratio = 1 / (2 * middle / radius - ratio)
            step *= np.float32(next_ratio * ratio)
            np.multiply(residual, scaling, out=product)
            product *= np.float32(2 * next_ratio / radius)
            step += product
            total += step
            ratio = next_ratio
        return total

    def _largest_scaled_eigenvalue(self) -> float:
        """Slightly above the top of D^-½ A D^-½, by Lanczos. Too low a bound would diverge."""
        scale = 1 / np.sqrt(self._diagonal)
        vector = np.random.default_rng(0).standard_normal(scale.shape, np.float32)
        vector /= np.linalg.norm(vector)
        last = np.zeros_like(vector)
        diagonal, beside = [], [0.0]
        while len(diagonal) < 16 and (not diagonal or beside[-1] > 1e-4):
            product = scale * (self._matrix @ (scale * vector)) - np.float32(beside[-1]) * last
            diagonal.append(float(np.vdot(product, vector)))
            product -= np.float32(diagonal[-1]) * vector
            beside.append(float(np.linalg.norm(product)))
            last, vector = vector, product / np.float32(max(beside[-1], 1e-30))
        return 1.08 * float(eigvalsh_tridiagonal(diagonal, beside[1:-1])[-1])
