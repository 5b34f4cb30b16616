"""How a map places new rows: among their neighbours, unless they are far from all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsicreg.neighbors.build import GraphSettings, make_search
from hsicreg.neighbors.neighborhoods import Neighborhoods
from hsicreg.transform.attraction import AttractionMapping
from hsicreg.transform.cross_fit import Evidence
from hsicreg.transform.drift import DriftMapping
from hsicreg.transform.outliers import OutlierMapping


def fit_map_mapping(
    neighborhoods: Neighborhoods, Y: np.ndarray, scales: np.ndarray, evidence: Sequence[Evidence]
) -> OutlierMapping:
    """Y is in the layout's own units, and results are multiplied by `scales`."""
    distinct, k = neighborhoods.distinct, neighborhoods.settings.n_neighbors
    search = None if neighborhoods.settings.precomputed else neighborhoods.index()
    places, ones = Y[distinct], np.ones(Y.shape[1])

    def attraction(values: np.ndarray, factors: np.ndarray = ones) -> AttractionMapping:
        return AttractionMapping(search, values[distinct] if search else values, k, factors, True)

    inside: AttractionMapping | DriftMapping
    if evidence:
        # Predicted labels put a row near its class's clusters, and the last step into one of them.
        in_map = make_search(places, GraphSettings(k))
        last_step = AttractionMapping(in_map, places, k, scales, True)
        inside = replace(DriftMapping.fit(Y, ones, evidence, attraction), last_step=last_step)
    else:
        inside = attraction(Y, scales)
    return OutlierMapping.fit(inside, neighborhoods.graph().distances[distinct], places * scales)
