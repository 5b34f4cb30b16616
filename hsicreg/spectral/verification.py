"""Runs a solver and judges its result, so that no solver vouches for itself."""

from dataclasses import replace
from typing import Any

import numpy as np

from hsicreg._cpu.threads import threaded_blas
from hsicreg.errors import ConvergenceError
from hsicreg.hooks.interfaces import Solver
from hsicreg.hooks.registry import blamed_on, fault, registry
from hsicreg.linalg.rows import EXACT_LIMIT
from hsicreg.spectral.deflated import Deflated
from hsicreg.spectral.solution import Solution
from hsicreg.spectral.solvers import Eigenpairs, IterativeSolver

# Loose enough for a solver that works in single precision.
_ORTHONORMAL = 1e-4


def run_solver(solver: Solver, B: Deflated, k: int) -> Solution:
    with blamed_on(solver), threaded_blas():
        found = solver.smallest(B, k)
    is_ours = isinstance(found, Eigenpairs)
    pairs = found if isinstance(found, Eigenpairs) else _well_formed(solver, found, B, k)
    accuracy = B.accuracy if is_ours else replace(B.accuracy, values_only=False)
    if pairs.method == "dense" or not is_ours:
        # A direct method's rounding grows with the size.
        accuracy = replace(accuracy, rounding=accuracy.rounding * np.sqrt(B.shape[0]))
    solution = accuracy.judge(
        B.operator, B.deflate, pairs.values, pairs.vectors, pairs.method, pairs.iterations
    )
    if not is_ours:
        _check_eigenpairs(solver, solution, B)
    return solution


def _well_formed(solver: Solver, found: Any, B: Deflated, k: int) -> Eigenpairs:
    with blamed_on(solver):
        values, vectors = (np.array(each, np.float64, order="C") for each in found)
    if (values.shape, vectors.shape) != (expected := ((k,), (B.shape[0], k))):
        raise fault(solver, f"returned shapes {(values.shape, vectors.shape)}, not {expected}")
    if not (np.isfinite(values).all() and np.isfinite(vectors).all()):
        raise fault(solver, "returned NaN or infinity")
    name = registry().name_of(type(solver)) or type(solver).__name__
    return Eigenpairs(values, vectors, name)


def _check_eigenpairs(solver: Solver, solution: Solution, B: Deflated) -> None:
    values, vectors = solution.values, solution.vectors
    if not solution.is_usable:
        what = f"returned vectors that are not B's eigenvectors: {solution.worst_residual()}"
        raise ConvergenceError(*fault(solver, what).args)
    if (np.diff(values) < -solution.rounding).any():
        raise fault(solver, "returned eigenvalues that are not ascending")
    B.deflate(vectors)
    if np.abs(vectors.T @ vectors - np.eye(len(values))).max() > _ORTHONORMAL:
        raise fault(solver, "returned vectors that are not orthonormal, or not the smallest")
    # Residuals show that these are eigenpairs, and not that they are the smallest.
    if B.shape[0] <= EXACT_LIMIT:
        count = solution.count
        least = IterativeSolver().smallest(B, len(values)).values[:count]
        if (least < values[:count] - np.maximum(solution.limits, 2 * solution.residuals)).any():
            raise fault(solver, f"missed an eigenvalue: it gave {values[:count]}, not {least}")
