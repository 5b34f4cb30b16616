"""From the core rows' eigenvectors to coordinates for every row."""

from collections.abc import Callable

import numpy as np

from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.core_rows import CoreRows
from hsicreg.transform.neighbors import inverse_distance_weights, mix

OUTPUT_SCALES = ("unit_norm", "unit_variance")


def place_all_rows(
    vectors: np.ndarray,
    core: CoreRows,
    find_graph: Callable[[], NeighborGraph],
    mass: np.ndarray | None = None,
) -> np.ndarray:
    """Y with YᵀMY = I and YᵀM1 = 0. Copies share a place; strays sit among their neighbours."""
    if core.is_everything:
        return vectors * axis_signs(vectors)
    # The masses go along as a last column.
    table = np.zeros((len(core.first_copy), vectors.shape[1] + 1))
    table[core.rows] = np.column_stack([vectors, np.ones(len(vectors)) if mass is None else mass])
    if len(core.strays):
        graph = find_graph()
        neighbors = graph.indices[core.strays]
        weights = inverse_distance_weights(graph.distances[core.strays])
        # Other strays have no place yet.
        weights *= core.positions()[neighbors] >= 0
        weights /= weights.sum(1, keepdims=True).clip(1e-300)
        table[core.strays] = mix(table, neighbors, weights)
    Y, masses = np.hsplit(table[core.first_copy], [-1])
    masses[masses == 0] = 1 if mass is None else mass.mean()
    Y = Y - masses.T @ Y / masses.sum()
    # Of all the ways to restore the constraint, this one moves the points least.
    spreads, axes = np.linalg.eigh(Y.T @ (masses * Y))
    Y = Y @ (axes / np.sqrt(spreads.clip(1e-30)) @ axes.T)
    return (Y * axis_signs(Y))[core.first_copy]


def axis_scales(Y: np.ndarray, output_scale: str) -> np.ndarray | float:
    return 1 / Y.std(axis=0).clip(1e-300) if output_scale == "unit_variance" else 1.0


def axis_signs(Y: np.ndarray) -> np.ndarray:
    """The signs that give each axis a positive skew, whatever the rows' order."""
    cubes = Y * Y * Y
    skews = cubes.sum(axis=0) / np.abs(cubes).sum(axis=0).clip(1e-300)
    # A symmetric axis has no skew, and then the first row that is clear of zero decides.
    for axis in np.flatnonzero(np.abs(skews) < 1e-5):
        sizes = np.abs(Y[:, axis])
        skews[axis] = Y[np.argmax(sizes > sizes.max() / np.pi), axis]
    return np.where(skews < 0, -1.0, 1.0)
