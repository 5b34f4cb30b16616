"""The compiled inner loops of the approximate searches."""

from typing import Any

import numpy as np

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.simd import prefetch_range

# Scores are screened in runs of this many, which pays where a text is scored against 100,000.
_RUN = 32

# A CSR matrix's values, columns and row starts.
Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]


@compiled()
def _offer_row(scores: np.ndarray, first: Any, heap: np.ndarray, members: np.ndarray) -> None:
    """Keep the least scores in a full heap whose first entry is its highest."""
    width, size, worst = len(scores), len(heap), heap[0]
    for start in range(0, width, _RUN):
        if start + _RUN <= width:
            hits = 0
            for step in range(_RUN):
                hits += scores[np.uintp(start + step)] < worst
            if hits == 0:
                continue
        for column in range(start, min(start + _RUN, width)):
            score = scores[np.uintp(column)]
            if score >= worst:
                continue
            place, child = 0, 1
            while child < size:
                if child + 1 < size:
                    child += heap[np.uintp(child + 1)] > heap[np.uintp(child)]
                below, above = np.uintp(child), np.uintp(place)
                if heap[below] <= score:
                    break
                heap[above], members[above] = heap[below], members[below]
                place, child = child, 2 * child + 1
            heap[place], members[place] = score, first + column
            worst = heap[0]


@compiled()
def offer(
    scores: np.ndarray, first: int, queries: np.ndarray, heaps: np.ndarray, members: np.ndarray
) -> None:
    """Offer the points from number `first` on to the heaps of `queries`, a row of scores each."""
    for row in range(len(queries)):
        _offer_row(scores[row], first, heaps[queries[row]], members[queries[row]])


@compiled(fastmath={"reassoc", "contract"})
def dense_squares(
    queries: np.ndarray,
    rows: np.ndarray,
    points: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(rows)):
        query = queries[rows[row]]
        for place in range(candidates.shape[1]):
            ahead = candidates[row, min(place + 3, candidates.shape[1] - 1)]
            prefetch_range(points, ahead * len(query), (ahead + 1) * len(query))
            point, total = points[candidates[row, place]], 0.0
            for feature in range(len(query)):
                gap = np.float64(query[feature]) - np.float64(point[feature])
                total += gap * gap
            out[row, place] = total


@compiled(fastmath={"reassoc", "contract"})
def sparse_squares(
    queries: Compressed,
    rows: np.ndarray,
    points: Compressed,
    candidates: np.ndarray,
    out: np.ndarray,
    spread: np.ndarray,
) -> None:
    """`spread` is a row of zeros, over which each query is laid in turn."""
    query_values, query_columns, query_starts = queries
    values, columns, starts = points
    for row in range(len(rows)):
        entries, whole = range(query_starts[rows[row]], query_starts[rows[row] + 1]), 0.0
        for entry in entries:
            spread[query_columns[entry]] = query_values[entry]
            whole += query_values[entry] * query_values[entry]
        for place in range(candidates.shape[1]):
            point, total, shared = candidates[row, place], 0.0, 0.0
            for entry in range(starts[point], starts[point + 1]):
                value = spread[np.uintp(columns[np.uintp(entry)])]
                gap = value - values[np.uintp(entry)]
                total += gap * gap
                shared += value * value
            # What the query has outside the point's columns, unless that is rounding.
            out[row, place] = total + (whole - shared if shared < (1 - 1e-14) * whole else 0.0)
        for entry in entries:
            spread[query_columns[entry]] = 0.0


@compiled()
def read_postings(
    queries: Compressed,
    reading: tuple[np.ndarray, np.ndarray],
    postings: tuple[np.ndarray, np.ndarray],
    half_squares: np.ndarray,
    heaps: np.ndarray,
    members: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill each query's heap with the points of least ‖p‖²/2 - q·p, by the postings that it reads.

    `reading` gives the range of postings for each of the queries' entries. `scores` is room for
    one a point. Screening them all is quicker than keeping a list of those that were touched.
    """
    query_values, _, query_starts = queries
    (firsts, lasts), (values, points) = reading, postings
    for row in range(len(heaps)):
        for point in range(len(scores)):
            scores[point] = half_squares[point]
        for entry in range(query_starts[row], query_starts[row + 1]):
            weight = query_values[entry]
            for posting in range(np.uintp(firsts[entry]), np.uintp(lasts[entry])):
                scores[points[posting]] -= weight * values[posting]
        _offer_row(scores, np.intp(0), heaps[row], members[row])
