"""A new row that is far from all training rows is drawn in the nearest empty space."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import Neighbors
from hsicreg.transform.attraction import nearest

# Several, so that one odd training row cannot vouch for a new one.
_NEIGHBORS = 5
# A row or a place is far off if it is farther from its neighbours than this share of all are.
_USUAL = 0.99
# This many places show where the clusters are. With more, a crack in one would pass for a gap.
_PLACES = 2_000
_DIRECTIONS, _GROWTH = 12, 1.3


@dataclass(eq=False)
class OutlierMapping:
    """`inside` places every row among its neighbours.

    A row whose mean distance to the nearest few passes `limit` then moves on, until it is
    `clearance` away from all `places`.
    """

    inside: Any
    n_neighbors: int
    limit: float
    places: np.ndarray
    clearance: float

    @classmethod
    def fit(cls, inside: Any, distances: np.ndarray, Y: np.ndarray) -> "OutlierMapping":
        """`distances` lead from the distinct rows, which lie at Y, to their neighbours."""
        limit = np.quantile(distances[:, :_NEIGHBORS].mean(axis=1), _USUAL)
        places = Y[np.random.default_rng(0).permutation(len(Y))[:_PLACES]]
        spacings = NeighborIndex(places).among_points(min(_NEIGHBORS, len(Y) - 1))[1][:, -1]
        clearance = np.quantile(spacings, _USUAL)
        return cls(inside, distances.shape[1], float(limit), places, float(clearance))

    @property
    def search(self) -> NeighborIndex | None:
        return self.inside.search

    def __call__(self, X: Matrix) -> np.ndarray:
        return self.with_inside(X)[0]

    def with_inside(
        self, X: Matrix, found: Neighbors | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place, and the one that it had before it moved on."""
        found = found or nearest(self.search, X, self.n_neighbors)
        inside, distances = self.inside(X, found), found[1]
        # A known point has its place, however far that is from the rest.
        is_far = (distances[:, :_NEIGHBORS].mean(axis=1) > self.limit) & (distances[:, 0] > 0)
        if self.search is not None and is_far.any():
            is_far[is_far] = ~self.search.are_copies(X[is_far], found[0][is_far, 0])
        Y = inside.copy()
        Y[is_far] = self._cleared(Y[is_far])
        return Y, inside

    def _cleared(self, Y: np.ndarray) -> np.ndarray:
        """Tries ever wider rings around each point."""
        # This generator's numbers are the same in every version of NumPy.
        steps = np.random.RandomState(0).normal(size=(_DIRECTIONS // 2, Y.shape[1]))
        steps = np.vstack([steps, -steps])
        steps *= self.clearance / np.linalg.norm(steps, axis=1, keepdims=True)
        waiting, occupied = np.arange(len(Y)), NeighborIndex(self.places)
        while len(waiting):
            steps *= _GROWTH
            tried = Y[waiting, None] + steps
            room = occupied.nearest(np.concatenate(tried), 1)[1].reshape(len(waiting), -1)
            is_clear = room.max(axis=1) >= self.clearance
            Y[waiting[is_clear]] = tried[is_clear, room[is_clear].argmax(axis=1)]
            waiting = waiting[~is_clear]
        return Y
