"""Lines up any number of sources, each once, with those before it."""

import warnings
from dataclasses import dataclass

import numpy as np

from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.linalg.rows import (
    Matrix,
    first_copies,
    representative_order,
    squared_distances,
)
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.sources.batch import Sources, listed
from hsicreg.sources.matching import match
from hsicreg.sources.reduction import Reduction
from hsicreg.transform.neighbors import inverse_distance_weights, mix

# The rows that are matched, over all sources: the cost of lining up does not grow past them.
ANCHORS = 10_000
# A source's share of them stays in this range: enough for rare types, and quick to compare.
FEWEST_ANCHORS, MOST_ANCHORS = 400, 2_500
# The reference has at most this many times a source's share. More would add few partners.
REFERENCE_FACTOR = 3
# Another row's shift is the mean of this many anchors', weighted by 1/distance².
NEAREST_ANCHORS = 5
# A row this many times as far out as nearly all others is an outlier, and no anchor.
OUTLIER_FACTOR = 5
_PROBES = 9


@dataclass(eq=False)
class SourceShift:
    """x ↦ `gain` x + the shift of the anchors near x. The anchors are rows of one source."""

    anchors: np.ndarray
    gain: float = 1.0
    shifts: np.ndarray | None = None

    @property
    def moved_anchors(self) -> np.ndarray:
        return self.anchors if self.shifts is None else self.gain * self.anchors + self.shifts

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.shifts is None:
            return points
        count = min(NEAREST_ANCHORS, len(self.anchors))
        nearest, distances = NeighborIndex(self.anchors).nearest(points, count)
        return self.gain * points + mix(self.shifts, nearest, inverse_distance_weights(distances))


@dataclass(eq=False)
class Alignment:
    """`sources` holds each fitted source's move, by name, in the order of their turns."""

    reduction: Reduction
    sources: dict[str, SourceShift]

    @classmethod
    def fit(cls, X: Matrix, sources: Sources, cosine: bool = False) -> "Alignment":
        """The largest source stays where it is, and the others follow in order of size."""
        share = _anchor_share(len(sources.names))
        chosen = {
            name: rows[_representative_rows(X[rows], name, share)]
            for name, rows in sources.groups()
        }
        codes = np.repeat(np.arange(len(chosen)), [len(rows) for rows in chosen.values()])
        reduction = Reduction.fit(X[np.concatenate(list(chosen.values()))], codes, cosine)
        anchors = {name: _anchors(reduction(X[rows]), name, share) for name, rows in chosen.items()}
        first, *waiting = (sources.names[at] for at in np.argsort(-sources.sizes, kind="stable"))
        alignment = cls(reduction, {first: SourceShift(anchors[first])})
        # A source may overlap only with one that comes after it, so it gets a second turn.
        for is_last_turn in (False, True):
            for name in list(waiting):
                shift = alignment._match(anchors[name], share)
                if shift.shifts is not None or is_last_turn:
                    alignment.sources[name] = shift
                    waiting.remove(name)
        return alignment

    @property
    def apart(self) -> list[str]:
        """The sources that overlap with none before them, and were not moved."""
        return [name for name, shift in self.sources.items() if shift.shifts is None][1:]

    def __call__(self, X: Matrix, sources: Sources | None) -> np.ndarray:
        """The lined-up rows. Without `sources`, a row counts as from its nearest anchor's."""
        points = self.reduction(X)
        result, apart = np.empty(points.shape), []
        for name, rows in (sources or self._likely_sources(points)).groups():
            shift = self.sources.get(name)
            if shift is None:
                shift = self._new_source(points[rows], name)
                apart += [name] if shift.shifts is None else []
            result[rows] = shift(points[rows])
        warn_of_no_overlap(apart)
        return result

    def _new_source(self, points: np.ndarray, name: str) -> SourceShift:
        if len(points) < 2:
            raise InputError(
                f"batch has one row of {name!r}, which is not among the fitted sources, "
                f"{listed(list(self.sources))}. Check its spelling, or pass all the rows of a new "
                "source in one call: they are lined up together."
            )
        return self._match(_anchors(points, name, MOST_ANCHORS), MOST_ANCHORS)

    def _match(self, anchors: np.ndarray, share: int) -> SourceShift:
        """Move them onto the lined-up anchors, which are taken from the sources in turn."""
        parts = [shift.moved_anchors for shift in self.sources.values()]
        order = np.argsort(np.concatenate([np.arange(len(part)) for part in parts]), kind="stable")
        reference = np.vstack(parts)[order[: REFERENCE_FACTOR * share]]
        return SourceShift(anchors, *match(anchors, reference))

    def _likely_sources(self, points: np.ndarray) -> Sources:
        anchors = [shift.anchors for shift in self.sources.values()]
        codes = np.repeat(np.arange(len(anchors)), [len(part) for part in anchors])
        nearest = NeighborIndex(np.vstack(anchors)).nearest(points, 1)[0]
        return Sources(codes[nearest[:, 0]], list(self.sources))


def warn_of_no_overlap(names: list[str]) -> None:
    if names:
        warnings.warn(
            f"No overlap was found between {listed(names)} in batch and the larger or fitted "
            "sources, so those rows were not moved. Sources are lined up by the kinds of rows that "
            "they share. Check that they have some, and the same features, prepared alike.",
            EmbeddingWarning,
            stacklevel=2,
        )


def _anchor_share(n_sources: int) -> int:
    return int(np.clip(ANCHORS // n_sources, FEWEST_ANCHORS, MOST_ANCHORS))


def _anchors(points: np.ndarray, name: str, count: int) -> np.ndarray:
    return points[_representative_rows(points, name, count)]


def _representative_rows(X: Matrix, name: str, count: int) -> np.ndarray:
    """Distinct rows, without outliers, chosen and ordered whatever order they came in."""
    if len(distinct := np.unique(first_copies(X))) < 2:
        raise InputError(
            f"All rows of the source {name!r} in batch are the same, so it has no shape to be "
            "lined up by. Drop it, or join it to another source."
        )
    rows = distinct[representative_order(X[distinct])[:count]]
    far = np.median(squared_distances(X[rows], X[rows[:_PROBES]]), axis=1)
    return rows[far <= OUTLIER_FACTOR**2 * np.quantile(far, 0.95)]
