"""Moves one source onto a reference: by a global shift, and then by local ones."""

import numpy as np

from hsicreg.linalg.rows import rough_centre
from hsicreg.sources.global_shift import global_shift
from hsicreg.sources.local_shifts import local_shifts
from hsicreg.sources.overlap import have_one_layout, overlap_partly
from hsicreg.sources.pairs import lengths, spread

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
    gain, offset, *_ = global_shift(source[few], others, has_shape)
    placed = moved = gain * source + offset
    if has_shape:
        move = float(np.median(lengths(placed - source)))
        moved = placed + local_shifts(placed, reference, move)
        if not (
            have_one_layout(placed[few], moved[few], others)
            or overlap_partly(placed[few], others, move)
        ):
            return 1.0, None
    return gain, (moved - gain * source) * unit + (1 - gain) * centre
