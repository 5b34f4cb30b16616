"""Products with tall matrices, shared among our own threads.

Sums run in an order that the shapes alone decide, so the number of threads changes no digit.
"""

from functools import reduce

import numpy as np

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import double

# Below this, handing work to a thread takes longer than doing it.
_BYTES_WORTH_A_THREAD = 2**22
# A thread's share at a time, which bounds the temporary arrays.
_SHARE_BYTES = 2**23
# With AVX-512, OpenBLAS copies no operand of a product with at most this many multiplications.
# Beside a few vectors, that copy costs as much as the product.
_UNCOPIED = 10**6
# Thinner tiles than this lose more in calls than the copy costs, and taller ones leave the cache.
_TILE_ROWS = 8, 256
# Each tile of a sum gives a whole result, so it should stand for this many rows at least.
_ROWS_A_SUM = 64


def inner_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """leftᵀ right."""
    height = _tile_height(left.shape[1] * right.shape[1])

    def add_up(part: slice) -> np.ndarray:
        A, B = double(left[part]), double(right[part])
        whole = len(A) // height * height if height >= _ROWS_A_SUM else 0
        total = A[whole:].T @ B[whole:]
        if whole:
            total += (_tiles(A[:whole], height).mT @ _tiles(B[:whole], height)).sum(axis=0)
        return total

    # Each share gives a whole result, and together they should stay small beside the operands.
    least = min(16 * right.shape[1], -(-len(left) // 2))
    return reduce(np.add, map_threads(add_up, _shares(left, right, least_rows=least)))


def tall_product(
    matrix: np.ndarray, block: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    """matrix · block, for a few columns. `out` may be some of the matrix's own."""
    block = np.ascontiguousarray(block)
    result = np.empty((len(matrix), block.shape[1])) if out is None else out
    map_threads(lambda part: _multiply(matrix[part], block, result[part]), _shares(matrix, result))
    return result


def subtract_product(target: np.ndarray, matrix: np.ndarray, block: np.ndarray) -> None:
    """target -= matrix · block."""
    block = np.ascontiguousarray(block)

    def subtract(part: slice) -> None:
        target[part] -= _multiply(matrix[part], block, np.empty(target[part].shape))

    map_threads(subtract, _shares(matrix, target, target))


def _multiply(rows: np.ndarray, block: np.ndarray, out: np.ndarray) -> np.ndarray:
    if len(block) == 1:
        # NumPy leaves this shape to a plain loop, whereas BLAS is quick with a column of zeros.
        rows, block = np.hstack([rows, rows]), np.vstack([block, 0 * block])
    height = _tile_height(block.size)
    whole = len(rows) // height * height if height else 0
    if whole:
        np.matmul(_tiles(rows[:whole], height), block, out=_tiles(out[:whole], height))
    np.matmul(rows[whole:], block, out=out[whole:])
    return out


def _tile_height(multiplications_a_row: int) -> int:
    height = min(_UNCOPIED // max(multiplications_a_row, 1), _TILE_ROWS[1])
    return height if height >= _TILE_ROWS[0] else 0


def _tiles(rows: np.ndarray, height: int) -> np.ndarray:
    return rows.reshape(len(rows) // height, height, rows.shape[1])


def _shares(*matrices: np.ndarray, least_rows: int = 1) -> list[slice]:
    n_rows, size = len(matrices[0]), sum(8 * each.size for each in matrices)
    count = 2 * -(-size // (2 * _SHARE_BYTES)) if size >= _BYTES_WORTH_A_THREAD else 1
    return slices(n_rows, max(-(-n_rows // count), least_rows))
