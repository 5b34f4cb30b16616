"""How unlike the training rows a new row is."""

import numpy as np

from hsicreg.linalg.rows import Matrix, representative_order
from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import nearest_in_matrix

# Several, so that one odd training row cannot vouch for a new one.
_NEIGHBORS = 5
# Enough for a median within a few per cent.
_TYPICAL_ROWS = 256


def novelty_among(search: NeighborIndex, X: Matrix) -> np.ndarray:
    """The mean distance to the nearest points, over its median for the points themselves."""
    points = search.points
    k = min(_NEIGHBORS, points.shape[0] - 1)
    own = search.nearest(points[representative_order(points)[:_TYPICAL_ROWS]], k + 1)[1][:, 1:]
    return _relative(search.nearest(X, k)[1], own)


def novelty_of_distances(distances: Matrix, graph: NeighborGraph | None) -> np.ndarray:
    """The same from the distances to the training rows. Without a graph it keeps their units."""
    own = np.ones((1, 1)) if graph is None else graph.distances[:, :_NEIGHBORS]
    return _relative(nearest_in_matrix(distances, own.shape[1])[1], own)


def _relative(distances: np.ndarray, own: np.ndarray) -> np.ndarray:
    return distances.mean(axis=1) / (np.median(own.mean(axis=1)) or 1.0)
