"""Minimises KL(P ‖ Q) - Σ λᵢ ρᵢ by gradient descent, with momentum and per-coordinate gains."""

from collections.abc import Callable, Mapping

import numpy as np

from hsicreg._cpu.loops.descent import take_step
from hsicreg.map.declared import DeclaredReward
from hsicreg.map.dependence import DependenceReward
from hsicreg.map.links import Links
from hsicreg.map.tree import BarnesHutTree
from hsicreg.settings import LayoutSettings

# Clusters form, and can pass each other, while the attraction is this many times as strong.
_EARLY_EXAGGERATION, _EARLY_SHARE = 4.0, 1 / 6
# Under a stronger attraction than this, full steps would overshoot.
_STEADY_PULL = 2.0
# The wide forces of ρ change slowly, and so do the tree's cells. Both serve several steps.
_STEPS_A_MEASURE = 3
# Past this multiple of the radius that holds this share of the rows, a spring pulls rows back.
_RIM, _INSIDE, _RIM_STIFFNESS = 1.05, 0.98, 10.0
# Half as many cost about a point of the global score.
_LANDMARKS = 128
# From this many rows, that point is given up to halve the memory.
_MANY_ROWS = 500_000
# Parts rows that the start puts in one place, as a share of its spread.
_JITTER = 1e-3
# Lines of progress in a descent.
_REPORTS = 10

# From the order in which the descent holds the points, and its landmarks, to a reward.
RewardMaker = Callable[[np.ndarray, np.ndarray], DependenceReward | DeclaredReward]


def lay_out(
    start: np.ndarray,
    neighbors: np.ndarray,
    makers: Mapping[str, RewardMaker],
    settings: LayoutSettings,
    seed: int,
    say: Callable[[str], None],
) -> tuple[np.ndarray, float, dict[str, float]]:
    """The points, their KL(P ‖ Q) and each reward's value."""
    rng = np.random.default_rng(seed)
    n_rows, d = start.shape
    points = np.zeros((n_rows, 3), np.float32)
    # Descent magnifies the start's last digits, which may depend on the number of threads.
    coarse = np.rint((start - start.mean(axis=0)) / (start.std() * _JITTER))
    points[:, :d] = _JITTER * (coarse + rng.normal(size=start.shape))
    # In the tree's order, neighbours are near in memory, and even steps sample the map evenly.
    order = BarnesHutTree(points).order
    place = order.argsort().astype(np.int32)
    points, links = points[order], Links(place[neighbors[order]])
    count = min(_LANDMARKS, n_rows) if n_rows < _MANY_ROWS else _LANDMARKS // 2
    landmarks = ((np.arange(count) + rng.random()) * n_rows / count).astype(np.intp)
    rewards = {label: make(order, landmarks) for label, make in makers.items()}
    _descend(points, links, list(rewards.values()), settings.n_steps, settings.exaggeration, say)
    return (
        points[place, :d].astype(np.float64),
        links.divergence(points, BarnesHutTree(points).repulsion(points)[1]),
        {label: reward.measure(points)[0] for label, reward in rewards.items()},
    )


def _descend(
    points: np.ndarray,
    links: Links,
    rewards: list[DependenceReward | DeclaredReward],
    n_steps: int,
    exaggeration: float,
    say: Callable[[str], None],
) -> None:
    derived = [reward for reward in rewards if isinstance(reward, DependenceReward)]
    declared = [reward for reward in rewards if isinstance(reward, DeclaredReward)]
    moves, gains = np.zeros_like(points), np.ones_like(points)
    for step in range(n_steps):
        if step % _STEPS_A_MEASURE == 0:
            _centre(points)
            tree = BarnesHutTree(points)
            slow = sum((reward.measure(points)[1] for reward in derived), _rim(points))
        forces = sum((reward.measure(points)[1] for reward in declared), slow)
        formed = min(1.0, step / (_EARLY_SHARE * n_steps))
        pull = exaggeration if formed == 1 else max(exaggeration, _EARLY_EXAGGERATION)
        pushes, total = tree.repulsion(points)
        # N/4 times the loss's gradient, which is the step that suits a map of any size.
        gradient = links.attraction(points)
        gradient *= pull
        pushes *= len(points) / total
        gradient -= pushes
        # The regularizers come in gradually, or they would tear clusters that have yet to form.
        gradient -= formed * forces
        stiffness = pull + formed * sum(reward.stiffness for reward in declared)
        gradient /= max(1, stiffness / _STEADY_PULL)
        take_step(points.ravel(), gradient.ravel(), moves.ravel(), gains.ravel())
        if (step + 1) % -(-n_steps // _REPORTS) == 0:
            say(f"layout: step {step + 1} of {n_steps}")
    _centre(points)


def _centre(points: np.ndarray) -> None:
    for axis in points.T:
        axis -= float(axis.mean(dtype=np.float64))


def _rim(points: np.ndarray) -> np.ndarray:
    """A few rows linked only to each other would drift far off, and shrink the picture."""
    radii = np.sqrt(np.einsum("ij,ij->i", points, points))
    rim = _RIM * float(np.quantile(radii, _INSIDE))
    return points * (_RIM_STIFFNESS / rim**2 * (rim / radii.clip(rim) - 1))[:, None]
