"""The map's normalised dependence on a regularizer, and its gradient.

ρ is the correlation, over all pairs of a row and a landmark, between the regularizer's closeness
and a wide kernel on the map, k = (1 + ‖yᵢ - yⱼ‖² / h)⁻⁴. That is close to a Gaussian and needs no
exponential. h grows with the map, so ρ does not depend on the map's size.
"""

import numpy as np

from hsicreg._cpu.loops.descent import ROWS_A_TASK, compare
from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.operators import Operator
from hsicreg.map.closeness import closeness

# h over the map's variance: k halves at about the typical distance, and no force acts far beyond.
_WIDTH = 8.0
# HSIC takes out all of each row's mean, and with it that some clusters are far from all others.
# Taking out none drives every unusual row to the rim.
_CENTRING = 0.25


class DependenceReward:
    """One regularizer's part of the loss: -`weight` ρ. Point i is row `rows[order[i]]` of R."""

    def __init__(
        self,
        operator: Operator,
        weight: float,
        rows: np.ndarray,
        order: np.ndarray,
        landmarks: np.ndarray,
    ) -> None:
        self.weight, self._landmarks = weight, landmarks
        # A negative weight asks for independence, which is HSIC's own zero.
        self._table = closeness(operator, rows[order], landmarks, _CENTRING if weight > 0 else 1.0)
        self._mean = self._table.mean(dtype=np.float64)
        squares = np.einsum("ij,ij->", self._table, self._table, dtype=np.int64)
        self._spread = np.sqrt(max(squares / self._table.size - self._mean**2, 0))

    def measure(self, points: np.ndarray) -> tuple[float, np.ndarray]:
        """ρ for centred points, and N/4 times its weighted gradient, from the landmarks."""
        size = float(np.einsum("ij,ij->", points, points, dtype=np.float64))
        root = float(np.sqrt(_WIDTH * size / len(points)))
        scaled = points / root
        marks = np.ascontiguousarray(scaled[self._landmarks].T)
        sums = np.empty((len(points), 12), np.float32)

        def add_up(rows: slice) -> np.ndarray:
            compare(scaled[rows], marks, self._table[rows], sums[rows])
            return sums[rows, 9:].sum(axis=0, dtype=np.float64)

        totals = np.sum(map_threads(add_up, slices(len(points), ROWS_A_TASK)), axis=0)
        mean, square, product = totals / self._table.size
        spread = np.sqrt(max(square - mean**2, 0))
        if spread * self._spread == 0:
            return 0.0, np.zeros_like(points)
        rho = (product - self._mean * mean) / (self._spread * spread)
        # ∂ρ/∂kᵢⱼ is a mix of the table's entry, kᵢⱼ and 1.
        mix = np.array([1 / self._spread, -rho / spread, 0, 0])
        mix[2] = -mix[0] * self._mean - mix[1] * mean
        mix *= -4 / (spread * root * len(self._landmarks))
        gradient = sums @ np.kron(mix[:, None], np.eye(3)).astype(np.float32)
        # What passes through h undoes any pull to grow or shrink.
        gradient -= points * float(np.einsum("ij,ij->", gradient, points, dtype=np.float64) / size)
        # Once the map is independent of R, a negative weight has nothing left to ask.
        return float(rho), (self.weight if self.weight > 0 or rho > 0 else 0.0) * gradient
