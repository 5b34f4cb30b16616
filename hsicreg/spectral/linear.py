"""The fit's objective over linear maps Y = (X - mean) W."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh, svd

from hsicreg._cpu.memory import require_memory
from hsicreg.errors import InputError
from hsicreg.linalg.rows import Matrix, column_means, dense, squared_norms
from hsicreg.settings import Settings
from hsicreg.spectral.matrices import LocalMatrix, RegularizerMatrix
from hsicreg.spectral.placement import axis_signs
from hsicreg.spectral.solve import check_axes_determined
from hsicreg.spectral.weights import measured_rank, unit_lambda
from hsicreg.stages import Stages
from hsicreg.terms.base import LocalTerm
from hsicreg.terms.choice import weights_of

# Below this share of the largest, an eigenvalue counts as zero.
_NEGLIGIBLE = 1e-11


@dataclass(frozen=True, eq=False)
class LinearSolution:
    """`components` is Wᵀ. `values` holds every eigenvalue, and `residuals` the wanted ones'."""

    mean: np.ndarray
    components: np.ndarray
    values: np.ndarray
    residuals: np.ndarray
    lambdas: dict[str, float]
    local: LocalTerm | None


def solve_linear(
    X: Matrix,
    local: LocalMatrix,
    regularizers: dict[str, RegularizerMatrix],
    settings: Settings,
    constraint: str,
    rank: int | None,
    stages: Stages,
) -> LinearSolution:
    d, problem = settings.n_components, local.eigenproblem
    with stages.timed("principal axes"):
        scores, axes = _basis(X, d, constraint, rank)
    masses = problem.local_diagonal() if constraint == "degree" else problem.mass
    if masses is not None and constraint != "components":
        turn = _whitener(scores[local.kept.rows], masses)
        scores, axes = scores @ turn, axes @ turn
    with stages.timed("solve"):
        matrix, lambdas = _reduced_objective(local, regularizers, settings, scores)
        values, vectors = eigh(matrix)
    if local.term is None:
        check_axes_determined(values, d)
    vectors = vectors[:, :d]
    components = (axes @ vectors * axis_signs(scores @ vectors)).T
    residuals = np.linalg.norm(matrix @ vectors - vectors * values[:d], axis=0)
    return LinearSolution(column_means(X), components, values, residuals, lambdas, local.term)


def _basis(X: Matrix, d: int, constraint: str, rank: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Z = (X - mean) A and A, where AᵀA = I under "components" and otherwise ZᵀZ = I."""
    default = None if constraint == "components" else max(X.shape[0] // 4, d)
    scores, axes = _principal_components(X, rank or default)
    if d > axes.shape[1]:
        raise InputError(
            f"n_components={d} is above the {axes.shape[1]} directions that X spans "
            f"(n_features={X.shape[1]}, rank={rank}). Lower n_components."
        )
    if constraint == "components":
        return scores, axes
    lengths = np.linalg.norm(scores, axis=0)
    return scores / lengths, axes / lengths


def _reduced_objective(
    local: LocalMatrix,
    regularizers: dict[str, RegularizerMatrix],
    settings: Settings,
    Z: np.ndarray,
) -> tuple[np.ndarray, dict[str, float]]:
    """Zᵀ B Z, and the λ of each regularizer."""
    problem, d = local.eigenproblem, settings.n_components
    levels: np.ndarray = np.zeros(Z.shape[1])
    matrix = np.diag(levels)
    if problem.local is not None:
        kept = Z[local.kept.rows]
        matrix += kept.T @ (problem.local @ kept)
        levels = np.linalg.eigvalsh(matrix)
        levels[levels < 1e-14 * problem.local_diagonal().max() * squared_norms(kept.T).max()] = 0
    term = local.term if levels.any() else None

    def gap() -> float:
        return float(max(levels[min(d, len(levels) - 1)], levels[levels > 0][0]))

    lambdas = weights_of(settings.regularizers)
    for label, R in regularizers.items():
        reduced = Z.T @ (R.operator @ Z)
        if settings.scaling == "relative":
            leading = _strengths(reduced, measured_rank(R.term, d))
            lambdas[label] *= unit_lambda(R.term, term, leading, gap, float(levels.mean()))
        matrix -= lambdas[label] * reduced
    return matrix, lambdas


def _strengths(reduced: np.ndarray, rank: int) -> np.ndarray:
    """Infinite for a regularizer that no linear map feels, which so gets λ = 0."""
    sizes = np.sort(np.abs(np.linalg.eigvalsh(reduced)))[::-1]
    sizes = sizes[sizes > _NEGLIGIBLE * sizes[0]]
    return sizes[:rank] if len(sizes) else np.array([np.inf])


def _principal_components(X: Matrix, rank: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The leading scores and axes along which X varies at all."""
    smaller = min(X.shape)
    needed = 24 * sum(X.shape) * min(smaller, rank or smaller) + 32 * smaller**2
    require_memory(needed, "The principal axes of X", "Set `rank`, or use fewer features.")
    mean = column_means(X)
    if not sp.issparse(X):
        left, lengths, right = svd(X - mean, full_matrices=False, overwrite_a=True)
        kept = np.flatnonzero(lengths > 1e-10 * lengths[0])[:rank]
        return left[:, kept] * lengths[kept], right[kept].T
    if X.shape[1] == smaller:
        variances, axes = eigh(dense(X.T @ X) - X.shape[0] * np.outer(mean, mean))
        axes = axes[:, variances > _NEGLIGIBLE * variances[-1]][:, ::-1][:, :rank]
    else:
        along = X @ mean
        variances, left = eigh(dense(X @ X.T) - along - along[:, None] + mean @ mean)
        axes = X.T @ left[:, variances > _NEGLIGIBLE * variances[-1]][:, ::-1][:, :rank]
        axes /= np.linalg.norm(axes, axis=0)
    return X @ axes - mean @ axes, axes


def _whitener(scores: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """T such that Z T is orthonormal under the weights `degrees`."""
    spreads, turn = eigh(scores.T * degrees @ scores)
    return turn / np.sqrt(spreads.clip(_NEGLIGIBLE * spreads[-1]))
