"""What is left after the global shift: a shift for each neighbourhood of the source.

It is the mean offset of the mutual nearest neighbours there. But a type without a counterpart has
such pairs too, and so has one that is commoner on one side. So a shift shrinks if it is unusually
long, has few pairs, or runs along the data. The comments name the sets of
tests/benchmarks/sources.py that need each constant.
"""

import numpy as np
import scipy.sparse as sp

from hsicreg.sources.pairs import lengths, mutual_pairs, nearest, soft_cutoff, spacing, true_length

# After one round, the blood cells mix less.
ROUNDS = 6
# Offsets are averaged over the first, and a neighbourhood's covariance comes from the second.
SMOOTHING_ROWS, PATCH_ROWS = 15, 60
# A pair this many times as long as a true one counts half.
LONG_PAIR = 1.5
# A shift this many times as long as others leads to another type: blood cells, a type deleted.
LONG_SHIFT = 4.0
# That limit falls with this power of the two covariances' similarity: digits with no effect.
SIMILARITY_POWER = 3
# Shifts of this share of the spacing change the covariances by themselves, so they halve that
# power: counts with effects as large as types.
RESHAPING_SHIFT = 0.7
# A source's effect differs between types by up to this share of its global shift: blood cells.
UNEVEN_EFFECT = 0.4
# The next two hold for a shift of this share of the spacing, and fall with its square.
USUAL_SHIFT = 0.28
# With this share of the usual number of pairs, a shift is halved: blood cells, a type deleted.
FEW_PAIRS = 0.15
# So is one along a direction with 1/8 of the local variance: blood cells, a type in one source.
TANGENT_DAMPING = 8.0


def local_shifts(source: np.ndarray, reference: np.ndarray, distance: float) -> np.ndarray:
    """Each point's shift. `distance` is how far the global shift has moved the source."""
    smoothing = _smoothing(source)
    own_spacing, other_spacing = spacing(source), spacing(reference)

    def mean_offsets(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's mean offset and number of pairs, and the source's end of every pair."""
        own, other = mutual_pairs(source + shifts, reference)
        relative = lengths(reference[other] - source[own])
        relative /= np.sqrt(own_spacing[own] * other_spacing[other])
        weights = soft_cutoff(relative, LONG_PAIR * true_length(relative), 8)
        links = sp.csr_array((weights, (own, other)), (len(source), len(reference)))
        counts = links.sum(axis=1)
        support = smoothing @ counts + 1e-12
        sums = smoothing @ (links @ reference - counts[:, None] * source)
        return sums / support[:, None], support, own

    offsets, support, paired = mean_offsets(np.zeros(source.shape))
    sizes = lengths(offsets) / own_spacing
    usual = max(true_length(sizes[paired]), 1e-2)
    count = min(PATCH_ROWS, len(source) // 3, len(reference) // 3)
    covariances = _covariances(source, source, count)
    similarity = smoothing @ _cosines(covariances, _covariances(source + offsets, reference, count))
    similarity = (similarity / np.quantile(similarity[paired], 0.8)).clip(1e-3, 1)
    similarity **= SIMILARITY_POWER / (1 + (usual / RESHAPING_SHIFT) ** 4)
    # Unequal shares of types pull along the data, where a source's own effect leads off them.
    covariances *= (
        TANGENT_DAMPING * (USUAL_SHIFT / np.fmax(usual, similarity * sizes)[:, None, None]) ** 2
    )
    covariances += np.eye(source.shape[1])
    damping = np.linalg.inv(covariances)

    for done in range(1, ROUNDS + 1):
        sizes = lengths(offsets) / own_spacing
        # If most pairs are false, so is their median. A source that has hardly moved shows that.
        most = true_length(sizes[paired]) + UNEVEN_EFFECT * distance / np.median(own_spacing)
        shrinkage = soft_cutoff(
            sizes / similarity, LONG_SHIFT * min(np.median(sizes[paired]), most), 12
        )
        few = FEW_PAIRS * (USUAL_SHIFT / usual) ** 2 * np.median(support[paired])
        shrinkage *= 1 - soft_cutoff(support, few, 2)
        shifts = shrinkage[:, None] * (damping @ offsets.astype(np.float32)[:, :, None])[:, :, 0]
        if done < ROUNDS:
            offsets, support, paired = mean_offsets(shifts)
    return shifts


def _smoothing(points: np.ndarray) -> sp.csr_array:
    """The matrix that averages over each point's neighbours, and those whose neighbour it is."""
    near = nearest(points, points, min(SMOOTHING_ROWS, len(points) // 5 + 2))
    starts = np.arange(0, near.size + 1, near.shape[1])
    links = sp.csr_array((np.ones(near.size), near.ravel(), starts), (len(points),) * 2)
    links = links + links.T
    return sp.diags_array(1 / links.sum(axis=1)) @ links


def _covariances(queries: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    """The covariance of the points nearest to each query, with a trace of 1."""
    patches = points[nearest(queries, points, count)]
    patches -= patches.mean(axis=1, keepdims=True)
    patches /= np.linalg.norm(patches, axis=(1, 2), keepdims=True) + 1e-300
    patches = patches.astype(np.float32)
    return patches.mT @ patches


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    return (np.vecdot(first, second) + 1e-12) / (lengths(first) * lengths(second) + 1e-12)
