"""The map's stage: from the spectral embedding to a layout."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hsicreg.map.balance import balance
from hsicreg.map.declared import DeclaredReward
from hsicreg.map.start import first_points, openness
from hsicreg.neighbors.neighborhoods import Neighborhoods
from hsicreg.rows import Rows
from hsicreg.settings import Settings
from hsicreg.spectral.matrices import LocalMatrix, make_problem
from hsicreg.spectral.solve import Embedding
from hsicreg.stages import Stages
from hsicreg.terms import output
from hsicreg.terms.base import Regularizer
from hsicreg.terms.choice import weights_of

# With half as many landmarks, a picture loses a point of the global score. Wide maps take twice.
_LANDMARKS = 128
# From this many rows, that point is given up to halve the memory.
_MANY_ROWS = 500_000
# Enough to estimate Q's normaliser to a few digits.
_FINAL_SAMPLES = 256


@dataclass(frozen=True, eq=False)
class Layout:
    """`divergence` is KL(P ‖ Q), and `rewards` holds each regularizer's ρ or its own reward.

    `reach` is the distance within which a link pulls like a spring.
    """

    coordinates: np.ndarray
    reach: float
    lambdas: dict[str, float]
    divergence: float
    rewards: dict[str, float]


def refine(
    start: Embedding, rows: Rows, neighborhoods: Neighborhoods, settings: Settings, stages: Stages
) -> Layout:
    # Imported late, because they load Numba.
    from hsicreg.map.dependence import DependenceReward
    from hsicreg.map.descent import descend, usual_steps
    from hsicreg.map.links import affinities, divergence, prune
    from hsicreg.map.repulsion import Repulsion, k_d_tree

    B, d, layout = start.B, settings.n_components, settings.layout
    assert layout is not None
    rng = np.random.default_rng(settings.seed)
    chosen = balance(d, layout.separation, layout.exaggeration)
    with stages.timed("layout"):
        # Copies share one point. In a tree's order, neighbours are near in memory.
        points = first_points(start.coordinates[neighborhoods.distinct], d, rng)
        order = k_d_tree(points, start.coordinates.shape[1])[0]
        points, row_of = points[order], neighborhoods.distinct[order]
        point_of = np.empty(len(rows), np.int32)
        point_of[row_of] = np.arange(len(points))
        point_of = point_of[neighborhoods.first_copy]
        neighbors = point_of[neighborhoods.graph().indices[row_of]]

        may_be_sheet = d <= 2 and B.local.eigenproblem.n_pieces == 1
        room = openness(start.coordinates[row_of], neighbors) if may_be_sheet else 1.0
        links = affinities(neighbors, _local_links(B.local, point_of))
        prune(links, room * chosen.pruning, rng)

        lambdas = _lambdas(settings.regularizers, chosen.unit_lambda, room)
        lambdas |= {label: lambdas[label] * R.earned for label, R in B.regularizers.items()}
        landmarks = _landmarks(len(points), d, rng)
        rewards: dict[str, DependenceReward | DeclaredReward] = {}
        for label, term in settings.regularizers.items():
            if (weight := lambdas[label]) and term.has_reward():
                function = output.reward(term, make_problem(rows, neighborhoods, settings))
                rewards[label] = DeclaredReward(function, weight, point_of, d)
            elif weight:
                R = B.regularizers[label].operator
                rewards[label] = DependenceReward(R, weight, row_of, landmarks, d)

        n_steps = layout.n_steps or usual_steps(len(points), d)
        descend(points, d, links, rewards.values(), chosen, n_steps, rng, stages.say)
        total = Repulsion(points, d, chosen.tail, _FINAL_SAMPLES).sample(points, rng)[1]
        return Layout(
            points[point_of, :d].astype(np.float64),
            chosen.tail,
            lambdas,
            divergence(links, points, chosen.tail, total),
            {label: reward.measure(points)[0] for label, reward in rewards.items()},
        )


def _landmarks(n_points: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Even steps through the tree's order sample the start evenly."""
    count = _LANDMARKS * (2 if d > 3 else 1) // (2 if n_points >= _MANY_ROWS else 1)
    return ((np.arange(count) + rng.random()) * n_points / count).astype(np.intp)


def _local_links(local: LocalMatrix, point_of: np.ndarray) -> sp.csr_array | None:
    if local.term is None:
        return None
    (weights, *ends), size = local.eigenproblem.links(), point_of.max() + 1
    points = point_of[local.kept.rows]
    return sp.csr_array((weights.astype(np.float32), [points[end] for end in ends]), (size, size))


def _lambdas(terms: Mapping[str, Regularizer], unit: float, room: float) -> dict[str, float]:
    """ρ gives way, by up to its usual weight, to a sheet that it would fold. Labels' does not."""
    lambdas = weights_of(terms)
    for label, weight in lambdas.items():
        if terms[label].has_reward():
            continue
        if weight > 0 and terms[label].relative_to == "gap":
            weight -= (1 - room) * min(weight, Regularizer.weight)
        lambdas[label] = unit * weight
    return lambdas
