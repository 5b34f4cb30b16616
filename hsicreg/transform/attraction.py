"""A new row goes where its neighbours' attraction comes to rest, and so into a cluster.

The mean of its neighbours' places would put a row with neighbours in two clusters between them.
"""

from dataclasses import dataclass

import numpy as np

from hsicreg._cpu.threads import batches, map_threads
from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import Neighbors, nearest_in_matrix
from hsicreg.neighbors.spaces import directions, geometry
from hsicreg.transform.neighbors import barycentric_weights, inverse_distance_weights

# Enough to leave the neighbour that the row starts on, and too few to pile rows up at one spot.
_STEPS = 5
# The most that all neighbours alike have a say. More favours recall, and less accuracy.
_EVEN_SHARE = 0.4


@dataclass(eq=False)
class AttractionMapping:
    """`places` has a row for each point of the search, in the layout's own units.

    Without a search, rows are given as their distances to those points. If it `rebuilds`, the
    neighbours that rebuild a row attract it most, and otherwise the nearest. Results are
    multiplied by `scales`. A known point gets its own place.
    """

    search: NeighborIndex | None
    places: np.ndarray
    n_neighbors: int
    scales: np.ndarray
    rebuilds: bool

    def __call__(self, X: Matrix, found: Neighbors | None = None) -> np.ndarray:
        neighbors, distances = found or nearest(self.search, X, self.n_neighbors)
        weights, even = self._weights(X, neighbors, distances)
        if self.search is not None:
            copies = self.search.are_copies(X, neighbors[:, 0])
            weights[copies], even[copies] = np.eye(1, self.n_neighbors), 0
        parts = batches(len(neighbors), 8 * self.n_neighbors**2 * self.places.shape[1])
        found_places = map_threads(
            lambda rows: _settle(self.places[neighbors[rows]], weights[rows], even[rows]), parts
        )
        return np.concatenate(found_places) * self.scales

    def _weights(
        self, X: Matrix, neighbors: np.ndarray, distances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each neighbour's own weight, and the share that goes to all alike."""
        if self.search is None or not self.rebuilds:
            weights = inverse_distance_weights(distances) / np.arange(1, self.n_neighbors + 1)
            return weights, np.zeros((len(weights), 1))
        metric = self.search.metric
        rows, points = geometry(directions(X, metric), metric), geometry(self.search.points, metric)
        weights = barycentric_weights(rows, points, neighbors, convex=True)
        # It fades near a known point, so that places do not jump there.
        even = _EVEN_SHARE * distances[:, :1] / distances[:, -1:].clip(1e-300)
        return weights, even


def nearest(search: NeighborIndex | None, X: Matrix, k: int) -> Neighbors:
    return nearest_in_matrix(X, k) if search is None else search.nearest(X, k)


def _settle(anchors: np.ndarray, weights: np.ndarray, even: np.ndarray) -> np.ndarray:
    """Descend Σⱼ wⱼ log(1 + ‖y - anchorⱼ‖²) from the anchor at which it is least."""
    squares = ((anchors[:, :, None] - anchors[:, None]) ** 2).sum(axis=3)
    losses = (np.log1p(squares) * weights[:, None]).sum(axis=2)
    places = anchors[np.arange(len(anchors)), losses.argmin(axis=1)]
    weights = (1 - even) * weights + even / weights.shape[1]
    for _ in range(_STEPS):
        offsets = anchors - places[:, None]
        pulls = (weights / (1 + (offsets**2).sum(axis=2)))[:, :, None]
        places = places + (pulls * offsets).sum(axis=1) / pulls.sum(axis=1)
    return places
