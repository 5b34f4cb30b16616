"""Picks a method for L, runs it, and checks the result by its residuals."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Self

import numpy as np

from hsicreg._cpu.memory import require_memory
from hsicreg._cpu.threads import single_blas, slices
from hsicreg.linalg.operators import Operator, Reordered, WeightedSum, noise, norm_estimate
from hsicreg.linalg.rows import EXACT_LIMIT, Matrix
from hsicreg.spectral.davidson.iteration import Watch, davidson, space_size
from hsicreg.spectral.dense import dense_eigenpairs, require_dense_memory
from hsicreg.spectral.mass import Mass, deflation
from hsicreg.spectral.ordered import OrderedMatrix
from hsicreg.spectral.solution import Accuracy, Solution

if TYPE_CHECKING:
    from hsicreg.spectral.davidson.preconditioner import ShiftedInverse

# Blocks of vectors that may lie near the wanted ones.
Start = Sequence[np.ndarray]

SOLVERS = ("auto", "dense", "iterative")
# LAPACK wins up to this many rows, and up to this many for each vector of the block.
DENSE_ROWS, _DENSE_ROWS_PER_VECTOR = 600, 30
_EPSILON = float(np.finfo(np.float64).eps)
# Blocks held beside the search space: starts, residuals, directions and their images.
_WORKING_BLOCKS = 8


def block_size(count: int) -> int:
    """The wanted vectors, and spares that speed up the last of them."""
    return count + max(4, min(count // 2, 16 + count // 8))


def require_solver_memory(method: str, size: int, count: int) -> None:
    """Refuse a problem before L is built. One more eigenvalue sets the weights' scale."""
    if _uses_dense(method, size, count):
        require_dense_memory(size)
        return
    block = block_size(count + 1)
    vectors = 2 * space_size(block, size) + _WORKING_BLOCKS * block
    purpose = f"Solving for n_components={count} on {size:,} rows"
    require_memory(8 * size * vectors, purpose, "Lower n_components.")


class Eigenproblem:
    """Solves (L + C G C) y = θ M y for one sparse L, or none, and any number of operators G.

    M is the diagonal `mass`, or I. The work on L is done once. Set `spectrum_start` to where L's
    unwanted eigenvalues begin, if that is known.
    """

    def __init__(
        self, matrix: Matrix | None, size: int, method: str = "auto", mass: np.ndarray | None = None
    ) -> None:
        self.size, self.method, self.mass = size, method, mass
        self._mass = Mass(size, mass)
        # Only the ordered copy is kept: at a million rows, L is half a gigabyte.
        self._hold(None if matrix is None else OrderedMatrix(matrix, self._mass))

    @single_blas()
    def plus(self, addend: Matrix) -> Self:
        """The solver for L + `addend`."""
        assert self._ordered is not None
        other = copy(self)
        vars(other).pop("_inverse", None)
        other._hold(self._ordered.plus(addend))
        return other

    def _hold(self, ordered: OrderedMatrix | None) -> None:
        self._ordered, self.spectrum_start = ordered, 0.0
        scaled = Reordered(ordered.operator, ordered.place, ordered.order) if ordered else None
        self._scaled = scaled
        # L itself. The two numbers after it are of M⁻¹L.
        self.local = self._mass.unscaled(scaled) if scaled else None
        self.local_norm = 2 * float(ordered.diagonal.max()) if ordered else 0.0
        self.mean_diagonal = float(ordered.diagonal.mean()) if ordered else 0.0
        self.n_pieces = ordered.n_pieces if ordered else 1

    def smallest(
        self,
        count: int,
        extra: Operator | None = None,
        start: Start = (),
        watch: Watch | None = None,
    ) -> Solution:
        """The `count` smallest eigenpairs of L + `extra`, with YᵀMY = I and YᵀM1 = 0.

        `watch` may end an iteration early. It sees the vectors' rows in any order.
        """
        return self._solve(min(count, self.size - 1), extra, start, watch, values_only=False)

    def eigenvalues(self, count: int, extra: Operator | None = None, start: Start = ()) -> Solution:
        """Like `smallest`, but exact only in the last value, and only roughly so on large problems.

        L's null vectors that merely mark its pieces are left out.
        """
        return self._solve(
            min(count, self.size - self.n_pieces), extra, start, None, values_only=True
        )

    @cached_property
    def _inverse(self) -> "ShiftedInverse":
        # Imported late, because it loads Numba.
        from hsicreg.spectral.davidson.preconditioner import ShiftedInverse

        assert self._ordered is not None
        return ShiftedInverse(self._ordered)

    @single_blas()
    def _solve(
        self,
        count: int,
        extra: Operator | None,
        start: Start,
        watch: Watch | None,
        values_only: bool,
    ) -> Solution:
        extra = None if extra is None else self._mass.operator(extra)
        extra_norm = 0.0 if extra is None else norm_estimate(extra, steps=2)
        # A sparse row sums a few terms, and a regularizer's up to N, against a rough norm.
        rounding = _EPSILON * (16 * self.local_norm + 400 * extra_norm) or 1e-300
        accuracy = Accuracy(count, rounding, self.size, values_only)
        n_excluded = self.n_pieces if values_only else 1
        block = min(block_size(count), self.size - n_excluded)
        if _uses_dense(self.method, self.size, count):
            solution = self._dense(accuracy, extra, block, n_excluded - 1)
        else:
            solution = self._iterative(accuracy, extra, block, start, watch)
        return replace(solution, vectors=self._mass.to_y(solution.vectors))

    def _dense(self, accuracy: Accuracy, extra: Operator | None, block: int, skip: int) -> Solution:
        operator, constant = _sum(self._scaled, extra), self._mass.roots
        values, vectors = dense_eigenpairs(operator, constant, skip + block)
        accuracy = replace(accuracy, rounding=accuracy.rounding * np.sqrt(self.size))
        found = values[skip:], vectors[:, skip:]
        return accuracy.judge(operator, deflation(constant), *found, "dense", 0)

    def _iterative(
        self,
        accuracy: Accuracy,
        extra: Operator | None,
        block: int,
        start: Start,
        watch: Watch | None,
    ) -> Solution:
        starts = self._starts(start, block)
        if (ordered := self._ordered) is None:
            operator, deflate = _sum(extra), deflation(self._mass.roots)
            values, vectors, steps, _ = davidson(operator, None, deflate, starts, block, accuracy)
            return accuracy.judge(operator, deflate, values, vectors, "unpreconditioned", steps)
        extra = None if extra is None else Reordered(extra, ordered.order, ordered.place)
        operator, inverse = _sum(ordered.operator, extra), self._inverse
        inverse.spectrum_start = self.spectrum_start
        starts = map(partial(np.take, indices=ordered.order, axis=0), starts)
        deflate = deflation(ordered.constant)
        if self.n_pieces > 1 and accuracy.values_only:
            deflate = ordered.remove_piece_constants
        elif self.n_pieces > 1:
            first = islice(self._starts(start, block), 1)
            starts = chain(map(partial(_null_vectors, ordered), first), starts)
        if not start and extra is None and inverse.factorises and self.n_pieces == 1:
            starts = map(inverse.smoothed, starts)
        values, vectors, steps, was_stopped = davidson(
            operator, inverse, deflate, starts, block, accuracy, watch
        )
        judge = accuracy.unjudged if was_stopped else partial(accuracy.judge, operator, deflate)
        solution = judge(values, vectors, inverse.name, steps)
        return replace(solution, vectors=vectors.take(ordered.place, axis=0))

    def _starts(self, start: Start, block: int) -> Iterator[np.ndarray]:
        """A block at a time, which keeps the copies small."""
        if not (columns := [column for each in start for column in each.T]):
            yield noise(self.size, block)
        for part in slices(len(columns), block):
            yield self._mass.to_z(np.column_stack(columns[part]))


def _uses_dense(method: str, size: int, count: int) -> bool:
    if method == "auto":
        most = min(EXACT_LIMIT, _DENSE_ROWS_PER_VECTOR * block_size(count))
        return size <= max(DENSE_ROWS, most)
    return method == "dense"


def _null_vectors(ordered: OrderedMatrix, start: np.ndarray) -> np.ndarray:
    """The parts of a start that are constant on L's pieces.

    Iteration would find those only roughly, and no gap among them tells when to stop.
    """
    leading = start[ordered.order, : ordered.n_pieces - 1]
    # The noise keeps them independent where a start says nothing of the pieces.
    blur = 1e-3 * np.abs(leading).max(axis=0)
    return ordered.piece_constants(leading + blur * noise(*leading.shape))


def _sum(*operators: Operator | None) -> WeightedSum:
    return WeightedSum([(1.0, operator) for operator in operators if operator is not None])
