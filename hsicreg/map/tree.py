"""The repulsion between all pairs of points, by Barnes and Hut's tree, in single precision.

The points of a leaf share one walk of the tree. The walk lists near points and far cells, and
each point then sums over that list in a loop that the processor vectorises.
Points always have three coordinates, so that the code is compiled once; unused ones are 0.
"""

import numpy as np

from hsicreg._cpu.loops.barnes_hut import LEAF_POINTS, measure, repel, split
from hsicreg._cpu.loops.descent import ROWS_A_TASK
from hsicreg._cpu.threads import map_threads, slices

_CELLS_A_TASK = 3 * ROWS_A_TASK // LEAF_POINTS
# Each task takes room for a list of all the points.
_MOST_TASKS = 32


class BarnesHutTree:
    """Cells of nearby points. They stay right, and only lose speed, as the points move.

    `order` has the points' numbers, cell by cell. A cell is its first place in that list, the
    place past its last, and the next cell outside it.
    """

    def __init__(self, points: np.ndarray) -> None:
        self.order = np.arange(len(points), dtype=np.uint32)
        cells = np.empty((2 * len(points), 3), np.uint32)
        self._cells = cells[: split(points.copy(), self.order, cells, np.empty_like(cells))]

    def repulsion(self, points: np.ndarray) -> tuple[np.ndarray, float]:
        """Σⱼ wᵢⱼ² (yᵢ - yⱼ) for each i, and Σ wᵢⱼ over i ≠ j, for wᵢⱼ = 1 / (1 + ‖yᵢ - yⱼ‖²)."""
        order, cells, listed = self.order, self._cells, points.take(self.order, axis=0)
        boxes = np.empty((len(cells), 10), np.float32)
        measure(listed, cells, boxes)
        forces, sums = np.empty_like(points), np.empty(len(points), np.float32)

        def add_up(part: slice) -> None:
            sources = np.empty((4, len(points)), np.float32)
            repel(listed, order, cells, boxes, part.start, part.stop, sources, forces, sums)

        map_threads(add_up, slices(len(cells), max(_CELLS_A_TASK, len(cells) // _MOST_TASKS)))
        return forces, float(sums.sum(dtype=np.float64))
