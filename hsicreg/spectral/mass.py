"""Turns B y = θ M y into an ordinary eigenproblem in z = √M y, for a diagonal mass M."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hsicreg.linalg.operators import Operator, centred
from hsicreg.linalg.products import subtract_product
from hsicreg.linalg.rows import Matrix

# Removes, in place, the excluded directions from the columns of a block.
Deflation = Callable[[np.ndarray], None]


class Mass:
    """Without `weights`, M = I and nothing is changed."""

    def __init__(self, size: int, weights: np.ndarray | None = None) -> None:
        self.is_uniform = weights is None
        # The constant y, as a z.
        self.roots = np.ones(size) if weights is None else np.sqrt(np.asarray(weights, float))

    def to_z(self, block: np.ndarray) -> np.ndarray:
        return block if self.is_uniform else block * self.roots[:, None]

    def to_y(self, block: np.ndarray) -> np.ndarray:
        return block if self.is_uniform else block / self.roots[:, None]

    def matrix(self, matrix: Matrix, both_sides: bool = True) -> Matrix:
        """M^-½ A M^-½, or A M^-½."""
        if self.is_uniform:
            return matrix
        values = matrix.data / self.roots[matrix.indices]
        if both_sides:
            values /= self.roots.repeat(np.diff(matrix.indptr))
        return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)

    def operator(self, operator: Operator) -> Operator:
        """M^-½ C A C M^-½. Without a mass, deflating the constant does the centring."""
        return operator if self.is_uniform else _Scaled(operator, 1 / self.roots, centred)

    def unscaled(self, operator: Operator) -> Operator:
        """√M A √M, which undoes `matrix`."""
        return operator if self.is_uniform else _Scaled(operator, self.roots)


def deflation(constant: np.ndarray) -> Deflation:
    """Removes the direction `constant`."""
    unit = constant / np.linalg.norm(constant)

    def remove(block: np.ndarray) -> None:
        subtract_product(block, unit[:, None], (unit @ block)[None])

    return remove


@dataclass(eq=False)
class _Scaled:
    """S P A P S, for the diagonal S of `scales` and a projection P."""

    operator: Operator
    scales: np.ndarray
    project: Callable[[np.ndarray], np.ndarray] = np.asarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.operator.shape

    def __matmul__(self, block: np.ndarray) -> np.ndarray:
        scales = self.scales[:, None]
        return scales * self.project(self.operator @ self.project(scales * block))
