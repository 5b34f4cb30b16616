"""Nested dissection (George, 1973): an order of elimination that keeps a Cholesky factor sparse.

Hop counts from a few far-apart nodes serve as coordinates. The nodes are halved along them,
again and again, and those that touch the other half are eliminated after both halves.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import cKDTree

from hsicreg.samples import Matrix

LEAF_SIZE = 200
_LANDMARKS = 4


@dataclass(frozen=True, eq=False)
class Front:
    """The places `start` to `stop` in the order, eliminated together after the `children`."""

    start: int
    stop: int
    children: tuple["Front", ...] = ()


class Dissection:
    """Costs one breadth-first search until `order` is asked for."""

    def __init__(self, matrix: Matrix, pieces: np.ndarray) -> None:
        self._matrix = matrix
        self._graph = _joined(matrix, pieces)
        self._first_hops = _hops(self._graph, 0)

    @property
    def widest_level(self) -> int:
        """The most nodes at one hop count: about the size of the largest dense block."""
        return int(np.bincount(self._first_hops.astype(np.intp)).max())

    def order(self) -> tuple[np.ndarray, Front]:
        """The nodes in order of elimination, and the tree of fronts."""
        size = self._matrix.shape[0]
        depth = max(0, int(np.ceil(np.log2(size / LEAF_SIZE))))
        by_place, leaves = _halve(self._coordinates(), depth)
        # The highest bit in which two leaves' numbers differ tells which cut lies between them.
        farthest = np.maximum.reduceat(leaves[self._graph.indices], self._graph.indptr[:-1])
        heights = np.frexp(np.maximum(farthest, leaves) ^ leaves)[1].astype(np.int64)
        # Sorting by a subtree's last leaf, then by height, puts every front after its children.
        keys = ((leaves | ((1 << heights) - 1)) * (depth + 1) + heights)[by_place]
        ranking = np.argsort(keys, kind="stable")
        bounds = np.searchsorted(keys[ranking], np.arange(2**depth * (depth + 1) + 1)).tolist()

        def front(last_leaf: int, height: int) -> Front:
            key = last_leaf * (depth + 1) + height
            halves = (last_leaf - 2 ** (height - 1), last_leaf) if height else ()
            children = tuple(front(half, height - 1) for half in halves)
            return Front(bounds[key], bounds[key + 1], children)

        return by_place[ranking], front(2**depth - 1, depth)

    def _coordinates(self) -> np.ndarray:
        columns: list[np.ndarray] = []
        distance = self._first_hops
        for _ in range(_LANDMARKS):
            columns.append(_hops(self._graph, int(distance.argmax())))
            distance = np.min(columns, axis=0)
        # Averaging over neighbours turns whole hops into smooth values, and so straight cuts.
        coordinates = np.column_stack(columns).astype(np.float32)
        graph = self._graph
        links = sp.csr_array((np.ones(graph.nnz, np.float32), graph.indices, graph.indptr))
        degrees = np.diff(graph.indptr).astype(np.float32)[:, None]
        for _ in range(2):
            coordinates = links @ coordinates / degrees
        return coordinates


def _joined(matrix: Matrix, pieces: np.ndarray) -> Matrix:
    """The matrix's graph, with its pieces chained so that a search reaches them all."""
    if not pieces.any():
        return matrix
    heads = np.unique(pieces, return_index=True)[1].astype(np.int32)
    chain = sp.csr_array((np.ones(len(heads) - 1), (heads[:-1], heads[1:])), matrix.shape)
    return abs(matrix) + chain + chain.T


def _hops(graph: Matrix, source: int) -> np.ndarray:
    visited, parents = breadth_first_order(graph, source, directed=True)
    place = np.empty(graph.shape[0], np.int32)
    place[visited] = np.arange(len(visited))
    # Parents' places rise along the visiting order, so each level ends where they pass the last.
    parent_places = place[parents[visited[1:]]]
    ends = [1]
    while ends[-1] < len(visited):
        ends.append(1 + int(parent_places.searchsorted(np.int32(ends[-1]))))
    hops = np.zeros(graph.shape[0], np.float32)
    hops[visited] = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    return hops


def _halve(coordinates: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in an order that keeps near ones together, and each node's leaf."""
    size = len(coordinates)
    # A balanced tree splits at medians, so its order is halved at every level.
    by_place = cKDTree(coordinates, leafsize=16, balanced_tree=True).indices
    edges = np.array([0, size])
    for _ in range(depth):
        middles = edges[:-1] + np.diff(edges) // 2
        edges = np.sort(np.concatenate([edges, middles]))
    leaves = np.empty(size, np.int32)
    leaves[by_place] = np.repeat(np.arange(2**depth), np.diff(edges))
    return by_place, leaves
