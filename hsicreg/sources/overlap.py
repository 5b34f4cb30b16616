"""Whether a match is more than the best of bad ones. The reference has a spread of 1."""

import numpy as np

from hsicreg.sources.pairs import spacing, squared_distances32

# Sources without a common type score up to about this, and badly distorted ones about 0.2.
LEAST_SIMILARITY = 0.1
# A point lies among others if one is within this share of the smaller of their spacings. At 1,
# a source of one digit would lie among the other digits.
OVERLAP_RADIUS = 0.9
# Different types touch at their edges, with up to about this share of their points.
LEAST_SHARED = 0.1
# The squared move that is believed of a shared part: this much, and twice the part's variance.
FREE_MOVE = 0.2


def overlap_partly(placed: np.ndarray, reference: np.ndarray, move: float) -> bool:
    """Whether some of the points mingle after the global shift, of length `move`.

    One type can be laid on any other, so a long move counts only if it fits a wide part.
    """
    reach = OVERLAP_RADIUS * np.minimum(spacing(placed)[:, None], spacing(reference))
    is_near = squared_distances32(placed, reference) <= reach**2
    own, other = is_near.any(axis=1), is_near.any(axis=0)
    if (own.mean() + other.mean()) / 2 < LEAST_SHARED:
        return False
    return move**2 < FREE_MOVE + 2 * np.vstack([placed[own], reference[other]]).var(axis=0).sum()


def have_one_layout(placed: np.ndarray, moved: np.ndarray, reference: np.ndarray) -> bool:
    """Whether the sets have one layout, though they may mingle only after the local shifts.

    The score is the normalised linear HSIC between points and their matches, less the share of
    the variance by which the sets lie apart before those shifts. Both are taken both ways.
    """
    before, after = squared_distances32(placed, reference), squared_distances32(moved, reference)
    forth, back = reference[after.argmin(axis=1)], placed[after.argmin(axis=0)]
    agreement = (_linear_hsic(placed, forth) + _linear_hsic(back, reference)) / 2
    gap = before.min(axis=1).mean() + before.min(axis=0).mean()
    gap -= _own_gap(placed) + _own_gap(reference)
    variance = placed.var(axis=0).sum() + reference.var(axis=0).sum()
    return bool(agreement - gap / variance >= LEAST_SIMILARITY)


def _own_gap(points: np.ndarray) -> float:
    return float(np.partition(squared_distances32(points, points), 1, axis=1)[:, 1].mean())


def _linear_hsic(A: np.ndarray, B: np.ndarray) -> float:
    A, B = A - A.mean(axis=0), B - B.mean(axis=0)
    scale = np.linalg.norm(A.T @ A) * np.linalg.norm(B.T @ B)
    return float(np.sum((A.T @ B) ** 2) / (scale + 1e-12))
