"""Starting vectors for A + t·G at a new t, from the solutions at other values of t."""

import numpy as np
from scipy.linalg import eigh

from hsicreg.linalg.operators import Operator
from hsicreg.linalg.products import inner_products, tall_product
from hsicreg.spectral.davidson.search_space import orthonormalised
from hsicreg.spectral.mass import Mass, deflation

# Past this, further solutions save less time than their memory is worth.
_BASIS_BYTES = 2**28


class ReducedBasis:
    """The span of the solutions so far, with A and G projected on it.

    Eigenvectors move smoothly with t, so a few solutions nearly span all the others.
    """

    def __init__(
        self, fixed: Operator | None, varying: Operator, mass: np.ndarray | None = None
    ) -> None:
        self._mass = Mass(varying.shape[0], mass)
        self._operators = fixed, varying
        self._basis = np.empty((varying.shape[0], 0))
        self._projections = [np.empty((0, 0)), np.empty((0, 0))]

    @property
    def is_empty(self) -> bool:
        return not self._basis.size

    def add(self, vectors: np.ndarray) -> None:
        if not self.is_empty and self._basis.nbytes + vectors.nbytes > _BASIS_BYTES:
            return
        block = np.array(self._mass.to_z(vectors), order="C")
        new = orthonormalised(block, self._basis, deflation(self._mass.roots))
        if not new.size:
            return
        old = self._basis.shape[1]
        self._basis = np.hstack([self._basis, new])
        for index, operator in enumerate(self._operators):
            images = 0 * new if operator is None else self._mass.operator(operator) @ new
            overlaps = inner_products(self._basis, images)
            self._projections[index] = np.block(
                [[self._projections[index], overlaps[:old]], [overlaps.T]]
            )

    def start(self, t: float, count: int) -> np.ndarray | None:
        if self._basis.shape[1] < count:
            return None
        fixed, varying = self._projections
        mixing = eigh(fixed + t * varying, subset_by_index=(0, count - 1))[1]
        return self._mass.to_y(tall_product(self._basis, mixing))
