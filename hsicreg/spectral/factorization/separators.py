"""The fewest nodes that part two halves of a graph, within a band around the cut between them.

By Menger's theorem they are as many as the disjoint paths across the band, so a maximum flow
finds them. A band lets the cut wind through the gaps between points, which takes 7% off the
factor of a million-row surface. SciPy's bipartite matching can take exponential time here.
"""

import numpy as np

from hsicreg._cpu.loops.graphs import Graph
from hsicreg._cpu.loops.separators import (
    INNER,
    SINK,
    SOURCE,
    UNUSED,
    add_paths,
    grow,
    list_links,
    mark_cuts,
)
from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import Matrix

# A band grows by up to this many hops, while it holds less than this share of all the nodes.
_LAYERS, _BAND_SHARE = 2, 0.05
_BATCH_NODES = 16_384


def separate(matrix: Matrix, regions: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's region, which may be new, and the height of the cut that it guards, or 0."""
    size, graph, regions = len(regions), (matrix.indptr, matrix.indices), regions.copy()
    heights, degrees = np.zeros(size, np.int8), np.diff(matrix.indptr)
    cuts, band, across, places = np.full((4, size), -1, np.int32)
    parts = slices(size, _BATCH_NODES)
    map_threads(lambda part: mark_cuts(graph, regions, part.start, part.stop, cuts), parts)
    for height in range(depth, 0, -1):
        bit = height - 1
        state = graph, regions, heights, bit, band, places, across
        nodes = np.flatnonzero((cuts >> bit & 1).astype(bool) & (heights == 0)).astype(np.int32)
        inner, count = 0, grow(*state, nodes, 0, True)
        for _ in range(_LAYERS):
            if count < _BAND_SHARE * size:
                inner, count = count, grow(*state, band[inner:count], count, False)
        nodes = band[:count]
        is_left = regions[nodes] >> bit & 1 == 0
        roles = np.where(is_left, SOURCE, SINK).astype(np.int8)
        roles[:inner] = INNER
        links = np.zeros(count + 1, np.intp), np.empty(degrees[nodes].sum() + count + 1, np.int32)
        list_links(graph, nodes, places, roles, links)
        entered, left = _reach(links, roles, np.full((5, count), UNUSED, np.int32))
        guards = entered & ~left
        heights[nodes[guards]], places[nodes] = height, -1
        if len(moved := nodes[(left != is_left) & ~guards]):
            regions[moved] = across[moved]
            cuts[moved] = cuts[matrix[moved].indices] = -1
    return regions, heights


def _reach(links: Graph, roles: np.ndarray, work: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes a further path could enter, and leave, once no further one gets across."""
    while add_paths(links, roles, work):
        pass
    return (work[1] >= 0) | (roles == SOURCE), work[2] >= 0
