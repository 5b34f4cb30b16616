"""A new row goes to the cluster of its predicted class, and not between clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hsicreg.linalg.rows import Matrix, squared_distances
from hsicreg.targets import Targets
from hsicreg.transform.cross_fit import platt_scaling
from hsicreg.transform.kernel import KernelMapping, KernelRidge


@dataclass(eq=False)
class LabelMapping:
    """`regression` predicts a score for each class, then the offset from that class's centre.

    With `scaling`, a factor and offsets, the scores' softmax gives the classes' probabilities.
    """

    regression: KernelMapping
    centres: np.ndarray
    scaling: tuple[float, np.ndarray] | None = None

    @classmethod
    def fit(cls, ridge: KernelRidge, Y: np.ndarray, targets: Targets) -> "LabelMapping":
        members = targets.columns()
        centres = members.T @ Y / members.sum(axis=0)[:, None]
        nearest = squared_distances(Y, centres).argmin(axis=1)
        classes = np.where(targets.known, targets.values, nearest)
        scores = classes[:, None] == np.arange(len(centres))
        wanted = np.hstack([scores, Y - centres[classes]])
        regression = ridge.fit(wanted)
        rows, left_out = ridge.left_out(regression, wanted)
        if not (known := targets.known[rows]).any():
            return cls(regression, centres)
        left_out, truth = left_out[known, : len(centres)], scores[rows[known]]
        return cls(regression, centres, platt_scaling(left_out, truth, np.ones(len(truth))))

    def __call__(self, X: Matrix) -> np.ndarray:
        return self.place(self.regression(X))

    def place(self, predictions: np.ndarray) -> np.ndarray:
        scores, offsets = np.hsplit(predictions, [len(self.centres)])
        return self.centres[scores.argmax(axis=1)] + offsets

    def probabilities(self, predictions: np.ndarray) -> np.ndarray | None:
        if self.scaling is None:
            return None
        factor, offsets = self.scaling
        return softmax(factor * predictions[:, : len(self.centres)] + offsets, axis=1)
