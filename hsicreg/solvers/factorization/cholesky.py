"""A multifrontal Cholesky factor (Duff and Reid, 1983) of a sparse matrix plus a shift.

SciPy offers only a general LU, several times slower on these matrices, and the supernodal
libraries are under the GPL. Here each front of a nested dissection is one dense BLAS problem.

L's condition number reaches 1e14, so all arithmetic is in double precision. The factor's is only
the root of that, so it can be stored in single precision.
"""

from concurrent.futures import CancelledError

import numpy as np

from hsicreg.numeric.matrix_rows import Matrix
from hsicreg.numeric.panels import as_panel, new_panel, panel_columns
from hsicreg.numeric.parallel import map_threads, thread_count, threaded_blas
from hsicreg.solvers.factorization import fronts, structure, substitution
from hsicreg.solvers.factorization.dissection import Tree

# Subtrees up to this height are eliminated in one call. Ctrl-C is seen between calls.
_COMPILED_HEIGHT = 5


class Pattern:
    """Where the factor has entries, and so what it will cost. The same for every shift."""

    def __init__(self, matrix: Matrix, tree: Tree) -> None:
        self.matrix, self.tree = matrix, tree
        own = np.diff(tree.edges)
        owners = np.arange(len(own), dtype=np.int32).repeat(own)[tree.place]

        def fill(cursors: np.ndarray, later: np.ndarray) -> None:
            graph, seen = (matrix.indptr, matrix.indices), np.full(len(own), -1)
            structure.list_later(graph, tree.order, owners, tree.parents, seen, cursors, later)

        fill(counts := np.zeros_like(own), np.empty(0, np.int32))
        spans = np.append(0, counts.cumsum())
        fill(spans.copy(), later := np.empty(spans[-1], np.int32))
        offsets = np.append(0, np.cumsum(own * (own + 1) // 2 + own * counts))
        self.structure = tree.edges, spans, later, offsets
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
        for columns in panel_columns(block.shape[1]):
            x = as_panel(block.take(self._tree.order, axis=0)[:, columns])
            self._solve_in_place(x)
            solved[:, columns] = x.take(self._tree.place, axis=0)[:, : columns.stop - columns.start]
        return solved

    def _runs(self, height: int) -> list[tuple[int, int]]:
        """The first and last fronts of independent jobs: whole subtrees, or above them one each."""
        below = 2 ** (height + 1) - 2 if height == self._shared_height else 0
        return [
            (last - below, last) for last in np.flatnonzero(self._tree.heights == height).tolist()
        ]

    def _later(self, front: int) -> np.ndarray:
        _, spans, later, _ = self._pattern.structure
        return later[spans[front] : spans[front + 1]]

    def _eliminate(self, run: tuple[int, int]) -> None:
        matrix, tree, (first, last) = self._pattern.matrix, self._tree, run
        entries, work = (
            (matrix.indptr, matrix.indices, matrix.data),
            np.empty(2 * len(tree.order) + 3, np.int32),
        )
        fixed = entries, tree.order, tree.place, self._shift, self._pattern.structure, self._factor
        plan, size = self._plan(first, last)
        store = np.empty(size)
        for child, at in zip(plan[0, 1:3], plan[0, 4:6], strict=True):
            if child >= 0:
                update = self._updates.pop(child)
                store[at : at + len(update)] = update
        ends = np.flatnonzero(tree.heights[first : last + 1] >= _COMPILED_HEIGHT)[:-1] + 1
        for lines in np.split(plan, ends):
            if self._is_over:
                raise CancelledError
            if not fronts.eliminate(*fixed, lines, store, work):
                raise np.linalg.LinAlgError("The matrix is not positive definite.")
        self._updates[last] = store[plan[-1, 3] :][: len(self._later(last)) ** 2].copy()

    def _plan(self, first: int, last: int) -> tuple[np.ndarray, int]:
        """The lines for `fronts.eliminate`, and the size of its store.

        Updates wait on two stacks, for even and odd heights, so that none overlaps its children's.
        """
        (edges, spans, _, _), heights = self._pattern.structure, self._tree.heights
        plan, areas = np.full((last + 1 - first, 7), -1), np.diff(spans) ** 2
        run = plan[:, 0] = np.arange(first, last + 1)
        inner = np.flatnonzero(heights[run])
        children = run[inner, None] - np.column_stack(
            [1 << heights[run[inner]], np.ones_like(inner)]
        )
        # A lone front's children were another job's. They are listed first.
        listed = run if last > first else np.append(children, run)
        taken = np.zeros(len(listed), np.intp)
        taken[inner + len(listed) - len(run)] = areas[children].sum(axis=1)
        size, places = 0, np.zeros_like(areas)
        for parity in (0, 1):
            is_here = heights[listed] % 2 == parity
            tops = np.where(is_here, areas[listed], -taken).cumsum()
            places[listed[is_here]] = size + tops[is_here] - areas[listed[is_here]]
            size += tops.max()
        plan[inner, 1:3], plan[inner, 4:6] = children, places[children]
        plan[:, 3], plan[:, 6] = places[run], size
        widths = np.diff(edges)[run]
        return plan, size + int(np.max(widths * (widths + np.diff(spans)[run])))

    def _solve_in_place(self, x: np.ndarray) -> None:
        parts = self._pattern.structure, self._factor
        levels = [self._runs(height) for height in range(self._shared_height, self._tree.depth + 1)]

        def forward(run: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            # Jobs share their ancestors' rows, so each keeps its changes to those apart.
            beyond = self._later(run[1])
            spill = new_panel(len(beyond) + 1)
            substitution.forward(*parts, *run, x, spill)
            return beyond, spill[:-1]

        for runs in levels:
            for beyond, change in map_threads(forward, runs):
                x[beyond] += change
        for runs in reversed(levels):
            map_threads(lambda run: substitution.backward(*parts, *run, x), runs)
