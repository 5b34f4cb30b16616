"""Blocks of vectors as compiled loops want them: packed, so that each row fills a cache line."""

import numpy as np
from numpy.typing import DTypeLike

from hsicreg._cpu.threads import slices

# One cache line on most processors, and the widest SIMD register on any.
LINE_BYTES = 64


def packed_zeros(n_rows: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Zeros. NumPy's own arrays start anywhere, so that each row would straddle two lines."""
    memory = np.zeros((n_rows + 1) * LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % LINE_BYTES
    return memory[start : start + n_rows * LINE_BYTES].view(dtype).reshape(n_rows, -1)


def pack(columns: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    packed = packed_zeros(len(columns), dtype)
    packed[:, : columns.shape[1]] = columns
    return packed


def packed_columns(width: int, dtype: DTypeLike = np.float64) -> list[slice]:
    """A block's columns, as many at a time as fill a line."""
    return slices(width, LINE_BYTES // np.dtype(dtype).itemsize)
