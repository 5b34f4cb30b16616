"""Exact searches. Each gives a shortlist, and a distance within which it has missed nothing."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from hsicreg._cpu.threads import batches, map_threads, slices
from hsicreg.linalg.rows import (
    Matrix,
    dense,
    rough_centre,
    single_precision,
    squared_norms,
)
from hsicreg.neighbors.ranking import Neighbors, Shortlist, candidate_distances, smallest

# Above this many features a tree prunes too little.
TREE_FEATURES = 15
# Points compared at a time: their scores for one batch of queries take a few megabytes.
_TILE = 4_096
_MANHATTAN = ("manhattan", "cityblock", "l1")


class Shortlister(Protocol):
    # How many queries to give it at a time.
    batch: int

    def shortlist(self, queries: Matrix, count: int, is_retry: bool) -> Shortlist: ...


class KDTreeSearch:
    batch = 16_384

    def __init__(self, points: np.ndarray) -> None:
        self._tree = KDTree(points, balanced_tree=False)
        # In this order, successive queries touch the same memory.
        self.order = self._tree.indices

    def shortlist(self, queries: Matrix, count: int, is_retry: bool) -> Shortlist:
        distances, indices = (each.reshape(-1, count) for each in self._tree.query(queries, count))
        return indices, distances, distances[:, -1]


class BruteForceSearch:
    """Euclidean. Inner products give lower bounds, and differences the shortlist's distances."""

    batch = 640

    def __init__(self, points: Matrix) -> None:
        self._points = points
        if not sp.issparse(points):
            self._centre = rough_centre(points)
            sample = points[:: max(1, len(points) // 15)] - self._centre
            self._scale = float(np.sqrt(np.median(squared_norms(sample)))) or 1.0

    def shortlist(self, queries: Matrix, count: int, is_retry: bool) -> Shortlist:
        # Single precision is twice as quick, and nearly always settles the matter.
        in_single = not (is_retry or sp.issparse(queries))

        def prepare(rows: Matrix) -> Matrix:
            if in_single:
                return single_precision(rows, self._centre, self._scale)
            return rows if sp.issparse(rows) else rows - self._centre

        left = prepare(queries)
        # Rounding errors of a sum add up like a random walk, and stay well within this.
        trusted = 1 - (8 + 2 * left.shape[1] ** 0.5) * float(np.finfo(left.dtype).eps)
        doubled = -2 * left

        def bounds(part: slice) -> np.ndarray:
            right = prepare(self._points[part])
            scores = dense(doubled @ right.T)
            scores += trusted * squared_norms(right)
            return scores

        candidates, scores = _least_over_tiles(bounds, self._points.shape[0], count)
        squares = scores.max(axis=1).astype(np.float64) + trusted * squared_norms(left)
        horizon = np.sqrt(squares.clip(0)) * (self._scale if in_single else 1)
        return candidates, candidate_distances(queries, self._points, candidates), horizon


class PairwiseSearch:
    """Any named metric, a tile at a time, so that sparse rows are never all made dense."""

    batch = 256

    def __init__(self, points: Matrix, metric: str, params: dict[str, Any]) -> None:
        self._points, self._metric, self._params = points, metric, params

    def shortlist(self, queries: Matrix, count: int, is_retry: bool) -> Shortlist:
        candidates, distances = _least_over_tiles(
            lambda part: self._between(queries, self._points[part]), self._points.shape[0], count
        )
        return candidates, distances, distances.max(axis=1)

    def _between(self, A: Matrix, B: Matrix) -> np.ndarray:
        if self._metric == "jaccard" and not self._params:
            shared = dense(A @ B.T)
            either = squared_norms(A)[:, None] + squared_norms(B) - shared
            return (either - shared) / either.clip(1)
        if self._metric in _MANHATTAN and not self._params:
            return pairwise_distances(_short_indices(A), _short_indices(B), self._metric)
        left, parts = dense(A), batches(B.shape[0], B.shape[1])
        measure = {"metric": self._metric, **self._params}
        return np.hstack([pairwise_distances(left, dense(B[part]), **measure) for part in parts])


class SklearnSearch:
    """scikit-learn's search, which has trees for many metrics and takes functions too."""

    batch = 512

    def __init__(self, points: Matrix, metric: Any, params: dict[str, Any]) -> None:
        others = {name: value for name, value in params.items() if name != "p"} or None
        self._search = NearestNeighbors(metric=metric, p=params.get("p", 2), metric_params=others)
        self._search.fit(points)

    def shortlist(self, queries: Matrix, count: int, is_retry: bool) -> Shortlist:
        distances, indices = self._search.kneighbors(queries, count)
        return indices, distances, distances[:, -1]


def euclidean_search(points: Matrix) -> Shortlister:
    return (
        KDTreeSearch(dense(points))
        if points.shape[1] <= TREE_FEATURES
        else BruteForceSearch(points)
    )


def search_by_metric(points: Matrix, metric: Any, params: dict[str, Any]) -> Shortlister:
    if metric == "jaccard" or (sp.issparse(points) and not callable(metric)):
        return PairwiseSearch(points, metric, params)
    return SklearnSearch(points, metric, params)


def _least_over_tiles(score: Callable[[slice], np.ndarray], n_points: int, count: int) -> Neighbors:
    def least(part: slice) -> Neighbors:
        scores = score(part)
        if np.isnan(scores.min()):
            raise ValueError("it gives NaN for some rows")
        best = smallest(scores, min(count, scores.shape[1]))
        return best + part.start, np.take_along_axis(scores, best, 1)

    tiles = slices(n_points, _TILE * -(-16 * count // _TILE))
    columns, scores = map(np.hstack, zip(*map_threads(least, tiles), strict=True))
    best = smallest(scores, count)
    return np.take_along_axis(columns, best, 1), np.take_along_axis(scores, best, 1)


def _short_indices(X: Matrix) -> Matrix:
    """scikit-learn's compiled Manhattan distance takes 32-bit indices only."""
    return sp.csr_array((X.data, *sp.safely_cast_index_arrays(X)), X.shape)
