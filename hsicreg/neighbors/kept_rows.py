"""The rows that the eigenproblem is solved on: all but later copies and stray points.

Copies would act as one heavy point, and a stray point is free to take an axis for itself. Both
are set aside, and given coordinates once the rest have theirs.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors.graph import NeighborGraph

# A stray's median neighbour is this many times farther off than its neighbours' farthest.
STRAY_RATIO = 3.0


@dataclass(frozen=True, eq=False)
class KeptRows:
    """`rows` are solved for. `strays` are distinct rows that are not, with their `stray_graph`."""

    rows: np.ndarray
    strays: np.ndarray
    first_copy: np.ndarray
    stray_graph: NeighborGraph | None = None

    @classmethod
    def choose(cls, first_copy: np.ndarray, graph: NeighborGraph | None) -> "KeptRows":
        is_first = first_copy == np.arange(len(first_copy))
        aside = ~is_first
        if graph is not None:
            aside |= _far_off(graph)
            # A row that a kept row counts as a neighbour has to stay.
            while aside.any():
                listed = np.bincount(graph.indices[~aside].ravel(), minlength=len(aside)) > 0
                if not (aside & listed).any():
                    break
                aside &= ~listed
        strays = np.flatnonzero(aside & is_first)
        lists = graph and NeighborGraph(graph.indices[strays], graph.distances[strays])
        return cls(np.flatnonzero(~aside), strays, first_copy, lists)

    @property
    def is_everything(self) -> bool:
        return len(self.rows) == len(self.first_copy)

    @property
    def n_copies(self) -> int:
        return int(np.sum(self.first_copy != np.arange(len(self.first_copy))))

    def positions(self) -> np.ndarray:
        """Each row's place among `rows`, or -1."""
        places = np.full(len(self.first_copy), -1, np.int32)
        places[self.rows] = np.arange(len(self.rows))
        return places

    def averaging(self) -> Matrix:
        """N x n: column j is the mean over the copies of kept row j."""
        places = self.positions()
        places = np.where(places >= 0, places, places[self.first_copy])
        counted = np.flatnonzero(places >= 0)
        shares = 1 / np.bincount(places[counted])[places[counted]]
        return sp.csr_array((shares, (counted, places[counted])), (len(places), len(self.rows)))


def _far_off(graph: NeighborGraph) -> np.ndarray:
    typical = graph.distances[:, graph.n_neighbors // 2]
    radii = graph.distances[:, -1]
    # Hardly any row passes the cheaper first test.
    suspects = np.flatnonzero(typical > STRAY_RATIO * radii[graph.indices[:, ::3]].min(axis=1))
    around = np.median(radii[graph.indices[suspects]], axis=1)
    far = np.zeros(graph.n_samples, bool)
    far[suspects] = (typical[suspects] > STRAY_RATIO * around) & (around > 0)
    return far
