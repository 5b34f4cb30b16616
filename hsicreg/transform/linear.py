"""A linear map from features to coordinates."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hsicreg.linalg.operators import centred
from hsicreg.linalg.rows import Matrix, column_means


@dataclass(eq=False)
class LinearMapping:
    """x ↦ (x - mean) · projection · alignment."""

    mean: np.ndarray
    projection: np.ndarray
    alignment: np.ndarray

    @classmethod
    def fit(cls, X: Matrix, Y: np.ndarray) -> "LinearMapping":
        """The paper's Eq. 25: the W with WᵀW = I that maximises the linear HSIC(XW, Y).

        That is the polar factor of XᵀCY. XW has the data's units and not Y's axes, so a
        least-squares d x d map aligns it to Y.
        """
        left, _, right = np.linalg.svd(X.T @ centred(Y), full_matrices=False)
        mapping = cls(column_means(X), left @ right, np.eye(Y.shape[1]))
        mapping.alignment = np.linalg.lstsq(mapping(X), Y, rcond=1e-10)[0]
        return mapping

    def __call__(self, X: Matrix) -> np.ndarray:
        if sp.issparse(X):
            return (X @ self.projection - self.mean @ self.projection) @ self.alignment
        return (X - self.mean) @ self.projection @ self.alignment
