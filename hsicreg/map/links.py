"""P, how strongly neighbours are linked, and the attraction along those links."""

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.loops.descent import ROWS_A_TASK, attract
from hsicreg._cpu.threads import map_threads, slices

# Links are divided by this power of both rows' totals, or hubs would crowd each cluster's centre.
# Blood cells lose about 2 points of accuracy without it.
_HUB_DAMPING = 0.25
# The r-th neighbour weighs 1/r to this power. Higher favours accuracy, and lower recall.
_DECAY = 0.9


class Links:
    """`matrix` is N·P: symmetric, with a mean row sum of 1. `neighbors` is nearest first."""

    def __init__(self, neighbors: np.ndarray) -> None:
        n_rows, k = neighbors.shape
        weights = np.tile(1 / np.arange(1, k + 1, dtype=np.float32) ** _DECAY, n_rows)
        pointers = np.arange(0, neighbors.size + 1, k, dtype=np.int32)
        matrix = sp.csr_array((weights, neighbors.ravel(), pointers), (n_rows, n_rows))
        matrix = matrix + matrix.T
        damping = matrix.sum(axis=1) ** np.float32(-_HUB_DAMPING)
        matrix.data *= damping[matrix.indices] * damping.repeat(np.diff(matrix.indptr))
        matrix.data *= n_rows / matrix.data.sum(dtype=np.float64)
        self.matrix = matrix
        # Unsigned, so that the compiled loop need not test for places counted from the end.
        self._parts = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data

    def attraction(self, points: np.ndarray) -> np.ndarray:
        """N Σⱼ pᵢⱼ wᵢⱼ (yᵢ - yⱼ) for each i, with wᵢⱼ = 1 / (1 + ‖yᵢ - yⱼ‖²)."""
        forces = np.empty_like(points)
        map_threads(
            lambda rows: attract(points, *self._parts, rows.start, rows.stop, forces),
            slices(len(points), ROWS_A_TASK),
        )
        return forces

    def divergence(self, points: np.ndarray, total: float) -> float:
        """KL(P ‖ Q), where qᵢⱼ = wᵢⱼ / `total`."""

        def part(rows: slice) -> float:
            links = self.matrix[rows].tocoo()
            offsets = points[rows][links.row] - points[links.col]
            p = links.data.astype(np.float64) / len(points)
            return p @ np.log(p * total * (1 + np.einsum("ij,ij->i", offsets, offsets)))

        return float(sum(map_threads(part, slices(len(points), ROWS_A_TASK))))
