"""Cuts a sparse matrix's graph into regions of linked nodes, with no coordinates given.

Hop counts from a few far-apart nodes serve as coordinates, and the nodes are halved along them,
again and again. The order keeps products in the processor's cache, and the cuts guide a factor.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import Matrix

# Smaller regions save little of a factor, and each costs a call.
REGION_SIZE = 64
# Up to this many nodes, a graph is one region, and Numba need not be loaded.
UNCUT_SIZE = 600
# Hop counts from this many nodes place the points of a surface or a solid.
_LANDMARKS = 4
# A thread's share of the nodes at a time, which bounds the temporary arrays.
_BATCH_NODES = 50_000
# Enough of a part's nodes to tell which way it is longest.
_SAMPLED_NODES = 256


class Regions:
    """Node `order[i]` is in region `labels[i]`, whose bits tell its side of each cut.

    `pieces` numbers the nodes' connected pieces. `lengths` has each piece's length in hops, and
    `widths` about the size of its factor's largest dense block.
    """

    def __init__(self, matrix: Matrix) -> None:
        size = matrix.shape[0]
        if size <= UNCUT_SIZE:
            self.order, self.labels = np.arange(size, dtype=np.int32), np.zeros(size, np.int32)
            self.pieces, self.lengths, self.widths = find_pieces(matrix), np.ones(1), np.zeros(1)
            return
        hops, self.pieces, visited = _search(matrix, 0)
        entries = visited[np.flatnonzero(np.diff(self.pieces[visited], prepend=-1))]
        levels = sp.csr_array((np.ones(size), (self.pieces, hops - hops[entries][self.pieces])))
        self.lengths, self.widths = np.diff(levels.indptr), levels.max(axis=1).toarray().ravel()
        depth = max(0, int(np.ceil(np.log2(size / REGION_SIZE))))
        self.order, self.labels = _halve(matrix, _coordinates(matrix, hops, visited), depth)


def find_pieces(matrix: Matrix) -> np.ndarray:
    if matrix.shape[0] > UNCUT_SIZE:
        return _search(matrix, 0)[1]
    # SciPy's search for strong components never ends if an entry is stored twice.
    return connected_components(matrix, directed=False)[1]


def _search(matrix: Matrix, source: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's hops from `source` and its piece, and the nodes in the order visited."""
    from hsicreg._cpu.loops.graphs import count_hops

    hops, pieces, visited = np.full((3, matrix.shape[0]), -1, np.int32)
    count_hops((matrix.indptr, matrix.indices), source, hops, pieces, visited)
    return hops, pieces, visited


def _coordinates(matrix: Matrix, distance: np.ndarray, visited: np.ndarray) -> np.ndarray:
    from hsicreg._cpu.loops.graphs import average

    columns: list[np.ndarray] = []
    for _ in range(_LANDMARKS):
        columns.append(_search(matrix, int(distance.argmax()))[0])
        distance = np.min(columns, axis=0)

    def averaged(values: np.ndarray) -> np.ndarray:
        graph, means = (matrix.indptr, matrix.indices), np.empty_like(values)
        parts = slices(len(values), _BATCH_NODES // 4)
        map_threads(lambda part: average(graph, visited[part], values, means), parts)
        return means

    # Averaging over neighbours turns whole hops into smooth values, and so straight cuts. On a
    # surface, that and the weighing by links in `_smoothest` each take 6 to 9% off the factor.
    return averaged(averaged(np.column_stack(columns).astype(np.float32)))


def _halve(graph: Matrix, coordinates: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes region by region, and their regions in that order."""
    size = len(coordinates)
    middles = ((graph.indptr[:-1] + graph.indptr[1:]) // 2).clip(max=graph.nnz - 1)
    steps = coordinates - coordinates[graph.indices[middles]]
    # A few repeated nodes make all parts equal in size.
    parts = np.resize(np.arange(size, dtype=np.int32), -(-size // 2**depth) * 2**depth)[None]

    def halved(parts: np.ndarray) -> np.ndarray:
        count = parts.shape[1]
        sample = parts[:, :: -(-count // _SAMPLED_NODES)]
        places, moves = (each.take(sample, axis=0).astype(float) for each in (coordinates, steps))
        places -= np.full((1, sample.shape[1]), 1 / sample.shape[1]) @ places
        axes = _smoothest(places.mT @ places, moves.mT @ moves)
        scores = (coordinates.take(parts, axis=0) @ axes.astype(np.float32))[:, :, 0]
        halves = np.argpartition(scores, count // 2, axis=1)
        return np.take_along_axis(parts, halves, axis=1).reshape(2 * len(parts), -1)

    for _ in range(depth):
        count = min(len(parts), 1 + size // _BATCH_NODES)
        parts = np.concatenate(map_threads(halved, np.array_split(parts, count)))
    place = np.empty(size, np.int32)
    place[parts.ravel()] = np.arange(parts.size)
    order = np.argsort(place).astype(np.int32)
    return order, place[order] // (parts.size >> depth)


def _smoothest(spread: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """The mix of coordinates that varies most across a part and least along its links."""
    ridge = 1e-4 * np.einsum("pii->p", roughness) + 1e-9
    growth = np.linalg.solve(roughness + ridge[:, None, None] * np.eye(spread.shape[1]), spread)
    for _ in range(5):
        growth /= np.einsum("pii->p", growth).clip(1e-30)[:, None, None]
        growth = growth @ growth
    strongest = np.abs(growth).sum(axis=1).argmax(axis=1)
    return np.take_along_axis(growth, strongest[:, None, None], axis=2)
