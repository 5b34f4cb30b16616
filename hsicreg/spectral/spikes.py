"""Finds axes that rest on a handful of rows."""

from math import isqrt

import numpy as np

SPIKE_ROWS, SPIKE_SHARE = 10, 0.5
# On small data fewer rows count: a fifteenth of them hold about a third of any normal axis.
_ROWS_PER_COUNTED = 15


def find_spikes(Y: np.ndarray) -> dict[int, np.ndarray]:
    """For each axis of which a few rows hold half or more, its heaviest rows, heaviest first."""
    count = min(SPIKE_ROWS, len(Y) // _ROWS_PER_COUNTED)
    if not count:
        return {}
    spikes = {}
    # Past the √N-th, axes describe fine detail, and it is no fault that they are local.
    for axis, values in enumerate(Y.T[: isqrt(len(Y))]):
        squares = (values - values.mean()) ** 2
        shares = squares / squares.sum()
        if shares.max() < SPIKE_SHARE / count:
            continue
        # A row under a tenth of an equal part cannot be what makes the spike.
        rows = np.flatnonzero(shares > 0.1 / count)
        rows = rows[np.argsort(-shares[rows], kind="stable")]
        if np.partition(shares, -count)[-count:].sum() >= SPIKE_SHARE:
            spikes[axis] = rows
    return spikes
