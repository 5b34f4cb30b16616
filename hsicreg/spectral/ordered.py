"""L with linked rows brought near each other, so that work on it stays in the processor's cache."""

from copy import copy
from functools import cached_property, partial
from typing import Self

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.threads import batches, map_threads
from hsicreg.linalg.operators import Squared, ThreadedSparse
from hsicreg.linalg.rows import Matrix, row_bytes
from hsicreg.spectral.mass import Mass
from hsicreg.spectral.regions import UNCUT_SIZE, Regions, find_pieces


class OrderedMatrix:
    """Row i of `matrix` is row `order[i]` of M^-½ L M^-½. `root` is A, if that is a known AᵀA."""

    def __init__(self, matrix: Matrix, mass: Mass) -> None:
        self._mass, self.regions = mass, Regions(matrix)
        self.order = self.regions.order
        self.place = np.empty_like(self.order)
        self.place[self.order] = np.arange(len(self.order))
        self.constant = mass.roots[self.order]
        self._hold(self._reordered(mass.matrix(matrix)), self.regions.pieces[self.order])
        root = matrix.root if isinstance(matrix, Squared) else None
        pays = root is not None and root.shape == matrix.shape and 2 * root.nnz < matrix.nnz
        self.root = self._reordered(mass.matrix(root, both_sides=False)) if pays else None

    def plus(self, addend: Matrix) -> Self:
        """L + `addend`, in the same order."""
        matrix = self.matrix + self._reordered(self._mass.matrix(addend))
        other = copy(self)
        vars(other).pop("_piece_basis", None)
        other._hold(matrix, find_pieces(matrix) if self.n_pieces > 1 else self.pieces)
        other.root = None
        return other

    def piece_constants(self, block: np.ndarray) -> np.ndarray:
        """The part of `block` that is constant on each piece, which the matrix maps to zero."""
        return self._piece_basis @ (self._piece_basis.T @ block)

    def remove_piece_constants(self, block: np.ndarray) -> None:
        block -= self.piece_constants(block)

    def _hold(self, matrix: Matrix, pieces: np.ndarray) -> None:
        self.matrix, self.diagonal, self.operator = (
            matrix,
            matrix.diagonal(),
            ThreadedSparse(matrix),
        )
        self.pieces, self.n_pieces = pieces, int(pieces.max()) + 1

    @cached_property
    def _piece_basis(self) -> Matrix:
        lengths = np.sqrt(np.bincount(self.pieces, self.constant**2))
        pointers = np.arange(len(self.pieces) + 1)
        return sp.csr_array((self.constant / lengths[self.pieces], self.pieces, pointers))

    def _reordered(self, matrix: Matrix) -> Matrix:
        if len(self.order) <= UNCUT_SIZE:
            return sp.csr_array(matrix)
        from hsicreg._cpu.loops.graphs import move_rows

        pointers = np.append(0, np.diff(matrix.indptr)[self.order].cumsum()).astype(
            matrix.indptr.dtype
        )
        values, columns = np.empty(pointers[-1]), np.empty(pointers[-1], pointers.dtype)
        source, target = (matrix.indptr, matrix.indices, matrix.data), (pointers, columns, values)
        move = partial(move_rows, source, self.order, self.place, target)
        map_threads(
            lambda rows: move(rows.start, rows.stop), batches(len(self.order), row_bytes(matrix))
        )
        return sp.csr_array((values, columns, pointers), matrix.shape)
