"""Compiled passes over dense rows."""

import numpy as np

from hsicreg._cpu.compiling import compiled


@compiled()
def shift_and_scale(
    X: np.ndarray, centre: np.ndarray, factor: float, limit: float, out: np.ndarray
) -> None:
    for row in range(len(X)):
        for column in range(len(centre)):
            out[row, column] = min(max((X[row, column] - centre[column]) * factor, -limit), limit)
