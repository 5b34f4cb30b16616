"""Compiled passes over dense rows. Import this late: Numba is slow to load."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def shift_and_scale(
    X: np.ndarray, centre: np.ndarray, factor: float, limit: float, out: np.ndarray
) -> None:
    for row in range(len(X)):
        for column in range(len(centre)):
            out[row, column] = min(max((X[row, column] - centre[column]) * factor, -limit), limit)
