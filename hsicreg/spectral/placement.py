"""From the kept rows' eigenvectors to coordinates for every row."""

import numpy as np

from hsicreg.neighbors.kept_rows import KeptRows
from hsicreg.transform.neighbors import inverse_distance_weights, mix


def place_all_rows(
    vectors: np.ndarray,
    kept: KeptRows,
    mass: np.ndarray | None = None,
) -> np.ndarray:
    """Y with YᵀMY = I and YᵀM1 = 0. Copies share a place; strays sit among their neighbours."""
    if kept.is_everything:
        return vectors * axis_signs(vectors)
    # The masses go along as a last column.
    table = np.zeros((len(kept.first_copy), vectors.shape[1] + 1))
    table[kept.rows] = np.column_stack([vectors, np.ones(len(vectors)) if mass is None else mass])
    if graph := kept.stray_graph:
        neighbors = graph.indices
        weights = inverse_distance_weights(graph.distances)
        # Other strays have no place yet.
        weights *= kept.positions()[neighbors] >= 0
        weights /= weights.sum(1, keepdims=True).clip(1e-300)
        table[kept.strays] = mix(table, neighbors, weights)
    Y, masses = np.hsplit(table[kept.first_copy], [-1])
    masses[masses == 0] = 1 if mass is None else mass.mean()
    Y = Y - masses.T @ Y / masses.sum()
    # Of all the ways to restore the constraint, this one moves the points least.
    spreads, axes = np.linalg.eigh(Y.T @ (masses * Y))
    Y = Y @ (axes / np.sqrt(spreads.clip(1e-30)) @ axes.T)
    return (Y * axis_signs(Y))[kept.first_copy]


def axis_signs(Y: np.ndarray) -> np.ndarray:
    """The signs that give each axis a positive skew, whatever the rows' order."""
    cubes = Y * Y * Y
    skews = cubes.sum(axis=0) / np.abs(cubes).sum(axis=0).clip(1e-300)
    # A symmetric axis has no skew, and then the first row that is clear of zero decides.
    for axis in np.flatnonzero(np.abs(skews) < 1e-5):
        sizes = np.abs(Y[:, axis])
        skews[axis] = Y[np.argmax(sizes > sizes.max() / np.pi), axis]
    return np.where(skews < 0, -1.0, 1.0)
