"""A multifrontal Cholesky factor (Duff and Reid, 1983) of a sparse matrix plus a shift.

SciPy offers only a general LU, several times slower on these matrices, and the supernodal
libraries are under the GPL. Here each front of a nested dissection is one dense BLAS problem.
All arithmetic is in double precision, because L's condition number reaches 1e14.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from hsicreg.parallel import map_threads, thread_count
from hsicreg.samples import Matrix
from hsicreg.solvers.dissection import Front

# Above this many rows the factor is kept in single precision: half the memory, for about one more
# step of the eigensolver.
_COMPACT_ROWS = 500_000


class _Panel(NamedTuple):
    """With the front's block of the factor as [F₁; F₂], `matrix` is [F₁⁻¹; -F₂ F₁⁻¹]."""

    start: int
    stop: int
    rows: np.ndarray
    matrix: np.ndarray


class _Update(NamedTuple):
    """What eliminating a subtree adds to the later rows that it touches."""

    rows: np.ndarray
    matrix: np.ndarray


class Cholesky:
    """Solves (A + shift·I) x = b. Raises `LinAlgError` if that matrix is not positive definite."""

    def __init__(self, matrix: Matrix, shift: float, order: np.ndarray, root: Front) -> None:
        self._order = order
        self._place = np.empty(len(order), np.int32)
        self._place[order] = np.arange(len(order))
        elimination = _Elimination(matrix, order, self._place, shift)
        subtrees = [root]
        while 1 < thread_count() > len(subtrees) / 4 and subtrees[0].children:
            subtrees = [child for front in subtrees for child in front.children]
        elimination.done = dict(zip(subtrees, map_threads(elimination.run, subtrees), strict=True))
        elimination.run(root)
        self._panels = sorted(elimination.panels, key=lambda panel: panel.start)

    def solve(self, block: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(block).take(self._order, axis=0)
        # As one item a row, rows are scattered several times faster.
        whole_rows = x.view(np.dtype((np.void, x.strides[0])))[:, 0]
        for start, stop, rows, matrix in self._panels:
            step = matrix @ x[start:stop]
            x[start:stop] = 0
            step += x.take(rows, axis=0)
            whole_rows[rows] = step.view(whole_rows.dtype)[:, 0]
        for start, stop, rows, matrix in reversed(self._panels):
            x[start:stop] = matrix.T @ x.take(rows, axis=0)
        return x.take(self._place, axis=0)


class _Elimination:
    def __init__(self, matrix: Matrix, order: np.ndarray, place: np.ndarray, shift: float) -> None:
        self._matrix, self._order, self._place = matrix, order, place
        self._firsts, self._counts = matrix.indptr[order], np.diff(matrix.indptr)[order]
        self._shift = shift
        self.panels: list[_Panel] = []
        self.done: dict[Front, _Update] = {}

    def run(self, front: Front, position: np.ndarray | None = None) -> _Update:
        """Eliminate a subtree. `position` is scratch space, one entry a row."""
        if front in self.done:
            return self.done.pop(front)
        if position is None:
            position = np.empty(len(self._order), np.intp)
        updates = [self.run(child, position) for child in front.children]
        rows, dense = self._assemble(front, updates, position)
        own = front.stop - front.start
        if own == 0:
            return _Update(rows, dense)
        inverse = _inverse_factor(dense[:own, :own])
        coupling = inverse @ dense[:own, own:]
        panel = np.empty((len(rows), own))
        panel[:own] = inverse
        np.matmul(coupling.T, -inverse, out=panel[own:])
        stored = panel.astype(np.float32) if len(self._order) > _COMPACT_ROWS else panel
        self.panels.append(_Panel(front.start, front.stop, rows, stored))
        remainder = coupling.T @ coupling
        return _Update(rows[own:], np.subtract(dense[own:, own:], remainder, out=remainder))

    def _assemble(self, front: Front, updates: list[_Update], position: np.ndarray) -> _Update:
        """The front's rows, own ones first, and its dense matrix, right in the upper triangle."""
        start, stop = front.start, front.stop
        own, counts = np.arange(stop - start), self._counts[start:stop]
        # Read in place, because a reordered copy of a large matrix would be most of a gigabyte.
        row_of_entry = own.repeat(counts)
        offsets = self._firsts[start:stop] - counts.cumsum() + counts
        entries = offsets[row_of_entry] + np.arange(len(row_of_entry))
        columns = self._place[self._matrix.indices[entries]]
        touched = np.concatenate([columns, *(update.rows for update in updates)])
        later = np.sort(touched[touched >= stop])
        rows = np.concatenate([own + start, later[:1], later[1:][later[1:] != later[:-1]]])
        position[rows] = np.arange(len(rows))
        dense = np.zeros((len(rows), len(rows)))
        live = columns >= start
        dense[row_of_entry[live], position[columns[live]]] = self._matrix.data[entries[live]]
        dense[own, own] += self._shift
        while updates:
            update = updates.pop()
            _add_upper(dense, position[update.rows], update.matrix)
        return _Update(rows, dense)


def _add_upper(target: np.ndarray, places: np.ndarray, source: np.ndarray) -> None:
    """target[places, places] += source, on and above the diagonal, in runs of adjacent columns."""
    if not len(places):
        return
    breaks = (np.flatnonzero(places[1:] - places[:-1] > 1) + 1).tolist()
    for first, last in zip([0, *breaks], [*breaks, len(places)], strict=True):
        column = places[first]
        target[places[:last], column : column + last - first] += source[:last, first:last]


def _inverse_factor(upper: np.ndarray) -> np.ndarray:
    """F⁻¹, where F is lower triangular and F Fᵀ has the upper triangle given."""
    factor, failure = lapack.dpotrf(upper.T, lower=True)
    if failure:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
