"""The compiled Gram matrices of patches.

Each function fills `gram`, m x k x k and all zeros, for the neighbours' offsets from the centres.
"""

from typing import Any

import numpy as np

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.search import Compressed
from hsicreg._cpu.loops.simd import across, load, plus, prefetch_range, zeros


@compiled(fastmath={"reassoc", "contract"})
def _add_products(offsets: np.ndarray, width: Any, gram: np.ndarray) -> None:
    """Add the products of the rows' first `width` values to the lower triangle, and mirror it."""
    for first in range(len(gram)):
        for second in range(first + 1):
            total = gram[first, second]
            for feature in range(width):
                total += offsets[first, np.uintp(feature)] * offsets[second, np.uintp(feature)]
            gram[first, second] = gram[second, first] = total


@compiled()
def dense_grams(
    centres: np.ndarray,
    points: np.ndarray,
    neighbors: np.ndarray,
    gram: np.ndarray,
    offsets: np.ndarray,
    lines: np.ndarray,
) -> None:
    """`offsets` is zeros for k rows or more, a multiple of 4. `lines` is the same, packed."""
    k, n_lines = neighbors.shape[1], len(lines) // len(offsets)
    products = np.empty((len(offsets), len(offsets)))
    for patch in range(len(neighbors)):
        centre = centres[patch]
        for ahead in neighbors[min(patch + 1, len(neighbors) - 1)]:
            prefetch_range(points, ahead * len(centre), (ahead + 1) * len(centre))
        for place in range(k):
            point, offset = points[neighbors[patch, place]], offsets[place]
            for feature in range(len(point)):
                offset[feature] = point[feature] - centre[feature]
        # Two rows by four at a time, so that each load serves several products.
        for row in range(0, k, 2):
            for column in range(0, row + 1, 4):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zeros(lines)
                for line in range(n_lines):
                    a = load(lines, row * n_lines + line)
                    b = load(lines, (row + 1) * n_lines + line)
                    other = load(lines, column * n_lines + line)
                    a0, b0 = plus(a0, a, other), plus(b0, b, other)
                    other = load(lines, (column + 1) * n_lines + line)
                    a1, b1 = plus(a1, a, other), plus(b1, b, other)
                    other = load(lines, (column + 2) * n_lines + line)
                    a2, b2 = plus(a2, a, other), plus(b2, b, other)
                    other = load(lines, (column + 3) * n_lines + line)
                    a3, b3 = plus(a3, a, other), plus(b3, b, other)
                for step, (upper, lower) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                    products[row, column + step] = across(upper)
                    products[row + 1, column + step] = across(lower)
        for row in range(k):
            for column in range(row + 1):
                gram[patch, row, column] = gram[patch, column, row] = products[row, column]


@compiled()
def sparse_grams(
    centres: Compressed,
    points: Compressed,
    neighbors: np.ndarray,
    gram: np.ndarray,
    offsets: np.ndarray,
    marks: np.ndarray,
    chains: np.ndarray,
) -> None:
    """The centre's columns go into the dense `offsets`. The rest pair up through `chains`.

    `marks` is a zero for each column. While a patch is read it holds minus the column's place in
    `offsets`, or else its latest link, both counted from 1. A link is an entry of `points`, its
    neighbour's place and the link before it.
    """
    (centre_values, centre_columns, centre_starts), (values, columns, starts) = centres, points
    for patch in range(len(neighbors)):
        first, width = centre_starts[patch], centre_starts[patch + 1] - centre_starts[patch]
        for slot in range(width):
            marks[centre_columns[first + slot]] = -1 - slot
            for place in range(neighbors.shape[1]):
                offsets[place, slot] = -centre_values[first + slot]
        links = 0
        for place in range(neighbors.shape[1]):
            point, square = neighbors[patch, place], 0.0
            for entry in range(starts[point], starts[point + 1]):
                column, value = np.uintp(columns[entry]), values[entry]
                link = marks[column]
                if link < 0:
                    offsets[place, -1 - link] += value
                    continue
                square += value * value
                links += 1
                chains[links, 0], chains[links, 1], chains[links, 2] = entry, place, link
                marks[column] = links
                while link > 0:
                    gram[patch, place, chains[link, 1]] += value * values[chains[link, 0]]
                    link = chains[link, 2]
            gram[patch, place, place] = square
        _add_products(offsets, np.intp(width), gram[patch])
        for slot in range(width):
            marks[centre_columns[first + slot]] = 0
        for link in range(1, links + 1):
            marks[columns[chains[link, 0]]] = 0
