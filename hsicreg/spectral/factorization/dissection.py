"""Nested dissection (George, 1973): an order of elimination that keeps a Cholesky factor sparse.

The fewest nodes that part two halves of a graph are eliminated after both.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hsicreg.linalg.rows import Matrix
from hsicreg.spectral.factorization.separators import separate


@dataclass(frozen=True, eq=False)
class SeparatorTree:
    """A full binary tree of fronts, each a run of places that is eliminated after its children.

    Node `order[i]` has place i, and front f owns the places `edges[f]` to `edges[f + 1]`.
    """

    order: np.ndarray
    place: np.ndarray
    edges: np.ndarray
    heights: np.ndarray

    @property
    def depth(self) -> int:
        return int(self.heights[-1])

    @cached_property
    def parents(self) -> np.ndarray:
        """The root's is past the last front."""
        is_second = np.append(np.diff(self.heights) > 0, True)
        return np.arange(len(self.heights)) + np.where(is_second, 1, 2 << self.heights)


def dissect(matrix: Matrix, regions: np.ndarray) -> SeparatorTree:
    """`regions` has each node's number, whose bits tell its side of each cut."""
    size, depth = len(regions), int(regions.max()).bit_length()
    regions, heights = separate(matrix, regions, depth)
    keys = _key(regions.astype(np.int64), heights.astype(np.int64), depth)
    order, place = np.argsort(keys, kind="stable"), np.empty(size, np.int32)
    place[order] = np.arange(size)
    fronts = np.unique(_key(np.arange(2**depth)[:, None], np.arange(depth + 1), depth))
    edges = np.append(np.searchsorted(keys[order], fronts), size)
    return SeparatorTree(order, place, edges, fronts % (depth + 1))


def _key(leaves: Any, heights: Any, depth: int) -> Any:
    """A front's subtree's last leaf, then its height: sorted so, it comes after its children."""
    return (leaves | ((1 << heights) - 1)) * (depth + 1) + heights
