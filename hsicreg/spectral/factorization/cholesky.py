"""A multifrontal Cholesky factor (Duff and Reid, 1983) of a sparse matrix plus a shift.

SciPy offers only a general LU, several times slower on these matrices, and the supernodal
libraries are under the GPL. Here each front of a nested dissection is one dense BLAS problem.

L's condition number reaches 1e14, so all arithmetic is in double precision. The factor's is only
the root of that, so it can be stored in single precision.
"""

from concurrent.futures import CancelledError

import numpy as np

from hsicreg._cpu.loops import fronts, substitution
from hsicreg._cpu.packing import packed_columns, packed_zeros
from hsicreg._cpu.threads import map_threads, thread_count, threaded_blas
from hsicreg.linalg.rows import Matrix
from hsicreg.spectral.factorization.dissection import SeparatorTree

# Subtrees up to this height are eliminated in one call. Ctrl-C is seen between calls.
_COMPILED_HEIGHT = 5


class Pattern:
    """Where the factor has entries, and so what it will cost. The same for every shift."""

    def __init__(self, matrix: Matrix, tree: SeparatorTree) -> None:
        self.matrix, self.tree = matrix, tree
        own = np.diff(tree.edges)
        owners = np.arange(len(own), dtype=np.int32).repeat(own)[tree.place]

        def fill(cursors: np.ndarray, border: np.ndarray) -> None:
            graph, seen = (matrix.indptr, matrix.indices), np.full(len(own), -1)
            fronts.list_border(graph, tree.order, owners, tree.parents, seen, cursors, border)

        fill(counts := np.zeros_like(own), np.empty(0, np.int32))
        spans = np.append(0, counts.cumsum())
        fill(spans.copy(), border := np.empty(spans[-1], np.int32))
        offsets = np.append(0, np.cumsum(own * (own + 1) // 2 + own * counts))
        self.structure = tree.edges, spans, border, offsets
        # The factor, and the largest front beside its children's updates.
        self.bytes = 4 * int(offsets[-1]) + 24 * int(np.max(own + counts)) ** 2


class Cholesky:
    """Solves (A + shift·I) x = b. Raises `LinAlgError` if that matrix is not positive definite."""

    def __init__(self, pattern: Pattern, shift: float) -> None:
        self._pattern, self._shift, self._tree = pattern, shift, pattern.tree
        self._factor = np.empty(pattern.structure[-1][-1], np.float32)
        # Each thread gets a few subtrees, so that none waits long for another.
        self._shared_height = max(0, self._tree.depth - (3 * thread_count() - 3).bit_length())
        self._updates: dict[int, np.ndarray] = {}
        self._is_over = False
        try:
            for height in range(self._shared_height, self._tree.depth + 1):
                runs = self._runs(height)
                if len(runs) >= thread_count():
                    map_threads(self._eliminate, runs)
                    continue
                with threaded_blas():
                    for run in runs:
                        self._eliminate(run)
        finally:
            # After Ctrl-C or an error, the other threads should not finish their subtrees.
            self._is_over = True

    def solve(self, block: np.ndarray) -> np.ndarray:
        solved = np.empty(block.shape)
        for columns in packed_columns(block.shape[1]):
            x, width = packed_zeros(len(block)), columns.stop - columns.start
            x[self._tree.place, :width] = block[:, columns]
            self._solve_in_place(x)
            solved[self._tree.order, columns] = x[:, :width]
        return solved

    def _runs(self, height: int) -> list[tuple[int, int]]:
        """The first and last fronts of independent jobs: whole subtrees, or above them one each."""
        below = 2 ** (height + 1) - 2 if height == self._shared_height else 0
        return [
            (last - below, last) for last in np.flatnonzero(self._tree.heights == height).tolist()
        ]

    def _border(self, front: int) -> np.ndarray:
        _, spans, border, _ = self._pattern.structure
        return border[spans[front] : spans[front + 1]]

    def _eliminate(self, run: tuple[int, int]) -> None:
        matrix, tree, structure = self._pattern.matrix, self._tree, self._pattern.structure
        fixed = (matrix.indptr, matrix.indices, matrix.data), tree.order, tree.place, self._shift
        (first, last), (plan, size) = run, self._plan(*run)
        widths, others = (np.diff(each[first : last + 2]) for each in structure[:2])
        room, store = np.empty(np.max(widths * (widths + others))), np.empty(size)
        work = np.empty(2 * len(tree.order), np.int32)
        # A lone front's children were other jobs.
        stores = store, self._updates.pop(plan[0, 1], store), self._updates.pop(plan[0, 2], store)
        ends = np.flatnonzero(tree.heights[first:last] >= _COMPILED_HEIGHT) + 1
        for lines in np.split(plan, ends):
            if self._is_over:
                raise CancelledError
            if not fronts.eliminate(*fixed, structure, self._factor, lines, stores, room, work):
                raise np.linalg.LinAlgError("The matrix is not positive definite.")
        update = store[plan[-1, 3] :][: others[-1] ** 2]
        self._updates[last] = update if first == last else update.copy()

    def _plan(self, first: int, last: int) -> tuple[np.ndarray, int]:
        """The lines for `fronts.eliminate`, and the size of its store.

        Updates wait on two stacks, for even and odd heights, so that none overlaps its children's.
        """
        run, heights = np.arange(first, last + 1), self._tree.heights[first : last + 1]
        children = np.where(heights > 0, [run - (1 << heights), run - 1], -1)
        areas, places = np.zeros((2, last + 2), np.intp)
        areas[run] = np.diff(self._pattern.structure[1][first : last + 2]) ** 2
        size = 0
        for is_here in (heights % 2 == 0, heights % 2 == 1):
            tops = np.where(is_here, areas[run], -areas[children].sum(axis=0)).cumsum()
            places[run[is_here]] = size + (tops - areas[run])[is_here]
            size += tops.max()
        return np.column_stack([run, *children, places[run], *places[children]]), size

    def _solve_in_place(self, x: np.ndarray) -> None:
        parts = self._pattern.structure, self._factor
        levels = [self._runs(height) for height in range(self._shared_height, self._tree.depth + 1)]

        def forward(run: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            # Jobs share their ancestors' rows, so each keeps its changes to those apart.
            beyond = self._border(run[1])
            spill = packed_zeros(len(beyond) + 1)
            substitution.forward(*parts, *run, x, spill)
            return beyond, spill[:-1]

        for runs in levels:
            for beyond, change in map_threads(forward, runs):
                x[beyond] += change
        for runs in reversed(levels):
            map_threads(lambda run: substitution.backward(*parts, *run, x), runs)
