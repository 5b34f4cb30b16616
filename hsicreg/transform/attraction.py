"""A new row goes where its neighbours' attraction comes to rest, and so into a cluster.

The mean of its neighbours' places would put a row with neighbours in two clusters between them.
"""

from dataclasses import dataclass

import numpy as np

from hsicreg._cpu.threads import batches, map_threads
from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import nearest_in_matrix
from hsicreg.transform.neighbors import inverse_distance_weights

# Enough to leave the neighbour that the row starts on, and too few to pile rows up at one spot.
_STEPS = 5


@dataclass(eq=False)
class AttractionMapping:
    """`places` has a row for each point of the search, in the layout's own units.

    Without a search, rows are given as their distances to those points. Results are multiplied
    by `scales`. A known point gets its own place.
    """

    search: NeighborIndex | None
    places: np.ndarray
    n_neighbors: int
    scales: np.ndarray

    def __call__(self, X: Matrix) -> np.ndarray:
        k = self.n_neighbors
        if self.search is None:
            neighbors, distances = nearest_in_matrix(X, k)
        else:
            neighbors, distances = self.search.nearest(X, k)
            distances[self.search.are_copies(X, neighbors[:, 0]), 1:] = np.inf
        weights = inverse_distance_weights(distances) / np.arange(1, k + 1)
        parts = batches(len(neighbors), 8 * k * k * self.places.shape[1])
        found = map_threads(
            lambda rows: _settle(self.places[neighbors[rows]], weights[rows]), parts
        )
        return np.concatenate(found) * self.scales


def _settle(anchors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Descend Σⱼ wⱼ log(1 + ‖y - anchorⱼ‖²) from the anchor at which it is least."""
    squares = ((anchors[:, :, None] - anchors[:, None]) ** 2).sum(axis=3)
    losses = (np.log1p(squares) * weights[:, None]).sum(axis=2)
    places = anchors[np.arange(len(anchors)), losses.argmin(axis=1)]
    for _ in range(_STEPS):
        offsets = anchors - places[:, None]
        pulls = (weights / (1 + (offsets**2).sum(axis=2)))[:, :, None]
        places = places + (pulls * offsets).sum(axis=1) / pulls.sum(axis=1)
    return places
