"""A new row takes the mix of its neighbours' coordinates that best rebuilds it from them."""

from dataclasses import dataclass

import numpy as np

from hsicreg._cpu.threads import batches, map_threads
from hsicreg.linalg.rows import Matrix, dense, double, row_bytes, rows_to_csr
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import Neighbors, nearest_in_matrix
from hsicreg.neighbors.spaces import geometry
from hsicreg.patches import Patches

# As in LLE: enough to settle the weights where neighbours outnumber dimensions.
RIDGE = 1e-3
# As in the adaptive Laplacian.
_CONVEX_RIDGE = 0.05


@dataclass(eq=False)
class NeighborMapping:
    """`values` holds a row for each point of the search. A known point gets its own."""

    search: NeighborIndex
    values: Matrix
    n_neighbors: int
    # Whether rows are latitudes and longitudes, which are rebuilt on the sphere.
    spherical: bool = False

    def __call__(self, X: Matrix, found: Neighbors | None = None) -> np.ndarray:
        return mix(self.values, *self.recipe(X, found))

    def recipe(self, X: Matrix, found: Neighbors | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's neighbours and their weights, which do not depend on `values`."""
        search = self.search
        neighbors = (found or search.nearest(X, min(self.n_neighbors, self.values.shape[0])))[0]
        metric = "haversine" if self.spherical else None
        weights = barycentric_weights(
            geometry(X, metric), geometry(search.points, metric), neighbors
        )
        weights[search.are_copies(X, neighbors[:, 0])] = np.eye(1, weights.shape[1])
        return neighbors, weights


@dataclass(eq=False)
class PrecomputedMapping:
    """The same for rows given as distances to the training rows, weighted by 1/distance²."""

    values: np.ndarray
    n_neighbors: int

    def __call__(self, X: Matrix) -> np.ndarray:
        neighbors, distances = nearest_in_matrix(X, min(self.n_neighbors, len(self.values)))
        return mix(self.values, neighbors, inverse_distance_weights(distances))


def barycentric_weights(
    X: Matrix, points: Matrix, neighbors: np.ndarray, convex: bool = False
) -> np.ndarray:
    def weigh(rows: slice) -> np.ndarray:
        patches = Patches.around(X[rows], points, neighbors[rows])
        weights = (
            patches.convex_weights(_CONVEX_RIDGE) if convex else patches.barycentric_weights(RIDGE)
        )
        squares = np.einsum("mii->mi", patches.gram)[:, 1:]
        known = np.flatnonzero(squares.min(axis=1) == 0)
        weights[known] = np.eye(weights.shape[1])[squares[known].argmin(axis=1)]
        return weights

    size = neighbors.shape[1] + 1
    parts = batches(len(neighbors), row_bytes(points) + 8 * size**2)
    return np.concatenate(map_threads(weigh, parts))


def inverse_distance_weights(distances: np.ndarray) -> np.ndarray:
    nearest = distances[:, :1]
    ratios = np.divide(nearest, distances, out=np.ones(distances.shape), where=distances > 0)
    return ratios**2 / (ratios**2).sum(axis=1, keepdims=True)


def mix(values: Matrix, neighbors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if values.dtype != np.float64:
        # Only the rows in use are widened.
        used, places = np.unique(neighbors, return_inverse=True)
        values, neighbors = double(values[used]), places.reshape(neighbors.shape)
    return dense(rows_to_csr(weights, neighbors, values.shape[0]) @ values)
