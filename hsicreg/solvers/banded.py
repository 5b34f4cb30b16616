"""L with linked rows brought near each other, so that work on it stays in the processor's cache."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from hsicreg.operators import Operator, Squared, ThreadedSparse
from hsicreg.samples import Matrix


class Banded:
    """Row i of `matrix` is row `order[i]` of L. `root` is A, if L = AᵀA is known."""

    def __init__(self, matrix: Matrix) -> None:
        self.order = reverse_cuthill_mckee(matrix, symmetric_mode=True).copy()
        self.place = np.empty_like(self.order)
        self.place[self.order] = np.arange(len(self.order))
        self.matrix = self._reordered(matrix)
        self.operator = ThreadedSparse(self.matrix)
        root = matrix.root if isinstance(matrix, Squared) else None
        pays = root is not None and root.shape == matrix.shape and 2 * root.nnz < matrix.nnz
        self.root = self._reordered(root) if pays else None
        # The matrix is symmetric, and strong components need no transposed copy.
        self.pieces = connected_components(self.matrix, connection="strong")[1]

    def _reordered(self, matrix: Matrix) -> Matrix:
        rows = matrix[self.order]
        return sp.csr_array((rows.data, self.place[rows.indices], rows.indptr), matrix.shape)


@dataclass(eq=False)
class Reordered:
    """An operator on the original rows, as the banded rows see it."""

    operator: Operator
    banded: Banded

    @property
    def shape(self) -> tuple[int, ...]:
        return self.operator.shape

    def __matmul__(self, block: np.ndarray) -> np.ndarray:
        return (self.operator @ block.take(self.banded.place, 0)).take(self.banded.order, 0)
