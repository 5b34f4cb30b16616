"""Linear algebra on thousands of tiny matrices at once.

LAPACK spends microseconds on each call. Here the matrices are stacked along the last axis, so that
each step of the algorithm is one operation on long vectors.
"""

from itertools import combinations

import numpy as np

from hsicreg._cpu.packing import packed_zeros

# Above this size a sweep has too many rotations to beat LAPACK.
_JACOBI_SIZE = 3
# Sweeps converge quadratically, and 4 are the rule.
_MOST_SWEEPS = 12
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
    if len(matrices) > _JACOBI_SIZE:
        values, vectors = np.linalg.eigh(matrices.transpose(2, 0, 1))
        return values.T[::-1][:count], vectors.transpose(1, 2, 0)[:, ::-1][:, :count]
    values, vectors = _jacobi(matrices)
    order = np.argsort(-values, axis=0)[:count]
    return np.take_along_axis(values, order, 0), np.take_along_axis(vectors, order[None], 1)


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


def _jacobi(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = len(matrices)
    traces = np.einsum("iim->m", matrices)
    A = matrices / np.where(traces > 0, traces, 1)
    vectors = np.repeat(np.eye(size)[:, :, None], len(traces), axis=2)
    pairs = list(combinations(range(size), 2))
    for _ in range(_MOST_SWEEPS):
        if all(np.abs(A[pair]).max() < 1e-17 for pair in pairs):
            break
        for p, q in pairs:
            half_gap, off = (A[q, q] - A[p, p]) / 2, A[p, q]
            reach = np.sqrt(half_gap * half_gap + off * off) + 1e-100
            tangent = off / (half_gap + np.copysign(reach, half_gap))
            cosine = 1 / np.sqrt(1 + tangent * tangent)
            sine, shift = tangent * cosine, tangent * off
            A[p, p] -= shift
            A[q, q] += shift
            A[p, q] = A[q, p] = 0
            for r in set(range(size)) - {p, q}:
                A[r, p], A[r, q] = _rotated(A[r, p], A[r, q], cosine, sine)
                A[p, r], A[q, r] = A[r, p], A[r, q]
            vectors[:, p], vectors[:, q] = _rotated(vectors[:, p], vectors[:, q], cosine, sine)
    return np.einsum("iim->im", A) * traces, vectors


def _rotated(
    first: np.ndarray, second: np.ndarray, cosine: np.ndarray, sine: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return cosine * first - sine * second, sine * first + cosine * second
