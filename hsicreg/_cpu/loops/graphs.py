"""Compiled walks over a sparse matrix's graph.

Rows are visited in no order of memory, so each is prefetched a few rows ahead. Without that,
ordering a surface of 200,000 rows takes half as long again.
"""

import numpy as np
from numba import uint64

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.simd import prefetch_range
from hsicreg._cpu.loops.sparse import Entries

# A CSR matrix's pointers and columns.
Graph = tuple[np.ndarray, np.ndarray]

_ROWS_AHEAD = 6


@compiled()
def count_hops(
    graph: Graph, source: int, hops: np.ndarray, pieces: np.ndarray, queue: np.ndarray
) -> None:
    """Search breadth first. `hops` must hold -1. Each further piece follows by its first node."""
    pointers, columns = graph
    queue[0], hops[source], waiting, unseen, piece = source, 0, 1, 0, 0
    for place in range(len(hops)):
        if place == waiting:
            while hops[unseen] >= 0:
                unseen += 1
            queue[place], hops[unseen] = unseen, hops[queue[place - 1]] + 1
            waiting, piece = waiting + 1, piece + 1
        if place + _ROWS_AHEAD < waiting:
            ahead = queue[place + _ROWS_AHEAD]
            prefetch_range(columns, pointers[ahead], pointers[ahead + 1])
        node = queue[place]
        pieces[node], level = piece, hops[node] + 1
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            other = uint64(columns[entry])
            if hops[other] < 0:
                queue[waiting], hops[other] = other, level
                waiting += 1


@compiled()
def average(graph: Graph, nodes: np.ndarray, values: np.ndarray, means: np.ndarray) -> None:
    """For each of `nodes`, the means of four `values` over itself and its neighbours."""
    pointers, columns = graph
    for place in range(len(nodes)):
        ahead, node = nodes[min(place + _ROWS_AHEAD, len(nodes) - 1)], nodes[place]
        prefetch_range(columns, pointers[ahead], pointers[ahead + 1])
        a, b, c, d = values[node, 0], values[node, 1], values[node, 2], values[node, 3]
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            at = uint64(columns[entry])
            a, b, c, d = a + values[at, 0], b + values[at, 1], c + values[at, 2], d + values[at, 3]
        count = 1 + pointers[node + 1] - pointers[node]
        means[node, 0], means[node, 1] = a / count, b / count
        means[node, 2], means[node, 3] = c / count, d / count


@compiled()
def move_rows(
    source: Entries, order: np.ndarray, place: np.ndarray, target: Entries, start: int, stop: int
) -> None:
    """Write the rows `start` to `stop` of the matrix with rows and columns in `order`."""
    (pointers, columns, values), (new_pointers, new_columns, new_values) = source, target
    for row in range(start, stop):
        ahead, at = order[min(row + _ROWS_AHEAD, stop - 1)], uint64(new_pointers[row])
        prefetch_range(columns, pointers[ahead], pointers[ahead + 1])
        prefetch_range(values, pointers[ahead], pointers[ahead + 1])
        for entry in range(uint64(pointers[order[row]]), uint64(pointers[order[row] + 1])):
            new_columns[at], new_values[at] = place[uint64(columns[entry])], values[entry]
            at += uint64(1)


@compiled()
def strongest_links(entries: Entries, pulls: np.ndarray, partners: np.ndarray) -> None:
    """Each row's most negative entry off the diagonal, negated. `pulls` must hold -∞."""
    pointers, columns, values = entries
    for row in range(len(pulls)):
        for entry in range(uint64(pointers[row]), uint64(pointers[row + 1])):
            if -values[entry] >= pulls[row] and columns[entry] != row:
                pulls[row], partners[row] = -values[entry], columns[entry]
