"""Rounds rows and directions so that their products are exact.

The last digits of a product otherwise depend on how many rows are in it, and a long chain of moves
would magnify them. Rows are in units of their typical length.
"""

import numpy as np


def on_grid(values: np.ndarray) -> np.ndarray:
    scaled = values * 2.0**20
    return np.multiply(np.rint(scaled, out=scaled), 2.0**-20, out=scaled)
