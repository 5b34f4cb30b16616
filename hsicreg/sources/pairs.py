"""Mutual nearest neighbours between two small sets of distinct points."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import rough_centre, squared_norms
from hsicreg.neighbors.ranking import Neighbors, nearest_first, stacked

# Between sets of equal size. Fewer give noisy offsets, and more reach into other types.
PARTNERS = 20
# The neighbours whose mean distance is a point's spacing.
SPACING_NEIGHBORS = 14
# True pairs are the short ones. Where types differ they are the fewer, but at least this share.
TRUE_SHARE = 0.2
# A pair this many times as long as a true one counts half.
LONG_PAIR = 1.5
# Folded to this many entries for each one sought, a row hides one in sixteen of them.
_FOLDED = 8
_BATCH_ROWS = 1_000


class Pairs(NamedTuple):
    """Row numbers in the source and in the reference, and weights that sum to 1.

    `square` is their mean squared length.
    """

    own: np.ndarray
    other: np.ndarray
    weights: np.ndarray
    square: float

    @property
    def worth(self) -> float:
        """How many independent pairs they are worth: most rows are in several."""
        shares = np.bincount(self.own, self.weights), np.bincount(self.other, self.weights)
        return 1 / float(sum(share @ share for share in shares))

    def covariance(self, values: np.ndarray) -> np.ndarray:
        centred = values - self.weights @ values
        return (centred.T * self.weights) @ centred


def mutual_pairs(source: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each set that are among each other's nearest. The larger set offers more."""
    squares = squared_distances32(source, reference)
    own_count, other_count = partner_counts(*squares.shape)
    own_reach = _smallest(squares, own_count)[:, -1:]
    other_reach = _smallest(squares.T, other_count)[:, -1]
    return np.divmod(np.flatnonzero(squares <= np.minimum(own_reach, other_reach)), len(reference))


def partner_counts(n_source: int, n_reference: int) -> tuple[int, int]:
    k = np.clip(min(n_source, n_reference) // 10, 3, PARTNERS)
    ratio = np.sqrt(n_reference / n_source)
    return max(2, round(k * ratio)), max(2, round(k / ratio))


def weighted_pairs(
    source: np.ndarray, reference: np.ndarray, own_spacing: np.ndarray, other_spacing: np.ndarray
) -> Pairs:
    """Mutual pairs, of which those count most that are short for where they lie."""
    own, other = mutual_pairs(source, reference)
    distances = lengths(reference[other] - source[own])
    relative = distances / np.minimum(own_spacing[own], other_spacing[other])
    weights = soft_cutoff(relative, LONG_PAIR * true_length(relative), 8)
    weights /= weights.sum()
    return Pairs(own, other, weights, weights @ distances**2)


def nearest(queries: np.ndarray, points: np.ndarray, k: int) -> np.ndarray:
    """The k points nearest to each query, in no order."""
    return squared_distances32(queries, points).argpartition(k - 1, axis=1)[:, :k].copy()


def near_rows(queries: np.ndarray, points: np.ndarray, k: int) -> Neighbors:
    """The nearest in each of k interleaved parts of the points, which takes no sorting."""
    folds = [(at, np.ascontiguousarray(points[at::k])) for at in range(k)]

    def find(part: slice) -> Neighbors:
        rows = queries[part]
        found = np.column_stack(
            [at + k * squared_distances32(rows, fold).argmin(axis=1) for at, fold in folds]
        )
        return nearest_first(found, np.linalg.norm(points[found] - rows[:, None], axis=2), k)

    return stacked(map_threads(find, slices(len(queries), _BATCH_ROWS)))


def spacing(points: np.ndarray) -> np.ndarray:
    """Each point's mean distance from its nearest others."""
    k = min(SPACING_NEIGHBORS, len(points) // 5 + 1)
    squares = squared_distances32(points, points)
    np.fill_diagonal(squares, np.inf)
    # Points that single precision cannot tell apart still need a length to be measured by.
    return np.sqrt(_smallest(squares, k).clip(1e-12), dtype=np.float64).mean(axis=1)


def true_length(values: np.ndarray) -> float:
    """What a length is for the true pairs."""
    return float(np.quantile(values, TRUE_SHARE))


def soft_cutoff(values: np.ndarray, half: float, steepness: int) -> np.ndarray:
    """Falls from 1 at 0, through a half at `half`, towards 0."""
    return 1 / (1 + np.minimum(values / max(half, 1e-12), 1e6) ** steepness)


def lengths(offsets: np.ndarray) -> np.ndarray:
    return np.sqrt(squared_norms(offsets))


def spread(points: np.ndarray) -> float:
    return float(np.sqrt(points.var(axis=0).sum()))


def squared_distances32(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Squared distances in single precision, from one product."""
    centre = rough_centre(B)
    A, B = A - centre, B - centre
    left = np.column_stack([A, squared_norms(A), np.ones(len(A))])
    right = np.column_stack([-2 * B, np.ones(len(B)), squared_norms(B)])
    return left.astype(np.float32) @ right.astype(np.float32).T


def _smallest(squares: np.ndarray, count: int) -> np.ndarray:
    """About each row's `count` smallest, the largest of them last.

    Selecting is most of the cost of a match, so a long row is first folded by its minima.
    """
    count = min(count, squares.shape[1])
    folds = max(1, squares.shape[1] // (_FOLDED * count))
    parts = np.hsplit(squares[:, : squares.shape[1] // folds * folds], folds)
    least = np.array(reduce(np.minimum, parts), order="C")
    least.partition(count - 1, axis=1)
    return least[:, :count]
