"""The fit's objective over linear maps Y = (X - mean) W."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh, svd

from hsicreg._cpu.memory import require_memory
from hsicreg.errors import InputError
from hsicreg.fitting.feasibility import check_axes_determined
from hsicreg.fitting.fit import Fit
from hsicreg.fitting.placement import axis_signs
from hsicreg.fitting.weights import unit_lambda
from hsicreg.linalg.rows import Matrix, column_means, dense, squared_norms
from hsicreg.terms.choice import weights_of

# Below this share of the largest, an eigenvalue counts as zero.
_NEGLIGIBLE = 1e-11


@dataclass(frozen=True, eq=False)
class LinearResult:
    """`components` is Wᵀ. `values` holds every eigenvalue, and `residuals` the wanted ones'."""

    mean: np.ndarray
    components: np.ndarray
    values: np.ndarray
    residuals: np.ndarray
    lambdas: dict[str, float]


def solve_linear(fit: Fit, constraint: str, rank: int | None) -> LinearResult:
    if len(fit.core.strays):
        # One far row would take a principal axis.
        rows = replace(fit.rows, graph=None).take(fit.core.rows)
        graph = fit.core_graph(fit.neighborhoods.width)
        fit = Fit(replace(rows, graph=graph), fit.settings, fit.stages)
    X, d = fit.rows.X, fit.settings.n_components
    with fit.stages.timed("principal axes"):
        scores, axes = _basis(X, d, constraint, rank)
    L = fit.local_matrix()
    masses = L.diagonal() if constraint == "degree" and L is not None else fit.mass
    if masses is not None and constraint != "components":
        turn = _whitener(scores[fit.core.rows], masses)
        scores, axes = scores @ turn, axes @ turn
    matrix, lambdas = _reduced_objective(fit, L, scores)
    with fit.stages.timed("solve"):
        values, vectors = eigh(matrix)
    if L is None:
        check_axes_determined(values, d)
    vectors = vectors[:, :d]
    components = (axes @ vectors * axis_signs(scores @ vectors)).T
    residuals = np.linalg.norm(matrix @ vectors - vectors * values[:d], axis=0)
    return LinearResult(column_means(X), components, values, residuals, lambdas)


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


def _reduced_objective(fit: Fit, L: Matrix, Z: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
    """Zᵀ B Z, and the λ of each regularizer."""
    terms, d = fit.settings.regularizers, fit.settings.n_components
    levels: np.ndarray = np.zeros(Z.shape[1])
    matrix = np.diag(levels)
    if L is not None:
        core = Z[fit.core.rows]
        matrix += core.T @ (L @ core)
        levels = np.linalg.eigvalsh(matrix)
        levels[levels < 1e-14 * L.diagonal().max() * squared_norms(core.T).max()] = 0
    local = fit.local if levels.any() else None

    def gap() -> float:
        return float(max(levels[min(d, len(levels) - 1)], levels[levels > 0][0]))

    lambdas = weights_of(terms)
    for label in [label for label, weight in lambdas.items() if weight]:
        reduced = Z.T @ (fit.operator(label) @ Z)
        if fit.settings.scaling == "relative":
            strength, mean = partial(_strengths, reduced), float(levels.mean())
            lambdas[label] *= unit_lambda(terms[label], local, d, strength, gap, mean)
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
