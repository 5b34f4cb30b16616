"""Moves one source onto a reference: first as a whole, then place by place."""

import numpy as np

from hsicreg.linalg.rows import rough_centre
from hsicreg.sources.local_moves import move_locally
from hsicreg.sources.overlap import are_alike, share_a_part
from hsicreg.sources.pairs import lengths, spread
from hsicreg.sources.whole_move import move_whole

# One offset and one gain need no more rows of the source, or twice as many of the reference.
ROUGH_ROWS = 500
# Fewer rows show no shape: they get one offset, and their overlap is not judged.
SHAPE_ROWS = 20


def match(source: np.ndarray, reference: np.ndarray) -> tuple[float, np.ndarray | None]:
    """Point i belongs at gain * point + shifts[i]. The shifts are None if nothing overlaps.

    Both sets hold distinct points, in an order of which every prefix is a fair sample.
    """
    centre, unit = rough_centre(reference), spread(reference)
    source, reference = (source - centre) / unit, (reference - centre) / unit
    few, others = slice(ROUGH_ROWS), reference[: 2 * ROUGH_ROWS]
    has_shape = min(len(source), len(reference)) >= SHAPE_ROWS
    gain, offset, *_ = move_whole(source[few], others, has_shape)
    placed = moved = gain * source + offset
    if has_shape:
        move = float(np.median(lengths(placed - source)))
        moved = placed + move_locally(placed, reference, move)
        if not (
            are_alike(placed[few], moved[few], others) or share_a_part(placed[few], others, move)
        ):
            return 1.0, None
    return gain, (moved - gain * source) * unit + (1 - gain) * centre
