"""The map's stage: from the spectral embedding to a layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from hsicreg.map.declared import DeclaredReward
from hsicreg.map.start import openness
from hsicreg.neighbors.neighborhoods import Neighborhoods
from hsicreg.rows import Rows
from hsicreg.spectral.matrices import make_problem
from hsicreg.spectral.solve import Embedding
from hsicreg.stages import Stages
from hsicreg.terms import output
from hsicreg.terms.base import Regularizer
from hsicreg.terms.choice import weights_of

# The λ of ρ at a weight of 1. At the usual weight of 0.5, more would begin to cost neighbours.
UNIT_LAMBDA = 3.0


@dataclass(frozen=True, eq=False)
class Layout:
    """`divergence` is KL(P ‖ Q), and `rewards` holds each regularizer's ρ or its own reward."""

    coordinates: np.ndarray
    lambdas: dict[str, float]
    divergence: float
    rewards: dict[str, float]


def refine(start: Embedding, rows: Rows, neighborhoods: Neighborhoods, stages: Stages) -> Layout:
    # Imported late, because they load Numba.
    from hsicreg.map.dependence import DependenceReward
    from hsicreg.map.descent import RewardMaker, lay_out

    B, settings = start.B, start.B.settings
    assert settings.layout is not None
    # Copies share one point of the map.
    distinct, graph = neighborhoods.distinct, neighborhoods.graph()
    point_of = distinct.searchsorted(neighborhoods.first_copy).astype(np.int32)
    points, neighbors = start.coordinates[distinct], point_of[graph.indices[distinct]]
    with stages.timed("layout"):
        room = 1.0 if B.local.eigenproblem.n_pieces > 1 else openness(points, neighbors)
        lambdas = _lambdas(settings.regularizers, room)
        lambdas |= {label: lambdas[label] * R.earned for label, R in B.regularizers.items()}
        rewards: dict[str, RewardMaker] = {}
        for label, term in settings.regularizers.items():
            if lambdas[label] and term.has_reward():
                function = output.reward(term, make_problem(rows, neighborhoods, settings))
                rewards[label] = partial(
                    DeclaredReward, function, lambdas[label], point_of, settings.n_components
                )
            elif lambdas[label]:
                operator = B.regularizers[label].operator
                rewards[label] = partial(DependenceReward, operator, lambdas[label], distinct)
        points, divergence, values = lay_out(
            points, neighbors, rewards, settings.layout, settings.seed, stages.say
        )
    return Layout(points[point_of], lambdas, divergence, values)


def _lambdas(terms: Mapping[str, Regularizer], room: float) -> dict[str, float]:
    """ρ gives way, by up to its usual weight, to a sheet that it would fold. Labels' does not."""
    lambdas = weights_of(terms)
    for label, weight in lambdas.items():
        if terms[label].has_reward():
            continue
        if weight > 0 and terms[label].relative_to == "gap":
            weight -= (1 - room) * min(weight, Regularizer.weight)
        lambdas[label] = UNIT_LAMBDA * weight
    return lambdas
