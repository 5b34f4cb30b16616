"""Compiled solves with a multifrontal factor, laid out as `fronts` describes.

Rows go four at a time where they can, so that one load of x serves four sums.
"""

import numpy as np
from numba import uint64

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.fronts import Structure
from hsicreg._cpu.loops.simd import load, plus, store, zeros


@compiled()
def forward(
    structure: Structure,
    factor: np.ndarray,
    first: int,
    last: int,
    x: np.ndarray,
    spill: np.ndarray,
) -> None:
    """Solve with the fronts `first` to `last`. What falls on places past theirs goes to `spill`.

    That has a row for each later place of the last front.
    """
    edges, spans, border, offsets = structure
    for front in range(first, last + 1):
        start, width, at = edges[front], edges[front + 1] - edges[front], offsets[front]
        for row in range(width):
            # Two sums, so that each addition need not wait for the last.
            even = odd = zeros(x)
            for b in range(0, row - 1, 2):
                even = plus(even, factor[uint64(at + b)], load(x, start + b))
                odd = plus(odd, factor[uint64(at + b + 1)], load(x, start + b + 1))
            if row % 2:
                even = plus(even, factor[at + row - 1], load(x, start + row - 1))
            rest = plus(load(x, start + row), -1, plus(even, 1, odd))
            store(x, start + row, plus(zeros(x), factor[at + row], rest))
            at += row + 1
        outside = spans[last]
        for row in range(spans[front], spans[front + 1], 4):
            count = min(4, spans[front + 1] - row)
            # Past the last row, that row is summed again.
            at1, at2 = at + min(1, count - 1) * width, at + min(2, count - 1) * width
            at3 = at + (count - 1) * width
            sum0 = sum1 = sum2 = sum3 = zeros(x)
            for b in range(width):
                known = load(x, start + b)
                sum0 = plus(sum0, factor[uint64(at + b)], known)
                sum1 = plus(sum1, factor[uint64(at1 + b)], known)
                sum2 = plus(sum2, factor[uint64(at2 + b)], known)
                sum3 = plus(sum3, factor[uint64(at3 + b)], known)
            at += count * width
            for other in range(row, row + count):
                if border[other] < edges[last + 1]:
                    store(x, border[other], plus(load(x, border[other]), -1, sum0))
                else:
                    while border[outside] < border[other]:
                        outside += 1
                    slot = outside - spans[last]
                    store(spill, slot, plus(load(spill, slot), -1, sum0))
                sum0, sum1, sum2 = sum1, sum2, sum3


@compiled()
def backward(
    structure: Structure, factor: np.ndarray, first: int, last: int, x: np.ndarray
) -> None:
    """Solve with the transposed fronts `last` down to `first`."""
    edges, spans, border, offsets = structure
    for front in range(last, first - 1, -1):
        start, width = edges[front], edges[front + 1] - edges[front]
        at, end = offsets[front] + width * (width + 1) // 2, spans[front + 1]
        for row in range(spans[front], end, 4):
            count = min(4, end - row)
            # Past the last row, that row is taken again with zeros.
            at1, at2 = at + min(1, count - 1) * width, at + min(2, count - 1) * width
            at3 = at + (count - 1) * width
            x0 = load(x, border[row])
            x1 = load(x, border[row + 1]) if count > 1 else zeros(x)
            x2 = load(x, border[row + 2]) if count > 2 else zeros(x)
            x3 = load(x, border[row + 3]) if count > 3 else zeros(x)
            for b in range(width):
                total = plus(zeros(x), factor[uint64(at + b)], x0)
                total = plus(total, factor[uint64(at1 + b)], x1)
                total = plus(total, factor[uint64(at2 + b)], x2)
                total = plus(total, factor[uint64(at3 + b)], x3)
                store(x, start + b, plus(load(x, start + b), -1, total))
            at += count * width
        for row in range(width - 1, -1, -1):
            at = offsets[front] + row * (row + 1) // 2
            known = plus(zeros(x), factor[at + row], load(x, start + row))
            store(x, start + row, known)
            known = plus(zeros(x), -1, known)
            for b in range(row):
                store(x, start + b, plus(load(x, start + b), factor[uint64(at + b)], known))
