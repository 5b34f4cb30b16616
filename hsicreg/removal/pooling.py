"""Pools the rows into cells that every group fills alike, and gives each row its cell's centre.

A row that recurs is recognised wherever it is moved, and its group with it. It is hidden only if
rows of the other groups land on the very same point. The cells are a tree's leaves, and at each
cut every group has a threshold of its own, which sends the same share of it to each side.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hsicreg.removal.grid import on_grid

# The cuts that are tried: along a cell's leading principal axes, at these shares of its rows.
_AXES, _SHARES = 4, np.linspace(0.05, 0.95, 19)
# With fewer rows, chance alone would fill the cells unevenly.
_ROWS_A_CELL = 60
# In units of what the strength allows. Probes find less than the cuts leave.
_SLACK = 1.5


@dataclass(frozen=True, eq=False)
class Pooling:
    """Cut t takes from cell `parents[t]` the rows that lie far along `directions[t]`: cell t + 1.

    A row's threshold is the sum, over the nuisances, of `thresholds[nuisance][t, its group]`.
    """

    parents: np.ndarray
    directions: np.ndarray
    thresholds: list[np.ndarray]
    centres: np.ndarray

    def __call__(self, Z: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        cells = [np.arange(len(Z))]
        for t, (parent, direction) in enumerate(zip(self.parents, self.directions, strict=True)):
            rows = cells[parent]
            parts = zip(self.thresholds, groups, strict=True)
            is_far = Z[rows] @ direction > sum(own[t, codes[rows]] for own, codes in parts)
            cells[parent] = rows[~is_far]
            cells.append(rows[is_far])
        pooled = np.empty(Z.shape)
        for rows, centre in zip(cells, self.centres, strict=True):
            pooled[rows] = centre
        return pooled


class _Cut(NamedTuple):
    gain: float
    direction: np.ndarray
    thresholds: list[np.ndarray]
    is_far: np.ndarray


def poolings(
    Z: np.ndarray, groups: Sequence[np.ndarray], strength: float, fewest: int
) -> Iterator[Pooling]:
    """Ever stricter ones, of at least `fewest` cells. The rows include one of every group."""
    count = len(Z) // _ROWS_A_CELL
    for share in (1, 1 / 2, 1 / 4):
        slack = min(_SLACK * (1 - strength), 1) * share
        yield _grow(Z, groups, max(round(count * share**0.5), fewest), slack)


def _grow(Z: np.ndarray, groups: Sequence[np.ndarray], count: int, slack: float) -> Pooling:
    """Always the best cut next. Each leaves the share `slack` of the groups' difference."""
    n_groups = [codes.max() + 1 for codes in groups]

    def best_cut(rows: np.ndarray) -> _Cut:
        return _best_cut(Z[rows], [codes[rows] for codes in groups], n_groups, slack)

    cells = [np.arange(len(Z))]
    offers, parents, cuts = [best_cut(cells[0])], [], []
    while len(cells) < count:
        parent = int(np.argmax([offer.gain for offer in offers]))
        rows, cut = cells[parent], offers[parent]
        if cut.gain <= 0:
            break
        cells[parent] = rows[~cut.is_far]
        cells.append(rows[cut.is_far])
        offers[parent] = best_cut(cells[parent])
        offers.append(best_cut(cells[-1]))
        parents.append(parent)
        cuts.append(cut)
    thresholds = [np.array([cut.thresholds[at] for cut in cuts]) for at in range(len(groups))]
    centres = np.array([Z[rows].mean(axis=0) for rows in cells])
    directions = np.array([cut.direction for cut in cuts])
    return Pooling(np.array(parents, int), directions, thresholds, centres)


def _best_cut(
    Z: np.ndarray, groups: Sequence[np.ndarray], counts: Sequence[int], slack: float
) -> _Cut:
    """The cut that explains most variance, for the imbalance that tied rows force on it."""
    indicators = [np.eye(count)[codes] for codes, count in zip(groups, counts, strict=True)]
    design = np.hstack(indicators)
    within = Z - design @ np.linalg.lstsq(design, Z, rcond=1e-9)[0]
    axes = on_grid(np.linalg.eigh(within.T @ within)[1][:, : -_AXES - 1 : -1].T)
    # From here on, each row of an array is one of the cuts that are tried.
    along, shares = (axes @ Z.T).repeat(len(_SHARES), axis=0), np.tile(_SHARES, len(axes))
    sizes = design.sum(axis=0)

    def excess(is_far: np.ndarray) -> np.ndarray:
        return is_far @ design / sizes.clip(1) - is_far.mean(axis=1, keepdims=True)

    common = _thresholds(along, shares)
    allowed = slack * excess(along > common[:, None])
    thresholds = np.zeros(allowed.shape)
    thresholds[:, : counts[0]] = common[:, None]
    members = {at: np.flatnonzero(design[:, at]) for at in np.flatnonzero(sizes)}
    beyond = along - common[:, None]
    # Each nuisance's thresholds upset the others', so several take turns.
    for _ in range(1 if len(groups) == 1 else 3):
        for at, rows in members.items():
            change = _thresholds(beyond[:, rows], shares + allowed[:, at])
            thresholds[:, at] += change
            beyond[:, rows] -= change[:, None]
    is_far = beyond > 0
    share = is_far.mean(axis=1)
    spread = (share * (1 - share)).clip(1e-9)
    explained = np.sum(((is_far - share[:, None]) @ within) ** 2, axis=1) / spread / len(Z)
    # Pearson's χ² for the groups against the sides.
    gains = explained / (1 + (excess(is_far) - allowed) ** 2 @ sizes / spread)
    best = int(gains.argmax())
    parts = np.split(thresholds[best], np.cumsum(counts)[:-1])
    return _Cut(gains[best], axes[best // len(_SHARES)], parts, is_far[best])


def _thresholds(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each row of `values`, the gap that has most nearly its share of them above it."""
    ordered, count = np.sort(values), values.shape[1]
    # Wider than any rounding, so that no row lies on a threshold.
    margin = 2.0**-16
    ordered = np.c_[ordered[:, 0] - 2 * margin, ordered, ordered[:, -1] + 2 * margin]
    misses = np.abs(1 - np.arange(count + 1) / count - shares[:, None])
    gaps = np.where(np.diff(ordered) > margin, misses, np.inf).argmin(axis=1)
    cuts = np.arange(len(values))
    return (ordered[cuts, gaps] + ordered[cuts, gaps + 1]) / 2
