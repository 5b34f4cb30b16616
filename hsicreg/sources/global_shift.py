"""The one gain and offset that put most of a source on the reference."""

from typing import NamedTuple

import numpy as np

from hsicreg.linalg.rows import squared_norms
from hsicreg.sources.pairs import lengths, mutual_pairs, soft_cutoff, spacing, spread, true_length

# The pairs hardly change after this many rounds.
ROUNDS = 3
# A gain nearer to 1 than this factor may come from the shares of types, as in blood cells that
# lack one, so it is not tried.
LEAST_GAIN = 1.15
# A longer move must do this many times as well as a shorter one, or as none. Otherwise sources
# that differ only in their shares of types are moved.
MARGIN = 1.1
# Squared moves below this share of the variance count as equally long.
SMALL_MOVE = 0.1


class Move(NamedTuple):
    gain: float
    offset: np.ndarray
    close_pairs: float
    # The share of the points that have a pair, in the set where it is lower.
    coverage: float


def global_shift(source: np.ndarray, reference: np.ndarray, has_shape: bool) -> Move:
    """The best of three searches: from where the source is, centred, and also scaled.

    Any one type can be laid on any other, so a move's close pairs are set against its length,
    unless it pairs up nearly everything. The reference has a spread of 1.
    """
    own_spacing, other_spacing = spacing(source), spacing(reference)

    def search(gain: float, offset: np.ndarray) -> list[Move]:
        moves = []
        for _ in range(ROUNDS + 1):
            placed = gain * source + offset
            own, other = mutual_pairs(placed, reference)
            offsets = reference[other] - placed[own]
            relative = lengths(offsets) / np.minimum(gain * own_spacing[own], other_spacing[other])
            coverage = min(
                len(np.unique(own)) / len(source), len(np.unique(other)) / len(reference)
            )
            moves.append(Move(gain, offset, soft_cutoff(relative, 1, 6).sum(), coverage))
            weights = soft_cutoff(relative, true_length(relative), 8) + 1e-300
            offset = offset + weights @ offsets / weights.sum()
        return moves

    def score(move: Move) -> float:
        square = np.median(squared_norms((move.gain - 1) * source + move.offset))
        return move.close_pairs / np.sqrt(SMALL_MOVE + square * (1 - move.coverage**2))

    still, *_, best = search(1.0, np.zeros(source.shape[1]))
    if best.close_pairs < MARGIN * still.close_pairs:
        best = still
    ratio = spread(reference) / spread(source)
    gains = [1.0, ratio] if max(ratio, 1 / ratio) > LEAST_GAIN else [1.0]
    for gain in gains if has_shape else []:
        found = search(gain, reference.mean(axis=0) - gain * source.mean(axis=0))[-1]
        if score(found) > MARGIN * score(best):
            best = found
    return best
