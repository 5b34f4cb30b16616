"""The one gain and offset that put most of a source on the reference."""

from typing import NamedTuple

import numpy as np

from hsicreg.linalg.rows import squared_norms
from hsicreg.sources.pairs import fade, lengths, mutual_pairs, spacing, spread, typical

# The pairs hardly change after this many rounds.
ROUNDS = 3
# A gain nearer to 1 than this factor may come from the shares of types, so it is not tried.
LEAST_GAIN = 1.15
# A bolder move must do this many times as well as a more modest one, or as none.
MARGIN = 1.1
# Moves below this share of the variance are all equally likely.
SMALL_MOVE = 0.1


class Move(NamedTuple):
    gain: float
    offset: np.ndarray
    close_pairs: float
    # The share of the points that have a pair, in the set where it is lower.
    coverage: float


def move_whole(source: np.ndarray, reference: np.ndarray, has_shape: bool) -> Move:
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
            stretch = lengths(offsets) / np.minimum(gain * own_spacing[own], other_spacing[other])
            coverage = min(
                len(np.unique(own)) / len(source), len(np.unique(other)) / len(reference)
            )
            moves.append(Move(gain, offset, fade(stretch, 1, 6).sum(), coverage))
            weights = fade(stretch, typical(stretch), 8) + 1e-300
            offset = offset + weights @ offsets / weights.sum()
        return moves

    def merit(move: Move) -> float:
        square = np.median(squared_norms((move.gain - 1) * source + move.offset))
        return move.close_pairs / np.sqrt(SMALL_MOVE + square * (1 - move.coverage**2))

    still, *_, best = search(1.0, np.zeros(source.shape[1]))
    if best.close_pairs < MARGIN * still.close_pairs:
        best = still
    for gain in _likely_gains(source, reference) if has_shape else []:
        found = search(gain, reference.mean(axis=0) - gain * source.mean(axis=0))[-1]
        if merit(found) > MARGIN * merit(best):
            best = found
    return best


def _likely_gains(source: np.ndarray, reference: np.ndarray) -> list[float]:
    """Other units change spread and spacing alike. Other types or more noise change only one."""
    count = min(len(source), len(reference))
    spacings = [np.median(spacing(points[:count])) for points in (reference, source)]
    gain = float(np.median([1, spread(reference) / spread(source), spacings[0] / spacings[1]]))
    return [1.0, gain] if max(gain, 1 / gain) > LEAST_GAIN else [1.0]
