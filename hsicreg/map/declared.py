"""A regularizer's own `reward`, as the descent needs it."""

from dataclasses import dataclass

import numpy as np

from hsicreg.terms.base import Reward


@dataclass(frozen=True, eq=False)
class DeclaredReward:
    """`function` sees d axes of every row, in the data's order. Row i is the point `places[i]`."""

    function: Reward
    weight: float
    places: np.ndarray
    d: int

    def measure(self, points: np.ndarray) -> tuple[float, np.ndarray]:
        """The value, and N/4 times its weighted gradient."""
        value, gradient = self.function(points[self.places, : self.d].astype(np.float64))
        forces = np.zeros_like(points)
        for axis, column in enumerate(gradient.T):
            forces[:, axis] = np.bincount(self.places, column) * (self.weight * len(points) / 4)
        # The map is always centred, so a pull on all points alike does nothing.
        return value, forces - forces.mean(axis=0)
