"""A band of nodes around a cut, and the disjoint paths across it."""

import numpy as np
from numba import uint64

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.graphs import Graph

# What precedes a node on a path: nothing, since it is on none or since it starts one.
UNUSED, _FIRST = -1, -2
# A node's role in a band.
INNER, SOURCE, SINK = 0, 1, 2


@compiled()
def mark_cuts(graph: Graph, regions: np.ndarray, start: int, stop: int, cuts: np.ndarray) -> None:
    """Set a bit for each cut that may lie between a node and a neighbour in a later region."""
    pointers, columns = graph
    for node in range(start, stop):
        bits = 0
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            bits |= regions[uint64(columns[entry])]
        cuts[node] = bits & ~regions[node]


@compiled()
def grow(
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


@compiled()
def list_links(
    graph: Graph, nodes: np.ndarray, places: np.ndarray, roles: np.ndarray, links: Graph
) -> None:
    """The band's own graph, with no link into a source or out of a sink, and one to each self."""
    (pointers, columns), (ends, targets), count = graph, links, 0
    for place in range(len(nodes)):
        if roles[place] != SINK:
            targets[count] = place
            count += roles[place] == INNER
            for entry in range(uint64(pointers[nodes[place]]), uint64(pointers[nodes[place] + 1])):
                targets[count] = other = places[uint64(columns[entry])]
                count += (other >= 0) & (roles[max(other, 0)] != SOURCE)
        ends[place + 1] = count


@compiled()
def add_paths(links: Graph, roles: np.ndarray, work: np.ndarray) -> int:
    """Search breadth first from all unused sources at once. Each may find one more path.

    A search that enters a node on a path leaves from the node before it, and so reroutes that path.
    """
    ends, targets = links
    before, entered_from, left_through, origins, queue = work[0], work[1], work[2], work[3], work[4]
    waiting = found = 0
    for node in range(len(roles)):
        entered_from[node] = left_through[node] = -1
        if roles[node] == SOURCE and before[node] == UNUSED:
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
            if before[other] != UNUSED or roles[other] != SINK:
                onward = other if before[other] == UNUSED else before[other]
                queue[waiting], origins[onward], left_through[onward] = onward, origins[node], other
                waiting += 1
                continue
            while other != origins[node]:
                earlier = entered_from[other]
                before[other] = UNUSED if earlier == other else earlier
                other = left_through[earlier]
            before[other], found = _FIRST, found + 1
            break
    return found
