"""Checks for the authors of plugins."""

import warnings
from copy import deepcopy
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp
from scipy.linalg import subspace_angles
from sklearn.base import clone

from hsicreg.errors import ConvergenceError, EmbeddingWarning, PluginError
from hsicreg.estimators.embedding import RegularizedEmbedding
from hsicreg.linalg.operators import centred, to_dense
from hsicreg.terms.base import LocalTerm, Regularizer
from hsicreg.terms.output import chosen_term, fault, local_mass, local_matrix, regularizer_operator
from hsicreg.terms.problem import Problem
from hsicreg.terms.registry import registry

__all__ = ["check_term"]

# Relative to the matrix's size. Loose enough for a term computed in single precision.
_ROUNDING = 1e-6
_SOLVER_AGREEMENT = 1e-3


class _FailedCheck(PluginError, AssertionError):
    """Test runners count an AssertionError as a failure, and anything else as a crash."""


def check_term(term: Any, X: Any = None, y: Any = None, **settings: Any) -> None:
    """Raise `PluginError`, which says what is wrong, unless a term keeps its contract.

    Checks the shape, symmetry, definiteness, the null vector of a local term, determinism, that
    the inputs and the term's fields are untouched, and that both solvers give one embedding.
    The solvers accept an indefinite regularizer, so that gets only a warning.

    Parameters
    ----------
    term : a term, its class or its registered name
    X, y : a few hundred samples to try it on. By default, 200 points of a bent sheet in 3 classes.
    settings : `n_components`, `n_neighbors` or `metric`, if the term needs others than the default,
        and `covariates`, if it reads any
    """
    term = _instance(term)
    if X is None:
        X, classes = _bent_sheet()
        y = classes if y is None else y
    try:
        matrix = _evaluate(term, X, y, settings)
        _check_matrix(term, matrix)
        for again in (term, clone(term)):
            if not _is_small(_evaluate(again, X, y, settings) - matrix, matrix, 1e-12):
                raise fault(term, "is not deterministic; draw random numbers from `problem.rng`")
        _check_solvers(term, X, y, settings)
    except PluginError as error:
        raise _FailedCheck(*error.args) from error.__cause__


def _instance(term: Any) -> LocalTerm | Regularizer:
    if isinstance(term, str):
        found = registry()
        term = found.local_term(term) if term in found.local_terms else found.regularizer(term)
    if isinstance(term, type) and issubclass(term, LocalTerm | Regularizer):
        term = term()
    if not isinstance(term, LocalTerm | Regularizer):
        raise _FailedCheck(f"{term!r} is neither a LocalTerm nor a Regularizer.")
    return deepcopy(term)


def _bent_sheet() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    along, across = rng.random((2, 200))
    X = np.c_[np.cos(3 * along), np.sin(3 * along), across] + rng.normal(0, 0.01, (200, 3))
    return X, (3 * along).astype(int)


def _evaluate(
    term: LocalTerm | Regularizer, X: Any, y: Any, settings: dict[str, Any]
) -> np.ndarray:
    """The term's matrix, dense, from inputs of its own that must come back as they were."""
    problem = Problem(deepcopy(X), None if y is None else np.array(y), **deepcopy(settings))
    before = _inputs(term, problem)
    if isinstance(term, LocalTerm):
        chosen = chosen_term(term, problem)
        local_mass(chosen, problem)
        matrix = to_dense(local_matrix(chosen, problem))
    else:
        matrix = np.array(to_dense(regularizer_operator(term, problem)))
    for name, digest in _inputs(term, problem).items():
        if digest != before[name]:
            raise fault(term, f"changed {name}, which must stay untouched; work on a copy")
    return matrix


def _inputs(term: LocalTerm | Regularizer, problem: Problem) -> dict[str, str]:
    X: Any = None if problem.n_features is None else problem.X
    return {
        "problem.X": joblib.hash(X.toarray() if sp.issparse(X) else X),
        "problem.y": joblib.hash(problem.y),
        "problem.covariates": joblib.hash(dict(problem.covariates)),
        "problem.graph": joblib.hash((problem.graph.indices, problem.graph.distances)),
        "its own attributes": joblib.hash(vars(term)),
    }


def _check_matrix(term: LocalTerm | Regularizer, matrix: np.ndarray) -> None:
    if not _is_small(matrix - matrix.T, matrix):
        raise fault(term, "returned a matrix that is not symmetric")
    is_local = isinstance(term, LocalTerm)
    if is_local and not _is_small(matrix.sum(axis=1), matrix):
        raise fault(term, "returned a matrix whose rows do not sum to 0")
    values = np.linalg.eigvalsh(centred(centred(matrix).T))
    if not _is_small(min(values[0], 0), values):
        error = fault(
            term,
            "returned a matrix that is not positive semi-definite: its eigenvalues run from "
            f"{values[0]:.3g} to {values[-1]:.3g}",
        )
        if is_local:
            raise error
        warnings.warn(str(error), EmbeddingWarning, stacklevel=3)


def _check_solvers(term: LocalTerm | Regularizer, X: Any, y: Any, settings: dict[str, Any]) -> None:
    local, regularizers = (term, []) if isinstance(term, LocalTerm) else ("ltsa", [term])
    settings = dict(settings)
    covariates = settings.pop("covariates", None)
    model = RegularizedEmbedding(local=local, regularizers=regularizers, **settings)
    try:
        dense, iterative = (
            clone(model).set_params(solver=solver).fit(X, y, covariates=covariates)
            for solver in ("dense", "iterative")
        )
    except ConvergenceError as error:
        raise fault(term, f"defeats a solver. {error}".rstrip(".")) from error
    angle = subspace_angles(dense.embedding_, iterative.embedding_).max()
    if angle > _SOLVER_AGREEMENT:
        raise fault(
            term,
            f"gives embeddings {angle:.2g} radians apart under the dense and the iterative solver "
            f"(eigenvalues {dense.eigenvalues_} and {iterative.eigenvalues_}). Either its product "
            "with a block differs from its matrix, or it leaves the axes tied on this X",
        )


def _is_small(error: Any, reference: np.ndarray, tolerance: float = _ROUNDING) -> bool:
    return bool(np.abs(error).max() <= tolerance * np.abs(reference).max())
