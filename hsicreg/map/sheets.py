"""Whether a start is a sheet that lies flat."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

# Rows that are looked at: enough to tell a share to within a few per cent.
_SAMPLE = 1_000
# A row's nearest few count as kept if they are among this many of its nearest in the start.
_NEAREST, _WITHIN = 5, 30
# The share of them that a surface lying flat loses at most, and real clusters at least.
_LOST = (0.03, 0.13)
# Leaves a regularizer enough to break ties, and too little to bend a sheet.
_FLATTEST = 0.99


@dataclass(frozen=True, eq=False)
class Sheet:
    """`flatness` is near 1 if the start keeps all neighbourhoods. `coordinates` are to scale."""

    flatness: float
    coordinates: np.ndarray


def find_sheet(start: np.ndarray, neighbors: np.ndarray, gaps: np.ndarray) -> Sheet | None:
    """`gaps` are the rows' distances to their nearest neighbours in the data."""
    if len(start) < 4 * _WITHIN:
        return None
    rows = slice(None, None, -(-len(start) // _SAMPLE))
    found = KDTree(start, balanced_tree=False).query(start[rows], _WITHIN + 1)[1]
    kept = (neighbors[rows, :_NEAREST, None] == found[:, None]).any(axis=2).mean()
    flatness = min(_FLATTEST, 1 - float(np.interp(1 - kept, _LOST, (0, 1))) ** 2)
    if flatness == 0:
        return None
    # At the true scale these have length 1, and point in all directions alike.
    steps = (start[neighbors[:, 0]] - start) / np.where(gaps > 0, gaps, np.inf)[:, None]
    spreads, axes = np.linalg.eigh(steps.T @ steps)
    return Sheet(flatness, start @ axes / np.sqrt(spreads.clip(1e-6 * spreads[-1] or 1)))
