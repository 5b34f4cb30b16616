"""Picks a method for L, runs it, and checks the result by its residuals."""

from contextlib import nullcontext
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hsicreg.operators import Operator, ThreadedSparse, WeightedSum, centred, noise, norm_estimate
from hsicreg.parallel import single_blas
from hsicreg.samples import EXACT_LIMIT, Matrix
from hsicreg.solvers.davidson import Deflation, davidson, remove_mean
from hsicreg.solvers.dense import dense_eigenpairs
from hsicreg.solvers.preconditioner import ShiftedInverse
from hsicreg.solvers.solution import Accuracy, Solution

SOLVERS = ("auto", "dense", "iterative")
_EPSILON = float(np.finfo(np.float64).eps)


def block_size(count: int) -> int:
    """The wanted vectors, and spares that speed up the last of them."""
    return count + max(4, min(count // 2, 16 + count // 8))


def uses_dense(method: str, size: int, count: int) -> bool:
    """LAPACK wins on small matrices, and where a good part of the spectrum is wanted."""
    if method == "auto":
        return size <= 600 or (size <= EXACT_LIMIT and size <= 30 * block_size(count))
    return method == "dense"


class Solver:
    """Solves L + G for one sparse L and any number of operators G, reusing its work on L.

    `norm` arguments are rough bounds on ‖G‖, which tell what rounding allows.
    """

    def __init__(self, matrix: Matrix | None, size: int, method: str = "auto") -> None:
        self.matrix = matrix if matrix is not None and matrix.nnz else None
        self.size, self.method = size, method
        self.local = None if self.matrix is None else ThreadedSparse(self.matrix)

    def smallest(
        self, count: int, extra: Operator | None = None, start: np.ndarray | None = None
    ) -> Solution:
        """The `count` smallest eigenpairs of L + `extra` that are orthogonal to the constant."""
        return self._solve(count, extra, start, remove_mean, self.size - 1)

    def eigenvalues(self, count: int, extra: Operator | None = None) -> Solution:
        """Like `smallest`, but exact only in the values, and only roughly so on large problems.

        L's null vectors that merely mark its pieces are left out.
        """
        n_pieces = 1 if self.matrix is None else int(self._pieces.max()) + 1
        if n_pieces == 1 or n_pieces == self.size:
            return self._solve(count, extra, None, remove_mean, self.size - 1, values_only=True)
        members = sp.csr_array((np.ones(self.size), (self._pieces, np.arange(self.size))))
        sizes = np.bincount(self._pieces)[:, None]

        def remove_piece_means(rows: np.ndarray) -> None:
            rows -= (members @ rows.T / sizes)[self._pieces].T

        return self._solve(
            count, extra, None, remove_piece_means, self.size - n_pieces, values_only=True
        )

    def expect_spectrum_from(self, value: float) -> None:
        """Tell the preconditioner where L's unwanted eigenvalues begin."""
        self._spectrum_start = value

    _spectrum_start = 0.0

    @cached_property
    def local_norm(self) -> float:
        return 0.0 if self.matrix is None else 2 * float(self.matrix.diagonal().max())

    @cached_property
    def _pieces(self) -> np.ndarray:
        # The matrix is symmetric, and strong components need no transposed copy.
        return connected_components(self.matrix, connection="strong")[1]

    @cached_property
    def _inverse(self) -> ShiftedInverse:
        return ShiftedInverse(self.matrix, self._pieces)

    def _solve(
        self,
        count: int,
        extra: Operator | None,
        start: np.ndarray | None,
        deflate: Deflation,
        dimension: int,
        values_only: bool = False,
    ) -> Solution:
        operator = WeightedSum([(1.0, part) for part in (self.local, extra) if part is not None])
        count = min(count, dimension)
        block = min(block_size(count), dimension)
        rounding = _EPSILON * (16 * self.local_norm + 200 * (norm_estimate(extra) if extra else 0))
        if uses_dense(self.method, self.size, count):
            excluded = self.size - 1 - dimension
            values, vectors = dense_eigenpairs(operator, excluded + block)
            values, vectors = values[excluded:], vectors[:, excluded:]
            method, iterations, rounding = "dense", 0, rounding * np.sqrt(self.size)
        else:
            method, precondition = "unpreconditioned", _unchanged
            if self.matrix is not None:
                self._inverse.spectrum_start = self._spectrum_start
                method, precondition = self._inverse.name, self._inverse  # type: ignore[assignment]
            start = self._filled(start, block)
            accuracy = Accuracy(count, rounding or 1e-300, self.size > EXACT_LIMIT, values_only)
            # With a narrow block the time goes to sparse products, in our own threads.
            with (
                single_blas()
                if self.matrix is not None and block * self.size <= 500_000
                else nullcontext()
            ):
                values, vectors, iterations = davidson(
                    operator, precondition, deflate, start, block, accuracy
                )
        vectors = np.ascontiguousarray(vectors)
        errors = centred(operator @ vectors) - vectors * values
        residuals = np.sqrt(np.einsum("ij,ij->j", errors, errors))
        limits = Accuracy(count, rounding, self.size > EXACT_LIMIT, values_only).limits(values)
        return Solution(values, vectors, count, residuals, limits, method, iterations)

    def _filled(self, start: np.ndarray | None, block: int) -> np.ndarray:
        if start is not None and start.shape[1] >= block:
            return start
        filler = noise(self.size, block)
        return filler if start is None else np.hstack([start, filler])


def _unchanged(
    residuals: np.ndarray, values: np.ndarray, last: float, earlier: float
) -> np.ndarray:
    return residuals
