"""A regularizer's own `reward`, as the descent needs it."""

import numpy as np

from hsicreg.terms.base import Reward


class DeclaredReward:
    """`function` sees d axes of every row, in the data's order. Row i is the point `point_of[i]`.

    `stiffness` is how fast its forces changed with the points, over the last step.
    """

    def __init__(
        self,
        function: Reward,
        weight: float,
        point_of: np.ndarray,
        d: int,
        order: np.ndarray,
        landmarks: np.ndarray,
    ) -> None:
        self._function, self._weight, self._d = function, weight, d
        self._places = order.argsort()[point_of]
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        self.stiffness = 0.0

    def measure(self, points: np.ndarray) -> tuple[float, np.ndarray]:
        """The value, and N/4 times its weighted gradient."""
        value, gradient = self._function(points[self._places, : self._d].astype(np.float64))
        forces = np.zeros_like(points)
        for axis, column in enumerate(gradient.T):
            forces[:, axis] = np.bincount(self._places, column) * (self._weight * len(points) / 4)
        # The map is always centred, so a pull on all points alike does nothing.
        forces -= forces.mean(axis=0)
        if self._last and (moved := np.linalg.norm(points - self._last[0])):
            self.stiffness = float(np.linalg.norm(forces - self._last[1]) / moved)
        self._last = points.copy(), forces
        return value, forces
