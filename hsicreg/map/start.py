"""Where the descent starts, and whether that start is a sheet that lies flat."""

import numpy as np
from scipy.spatial import KDTree

# Rows that are looked at: enough to tell a share to within a few per cent.
_SAMPLE = 1_000
# A row's nearest few count as kept if they are among this many of its nearest in the start.
_NEAREST, _WITHIN = 5, 30
# The share of them that a surface lying flat loses at most, and real clusters at least.
_LOST = (0.03, 0.13)
# Enough to break ties, and too little to bend a sheet.
_LEAST = 0.01
# Parts rows that the start puts in one place, and seeds the axes that it lacks.
_JITTER = 0.005


def first_points(start: np.ndarray, d: int, rng: np.random.Generator) -> np.ndarray:
    """At a radius of 1, with columns of zeros after the d axes, up to a power of 2."""
    points = np.zeros((len(start), 1 << (d - 1).bit_length()), np.float32)
    start = start - start.mean(axis=0)
    # Descent magnifies the start's last digits, which may depend on the number of threads.
    points[:, : start.shape[1]] = np.rint(start / (_JITTER * np.sqrt(start.var(axis=0).sum())))
    points[:, :d] += rng.standard_normal((len(start), d), np.float32)
    return points * _JITTER


def openness(start: np.ndarray, neighbors: np.ndarray) -> float:
    """Near 0 if the start already keeps the neighbourhoods, and 1 if it loses a good share."""
    if len(start) < 4 * _WITHIN:
        return 1.0
    rows = slice(None, None, -(-len(start) // _SAMPLE))
    found = KDTree(start, balanced_tree=False).query(start[rows], _WITHIN + 1)[1]
    kept = (neighbors[rows, :_NEAREST, None] == found[:, None]).any(axis=2).mean()
    return max(_LEAST, float(np.interp(1 - kept, _LOST, (0, 1))) ** 2)
