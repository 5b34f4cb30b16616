"""Gathers the fronts at one height of the tree into stacks of like size, and eliminates them.

A stack takes one NumPy call where each of its fronts would take one. Short calls cannot run side
by side: their threads spend the time handing over the interpreter lock.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hsicreg.samples import Matrix
from hsicreg.solvers.dissection import Tree
from hsicreg.solvers.fronts import Strips, eliminate

_STACK_ENTRIES = 500_000


class Stack(NamedTuple):
    """For each front, its own places, the later ones that it touches, and its part of the factor.

    Shorter lists are padded with the place past the last.
    """

    own: np.ndarray
    later: np.ndarray
    inverse: np.ndarray
    coupling: np.ndarray


class Update(NamedTuple):
    """What eliminating a stack adds to the `later` places of its fronts' `parents`."""

    parents: np.ndarray
    later: np.ndarray
    strips: Strips


class Elimination:
    def __init__(self, matrix: Matrix, shift: float, tree: Tree) -> None:
        self._matrix, self._shift, self._tree = matrix, shift, tree
        self._padding = matrix.shape[0]

    def run(
        self, height: int, fronts: np.ndarray, updates: list[Update]
    ) -> tuple[list[Stack], list[Update]]:
        """Eliminate a run of fronts at one height, given their children's updates."""
        starts, stops = self._tree.bounds(height, fronts)
        counts = stops - starts
        owners = np.arange(len(fronts)).repeat(counts)
        own = np.arange(len(owners)) + (stops - counts.cumsum())[owners]
        rows, columns, values = self._upper_entries(own)
        # A key names a place in a front. Sorted, they list each front's places, its own first.
        stride = self._padding + 1
        own_keys = owners * stride + own
        entry_keys = (owners * stride)[rows] + columns
        update_keys = [
            (each.parents[:, None] - fronts[0]) * stride + each.later for each in updates
        ]
        ends = np.arange(len(fronts)) * stride + self._padding
        keys = _distinct([own_keys, entry_keys, ends, *update_keys])
        layout = _Layout(keys % stride, keys.searchsorted(ends), counts)

        diagonal = keys.searchsorted(own_keys)
        row_starts = layout.row_starts[diagonal]
        targets = row_starts[rows] + layout.columns[keys.searchsorted(entry_keys)]
        # Without any entry, bincount would give integers.
        dense = np.bincount(targets, values, layout.size).astype(np.float64, copy=False)
        dense[row_starts + layout.columns[diagonal]] += self._shift
        while updates:
            update, found = updates.pop(), keys.searchsorted(update_keys.pop())
            if len(found) == 1:
                square = layout.squares(dense, update.parents - fronts[0])[0]
                _add_by_runs(square, layout.columns[found[0]], update.strips)
            else:
                _add_by_entries(
                    dense, layout.row_starts[found], layout.columns[found], update.strips
                )

        stacks, shapes = [], layout.stacks()
        # One large allocation gets large pages, and leaves no holes among the temporary arrays.
        sizes = [own.size * part.shape[1] for _, own, later in shapes for part in (own, later)]
        storage = iter(np.split(np.zeros(sum(sizes)), np.cumsum(sizes)))
        for members, own, later in shapes:
            squares = layout.squares(dense, members)
            front, unused = np.nonzero(own == self._padding)
            squares[front, unused, unused] = 1
            parts = [next(storage).reshape(*own.shape, part.shape[1]) for part in (own, later)]
            updates.append(Update(fronts[members] // 2, later, eliminate(squares, *parts)))
            stacks.append(Stack(own, later, *parts))
        return stacks, updates

    def _upper_entries(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The entries from the diagonal on: the index into `places`, the column, the value."""
        block = self._matrix[self._tree.order[places]]
        rows = np.arange(len(places)).repeat(np.diff(block.indptr))
        columns = self._tree.place.take(block.indices)
        upper = np.flatnonzero(columns >= places.take(rows))
        return rows.take(upper), columns.take(upper), block.data.take(upper)


class _Layout:
    """Where, in one flat array of all stacks, each front keeps each of its places.

    `places` lists each front's in turn, `counts` own ones first, and a padding at `ends`.
    """

    def __init__(self, places: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> None:
        lengths = np.diff(ends, prepend=-1)
        self._places, self._ends, self._firsts = places, ends, ends + 1 - lengths
        self._counts, later_counts = counts, lengths - 1 - counts
        self._groups = _like_sized(counts, later_counts)
        self._own, self._sizes, self._offsets = np.empty((3, len(ends)), np.intp)
        self.size = 0
        for members in self._groups:
            own = max(1, counts[members].max())
            size = own + later_counts[members].max()
            self._own[members], self._sizes[members] = own, size
            self._offsets[members] = self.size + size**2 * np.arange(len(members))
            self.size += size**2 * len(members)
        front = np.arange(len(ends)).repeat(lengths)
        ranks = np.arange(len(places)) - self._firsts[front]
        self.columns = np.where(ranks < counts[front], ranks, ranks + (self._own - counts)[front])
        # A padding's values are zeros, which may be added anywhere.
        self.columns[ends] = 0
        self.row_starts = self._offsets[front] + self.columns * self._sizes[front]

    def squares(self, dense: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The matrices of one front, or of a whole stack."""
        size, offset = self._sizes[members[0]], self._offsets[members[0]]
        return dense[offset : offset + len(members) * size**2].reshape(-1, size, size)

    def stacks(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each stack's fronts, and their padded own and later places."""
        stacks = []
        for members in self._groups:
            own, size = self._own[members[0]], self._sizes[members[0]]
            first, end = self._firsts[members, None], self._ends[members, None]
            middle = first + self._counts[members, None]
            mine, later = first + np.arange(own), middle + np.arange(size - own)
            lists = (
                self._places[np.where(mine < middle, mine, end)],
                self._places[later.clip(0, end)],
            )
            stacks.append((members, *lists))
        return stacks


def _add_by_entries(
    dense: np.ndarray, starts: np.ndarray, columns: np.ndarray, strips: Strips
) -> None:
    for rows, strip in strips:
        targets = starts[:, rows, None] + columns[:, None, rows.start :]
        np.add.at(dense, targets.ravel(), strip.ravel())


def _add_by_runs(square: np.ndarray, columns: np.ndarray, strips: Strips) -> None:
    """Quicker for one large front, whose columns land in a few runs of adjacent ones."""
    for rows, (strip,) in strips:
        across = columns[rows.start :]
        breaks = (np.flatnonzero(np.diff(across) > 1) + 1).tolist()
        for first, last in pairwise([0, *breaks, len(across)]):
            square[columns[rows], across[first] : across[last - 1] + 1] += strip[:, first:last]


def _like_sized(own: np.ndarray, later: np.ndarray) -> list[np.ndarray]:
    """Groups of fronts, halved until each is small, along the size that would waste more."""
    waiting, groups = [np.arange(len(own))], []
    while waiting:
        members = waiting.pop()
        sizes = own[members], later[members]
        if len(members) == 1 or len(members) * sum(map(max, sizes)) ** 2 <= _STACK_ENTRIES:
            groups.append(members)
            continue
        # An own row is stored and computed with, so it costs more than a later one.
        uneven = sizes[int(np.ptp(sizes[1]) > 3 * np.ptp(sizes[0]))]
        waiting += np.array_split(members[np.argsort(uneven, kind="stable")], 2)
    return groups


def _distinct(arrays: list[np.ndarray]) -> np.ndarray:
    # Several times faster than np.unique, which hashes.
    keys = np.concatenate(arrays, axis=None)
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])]
