from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import eigsh
from sklearn.neighbors import NearestNeighbors

from hsicreg import NeighborSearch, Solver


class ScikitLearnSearch(NeighborSearch):
    """scikit-learn's exact search."""

    algorithm: str = "auto"

    def index(self, X: Any, metric: Any) -> "Index":
        return Index(NearestNeighbors(algorithm=self.algorithm, metric=metric).fit(X))


@dataclass
class Index:
    fitted: NearestNeighbors

    def query(self, Q: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        return self.fitted.kneighbors(Q, k)


class Lanczos(Solver):
    """ARPACK, with no preconditioner. It suits `adaptive` and `le`, whose gaps are wide."""

    tol: float = 1e-10

    def smallest(self, B: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        start = np.random.default_rng(0).normal(size=B.shape[0])
        return eigsh(B, k, which="SA", tol=self.tol, v0=start)
