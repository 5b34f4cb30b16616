"""Nested dissection (George, 1973): an order of elimination that keeps a Cholesky factor sparse.

The fewest nodes that part two halves of a graph are eliminated after both.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, maximum_bipartite_matching

from hsicreg.numeric.matrix_rows import Matrix
from hsicreg.numeric.parallel import map_threads, slices
from hsicreg.solvers.factorization.structure import list_crossings, mark_cuts

# A thread's share of the nodes at a time.
_BATCH_NODES = 16_384


@dataclass(frozen=True, eq=False)
class Tree:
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


def dissect(matrix: Matrix, regions: np.ndarray) -> Tree:
    """`regions` has each node's number, whose bits tell its side of each cut."""
    size, depth = len(regions), int(regions.max()).bit_length()
    keys = _key(regions.astype(np.int64), _separator_heights(matrix, regions, depth), depth)
    order, place = np.argsort(keys, kind="stable"), np.empty(size, np.int32)
    place[order] = np.arange(size)
    fronts = np.unique(_key(np.arange(2**depth)[:, None], np.arange(depth + 1), depth))
    edges = np.append(np.searchsorted(keys[order], fronts), size)
    return Tree(order, place, edges, fronts % (depth + 1))


def _key(leaves: Any, heights: Any, depth: int) -> Any:
    """A front's subtree's last leaf, then its height: sorted so, it comes after its children."""
    return (leaves | ((1 << heights) - 1)) * (depth + 1) + heights


def _separator_heights(matrix: Matrix, regions: np.ndarray, depth: int) -> np.ndarray:
    """For each node, the height in the tree of the cut that it guards, or 0."""
    size, graph = len(regions), (matrix.indptr, matrix.indices)
    cuts, heights, degrees = np.empty(size, np.int64), np.zeros(size, np.int64), np.diff(graph[0])
    parts = slices(size, _BATCH_NODES)
    map_threads(lambda part: mark_cuts(graph, regions, part.start, part.stop, cuts), parts)
    for height in range(depth, 0, -1):
        nodes = np.flatnonzero((cuts >> (height - 1) & 1).astype(bool) & (heights == 0))
        links = np.empty((2, degrees[nodes].sum()), np.int32)
        if count := list_crossings(graph, regions, heights, height, nodes, links):
            heights[_smallest_cover(links[0, :count], links[1, :count], size)] = height
    return heights


def _smallest_cover(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    """The fewest nodes that touch every link from `left` to `right`, by König's theorem."""
    (lefts, rows), (rights, columns) = _renumber(left, size), _renumber(right, size)
    links = sp.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(lefts), len(rights)))
    partners = maximum_bipartite_matching(links, perm_type="row")
    # Walk from the unmatched left nodes, along any link and back along the matching.
    source = len(lefts)
    unmatched = np.setdiff1d(np.arange(source), partners)
    steps = np.concatenate([partners[links.indices], unmatched])
    steps[steps < 0] = source
    walks = sp.csr_array(
        (np.ones(len(steps)), steps, np.append(links.indptr, len(steps))), (source + 1,) * 2
    )
    reached = np.zeros(source + 1, bool)
    reached[breadth_first_order(walks, source, return_predecessors=False)] = True
    return np.concatenate([lefts[~reached[:-1]], rights[reached[partners] & (partners >= 0)]])


def _renumber(nodes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    present = np.zeros(size, bool)
    present[nodes] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[nodes]
