"""The sparse sum of one small block for each patch."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee

from hsicreg._cpu.memory import require_memory
from hsicreg._cpu.threads import batches, map_threads, slices, thread_count
from hsicreg.linalg.rows import Matrix, rows_to_csr

# Up to this many entries, SciPy sums them in less time than Numba takes to load.
_FEW_ENTRIES = 500_000
# The blocks that are made before any is added. Each round reads the rows that it touches anew.
_ROUND_BYTES = 2**25
# Threads own rows in runs, so that two seldom write to one line of the cache.
_ROWS_A_RUN = 64

Blocks = Callable[[np.ndarray], np.ndarray]


def sum_of_blocks(indices: np.ndarray, blocks_of: Blocks, patch_bytes: int) -> Matrix:
    """`blocks_of(rows)` gives the blocks of those rows' patches: a row, then its `indices`."""
    n_rows, size = len(indices), indices.shape[1] + 1

    def blocks(rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(blocks_of(rows), np.float64).reshape(len(rows), size, size)

    add = _sum_at_once if n_rows * size**2 <= _FEW_ENTRIES else _sum_in_place
    total = add(indices, blocks, batches(n_rows, patch_bytes))
    total.eliminate_zeros()
    return total


def _members(indices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, indices.take(rows, axis=0)]).astype(np.int32, copy=False)


def _sum_at_once(indices: np.ndarray, blocks: Blocks, parts: list[slice]) -> Matrix:
    rows = np.arange(len(indices))
    members = _members(indices, rows)
    values = np.concatenate(map_threads(lambda part: blocks(rows[part]), parts)).ravel()
    size = members.shape[1]
    places = members.repeat(size), np.tile(members, size).ravel()
    return sp.csr_array((values, places), (len(rows), len(rows)))


def _sum_in_place(indices: np.ndarray, blocks: Blocks, parts: list[slice]) -> Matrix:
    """The pattern is found first, so that no more than a round of blocks is ever held."""
    from hsicreg._cpu.loops.assembly import add_blocks

    n_rows, size, n_threads = len(indices), indices.shape[1] + 1, thread_count()
    # Rows are numbered so that successive patches share them, and they stay in the cache. That
    # saves two fifths of LTSA's time on a surface of 200,000 rows.
    links = rows_to_csr(np.ones(indices.shape, bool), indices, n_rows)
    order = reverse_cuthill_mckee(links, symmetric_mode=True).astype(np.int32)
    place = np.empty_like(order)
    place[order] = np.arange(n_rows)
    members = place.take(_members(indices, order))
    found = rows_to_csr(np.arange(members.size, dtype=np.uint32), members, n_rows).tocsc()
    occurrences = found.data, found.indices, found.indptr.astype(np.int64)
    columns, starts = _pattern(order, members, occurrences)
    spans = np.column_stack([starts[order], starts[order + 1]])
    total, cursors = (np.zeros(len(columns)), columns, spans), occurrences[2][:-1].copy()
    owners = np.arange(n_rows) // _ROWS_A_RUN % n_threads
    shares = [(np.empty(n_rows, np.int64), owners == thread) for thread in range(n_threads)]

    batch = parts[0].stop
    held = np.empty((min(n_rows, batch * -(-_ROUND_BYTES // (8 * size**2 * batch))), size, size))

    def make(first: int, part: slice) -> None:
        held[part] = blocks(order[first:][part])

    def add(turn: slice, share: tuple[np.ndarray, np.ndarray]) -> None:
        lines = held[: turn.stop - turn.start].reshape(-1, size)
        add_blocks(lines, turn.start, members, occurrences, cursors, share[0], total, share[1])

    for turn in slices(n_rows, len(held)):
        map_threads(partial(make, turn.start), slices(turn.stop - turn.start, batch))
        map_threads(partial(add, turn), shares)
    runs = [columns[part] for part in batches(len(columns), 32)]
    map_threads(lambda run: order.take(run, out=run), runs)
    starts = starts.astype(sp.get_index_dtype(maxval=starts[-1]))
    return sp.csr_array((total[0], columns, starts), (n_rows, n_rows))


def _pattern(
    order: np.ndarray, members: np.ndarray, occurrences: tuple[np.ndarray, np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The sum's columns, numbered as in `members`, and where each row's start."""
    from hsicreg._cpu.loops.assembly import list_columns

    n_rows = len(order)

    def run(ends: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def list_strip(strip: slice) -> None:
            last_seen = np.full(n_rows, -1, np.int32)
            list_columns(strip.start, strip.stop, members, occurrences, ends, columns, last_seen)

        map_threads(list_strip, slices(n_rows, -(-n_rows // thread_count())))
        return ends

    starts = np.zeros(n_rows + 1, np.int64)
    starts[order + 1] = run(np.zeros(n_rows, np.int64), np.zeros(0, np.int32))
    starts = starts.cumsum()
    require_memory(12 * starts[-1], "The local term's matrix", "Lower n_neighbors.")
    columns = np.empty(starts[-1], np.int32)
    run(starts[order], columns)
    return columns, starts
