"""Refuses a fit that is impossible or cannot fit in memory, and a solution that is not one."""

import warnings

import numpy as np

from hsicreg._cpu.memory import require_memory
from hsicreg.errors import ConvergenceError, EmbeddingWarning, InputError
from hsicreg.spectral import Solution, require_solver_memory

# Sparse matrices are indexed with 32 bits.
MAX_PATCH_ENTRIES = 2**31 - 1
# A residual within this factor of its limit still gives usable axes.
_USABLE_EXCESS = 1e4


def check_rows(n_samples: int, n_distinct: int, k: int | None) -> None:
    """`k` is the local term's number of neighbours, if there is a local term."""
    if n_distinct == 1:
        raise InputError(
            f"All {n_samples} rows of X are equal, so there is nothing to embed. "
            "At least 2 must differ: check which columns were passed."
        )
    if k is None or k >= n_samples:
        return
    # Patches overlap, so a row of L has far fewer than k² entries: about 4k on a surface.
    entries = n_samples * min(n_samples, 8 * k)
    purpose = f"A local term with n_neighbors={k} on {n_samples:,} rows"
    require_memory(30 * entries + 100 * k**2, purpose, "Lower n_neighbors.")
    if entries > MAX_PATCH_ENTRIES:
        raise InputError(f"{purpose} is past the limit of 2³¹ entries. Lower n_neighbors.")


def check_eigenproblem(n_samples: int, n_distinct: int, d: int, solver: str) -> None:
    if d >= n_distinct:
        raise InputError(
            f"n_components={d} must be below the number of distinct rows, {n_distinct} "
            f"(n_samples={n_samples}). Lower n_components, or give more samples."
        )
    require_solver_memory(solver, n_distinct, d)


def check_solution(solution: Solution, has_local: bool) -> None:
    if not solution.converged:
        worst = np.argmax(solution.residuals / solution.limits)
        residual, limit = solution.residuals[worst], solution.limits[worst]
        message = (
            f"The solver did not converge in {solution.iterations} iterations: axis "
            f"{worst + 1} has a residual of {residual:.1e}, where {limit:.1e} is needed. "
            "Raise n_neighbors or a regularizer's weight, or use solver='dense'."
        )
        if not residual < _USABLE_EXCESS * limit:
            raise ConvergenceError(message)
        warnings.warn(message, EmbeddingWarning, stacklevel=2)
    if not has_local:
        check_axes_determined(solution.values, solution.count, solution.rounding)


def check_axes_determined(values: np.ndarray, d: int, rounding: float = 0.0) -> None:
    """Without a local term, an axis whose eigenvalue is zero would be arbitrary."""
    rank = int(np.sum(np.abs(values[:d]) > max(1e-11 * np.abs(values).max(), rounding)))
    if rank < d:
        raise InputError(
            f"With local=None the regularizers determine only {rank} axes, fewer than "
            f"n_components={d}. Lower n_components, or add a local term."
        )
