"""The points that the descent moves: one for each distinct row."""

from dataclasses import dataclass

import numpy as np

from hsicreg.map.repulsion import k_d_tree
from hsicreg.neighbors.neighborhoods import Neighborhoods

# Parts rows that the start puts in one place, and seeds the axes that it lacks.
_JITTER = 0.005


@dataclass(frozen=True, eq=False)
class Points:
    """Point i stands for `rows[i]`, and row j is drawn at the point `of_row[j]`.

    `values` has the d axes in single precision, and then zeros up to a power of 2.
    """

    values: np.ndarray
    d: int
    rows: np.ndarray
    of_row: np.ndarray


def first_points(
    start: np.ndarray, neighborhoods: Neighborhoods, d: int, rng: np.random.Generator
) -> Points:
    """At a radius of 1. They are in a tree's order, so that neighbours are near in memory."""
    distinct, n_axes = neighborhoods.distinct, start.shape[1]
    start = start[distinct] - start[distinct].mean(axis=0)
    values = np.zeros((len(distinct), 1 << (d - 1).bit_length()), np.float32)
    # Descent magnifies the start's last digits, which may depend on the number of threads.
    values[:, :n_axes] = np.rint(start / (_JITTER * np.sqrt(start.var(axis=0).sum())))
    values[:, :d] += rng.standard_normal((len(distinct), d), np.float32)
    order = k_d_tree(values, n_axes)[0]
    places = np.empty(len(neighborhoods.first_copy), np.int32)
    places[distinct[order]] = np.arange(len(distinct))
    return Points(_JITTER * values[order], d, distinct[order], places[neighborhoods.first_copy])
