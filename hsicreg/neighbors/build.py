"""From samples, distances or a user's own graph to a `NeighborGraph`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from hsicreg.errors import InputError
from hsicreg.linalg.rows import Matrix, error_share, representative_order
from hsicreg.neighbors.approximate import Index
from hsicreg.neighbors.exact import TREE_FEATURES
from hsicreg.neighbors.graph import NeighborGraph
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import nearest_in_matrix

NEIGHBOR_METHODS = ("auto", "exact", "approximate")
# A sample could not confirm that an index misses less than this, so the search stays exact.
_LEAST_ERROR_SHARE = 0.05
# A tree keeps up with an index on any number of rows that fill no more dimensions than this.
_TREE_DIMENSIONS = 6
# On rows that fill more, it stays quick for this many times as many rows as inner products do.
_TREE_ADVANTAGE = 4


@dataclass(frozen=True)
class GraphSettings:
    n_neighbors: int = 12
    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    method: str = "auto"

    @property
    def precomputed(self) -> bool:
        return self.metric == "precomputed"


def make_search(points: Matrix, settings: GraphSettings) -> NeighborIndex:
    """A search among `points`, approximate where that is asked for or pays."""
    search = NeighborIndex(points, settings.metric, settings.metric_params)
    if settings.method == "approximate" and not search.can_approximate:
        raise InputError(
            "neighbors='approximate' needs a metric like euclidean or cosine, "
            f"not {settings.metric!r}. Use neighbors='auto'."
        )
    if settings.method == "approximate":
        search.approximate(settings.n_neighbors)
    elif settings.method == "auto" and search.can_approximate:
        share = _error_share(search)
        if share >= _LEAST_ERROR_SHARE:
            search.approximate(settings.n_neighbors, share)
    return search


def _error_share(search: NeighborIndex) -> float:
    n_rows, n_features = search.points.shape
    if n_features > TREE_FEATURES:
        return error_share(n_rows)
    share = error_share(n_rows // _TREE_ADVANTAGE)
    if share == 0 or n_features <= _TREE_DIMENSIONS:
        return 0
    distances = search.query(search.points[representative_order(search.points)[:256]], 17)[1]
    # In t dimensions, four times the neighbours lie within 4^(1/t) times the distance.
    growth = np.median(distances[:, 16] / distances[:, 4].clip(1e-300))
    is_squared = search.metric in ("sqeuclidean", "cosine", "correlation")
    return share if growth < 4 ** ((1 + is_squared) / _TREE_DIMENSIONS) else 0


def find_neighbors(
    X: Matrix, first_copy: np.ndarray, settings: GraphSettings
) -> tuple[NeighborGraph, Index | None]:
    """The graph of X, in which row i is a copy of row `first_copy[i]`.

    Only first copies are neighbours, and later ones share their list: many copies of one row
    would otherwise fill each other's neighbourhoods and cut themselves off.
    """
    k = settings.n_neighbors
    distinct = np.flatnonzero(first_copy == np.arange(len(first_copy)))
    has_copies = len(distinct) < len(first_copy)
    if k >= len(distinct):
        raise InputError(
            f"n_neighbors={k} must be below the number of distinct rows, {len(distinct)} "
            f"(n_samples={len(first_copy)}). Lower n_neighbors, or give more samples."
        )
    index = None
    if settings.precomputed:
        among = X[np.ix_(distinct, distinct)] if has_copies else X
        indices, distances = nearest_in_matrix(among, k, skip_self=True)
    else:
        search = make_search(X[distinct] if has_copies else X, settings)
        (indices, distances), index = search.among_points(k), search.index
    if has_copies:
        place = distinct.searchsorted(first_copy)
        indices, distances = distinct[indices[place]], distances[place]
    recall = index.plan.recall if index else 1.0
    return NeighborGraph(indices.astype(np.int32, copy=False), distances, recall), index


def adopt_graph(graph: Any, n_samples: int, k: int) -> NeighborGraph:
    """A `NeighborGraph`, or a sparse matrix of distances, cut down to k neighbours."""
    if sp.issparse(graph):
        if graph.shape != (n_samples, n_samples):
            raise InputError(
                f"graph has shape {graph.shape}, but X has {n_samples} rows. scikit-learn's "
                "splitters can slice only a NeighborGraph, such as a fitted model's graph_."
            )
        graph = NeighborGraph(*nearest_in_matrix(graph, k, skip_self=True))
    if not isinstance(graph, NeighborGraph):
        raise InputError("graph must be a NeighborGraph or a sparse matrix of distances.")
    if graph.n_samples != n_samples:
        raise InputError(f"graph has {graph.n_samples} rows, but X has {n_samples}.")
    if graph.n_neighbors < k:
        raise InputError(
            f"graph has {graph.n_neighbors} neighbours a row, fewer than n_neighbors={k}. "
            "Build it with more, several times more if it is to be sliced, or lower n_neighbors."
        )
    indices, distances = np.asarray(graph.indices)[:, :k], np.asarray(graph.distances)[:, :k]
    is_self = indices == np.arange(n_samples)[:, None]
    if indices.min() < 0 or indices.max() >= n_samples or is_self.any():
        raise InputError("graph must list, for each row, other rows of X and not the row itself.")
    if not np.all(np.isfinite(distances) & (distances >= 0)):
        raise InputError("graph's distances must be finite and not negative.")
    return NeighborGraph(indices.astype(np.int32), distances.astype(np.float64), graph.recall)
