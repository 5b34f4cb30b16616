"""B as a solver gets it: an ordinary symmetric operator, with what is known of its structure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator

from hsicreg.linalg.operators import Operator, Reordered, WeightedSum, norm_estimate
from hsicreg.linalg.rows import Matrix
from hsicreg.spectral.ordered import OrderedMatrix
from hsicreg.spectral.solution import Accuracy, rounding_of

# Blocks of vectors that may lie near the wanted ones.
Start = Sequence[np.ndarray]


@dataclass(eq=False)
class Deflated(LinearOperator):
    """`local` + `extra`, with the directions `excluded` lifted above every other eigenvalue.

    `excluded` is sparse, with orthonormal columns. A solver needs only `shape` and `@`, but ours
    also use the `start`, stop at the `accuracy`, and take L's kept `preconditioner()`.
    """

    local: OrderedMatrix | None
    extra: Operator | None
    excluded: Matrix
    accuracy: Accuracy
    start: Start = ()
    preconditioner: Callable[[], Any] = lambda: None

    def __post_init__(self) -> None:
        size = self.excluded.shape[0]
        super().__init__(np.dtype(np.float64), (size, size))

    @classmethod
    def of(cls, B: Any, k: int) -> "Deflated":
        """B itself, or any other symmetric operator with nothing excluded."""
        if isinstance(B, cls):
            return B
        size = B.shape[0]
        accuracy = Accuracy(k, rounding_of(0, norm_estimate(B)), size)
        return cls(None, B, sp.csr_array((size, 0)), accuracy)

    @property
    def operator(self) -> Operator:
        """The sum, with nothing lifted."""
        parts: list[Operator] = [] if self.extra is None else [self.extra]
        if (local := self.local) is not None:
            parts.insert(0, Reordered(local.operator, local.place, local.order))
        return WeightedSum([(1.0, part) for part in parts])

    def deflate(self, block: np.ndarray) -> None:
        block -= self.excluded @ (self.excluded.T @ block)

    @cached_property
    def _lift(self) -> float:
        return 4 * norm_estimate(self.operator, steps=8) or 1.0

    def _matmat(self, block: np.ndarray) -> np.ndarray:
        within = np.array(block, np.float64, order="C")
        self.deflate(within)
        images = np.array(self.operator @ within)
        self.deflate(images)
        return images + self._lift * (block - within)

    def _adjoint(self) -> "Deflated":
        return self
