"""Minimises KL(P ‖ Q) - Σ λᵢ ρᵢ by Adam."""

from collections.abc import Callable, Collection

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.loops.descent import ROWS_A_TASK, take_step
from hsicreg._cpu.threads import map_threads, slices
from hsicreg.map.balance import Balance
from hsicreg.map.declared import DeclaredReward
from hsicreg.map.dependence import DependenceReward
from hsicreg.map.links import attraction, divergence
from hsicreg.map.repulsion import Repulsion

# Points start this far from their centre, over √N. Clusters can pass each other as the map grows.
_FIRST_RADIUS = 0.07
# The length of a step, over the fourth root of N. Light tails make the map and its steps smaller.
_RATE = 0.16
# The repulsion is sampled from this many points, and from twice as many in the last steps.
_SAMPLES, _LAST_SHARE = 128, 0.3
# The wide forces of ρ change slowly, and so does the tree. Both serve several steps.
_STEPS_A_MEASURE, _STEPS_A_TREE = 3, 12
# Past this multiple of the radius that holds this share of the rows, a spring pulls rows back.
_RIM, _INSIDE, _RIM_STIFFNESS = 1.05, 0.98, 10.0
# Lines of progress in a descent.
_REPORTS = 10


def usual_steps(n_points: int, d: int, balance: Balance) -> int:
    """More on small data, where they cost little, and for few axes, where points must queue."""
    on_small_data = 750 * np.interp(d, (2, 10), (1, 0.55))
    return round(np.interp(n_points, (5_000, 50_000), (on_small_data, balance.steps)))


def descend(
    points: np.ndarray,
    d: int,
    links: sp.csr_array,
    rewards: Collection[DependenceReward | DeclaredReward],
    balance: Balance,
    n_steps: int,
    rng: np.random.Generator,
    say: Callable[[str], None],
) -> float:
    """Moves `points`, whose first d columns are the axes, from a radius of 1. Returns KL(P ‖ Q)."""
    derived = [reward for reward in rewards if isinstance(reward, DependenceReward)]
    declared = [reward for reward in rewards if isinstance(reward, DeclaredReward)]
    points *= _FIRST_RADIUS * len(points) ** 0.5 / balance.tail
    adam, rate = _Adam(points), _RATE * len(points) ** 0.25 / balance.tail
    for step in range(n_steps):
        left = 1 - step / n_steps
        if step % _STEPS_A_MEASURE == 0:
            _centre(points)
            slow = sum((reward.measure(points)[1] for reward in derived), _rim(points))
        if step % _STEPS_A_TREE == 0:
            repulsion = Repulsion(points, d, balance.tail, _SAMPLES * (1 + (left < _LAST_SHARE)))
        # N/4 times the loss's gradient, so that a row's force does not depend on N.
        gradient = attraction(links, points, balance.tail)
        gradient *= balance.pull
        pushes, total = repulsion.sample(points, rng)
        pushes *= len(points) / total
        gradient -= pushes
        gradient -= sum((reward.measure(points)[1] for reward in declared), slow)
        adam.move(gradient, rate * min(1, 2 * left), step)
        if (step + 1) % -(-n_steps // _REPORTS) == 0:
            say(f"layout: step {step + 1} of {n_steps}")
    _centre(points)
    return divergence(links, points, balance.tail, repulsion.sample(points, rng)[1])


class _Adam:
    def __init__(self, points: np.ndarray) -> None:
        self._state = points, np.zeros_like(points), np.zeros(len(points), np.float32)

    def move(self, gradient: np.ndarray, rate: float, step: int) -> None:
        arrays, columns = (*self._state, gradient), (0,) * gradient.shape[1]
        map_threads(
            lambda rows: take_step(*(each[rows] for each in arrays), columns, rate, step),
            slices(len(gradient), 16 * ROWS_A_TASK),
        )


def _centre(points: np.ndarray) -> None:
    points -= np.full(len(points), 1 / len(points), np.float32) @ points


def _rim(points: np.ndarray) -> np.ndarray:
    """A few rows linked only to each other would drift far off, and shrink the picture."""
    radii = np.sqrt(np.einsum("ij,ij->i", points, points))
    rim = _RIM * float(np.quantile(radii, _INSIDE))
    return points * (_RIM_STIFFNESS / rim**2 * (rim / radii.clip(rim) - 1))[:, None]
