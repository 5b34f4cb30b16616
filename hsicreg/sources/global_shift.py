"""The one gain and offset that put a source on the reference, with the evidence for them."""

from typing import NamedTuple

import numpy as np

from hsicreg.sources.evidence import difference, weigh_move
from hsicreg.sources.pairs import spacing, spread, weighted_pairs

# The pairs hardly change after this many rounds.
ROUNDS = 3
# Where hardly any rows find partners, make-up explains this share of the source's variance.
OTHER_MAKE_UP = 0.5
# A difference that is left is worth a warning from here on. A sample sorted for one class has less.
CLEAR_DIFFERENCE = 0.3


class Move(NamedTuple):
    gain: float
    offset: np.ndarray
    log_odds: float
    # Whether the source is unlike the reference, for whatever reason.
    differs: bool


def global_shift(
    source: np.ndarray, reference: np.ndarray, other_moves: np.ndarray, has_shape: bool
) -> Move:
    """The likeliest of three searches: from where the source is, centred, and also scaled."""
    own_spacing, other_spacing = spacing(source), spacing(reference)
    nowhere, centre = np.zeros(source.shape[1]), source.mean(axis=0)
    in_place = weighted_pairs(source, reference, own_spacing, other_spacing)
    if not has_shape and difference(source, reference, in_place) <= 1:
        return Move(1.0, nowhere, -np.inf, False)

    def search(gain: float, offset: np.ndarray) -> Move:
        for _ in range(ROUNDS + 1):
            placed = gain * source + offset
            pairs = weighted_pairs(placed, reference, gain * own_spacing, other_spacing)
            offset = offset + pairs.weights @ (reference[pairs.other] - placed[pairs.own])
        evidence = weigh_move(source, placed, reference, pairs, in_place, other_moves)
        doubt = OTHER_MAKE_UP * max(0, 1 - np.exp(evidence.coverage)) ** 2
        offset -= _explained_part(offset + (gain - 1) * centre, placed, doubt)
        return Move(gain, offset, evidence.log_odds, evidence.difference > CLEAR_DIFFERENCE)

    gains = [1.0, spread(reference) / spread(source)] if has_shape else [1.0]
    starts = [(1.0, nowhere), *((gain, reference.mean(axis=0) - gain * centre) for gain in gains)]
    return max((search(*start) for start in starts), key=lambda move: move.log_odds)


def _explained_part(offset: np.ndarray, points: np.ndarray, doubt: float) -> np.ndarray:
    """The part of an offset that is expected to come from make-up, which follows the points."""
    make_up = doubt * np.atleast_2d(np.cov(points, rowvar=False))
    effect = (np.mean(offset**2) + 1e-12) * np.eye(len(offset))
    return make_up @ np.linalg.solve(make_up + effect, offset)
