"""A solver's result, and what it takes to be called converged."""

from dataclasses import dataclass

import numpy as np

# The residual, as a share of the gap to the first unwanted eigenvalue. By the Davis-Kahan
# theorem this bounds the sine of each vector's angle to the true subspace.
GAP_TOLERANCE = 5e-5


@dataclass(frozen=True, eq=False)
class Solution:
    """Eigenpairs in rising order: the `count` wanted ones, then a few rougher spares."""

    values: np.ndarray
    vectors: np.ndarray
    count: int
    residuals: np.ndarray
    limits: np.ndarray
    method: str
    iterations: int

    @property
    def converged(self) -> bool:
        return bool(np.all(self.residuals[: self.count] <= self.limits[: self.count]))

    @property
    def gap(self) -> float | None:
        """From the last wanted eigenvalue to the next, if there is one."""
        if len(self.values) == self.count:
            return None
        return float(self.values[self.count] - self.values[self.count - 1])


@dataclass(frozen=True)
class Accuracy:
    """The residual that each eigenpair must get below.

    `rounding` is what double precision can reach. With `of_values` set, only the eigenvalues
    are wanted, and the limit is that share of the last one.
    """

    count: int
    rounding: float
    of_values: float | None = None

    def limits(self, values: np.ndarray) -> np.ndarray:
        count = self.count
        if self.of_values is not None:
            limits = np.full(len(values), self.of_values * abs(values[count - 1]))
        else:
            # Across a tie no subspace is more right than another, so the gap has a floor.
            first_unwanted = values[min(count, len(values) - 1)]
            gaps = np.maximum(first_unwanted - values, 1e-3 * (values[-1] - values))
            limits = GAP_TOLERANCE * gaps
            # The next eigenvalue need only be close enough for the gap to be believed.
            limits[count:] = 0.2 * gaps[count - 1]
        return np.maximum(limits, self.rounding)
