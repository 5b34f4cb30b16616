"""A radial kernel on mostly zero rows, such as texts.

Their kernel has no low rank, so landmarks fail. But their inner products are small, and
exp(-‖x-x'‖²/2s²) = a(x) a(x') exp(x·x'/s²) is then close to a(x) a(x') (1 + x·x'/s²).
"""

import numpy as np
import scipy.sparse as sp

from hsicreg.kernels.functions import Kernel
from hsicreg.linalg.operators import ThreadedSparse
from hsicreg.linalg.rows import Matrix, dense, squared_distances, squared_norms


class FirstOrder:
    """That expansion, as an operator. A product costs two passes over X's stored values."""

    def __init__(self, X: Matrix, kernel: Kernel, probes: np.ndarray) -> None:
        X = sp.csr_array(X, dtype=np.float64)
        self._rows, self._columns = ThreadedSparse(X), ThreadedSparse(X.T.tocsr())
        self._squares, self.shape = squared_norms(X), (X.shape[0], X.shape[0])
        self._slope, height = kernel.sigma**-2, 1.0
        if kernel.name == "laplacian":
            # The Gaussian that touches it at the median distance.
            median = np.sqrt(np.median(squared_distances(X[probes], X[probes]))) or kernel.sigma
            self._slope, height = 1 / (kernel.sigma * median), np.exp(-median / (2 * kernel.sigma))
        self._scales = np.sqrt(height) * np.exp(-self._slope * self._squares / 2)

    def __matmul__(self, block: np.ndarray) -> np.ndarray:
        scales = self._scales if block.ndim == 1 else self._scales[:, None]
        scaled = scales * block
        return scales * (scaled.sum(axis=0) + self._rows @ (self._slope * (self._columns @ scaled)))

    def among(self, rows: np.ndarray) -> np.ndarray:
        some, scales = self._rows.matrix[rows], self._scales[rows]
        return np.outer(scales, scales) * (1 + self._slope * dense(some @ some.T))

    def at(self, indices: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The entries of each row at its `indices`, which lie at these distances."""
        products = (self._squares[:, None] + self._squares[indices] - distances**2) / 2
        return self._scales[:, None] * self._scales[indices] * (1 + self._slope * products)
