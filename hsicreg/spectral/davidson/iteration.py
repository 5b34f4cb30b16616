"""Block Davidson with locally optimal restarts (GD+k; Stathopoulos, 2007).

Each step adds the preconditioned residuals to a search space and takes the best vectors in it.
The preconditioner only suggests directions, so it may be crude or in single precision: values
and residuals always come from the operator itself.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hsicreg.linalg.operators import Operator, noise
from hsicreg.linalg.products import tall_product
from hsicreg.spectral.davidson.search_space import SearchSpace, column_lengths
from hsicreg.spectral.mass import Deflation
from hsicreg.spectral.solution import Accuracy


class Progress(NamedTuple):
    """The steps so far, and the block's largest eigenvalue.

    With many eigenvalues near zero, the projection's rounding hides small errors in the vectors.
    A polishing step subtracts the directions as they are, so they must not overshoot.
    """

    step: int
    last: float
    is_polishing: bool


# (residuals of length 1, their eigenvalues, progress) -> a direction for each.
# It may write over the residuals.
Preconditioner = Callable[[np.ndarray, np.ndarray, Progress], np.ndarray]


class Found(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    steps: int


# Most solves take under 30 steps, and near ties a few hundred.
MAX_ITERATIONS = 600
# Give up when the worst residual has not halved for this many steps.
_PATIENCE = 100
# Polish after this many such steps, if the residuals are within this factor of rounding. Curves,
# surfaces with 4 neighbours and barely linked clusters never converge without it.
_POLISH_AFTER, _NEAR_ROUNDING = 3, 1e5
# Within this factor, what is left is mostly rough, and a few products remove it. That halves the
# steps for a line of 20,000 rows.
_AT_ROUNDING, _RELAXING_STEPS = 10, 3
# A larger search space saves a third of the time for LLE on a solid, and is worth this memory.
_ROOMY_BYTES = 2**28


def space_size(block: int, size: int) -> int:
    """Three blocks are the least: the best vectors, the last step's and the new directions."""
    roomy = 4 * block if block > 32 else max(5 * block, 30)
    return max(3 * block, min(roomy, _ROOMY_BYTES // (16 * size)))


def davidson(
    operator: Operator,
    precondition: Preconditioner | None,
    deflate: Deflation,
    starts: Iterable[np.ndarray],
    block: int,
    accuracy: Accuracy,
    capacity: int | None = None,
) -> Found:
    """The `block` smallest eigenpairs, from a search space of up to `capacity` vectors.

    Each start is at most a block wide, and is written over. Noise makes up for too few.
    Blocks are large, so each is deleted once it is used.
    """
    space = SearchSpace(operator, deflate, capacity or space_size(block, operator.shape[0]))
    for start in starts:
        if space.size + start.shape[1] > space.capacity:
            space.shrink(np.linalg.eigh(space.projection)[1][:, : space.capacity - start.shape[1]])
        space.extend(start)
        del start
    if space.size < block:
        space.extend(noise(operator.shape[0], block))
    previous = np.empty((0, 0))
    earlier, best, best_step = np.full(block, np.inf), np.inf, 0
    is_polishing, has_relaxed, before = False, False, np.inf
    for step in range(MAX_ITERATIONS + 1):
        all_values, all_mixing = np.linalg.eigh(space.projection)
        values, mixing = all_values[:block], all_mixing[:, :block]
        residuals = space.residuals(mixing, values)
        lengths = column_lengths(residuals)
        if accuracy.has_settled(earlier, values, lengths):
            break
        # The margin leaves room for the final check, which starts from fresh products.
        excess = lengths / (accuracy.limits(values) - 0.3 * accuracy.rounding) / 0.99
        worst = excess[: accuracy.count + (not accuracy.values_only)].max()
        if worst < best / 2:
            best, best_step = worst, step
        if worst <= 1 or step == MAX_ITERATIONS or step - best_step > _PATIENCE:
            break
        active, to_rounding = excess > 1, lengths[: accuracy.count].max() / accuracy.rounding
        if step > best_step and to_rounding < _AT_ROUNDING and not has_relaxed:
            residuals, vectors = residuals[:, active], space.combine(mixing)
            vectors[:, active] -= _relaxation(operator, deflate, residuals, values[active])
            space.restart(vectors)
            previous, has_relaxed = np.empty((0, 0)), True
            continue
        if is_polishing:
            is_polishing = worst < before
        elif precondition and step > best_step and (step - best_step) % _POLISH_AFTER == 0:
            is_polishing = to_rounding < _NEAR_ROUNDING
        progress = Progress(step, values[-1], is_polishing)
        earlier, before = values, worst
        # Single precision has a narrow range.
        normalising = np.diag(1 / lengths.clip(1e-300))
        if precondition and is_polishing:
            changes = precondition(tall_product(residuals, normalising), values, progress) * lengths
            space.restart(space.combine(mixing) - changes)
            previous = np.empty((0, 0))
            continue
        if space.size + active.sum() > space.capacity:
            room = space.capacity - active.sum() - previous.shape[1]
            kept = _restart_basis(all_mixing[:, : min(block + block // 2, room)], previous)
            space.shrink(kept)
            mixing = kept.T @ mixing
        previous = mixing[:, active]
        directions = tall_product(residuals, normalising[:, active])
        del residuals
        if precondition is not None:
            directions = precondition(directions, values[active], progress)
        if not space.extend(directions):
            break
        del directions
    return Found(values, space.combine(mixing), step)


def _relaxation(
    operator: Operator, deflate: Deflation, residuals: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Changes that shorten each residual. Unlike a projection's, their steps see tiny errors."""
    changes = np.zeros(residuals.shape)
    for _ in range(_RELAXING_STEPS):
        images = operator @ residuals - residuals * values
        deflate(images)
        squares = column_lengths(images) ** 2
        steps = np.einsum("ij,ij->j", residuals, images) / squares.clip(1e-300)
        changes += steps * residuals
        residuals = residuals - steps * images
    return changes


def _restart_basis(leading: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """The best vectors and the last step's, which keep the search's momentum."""
    padded = np.zeros((len(leading), previous.shape[1]))
    padded[: len(previous)] = previous
    return np.linalg.qr(np.hstack([leading, padded]))[0]
