"""Moves one source onto a reference, if it has an effect: as a whole, and then place by place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsicreg.linalg.rows import rough_centre, squared_norms
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.sources.global_shift import global_shift
from hsicreg.sources.local_shifts import local_shifts
from hsicreg.sources.pairs import near_rows, spread
from hsicreg.transform.neighbors import inverse_distance_weights, mix

# One offset and one gain need no more rows of the source, or twice as many of the reference.
ROUGH_ROWS = 500
# Fewer rows show no shape, so they get one offset at most.
SHAPE_ROWS = 20
# Another row's shift is the mean of this many anchors', weighted by 1/distance².
NEAREST_ANCHORS = 5


@dataclass(eq=False)
class SourceShift:
    """x ↦ `gain` x + the shift of the anchors near x. The anchors are rows of one source.

    Without `shifts` it stays. It `is_doubtful` if it differs, but as biology might.
    """

    anchors: np.ndarray
    gain: float = 1.0
    shifts: np.ndarray | None = None
    is_doubtful: bool = False

    @property
    def moved_anchors(self) -> np.ndarray:
        return self.anchors if self.shifts is None else self.gain * self.anchors + self.shifts

    @cached_property
    def distance(self) -> float:
        """The root mean square of how far the anchors move."""
        return float(np.sqrt(squared_norms(self.moved_anchors - self.anchors).mean()))

    def __call__(self, points: np.ndarray, roughly: bool = False) -> np.ndarray:
        """`roughly` is quicker, but then a point's result may depend on the others."""
        if self.shifts is None:
            return points
        count = min(NEAREST_ANCHORS, len(self.anchors))
        if roughly:
            nearest, distances = near_rows(points, self.anchors, count)
        else:
            nearest, distances = NeighborIndex(self.anchors).nearest(points, count)
        return self.gain * points + mix(self.shifts, nearest, inverse_distance_weights(distances))


def match(anchors: np.ndarray, reference: np.ndarray, other_moves: list[float]) -> SourceShift:
    """`other_moves` are the distances that other sources have moved, or 0 where one stayed.

    Both sets hold distinct points, in an order of which every prefix is a fair sample.
    """
    if min(len(anchors), len(reference)) < 2:
        return SourceShift(anchors)
    centre, unit = rough_centre(reference), spread(reference)
    source, reference = (anchors - centre) / unit, (reference - centre) / unit
    has_shape = min(len(source), len(reference)) >= SHAPE_ROWS
    gain, offset, log_odds, differs = global_shift(
        source[:ROUGH_ROWS],
        reference[: 2 * ROUGH_ROWS],
        (np.array(other_moves) / unit) ** 2,
        has_shape,
    )
    if log_odds <= 0:
        return SourceShift(anchors, is_doubtful=differs)
    moved = gain * source + offset
    if has_shape:
        moved += local_shifts(moved, reference)
    return SourceShift(anchors, gain, (moved - gain * source) * unit + (1 - gain) * centre)
