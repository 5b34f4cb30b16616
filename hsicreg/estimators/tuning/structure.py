"""How good an embedding is on held-out rows that have no labels."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from hsicreg.linalg.rows import Matrix, squared_distances
from hsicreg.neighbors.build import GraphSettings, find_neighbors
from hsicreg.neighbors.copies import find_copies

_NEIGHBORS = 8
_QUERIES = 150


class StructureScore:
    """The mean of a local and a global score, both on held-out rows.

    Local: the share of a row's nearest neighbours that stay so. Global: the rank correlation of
    its distances in the embedding with those along the neighbour graph. Straight-line distances
    would punish unrolling.
    """

    def __init__(self, X: Matrix, settings: GraphSettings, test: np.ndarray) -> None:
        first_copy = find_copies(X, settings.metric, settings.metric_params)
        self._distinct = np.unique(first_copy)
        k = min(_NEIGHBORS, len(self._distinct) - 1)
        reference = replace(settings, n_neighbors=k)
        graph = find_neighbors(X, first_copy, reference)[0]
        self._queries = first_copy[test[:: -(-len(test) // _QUERIES)]]
        self._neighbors = graph.indices[self._queries]
        paths = dijkstra(graph.sparse(graph.distances), directed=False, indices=self._queries)
        # Other pieces of the graph lie beyond every path, in order of plain distance.
        straight = np.sqrt(squared_distances(X[self._queries], X))
        paths = np.where(np.isinf(paths), paths[np.isfinite(paths)].max() + straight, paths)
        self._ranks = _standard_ranks(paths[:, self._distinct])

    def __call__(self, Y: np.ndarray) -> float:
        distances = cdist(Y[self._queries], Y[self._distinct])
        k = self._neighbors.shape[1]
        nearest = self._distinct[np.argpartition(distances, k, axis=1)[:, : k + 1]]
        kept = (self._neighbors[:, :, None] == nearest[:, None, :]).any(axis=2).mean()
        correlation = np.mean(self._ranks * _standard_ranks(distances))
        return float(kept + correlation) / 2


def _standard_ranks(distances: np.ndarray) -> np.ndarray:
    ranks = rankdata(distances, axis=1) - (distances.shape[1] + 1) / 2
    return ranks / ranks.std(axis=1, keepdims=True).clip(1e-12)
