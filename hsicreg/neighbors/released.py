"""The exact search of models saved in format 1, whose results must not change.

It leaves ties to the rows' order and to the library, so new models do not use it.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from hsicreg.linalg.rows import EXACT_LIMIT, Matrix, rough_centre
from hsicreg.neighbors.exact import TREE_FEATURES, ExactSearch, KDTreeSearch, SklearnSearch
from hsicreg.neighbors.ranking import Neighbors, candidate_distances
from hsicreg.neighbors.spaces import EUCLIDEAN

# The extra candidates that format 1 ranked.
_SPARE = 4


class ReleasedSearch:
    def __init__(self, points: Matrix, metric: Any, params: dict[str, Any]) -> None:
        self._points, self._centre = points, None
        self._reranks = metric in EUCLIDEAN and not params
        self._engine: ExactSearch
        if not self._reranks or sp.issparse(points):
            self._engine = SklearnSearch(points, metric, params)
        elif points.shape[1] <= TREE_FEATURES:
            self._engine, self._reranks = KDTreeSearch(points), len(points) <= EXACT_LIMIT
        else:
            self._centre = rough_centre(points)
            self._engine = SklearnSearch(points - self._centre, metric, params)

    def query(self, queries: Matrix, k: int) -> Neighbors:
        count = min(k + _SPARE * self._reranks, self._points.shape[0])
        shifted = queries if self._centre is None else queries - self._centre
        indices, distances, _ = self._engine.shortlist(shifted, count, False)
        if not self._reranks:
            return indices, distances
        distances = candidate_distances(queries, self._points, indices)
        order = np.lexsort((indices, distances), axis=1)[:, :k]
        return np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)
