"""Lines up any number of sources, each once, with those before it."""

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np
from sklearn.preprocessing import normalize

from hsicreg._cpu.memory import require_memory
from hsicreg.errors import InputError
from hsicreg.linalg.rows import (
    Matrix,
    column_means,
    dense,
    first_copies,
    representative_order,
    squared_distances,
)
from hsicreg.sources.batch import Sources
from hsicreg.sources.matching import SourceShift, match
from hsicreg.sources.pairs import lengths, spread
from hsicreg.sources.reduction import Reduction

# The rows that are matched, over all sources: the cost of lining up does not grow past them.
ANCHORS = 10_000
# A source's share of them stays in this range: enough for rare types, and quick to compare.
FEWEST_ANCHORS, MOST_ANCHORS = 400, 2_500
# The reference has at most this many times a source's share. More would add few partners.
REFERENCE_FACTOR = 3
# A row this many times as far out as nearly all others is an outlier, and no anchor.
OUTLIER_FACTOR = 5
_PROBES = 9

Shifts = dict[str, SourceShift]


@dataclass(eq=False)
class Alignment:
    """`sources` holds each fitted source's move, by name, in the order of their turns.

    With several keys, the values of each key in `by_key` are lined up before their combinations.
    Where several sources need no move, rows are not reduced either. Their `mean` is then kept.
    """

    reduction: Reduction
    sources: Shifts
    by_key: dict[str, Shifts] = field(default_factory=dict)
    mean: np.ndarray | None = None

    @classmethod
    def fit(cls, X: Matrix, sources: Sources, cosine: bool = False) -> "Alignment":
        share = _anchor_share(len(sources.names))
        chosen = [rows[_representative_rows(X[rows], share)] for _, rows in sources.groups()]
        for name, rows in zip(sources.names, chosen, strict=True):
            if len(rows) < 2 and not sources.keys:
                raise InputError(
                    f"All rows of the source {name!r} in batch are the same, so it has no shape "
                    "to be lined up by. Drop it, or join it to another source."
                )
        sample = np.concatenate(chosen)
        reduction = Reduction.fit(X[sample], sources.codes[sample], cosine, X.shape[0])
        points, by_key = reduction(X[sample]), {}
        # A key with fewer values has more rows behind each, so it goes first.
        for key, each in sorted(sources.keys.items(), key=lambda item: len(item[1].names)):
            if 1 < len(each.names) < len(sources.names):
                values = Sources(each.codes[sample], each.names)
                by_key[key] = _in_turn(points, values, each.sizes)
                points = _shifted(points, values, by_key[key])
        shifts = _in_turn(points, Sources(sources.codes[sample], sources.names), sources.sizes)
        if len(shifts) == 1 or any(map(_any_moves, (shifts, *by_key.values()))):
            return cls(reduction, shifts, by_key)
        mean = column_means(normalize(X[sample]) if cosine else X[sample])
        return cls(reduction, shifts, by_key, mean)

    def __call__(self, X: Matrix, sources: Sources) -> tuple[Matrix, Shifts]:
        """The lined-up rows, and their sources' moves. A new source is not remembered."""
        points = self.reduction(X)
        if self.by_key.keys() <= sources.keys.keys():
            for key, shifts in self.by_key.items():
                points = _shifted(points, sources.keys[key], shifts)
        shifts = {
            name: self.sources.get(name) or _matched(points[rows], self.sources, MOST_ANCHORS)
            for name, rows in sources.groups()
        }
        points = _shifted(points, sources, shifts, new=shifts.keys() - self.sources.keys())
        if self.mean is None:
            return points, shifts
        return self._as_features(X, sources, shifts, points), shifts

    def distances(self, shifts: Shifts) -> dict[str, float]:
        """How far each source moves, over the spread of the lined-up rows."""
        unit = spread(_reference(self.sources, MOST_ANCHORS)) or 1.0
        return {name: shift.distance / unit for name, shift in shifts.items()}

    def _as_features(
        self, X: Matrix, sources: Sources, shifts: Shifts, points: np.ndarray
    ) -> Matrix:
        """X with its moved rows at `points`. Off the axes, their mean becomes the fitted one."""
        axes = self.reduction.axes
        if not _any_moves(shifts):
            return X
        require_memory(8 * X.shape[0] * X.shape[1], "The moved rows", "Map one source at a time.")
        X = np.array(dense(X))
        for name, rows in sources.groups():
            if shifts[name].shifts is None:
                continue
            # The fit saw rows at their own lengths, even under the cosine metric.
            sizes = lengths(X[rows])[:, None] if self.reduction.unit_rows else 1.0
            moved, part = points[rows], X[rows] / sizes
            if axes is not None:
                part = shifts[name].gain * (part - part.mean(axis=0)) + self.mean
                moved = part + (moved - part @ axes) @ axes.T
            X[rows] = moved * sizes
        return X


def _in_turn(points: np.ndarray, sources: Sources, sizes: np.ndarray) -> Shifts:
    """The largest source stays where it is, and the others follow in order of size."""
    share, groups = _anchor_share(len(sizes)), sources.groups()
    (first, rows), *others = (groups[at] for at in np.argsort(-sizes, kind="stable"))
    shifts = {first: SourceShift(_anchors(points[rows], share))}
    doubtful: dict[str, np.ndarray] = {}
    # The evidence for a source may lie in one that comes after it, so it gets a second turn.
    for is_last_turn in (False, True):
        for name, rows in list(doubtful.items()) if is_last_turn else others:
            doubtful.pop(name, None)
            shift = _matched(points[rows], shifts, share, len(doubtful))
            if shift.is_doubtful and not is_last_turn:
                doubtful[name] = rows
            else:
                shifts[name] = shift
    return shifts


def _matched(points: np.ndarray, shifts: Shifts, share: int, n_waiting: int = 0) -> SourceShift:
    other_moves = [shift.distance for shift in shifts.values()][1:] + [0.0] * n_waiting
    return match(_anchors(points, share), _reference(shifts, share), other_moves)


def _reference(shifts: Shifts, share: int) -> np.ndarray:
    """The lined-up anchors, taken from the sources in turn."""
    parts = [shift.moved_anchors for shift in shifts.values()]
    order = np.argsort(np.concatenate([np.arange(len(part)) for part in parts]), kind="stable")
    return np.vstack(parts)[order[: REFERENCE_FACTOR * share]]


def _shifted(
    points: np.ndarray, sources: Sources, shifts: Shifts, new: Container[str] = ()
) -> np.ndarray:
    result = points.copy()
    for name, rows in sources.groups():
        if name in shifts:
            result[rows] = shifts[name](points[rows], roughly=name in new)
    return result


def _any_moves(shifts: Shifts) -> bool:
    return any(shift.shifts is not None for shift in shifts.values())


def _anchor_share(n_sources: int) -> int:
    return int(np.clip(ANCHORS // n_sources, FEWEST_ANCHORS, MOST_ANCHORS))


def _anchors(points: np.ndarray, count: int) -> np.ndarray:
    return points[_representative_rows(points, count)]


def _representative_rows(X: Matrix, count: int) -> np.ndarray:
    """Distinct rows, without outliers, chosen and ordered whatever order they came in."""
    distinct = np.unique(first_copies(X))
    rows = distinct[representative_order(X[distinct])[:count]]
    far = np.median(squared_distances(X[rows], X[rows[:_PROBES]]), axis=1)
    return rows[far <= OUTLIER_FACTOR**2 * np.quantile(far, 0.95)]
