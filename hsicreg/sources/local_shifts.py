"""What is left after the global shift: a shift for each neighbourhood of the source.

Each neighbourhood first goes where its mutual nearest neighbours draw it. But a type without a
counterpart is drawn somewhere too. So the shift is then weighed. It shrinks with the chance that
it is false, and along the data, where unequal shares of types pull.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from hsicreg.sources.pairs import lengths, mutual_pairs, nearest, soft_cutoff, spacing, true_length

# Before the shifts are weighed, and after. A long shift needs the first to arrive.
FREE_ROUNDS, WEIGHED_ROUNDS = 6, 2
# The share of a neighbourhood's variance that unequal shares of types explain, in those rounds.
FREE_MAKE_UP, MAKE_UP = 0.15, 0.4
# Offsets are averaged over the first, and a patch's covariance comes from the second.
SMOOTHING_ROWS, PATCH_ROWS = 15, 60
# There is a patch for every this many rows.
_ROWS_A_PATCH = 10
# A patch's shape is set against those at this many other places of the reference.
_OTHER_PLACES = 100


def local_shifts(source: np.ndarray, reference: np.ndarray) -> np.ndarray:
    smoothing, own_spacing = _smoothing(source), spacing(source)
    patches = _Patches(source, reference)

    def mean_offsets(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's mean offset from its partners, and the source's end of every pair."""
        own, other = mutual_pairs(source + shifts, reference)
        links = sp.csr_array((np.ones(len(own)), (own, other)), (len(source), len(reference)))
        counts = links.sum(axis=1)[:, None]
        return smoothing @ (links @ reference - counts * source) / (smoothing @ counts + 1e-12), own

    offsets, paired = mean_offsets(np.zeros(source.shape))
    usual = max(true_length((lengths(offsets) / own_spacing)[paired]), 1e-2)
    # The start is one-sided, since mutual pairs draw a type that is commoner here to another type.
    offsets = reference[nearest(source, reference, 3)].mean(axis=1) - source
    for _ in range(4):
        offsets = smoothing @ offsets
    for _ in range(FREE_ROUNDS):
        expected = np.maximum(usual, lengths(offsets) / own_spacing)
        offsets, paired = mean_offsets(patches.shrunk(offsets, FREE_MAKE_UP / expected**2))

    sizes = lengths(offsets) / own_spacing + 1e-9
    likeness, distinctness = (smoothing @ each for each in patches.compare_shapes(offsets))
    support = smoothing @ (smoothing @ np.bincount(paired, minlength=len(source)))
    is_usual, is_recognised = _chances(sizes, likeness, distinctness, support, paired)
    chance = (1 - (1 - is_usual) * (1 - is_recognised))[:, None]
    doubt = MAKE_UP / np.maximum(usual, is_recognised * sizes) ** 2
    for _ in range(WEIGHED_ROUNDS):
        offsets = mean_offsets(chance * patches.shrunk(offsets, doubt))[0]
    return chance * patches.shrunk(offsets, doubt)


def _chances(
    sizes: np.ndarray,
    likeness: np.ndarray,
    distinctness: np.ndarray,
    support: np.ndarray,
    paired: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """That a shift is true since it is like the others, and since it finds a place of its shape.

    Both fall where it ends at a less like shape, or among fewer partners, than the others do. The
    first keeps a deleted type's place empty, and the second lines up stimulated monocytes. The
    weights were chosen on the sets of tests/benchmarks/sources.py.
    """
    misfit = np.maximum(0, np.quantile(likeness[paired], 0.8) - likeness)
    shortage = -np.log((support / np.median(support[paired])).clip(1e-9, 1))
    # Where even the short shifts are long, the effect differs much from place to place.
    short = true_length(sizes[paired])
    excess = np.log(np.maximum(sizes / short, 1)) - short
    return (
        expit(6 * (0.3 - excess - 0.9 * misfit - 0.8 * shortage)),
        expit(15 * (distinctness - 0.33 - 1.5 * misfit - 0.8 * shortage)),
    )


class _Patches:
    """The covariances around some of the source's points. The others go by the nearest of them."""

    def __init__(self, source: np.ndarray, reference: np.ndarray) -> None:
        self.reference, self.centres = reference, source[: len(source) // _ROWS_A_PATCH]
        self.size = min(PATCH_ROWS, len(source) // 3, len(reference) // 3)
        self.homes = nearest(source, self.centres, 1)[:, 0]
        self.own = self._scatters(self.centres, source)
        both = self.own + self._scatters(self.centres, reference)
        variances, self.axes = np.linalg.eigh(both)
        self.shares = variances.clip(0) / (variances.sum(axis=1, keepdims=True) + 1e-300)

    def shrunk(self, offsets: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        """The effect to expect, if make-up adds `doubt` times the patch's covariance to it."""
        result = np.empty(offsets.shape)
        for at, axes in enumerate(self.axes):
            rows = self.homes == at
            result[rows] = offsets[rows] @ axes / (1 + doubt[rows, None] * self.shares[at]) @ axes.T
        return result

    def compare_shapes(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How like its own the shape is where a point arrives, and how much more than elsewhere.

        Likeness is the logarithm of the cosine between two covariances.
        """
        arrivals = self.centres + offsets[: len(self.centres)]
        own = _unit_rows(self.own)
        there = np.vecdot(own, _unit_rows(self._scatters(arrivals, self.reference)))
        others = _unit_rows(self._scatters(self.reference[:_OTHER_PLACES], self.reference))
        there, elsewhere = np.log(there + 1e-9), np.log(np.median(own @ others.T, axis=1) + 1e-9)
        return there[self.homes], (there - elsewhere)[self.homes]

    def _scatters(self, centres: np.ndarray, points: np.ndarray) -> np.ndarray:
        patches = points[nearest(centres, points, self.size)]
        # A patch around a small cluster would reach into the next, and take that for its shape.
        distances = np.linalg.norm(patches - centres[:, None], axis=2, keepdims=True)
        reach = np.quantile(distances, 0.25, axis=1, keepdims=True) + 1e-12
        weights = soft_cutoff(distances / reach, 1.7, 12)
        patches -= weights.mT @ patches / weights.sum(axis=1, keepdims=True)
        return (weights * patches).mT @ patches


def _smoothing(points: np.ndarray) -> sp.csr_array:
    """The matrix that averages over each point's neighbours, and those whose neighbour it is."""
    near = nearest(points, points, min(SMOOTHING_ROWS, len(points) // 5 + 2))
    starts = np.arange(0, near.size + 1, near.shape[1])
    links = sp.csr_array((np.ones(near.size), near.ravel(), starts), (len(points),) * 2)
    links = links + links.T
    # Its own pairs would move a fitted row closer than a new row can come.
    links.setdiag(0)
    return sp.diags_array(1 / links.sum(axis=1)) @ links


def _unit_rows(matrices: np.ndarray) -> np.ndarray:
    rows = matrices.reshape(len(matrices), -1)
    return rows / (lengths(rows)[:, None] + 1e-300)
