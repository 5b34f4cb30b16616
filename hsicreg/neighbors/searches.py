"""The built-in neighbour searches. They register as any plugin's do."""

from typing import Any, ClassVar

import numpy as np

from hsicreg.errors import InputError
from hsicreg.hooks.interfaces import NeighborSearch
from hsicreg.linalg.rows import Matrix, error_share, representative_order
from hsicreg.neighbors.exact import TREE_FEATURES
from hsicreg.neighbors.index import NeighborIndex

# A sample could not confirm that an index misses less than this, so the search stays exact.
_LEAST_ERROR_SHARE = 0.05
# A tree keeps up with an index on any number of rows that fill no more dimensions than this.
_TREE_DIMENSIONS = 6
# On rows that fill more, it stays quick for this many times as many rows as inner products do.
_TREE_ADVANTAGE = 4


class ExactSearch(NeighborSearch):
    """A tree for few features, and matrix products for many."""

    takes_narrow_types: ClassVar[bool] = True

    def index(self, X: Matrix, metric: Any, metric_params: Any = None) -> NeighborIndex:
        return NeighborIndex(X, metric, metric_params)


class ApproximateSearch(ExactSearch):
    """An index tuned for `n_neighbors` finds candidates, at any size."""

    def index(
        self, X: Matrix, metric: Any, metric_params: Any = None, n_neighbors: int = 12
    ) -> NeighborIndex:
        index = NeighborIndex(X, metric, metric_params)
        if not index.can_approximate:
            raise InputError(
                "neighbors='approximate' needs a metric like euclidean or cosine, "
                f"not {metric!r}. Use neighbors='auto'."
            )
        index.approximate(n_neighbors)
        return index


class AutoSearch(ExactSearch):
    """Approximate where that pays, and otherwise exact."""

    def index(
        self, X: Matrix, metric: Any, metric_params: Any = None, n_neighbors: int = 12
    ) -> NeighborIndex:
        index = NeighborIndex(X, metric, metric_params)
        if index.can_approximate and (share := _error_share(index)) >= _LEAST_ERROR_SHARE:
            index.approximate(n_neighbors, share)
        return index


def _error_share(index: NeighborIndex) -> float:
    n_rows, n_features = index.points.shape
    if n_features > TREE_FEATURES:
        return error_share(n_rows)
    share = error_share(n_rows // _TREE_ADVANTAGE)
    if share == 0 or n_features <= _TREE_DIMENSIONS:
        return 0
    distances = index.nearest(index.points[representative_order(index.points)[:256]], 17)[1]
    # In t dimensions, four times the neighbours lie within 4^(1/t) times the distance.
    growth = np.median(distances[:, 16] / distances[:, 4].clip(1e-300))
    is_squared = index.metric in ("sqeuclidean", "cosine", "correlation")
    return share if growth < 4 ** ((1 + is_squared) / _TREE_DIMENSIONS) else 0
