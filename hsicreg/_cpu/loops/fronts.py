"""Compiled work on the fronts of a multifrontal factor.

Front f owns the places `edges[f]` to `edges[f + 1]`, and touches some later places, listed in
`border[spans[f] : spans[f + 1]]`. Its part of the factor has a row for each of both, up to the
diagonal, which holds reciprocals. The rows lie in `factor` from `offsets[f]` on.

Indices are unsigned in the inner loops, so that Numba does not test each for being negative.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types, uint64
from numba.extending import get_cython_function_address

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.graphs import Graph
from hsicreg._cpu.loops.sparse import Entries

# edges, spans, border, offsets
Structure = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _routine(library: str, name: str, n_arguments: int) -> Any:
    """SciPy's Fortran routine, by a name rather than an address, so that callers can be cached."""
    add_symbol(f"hsicreg_{name}", get_cython_function_address(f"scipy.linalg.{library}", name))
    return types.ExternalFunction(f"hsicreg_{name}", types.void(*[types.intp] * n_arguments))


_potrf = _routine("cython_lapack", "dpotrf", 5)
_trsm = _routine("cython_blas", "dtrsm", 11)
_syrk = _routine("cython_blas", "dsyrk", 10)
# Fortran takes every argument by its address.
_LETTERS, _SIGNS = np.frombuffer(b"ULTN", np.uint8), np.array([1.0, -1.0])


@compiled()
def list_border(
    graph: Graph,
    order: np.ndarray,
    owners: np.ndarray,
    parents: np.ndarray,
    seen: np.ndarray,
    cursors: np.ndarray,
    border: np.ndarray,
) -> None:
    """List in each front, at its cursor, the later places that it touches.

    A node touches every front on the way up from an earlier neighbour's to its own. `seen` must
    hold -1. With an empty `border`, the cursors only count.
    """
    pointers, columns = graph
    for place in range(len(order)):
        node = order[place]
        for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
            front = owners[uint64(columns[entry])]
            while front < owners[node] and seen[front] != place:
                seen[front] = place
                if len(border):
                    border[cursors[front]] = place
                cursors[front] += 1
                front = parents[front]


@compiled()
def eliminate(
    entries: Entries,
    order: np.ndarray,
    place: np.ndarray,
    shift: float,
    structure: Structure,
    factor: np.ndarray,
    plan: np.ndarray,
    stores: tuple[np.ndarray, np.ndarray, np.ndarray],
    room: np.ndarray,
    work: np.ndarray,
) -> bool:
    """Write the `factor` of some fronts. False if the matrix is not positive definite.

    An update is what eliminating a front adds to the matrix at its later places: a lower triangle.
    A line of `plan` has a front, its two children or -1, and the places of their updates in the
    three `stores`. `room` holds a front's own columns. `work` has 2 entries for each place.
    """
    (pointers, columns, values), (edges, spans, border, offsets) = entries, structure
    # With the low bytes first, these serve a BLAS of 32-bit integers as well as one of 64.
    sizes, rows, targets = np.zeros(3, np.int64), work[: len(order)], work[len(order) :]
    for line in range(len(plan)):
        front, update, store = plan[line, 0], plan[line, 3], stores[0]
        start, width = edges[front], edges[front + 1] - edges[front]
        below = spans[front + 1] - spans[front]
        for row in range(width + below):
            rows[start + row if row < width else border[spans[front] + row - width]] = row
        for at in range(uint64((width + below) * width)):
            room[at] = 0
        for row in range(below):
            for at in range(uint64(update + row * below), uint64(update + row * below + row + 1)):
                store[at] = 0
        for column in range(width):
            node = order[start + column]
            room[column * width + column] += shift
            for entry in range(uint64(pointers[node]), uint64(pointers[node + 1])):
                other = place[uint64(columns[entry])]
                if other >= start + column:
                    room[uint64(rows[uint64(other)] * width + column)] += values[entry]
        for side in range(2 if plan[line, 1] >= 0 else 0):
            child, addend, split = plan[line, 1 + side], stores[1 + side], 0
            count = spans[child + 1] - spans[child]
            for a in range(count):
                targets[a] = row = rows[border[spans[child] + a]]
                source, target = uint64(plan[line, 4 + side] + a * count), row * width
                split += row < width
                for b in range(uint64(split)):
                    room[uint64(target + targets[b])] += addend[source + b]
                target = update + (row - width) * below - width
                for b in range(uint64(split), uint64(a + 1)):
                    store[uint64(target + targets[b])] += addend[source + b]
        if not width:
            continue
        sizes[0], sizes[1] = width, below
        # To Fortran, these lower triangles are upper ones.
        upper, one, n = _LETTERS.ctypes.data, _SIGNS.ctypes.data, sizes.ctypes.data
        left, transposed, plain, minus_one, m = upper + 1, upper + 2, upper + 3, one + 8, n + 8
        square, rest = room.ctypes.data, store.ctypes.data + 8 * update
        lower = square + 8 * width * width
        _potrf(upper, n, square, n, n + 16)
        if sizes[2]:
            return False
        if below:
            _trsm(left, upper, transposed, plain, n, m, one, square, n, lower, n)
            _syrk(upper, transposed, m, n, minus_one, lower, n, one, rest, m)
        at = uint64(offsets[front])
        for row in range(width + below):
            source, length = uint64(row * width), uint64(min(row + 1, width))
            for b in range(length):
                factor[at + b] = room[source + b]
            at += length
            if row < width:
                factor[at - uint64(1)] = 1 / room[row * width + row]
    return True
