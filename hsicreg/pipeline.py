"""A whole fit, from rows to a mapping. Each line is a stage, and each stage a folder."""

from dataclasses import dataclass, replace

import numpy as np

from hsicreg.map.refine import Layout, refine
from hsicreg.neighbors.neighborhoods import Neighborhoods, search
from hsicreg.neighbors.spaces import directions
from hsicreg.removal.stage import Removal, remove_nuisances
from hsicreg.rows import Rows
from hsicreg.settings import Settings
from hsicreg.sources.alignment import Alignment
from hsicreg.sources.lining_up import line_up
from hsicreg.spectral.linear import LinearSolution, solve_linear
from hsicreg.spectral.matrices import build_local, build_regularizers
from hsicreg.spectral.solve import Embedding, solve
from hsicreg.spectral.weights import weigh
from hsicreg.stages import Stages
from hsicreg.transform.learning import Mapping, check_mapping, learn_mapping


@dataclass(frozen=True, eq=False)
class Fit:
    """What the stages gave. `coordinates` are the layout's or the embedding's, scaled.

    `rows` are lined up, and still hold their nuisances.
    """

    rows: Rows
    alignment: Alignment | None
    removal: Removal | None
    neighborhoods: Neighborhoods
    embedding: Embedding
    layout: Layout | None
    coordinates: np.ndarray
    mapping: Mapping


def fit(rows: Rows, settings: Settings, stages: Stages) -> Fit:
    """`RegularizedEmbedding` and `RegularizedMap`. Paths and searches repeat the later lines."""
    lined_up, alignment = line_up(rows, settings.graph, stages)
    rows, removal = remove_nuisances(lined_up, settings, stages)
    check_mapping(settings.out_of_sample, rows, settings.n_components)
    if settings.layout:
        rows = replace(rows, X=directions(rows.X, settings.graph.metric))
    neighborhoods = search(rows, settings.graph, stages)
    local = build_local(rows, neighborhoods, settings.for_start(), stages)  # L
    regularizers = build_regularizers(rows, neighborhoods, settings, stages)  # each R
    B = weigh(local, regularizers, settings.for_start(), stages)  # L - Σ λᵢ Rᵢ
    embedding = solve(B, stages)  # its smallest eigenvectors
    layout = refine(embedding, rows, neighborhoods, settings, stages) if settings.layout else None
    Y = (layout or embedding).coordinates
    name, scale = settings.out_of_sample, settings.output_scale
    coordinates, mapping = learn_mapping(rows, neighborhoods, Y, name, scale, stages, B.evidence())
    return Fit(lined_up, alignment, removal, neighborhoods, embedding, layout, coordinates, mapping)


def fit_linear(
    rows: Rows, settings: Settings, constraint: str, rank: int | None, stages: Stages
) -> LinearSolution:
    """`RegularizedProjection`: the same terms, solved over Y = (X - mean) W."""
    neighborhoods = search(rows, settings.graph, stages)
    if len(neighborhoods.kept.strays):
        # One far row would take a principal axis.
        rows = replace(rows, graph=neighborhoods.found).take(neighborhoods.kept.rows)
        neighborhoods = search(rows, settings.graph, stages)
    local = build_local(rows, neighborhoods, settings, stages)
    regularizers = build_regularizers(rows, neighborhoods, settings, stages)
    return solve_linear(rows.X, local, regularizers, settings, constraint, rank, stages)
