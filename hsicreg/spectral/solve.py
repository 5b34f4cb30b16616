"""The solving stage: B's smallest eigenvectors, solved again for as long as they hold a spike."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hsicreg.errors import ConvergenceError, EmbeddingWarning, InputError
from hsicreg.linalg.operators import WeightedSum, centred
from hsicreg.linalg.rows import EXACT_LIMIT
from hsicreg.spectral.bracing import EFFORTS, Brace, add_brace, without_spikes
from hsicreg.spectral.deflated import Start
from hsicreg.spectral.matrices import LocalMatrix
from hsicreg.spectral.placement import place_all_rows
from hsicreg.spectral.solution import Solution
from hsicreg.spectral.spikes import find_spikes
from hsicreg.spectral.weights import Objective
from hsicreg.stages import Stages

# An axis belongs to the labels if their term gives it this share of L's mean diagonal.
_LABELS_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Embedding:
    """`coordinates` has every row, and the `solution` of `B` only the kept ones.

    `spikes` holds the rows of each axis that still rests on a few. `is_tied` says that more than
    d of L's eigenvalues cannot be told from zero.
    """

    coordinates: np.ndarray
    B: Objective
    solution: Solution
    is_tied: bool
    spikes: dict[int, np.ndarray]


def smallest(B: Objective, start: Start, roughly: bool) -> Solution:
    extra = WeightedSum(parts) if (parts := list(B.parts().values())) else None
    problem, d = B.local.eigenproblem, B.settings.n_components
    return (problem.eigenvalues if roughly else problem.smallest)(d, extra, start)


def solve(
    B: Objective,
    stages: Stages,
    smallest: Callable[[Objective, Start, bool], Solution] = smallest,
    add_brace: Callable[..., LocalMatrix | None] = add_brace,
) -> Embedding:
    """A weight path passes its own `smallest` and `add_brace`, which remember earlier work."""
    if B.local.term is None and not B.parts():
        raise InputError(
            "With local=None and no regularizer of non-zero weight there is nothing to solve. "
            "Choose a local term, or add a regularizer."
        )

    def attempt(B: Objective, start: Start, may_stop: bool) -> Embedding:
        start = [*B.known_directions(), *start]
        # On large data a spike shows long before the solve would end.
        if may_stop and _expects_spike(B):
            if (rough := _embedding(B, smallest(B, start, True))).spikes:
                return rough
            start = [rough.solution.vectors]
        return _embedding(B, smallest(B, start, False))

    efforts = () if B.settings.as_published else EFFORTS
    with stages.timed("solve"):
        found = attempt(B, (), may_stop=bool(efforts))
        for effort in efforts:
            if found.is_tied or not found.spikes:
                break
            gap = B.local.measure_gap(stages)
            brace = Brace.against(found.spikes, found.solution, B.local.kept, gap, effort)
            braced = add_brace(B.local, brace, tuple(B.strengths.values()), B.needs_gap, stages)
            if braced is None:
                break
            B = replace(B, local=braced)
            found = attempt(B, [without_spikes(found.solution.vectors)], may_stop=True)
        if found.solution.is_rough:
            return _embedding(B, smallest(B, [found.solution.vectors], False))
    return found


def check_axes_determined(values: np.ndarray, d: int, rounding: float = 0.0) -> None:
    """Without a local term, an axis whose eigenvalue is zero would be arbitrary."""
    rank = int(np.sum(np.abs(values[:d]) > max(1e-11 * np.abs(values).max(), rounding)))
    if rank < d:
        raise InputError(
            f"With local=None the regularizers determine only {rank} axes, fewer than "
            f"n_components={d}. Lower n_components, or add a local term."
        )


def _embedding(B: Objective, solution: Solution) -> Embedding:
    local, is_tied = B.local, _is_tied(B, solution)
    if not (solution.converged or is_tied):
        message = (
            f"The solver did not converge in {solution.iterations} iterations: "
            f"{solution.worst_residual()}. Raise n_neighbors or a regularizer's weight, or use "
            "solver='dense'."
        )
        if not solution.is_usable:
            raise ConvergenceError(message)
        warnings.warn(message, EmbeddingWarning, stacklevel=2)
    if local.term is None:
        check_axes_determined(solution.values, solution.count, solution.rounding)
    vectors = solution.vectors[:, : solution.count]
    Y = place_all_rows(vectors, local.kept, local.eigenproblem.mass)
    spikes = {
        axis: rows
        for axis, rows in (find_spikes(Y) if local.term else {}).items()
        if not _belongs_to_labels(B, centred(vectors[:, [axis]]))
    }
    return Embedding(Y, B, solution, is_tied, spikes)


def _expects_spike(B: Objective) -> bool:
    """Whether L's own eigenvectors hold one. On small data all solvers must name the same rows."""
    gap, problem = B.local.gap, B.local.eigenproblem
    if gap is None or gap.is_tied or problem.size <= EXACT_LIMIT or problem.n_pieces > 1:
        return False
    return bool(find_spikes(gap.vectors[:, : len(gap.leading)]))


def _is_tied(B: Objective, solution: Solution) -> bool:
    if B.parts():
        return bool(B.local.gap and B.local.gap.is_tied and solution.converged)
    return bool(np.any(solution.values[solution.count :][:1] <= solution.rounding))


def _belongs_to_labels(B: Objective, axis: np.ndarray) -> bool:
    """Labels may give an axis to a small class, and that is no fault."""
    pull = sum(
        -value * np.vdot(axis, R @ axis)
        for label, (value, R) in B.parts().items()
        if B.regularizers[label].term.relative_to == "diagonal"
    )
    return bool(pull > _LABELS_SHARE * B.local.eigenproblem.mean_diagonal)
