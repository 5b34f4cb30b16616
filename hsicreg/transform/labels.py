"""A new row goes to the cluster of its predicted class, and not between clusters."""

from dataclasses import dataclass

import numpy as np

from hsicreg.linalg.rows import Matrix, squared_distances
from hsicreg.targets import Targets
from hsicreg.transform.kernel import KernelMapping, KernelRidge


@dataclass(eq=False)
class LabelMapping:
    """`regression` predicts a score for each class, then the offset from that class's centre."""

    regression: KernelMapping
    centres: np.ndarray

    @classmethod
    def fit(cls, ridge: KernelRidge, Y: np.ndarray, targets: Targets) -> "LabelMapping":
        members = targets.columns()
        centres = members.T @ Y / members.sum(axis=0)[:, None]
        nearest = squared_distances(Y, centres).argmin(axis=1)
        classes = np.where(targets.known, targets.values, nearest)
        scores = classes[:, None] == np.arange(len(centres))
        return cls(ridge.fit(np.hstack([scores, Y - centres[classes]])), centres)

    def __call__(self, X: Matrix) -> np.ndarray:
        return self.place(self.regression(X))

    def place(self, predictions: np.ndarray) -> np.ndarray:
        scores, offsets = np.hsplit(predictions, [len(self.centres)])
        return self.centres[scores.argmax(axis=1)] + offsets
