"""Runs a term and checks what it returns, cheaply, so that a fault is blamed on its package."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.threads import threaded_blas
from hsicreg.errors import InputError
from hsicreg.hooks.registry import blamed_on, fault
from hsicreg.linalg.operators import Operator, Squared, ThreadedSparse, noise
from hsicreg.linalg.rows import Matrix
from hsicreg.terms.base import LocalTerm, Regularizer, Reward, Term
from hsicreg.terms.problem import Problem

# Relative to the matrix's size. Loose enough for a term computed in single precision.
_TOLERANCE = 1e-6


def local_matrix(term: LocalTerm, problem: Problem) -> Matrix:
    return _checked_matrix(term, _call(term, term.matrix, problem), problem)


def brace(term: LocalTerm, problem: Problem, rows: np.ndarray, lift: float, gap: float) -> Matrix:
    result = _call(term, lambda problem: term.brace(problem, rows, lift, gap), problem)
    return None if result is None else _checked_matrix(term, result, problem)


def review(term: LocalTerm, problem: Problem, Y: np.ndarray) -> str | None:
    return _call(term, lambda problem: term.review(problem, Y), problem)


def _checked_matrix(term: LocalTerm, result: Any, problem: Problem) -> Matrix:
    if not (sp.issparse(result) or isinstance(result, np.ndarray)):
        raise fault(term, f"returned {type(result).__name__}, not a sparse matrix")
    _check_shape(term, result, problem)
    matrix = result if _is_true_square(result) else sp.csr_array(result, dtype=np.float64)
    sums, diagonal = _check_symmetry(term, ThreadedSparse(matrix)), matrix.diagonal()
    if np.abs(sums).max() > 10 * _TOLERANCE * np.abs(diagonal).max():
        raise fault(term, "returned a matrix whose rows do not sum to 0")
    if diagonal.min() < -_TOLERANCE * diagonal.max() or diagonal.max() <= 0:
        raise fault(term, "returned a matrix that is zero or not positive semi-definite")
    return matrix


def local_mass(term: LocalTerm, problem: Problem) -> np.ndarray | None:
    result = _call(term, term.mass, problem)
    if result is None:
        return None
    mass = np.asarray(result.diagonal() if sp.issparse(result) else result, dtype=np.float64)
    if mass.shape != (problem.n_samples,):
        raise fault(term, f"returned a mass of shape {mass.shape}, not {(problem.n_samples,)}")
    if not np.all(np.isfinite(mass) & (mass > 0)):
        raise fault(term, "returned a mass that is not positive and finite in every row")
    return mass


def chosen_term(term: LocalTerm, problem: Problem) -> LocalTerm:
    result = _call(term, term.choose, problem)
    if not isinstance(result, LocalTerm):
        raise fault(term, f"chose {result!r}, which is not a LocalTerm")
    return result


def regularizer_operator(term: Regularizer, problem: Problem) -> Operator:
    result = _call(term, term.operator, problem)
    if sp.issparse(result):
        result = sp.csr_array(result, dtype=np.float64)
    elif isinstance(result, np.ndarray):
        result = np.asarray(result, dtype=np.float64)
    elif not (hasattr(result, "shape") and hasattr(result, "__matmul__")):
        kinds = "LowRank, an array or an operator with `shape` and `@`"
        raise fault(term, f"returned {type(result).__name__}, not {kinds}")
    _check_shape(term, result, problem)
    _check_symmetry(term, result)
    return result


def reward(term: Regularizer, problem: Problem) -> Reward:
    function = _call(term, term.reward, problem)

    def checked(Y: np.ndarray) -> tuple[float, np.ndarray]:
        with blamed_on(term), threaded_blas():
            value, gradient = function(Y)
            value, gradient = float(value), np.asarray(gradient, np.float64)
        if gradient.shape != Y.shape:
            raise fault(term, f"returned a gradient of shape {gradient.shape}, not {Y.shape}")
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            raise fault(term, "returned NaN or infinity")
        return value, gradient

    return checked


@threaded_blas()
def _call(term: Term, method: Callable[[Problem], Any], problem: Problem) -> Any:
    if term.needs_labels and problem.y is None:
        raise InputError(
            f"{type(term).__name__} requires y to be passed, but the target y is None. "
            "Pass labels to fit, or remove that term."
        )
    with blamed_on(term):
        return method(problem.reseeded())


def _is_true_square(result: Any) -> bool:
    """False too if the matrix was changed after it was squared."""
    if not isinstance(result, Squared) or result.root is None or result.dtype != np.float64:
        return False
    probe = noise(result.shape[0])
    return bool(np.isclose(probe @ (result @ probe), np.sum((result.root @ probe) ** 2), atol=0))


def _check_shape(term: Term, operator: Operator, problem: Problem) -> None:
    expected = problem.n_samples, problem.n_samples
    if tuple(operator.shape) != expected:
        raise fault(term, f"returned shape {tuple(operator.shape)}, not {expected}")


def _check_symmetry(term: Term, operator: Operator) -> np.ndarray:
    """Returns the rows' sums, which the same product gives."""
    probes = noise(operator.shape[0], 3)
    probes[:, 2] = 1
    images = np.asarray(operator @ probes)
    if images.shape != probes.shape:
        raise fault(term, f"returned an operator that maps shape {probes.shape} to {images.shape}")
    if not np.isfinite(images).all():
        raise fault(term, "returned NaN or infinity")
    forms = probes.T @ images
    if abs(forms[0, 1] - forms[1, 0]) > 10 * _TOLERANCE * np.linalg.norm(images[:, :2]):
        raise fault(term, "returned a matrix that is not symmetric")
    return images[:, 2]
