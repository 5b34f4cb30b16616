"""Linear algebra on thousands of tiny matrices at once.

LAPACK spends microseconds on each call. Here the matrices are stacked along the last axis, so that
each step of the algorithm is one operation on long vectors.
"""

import numpy as np

from hsicreg._cpu.packing import packed_zeros

# Squaring costs count · n³, and up to this much of that it beats LAPACK.
_SQUARING_COST = 25_000


def leading_eigenpairs(
    matrices: np.ndarray, count: int, may_compile: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues (count x m) and their vectors (n x count x m) of n x n x m.

    The matrices are positive semi-definite, and may be written over.
    """
    if may_compile and count * len(matrices) ** 3 <= _SQUARING_COST:
        return _by_squaring(np.ascontiguousarray(matrices.transpose(2, 0, 1)), count)
    values, vectors = np.linalg.eigh(matrices.transpose(2, 0, 1))
    return values.T[::-1][:count], vectors.transpose(1, 2, 0)[:, ::-1][:, :count]


def solve_for_ones(matrices: np.ndarray) -> np.ndarray:
    """x (n x m) with A x = 1 for each positive definite A, by A = L D Lᵀ, written over them."""
    size = len(matrices)
    pivots, solution = np.empty(matrices.shape[1:]), np.ones(matrices.shape[1:])
    for step in range(size):
        row, column = matrices[step, :step], matrices[step:, step]
        column -= np.einsum("ijm,jm->im", matrices[step:, :step], row * pivots[:step])
        pivots[step] = column[0]
        column /= pivots[step]
        solution[step] -= np.einsum("jm,jm->m", row, solution[:step])
    solution /= pivots
    for step in reversed(range(size - 1)):
        solution[step] -= np.einsum("im,im->m", matrices[step + 1 :, step], solution[step + 1 :])
    return solution


def _by_squaring(matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from hsicreg._cpu.loops.small_matrices import leading_by_squaring

    n_matrices, size, _ = matrices.shape
    values, vectors = np.empty((n_matrices, count)), np.empty((n_matrices, count, size))
    leading_by_squaring(matrices, values, vectors, packed_zeros(2 * size * -(-size // 8)))
    return values.T, vectors.T
