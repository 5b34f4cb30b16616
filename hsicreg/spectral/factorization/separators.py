"""The fewest nodes that part two halves of a graph, within a band around the cut between them.

By Menger's theorem they are as many as the disjoint paths across the band, so a maximum flow
finds them. A wider band lets the cut wind through the gaps between points. Import this late.
"""

import numpy as np
from numba import njit, uint64

from hsicreg._cpu.loops.graphs import Graph
from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import Matrix

# A band grows by up to this many hops, while it holds less than this share of all the nodes.
_LAYERS, _BAND_SHARE = 2, 0.05
_BATCH_NODES = 16_384
# What precedes a node on a path: nothing, since it is on none or since it starts one.
_UNUSED, _FIRST = -1, -2
# A node's role in a band.
_INNER, _SOURCE, _SINK = 0, 1, 2


def separate(matrix: Matrix, regions: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's region, which may be new, and the height of the cut that it guards, or 0."""
    size, graph, regions = len(regions), (matrix.indptr, matrix.indices), regions.copy()
    heights, degrees = np.zeros(size, np.int8), np.diff(matrix.indptr)
    cuts, band, across, places = np.full((4, size), -1, np.int32)
    parts = slices(size, _BATCH_NODES)
    map_threads(lambda part: _mark_cuts(graph, regions, part.start, part.stop, cuts), parts)
    for height in range(depth, 0, -1):
        bit = height - 1
        grow = graph, regions, heights, bit, band, places, across
        nodes = np.flatnonzero((cuts >> bit & 1).astype(bool) & (heights == 0)).astype(np.int32)
        inner, count = 0, _grow(*grow, nodes, 0, True)
        for _ in range(_LAYERS):
            if count < _BAND_SHARE * size:
                inner, count = count, _grow(*grow, band[inner:count], count, False)
        nodes = band[:count]
        is_left = regions[nodes] >> bit & 1 == 0
        roles = np.where(is_left, _SOURCE, _SINK).astype(np.int8)
        roles[:inner] = _INNER
        links = np.zeros(count + 1, np.intp), np.empty(degrees[nodes].sum() + count + 1, np.int32)
        _list_links(graph, nodes, places, roles, links)
        entered, left = _reach(links, roles, np.full((5, count), _UNUSED, np.int32))
        guards = entered & ~left
        heights[nodes[guards]], places[nodes] = height, -1
        if len(moved := nodes[(left != is_left) & ~guards]):
            regions[moved] = across[moved]
            cuts[moved] = cuts[matrix[moved].indices] = -1
    return regions, heights


@njit(cache=True, nogil=True)
def _mark_cuts(graph: Graph, regions: np.ndarray, start: int, stop: int, cuts: np.ndarray) -> None:
    """Set a bit for each cut that may lie between a node and a neighbour in a later region."""
    pointers, columns = graph
    for node in range(start, stop):
        bits = 0
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            bits |= regions[uint64(columns[entry])]
        cuts[node] = bits & ~regions[node]


@njit(cache=True, nogil=True)
def _grow(
    graph: Graph,
    regions: np.ndarray,
    heights: np.ndarray,
    bit: int,
    band: np.ndarray,
    places: np.ndarray,
    across: np.ndarray,
    nodes: np.ndarray,
    count: int,
    at_cut: bool,
) -> int:
    """Add the neighbours of `nodes` to the band, or `at_cut` both ends of their links across it.

    `places` gets each one's place in the band, and `across` a nearby region on the other side.
    """
    pointers, columns = graph
    for node in nodes:
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            other = uint64(columns[entry])
            if (heights[other] != 0) | (at_cut & ((regions[node] ^ regions[other]) >> bit == 0)):
                continue
            if places[node] < 0:
                band[count], places[node], across[node] = node, count, regions[other]
                count += 1
            if places[other] < 0:
                band[count], places[other] = other, count
                across[other] = regions[node] if at_cut else across[node]
                count += 1
    return count


@njit(cache=True, nogil=True)
def _list_links(
    graph: Graph, nodes: np.ndarray, places: np.ndarray, roles: np.ndarray, links: Graph
) -> None:
    """The band's own graph, with no link into a source or out of a sink, and one to each self."""
    (pointers, columns), (ends, targets), count = graph, links, 0
    for place in range(len(nodes)):
        if roles[place] != _SINK:
            targets[count] = place
            count += roles[place] == _INNER
            for entry in range(uint64(pointers[nodes[place]]), uint64(pointers[nodes[place] + 1])):
                targets[count] = other = places[uint64(columns[entry])]
                count += (other >= 0) & (roles[max(other, 0)] != _SOURCE)
        ends[place + 1] = count


def _reach(links: Graph, roles: np.ndarray, work: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes a further path could enter, and leave, once no further one gets across."""
    while _add_paths(links, roles, work):
        pass
    return (work[1] >= 0) | (roles == _SOURCE), work[2] >= 0


@njit(cache=True, nogil=True)
def _add_paths(links: Graph, roles: np.ndarray, work: np.ndarray) -> int:
    """Search breadth first from all unused sources at once. Each may find one more path.

    A search that enters a node on a path leaves from the node before it, and so reroutes that path.
    """
    ends, targets = links
    before, entered_from, left_through, origins, queue = work[0], work[1], work[2], work[3], work[4]
    waiting = found = 0
    for node in range(len(roles)):
        entered_from[node] = left_through[node] = -1
        if roles[node] == _SOURCE and before[node] == _UNUSED:
            queue[waiting] = origins[node] = left_through[node] = node
            waiting += 1
    for place in range(len(roles)):
        if place == waiting:
            break
        node = queue[place]
        if before[origins[node]] == _FIRST:
            continue
        for entry in range(uint64(ends[node]), uint64(ends[node + 1])):
            if entered_from[uint64(targets[entry])] >= 0:
                continue
            other = targets[entry]
            entered_from[other] = node
            if before[other] != _UNUSED or roles[other] != _SINK:
                onward = other if before[other] == _UNUSED else before[other]
                queue[waiting], origins[onward], left_through[onward] = onward, origins[node], other
                waiting += 1
                continue
            while other != origins[node]:
                earlier = entered_from[other]
                before[other] = _UNUSED if earlier == other else earlier
                other = left_through[earlier]
            before[other], found = _FIRST, found + 1
            break
    return found
