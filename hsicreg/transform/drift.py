"""Places a new row by its predicted labels, and by its neighbours for all else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsicreg.linalg.operators import centred
from hsicreg.linalg.rows import Matrix
from hsicreg.transform.cross_fit import Evidence, Predictor


@dataclass(eq=False)
class DriftMapping:
    """x ↦ predictions(x) · slopes + rest(x), as in kriging with an external drift.

    Any `last_step` then moves the result on.
    """

    predictors: list[Predictor]
    slopes: np.ndarray
    rest: Any
    last_step: Any = None

    @classmethod
    def fit(
        cls,
        Y: np.ndarray,
        scales: np.ndarray,
        evidence: Sequence[Evidence],
        learn: Callable[[np.ndarray], Any],
    ) -> "DriftMapping":
        """`learn` maps to the part of Y that the predictions leave, times `scales`."""
        predictions = np.hstack([each.predictions for each in evidence])
        slopes = np.linalg.lstsq(centred(predictions), Y, rcond=1e-3)[0]
        predictors = [each.predictor for each in evidence if each.predictor]
        return cls(predictors, slopes * scales, learn(Y - predictions @ slopes))

    def __call__(self, X: Matrix, *for_rest: Any) -> np.ndarray:
        predictions = np.hstack([predict(X) for predict in self.predictors])
        Y = predictions @ self.slopes + self.rest(X, *for_rest)
        return Y if self.last_step is None else self.last_step(Y)

    @property
    def search(self) -> Any:
        return getattr(self.rest, "search", None)

    @property
    def n_neighbors(self) -> int:
        return self.rest.n_neighbors
