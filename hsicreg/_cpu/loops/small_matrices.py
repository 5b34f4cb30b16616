"""The leading eigenpairs of many small matrices, compiled.

Squaring a positive semi-definite matrix again and again leaves the projector on its leading
eigenvector. At these sizes that beats LAPACK, with which LTSA on images takes twice as long.
"""

import numpy as np

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.simd import across, load, plus, store, zeros

# This many part any two eigenvalues that double precision can tell apart.
_MOST_SQUARINGS = 60
# The share of the trace outside the leading direction. The next square takes it to rounding.
_PURE = 1e-8


@compiled()
def leading_by_squaring(
    matrices: np.ndarray, values: np.ndarray, vectors: np.ndarray, lines: np.ndarray
) -> None:
    """Fill `values` (m x count) and `vectors` (m x count x n). `matrices` are written over.

    `lines` is packed zeros with room for two matrices, each row padded to whole lines.
    """
    size = matrices.shape[1]
    n_lines = len(lines) // (2 * size)
    powers = lines.reshape(2, size, -1)
    for index in range(len(matrices)):
        matrix = matrices[index]
        for rank in range(values.shape[1]):
            largest, now = 1e-300, 0
            for row in range(size):
                for column in range(size):
                    largest = max(largest, abs(matrix[row, column]))
            for row in range(size):
                for column in range(size):
                    powers[0, row, column] = matrix[row, column] / largest
            trace = np.float64(size)
            for squaring in range(_MOST_SQUARINGS):
                source, target = now * size * n_lines, (1 - now) * size * n_lines
                scale, squares = 1 / max(trace * trace, 1e-300), zeros(lines)
                for line in range(n_lines):
                    for row in range(size):
                        total = zeros(lines)
                        for inner in range(size):
                            other = load(lines, source + inner * n_lines + line)
                            total = plus(total, powers[now, row, inner], other)
                        store(
                            lines, target + row * n_lines + line, plus(zeros(lines), scale, total)
                        )
                        own = load(lines, source + row * n_lines + line)
                        squares = plus(squares, own, own)
                trace, now = scale * across(squares), 1 - now
                if trace == 0 or (squaring and trace > 1 - _PURE):
                    break
            best, vector, length, value = 0, vectors[index, rank], 1e-300, 0.0
            for row in range(size):
                best = row if powers[now, row, row] > powers[now, best, best] else best
            for row in range(size):
                length += powers[now, best, row] * powers[now, best, row]
            for row in range(size):
                vector[row] = powers[now, best, row] / np.sqrt(length)
            for row in range(size):
                for column in range(size):
                    value += vector[row] * matrix[row, column] * vector[column]
            values[index, rank] = value
            for row in range(size):
                for column in range(size):
                    matrix[row, column] -= value * (vector[row] * vector[column])
