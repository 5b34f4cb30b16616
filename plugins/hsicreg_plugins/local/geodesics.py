"""Landmark Isomap (de Silva and Tenenbaum, 2004), for the surfaces whose patches mislead."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree
from scipy.spatial.distance import cdist

from hsicreg import Problem

# Links a row, over a patch's neighbours. Paths through longer links are straighter.
_CANDIDATES = 3
# More hardly change the coordinates.
_LANDMARKS = 32
# A way along the surface may be this many times as long as the straight one, to round a gap.
_DETOUR = 3.0


def unrolled(problem: Problem, k: int, dimension: int) -> tuple[np.ndarray, float]:
    """Coordinates, and the share of the geodesics' variance that they leave unexplained.

    That is 1 for a graph in pieces. Links no longer than a patch of k rows is wide are trusted.
    """
    graph = problem.neighbors(_CANDIDATES * k)
    lengths = graph.distances.clip(1e-300)
    tree = minimum_spanning_tree(graph.sparse(lengths))
    if connected_components(tree, directed=False)[0] > 1:
        return np.zeros((len(graph), dimension)), 1.0

    def geodesics(is_kept: np.ndarray) -> tuple[np.ndarray, list[int]]:
        return _from_landmarks(graph.sparse(lengths * is_kept).maximum(tree))

    # A shortcut to another layer is among the longest links, so the shorter ones show it up.
    is_short = lengths <= np.median(graph.nearest(k).distances[:, -1])
    is_direct = np.ones_like(is_short)
    for rough in geodesics(is_short)[0].T:
        is_direct &= np.abs(rough[graph.indices] - rough[:, None]) <= _DETOUR * lengths
    distances, landmarks = geodesics(is_direct)
    products = -(distances**2) / 2
    products -= products[landmarks].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, axes = np.linalg.eigh(products[landmarks])
    leading = slice(-1, -1 - dimension, -1)
    Y = products @ axes[:, leading] / np.sqrt(values[leading].clip(1e-12 * values[-1]))
    return Y, float(1 - np.corrcoef(distances.ravel(), cdist(Y, Y[landmarks]).ravel())[0, 1] ** 2)


def _from_landmarks(links: sp.csr_array) -> tuple[np.ndarray, list[int]]:
    """Each row's distances to the landmarks. Each of those is the farthest from all before it."""
    links, nearest = links.maximum(links.T), np.full(links.shape[0], np.inf)
    landmarks, distances = [int(links.sum(axis=1).argmax())], []
    for _ in range(min(_LANDMARKS, len(nearest))):
        distances.append(dijkstra(links, indices=landmarks[-1]))
        nearest = np.minimum(nearest, distances[-1])
        landmarks.append(int(nearest.argmax()))
    return np.array(distances).T, landmarks[:-1]
