"""Compiled walks that find a factor's separators and its pattern. Import this late."""

import numpy as np
from numba import njit, uint64

from hsicreg.solvers.graph_loops import Graph


@njit(cache=True, nogil=True)
def mark_cuts(
    graph: Graph,
    regions: np.ndarray,
    start: int,
    stop: int,
    cuts: np.ndarray,
) -> None:
    """Set a bit for each cut that may lie between a node and a neighbour in a later region."""
    pointers, columns = graph
    for node in range(start, stop):
        bits = 0
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            bits |= regions[uint64(columns[entry])]
        cuts[node] = bits & ~regions[node]


@njit(cache=True, nogil=True)
def list_crossings(
    graph: Graph,
    regions: np.ndarray,
    heights: np.ndarray,
    height: int,
    nodes: np.ndarray,
    links: np.ndarray,
) -> int:
    """List and count the links from `nodes` across the cut at `height` to nodes that guard none."""
    (pointers, columns), count = graph, 0
    for node in nodes:
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            other = uint64(columns[entry])
            links[0, count], links[1, count] = node, other
            # The highest bit in which two regions' numbers differ tells the cut between them.
            count += ((regions[node] ^ regions[other]) >> (height - 1) == 1) & (heights[other] == 0)
    return count


@njit(cache=True, nogil=True)
def list_later(
    graph: Graph,
    order: np.ndarray,
    owners: np.ndarray,
    parents: np.ndarray,
    seen: np.ndarray,
    cursors: np.ndarray,
    later: np.ndarray,
) -> None:
    """List in each front, at its cursor, the later places that it touches.

    A node touches every front on the way up from an earlier neighbour's to its own. `seen` must
    hold -1. With an empty `later`, the cursors only count.
    """
    pointers, columns = graph
    for place in range(len(order)):
        node = order[place]
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            front = owners[uint64(columns[entry])]
            while front < owners[node] and seen[front] != place:
                seen[front] = place
                if len(later):
                    later[cursors[front]] = place
                cursors[front] += 1
                front = parents[front]
