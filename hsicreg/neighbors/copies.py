"""Rows that the metric cannot tell apart, or only by rounding."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import pdist, squareform

from hsicreg.linalg.rows import Matrix, double, first_copies, random_projections
from hsicreg.neighbors.ranking import candidate_distances
from hsicreg.neighbors.spaces import space_of

# Enough rows to tell the spacing within a factor of 2.
_SAMPLE = 100
# Near-copies are nearer than this share of the rows' spacing. Single precision's rounding is.
_OF_SPACING = 1e-4
# Or nearer than this share of the data's extent, which counts where copies fill the sample.
_OF_EXTENT = 1e-10
# Rows that agree along so many random directions seldom differ.
_DIRECTIONS = 4


def find_copies(X: Matrix, metric: Any, params: dict[str, Any] | None = None) -> np.ndarray:
    """For each row, the first row that it is a copy or a near-copy of, under the metric."""
    if metric == "precomputed" and sp.issparse(X):
        return np.arange(X.shape[0])
    if metric == "precomputed":
        return _copies_in_matrix(X)
    rows = space_of(X, metric, params).rows(X)
    first_copy, projections = first_copies(rows), random_projections(rows, _DIRECTIONS)
    members = np.flatnonzero(first_copy == np.arange(len(first_copy)))
    tolerance = copy_tolerance(rows, members[projections[members, 0].argsort()])
    groups = np.zeros(len(members), np.intp)
    for along in projections.T:
        order = np.lexsort((along[members], groups))
        members, groups = members[order], groups[order]
        joins = (np.diff(groups) == 0) & (np.diff(along[members]) <= tolerance)
        if not joins.any():
            return first_copy
        in_company = np.append(joins, False) | np.append(False, joins)
        members, groups = members[in_company], np.append(0, np.cumsum(~joins))[in_company]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    leaders = np.minimum.reduceat(members, starts).repeat(np.diff(starts, append=len(members)))
    near = candidate_distances(rows[members], rows, leaders[:, None])[:, 0] <= tolerance
    merged = np.arange(len(first_copy))
    merged[members[near]] = leaders[near]
    return merged[first_copy]


def copy_tolerance(rows: Matrix, order: np.ndarray) -> float:
    """Up to this distance the distinct rows `order`, sorted by a projection, are near-copies."""
    sample = double(rows[_evenly(order)])
    if sp.issparse(sample):
        sample = sample[:, np.unique(np.append(sample.indices, 0))].toarray()
    return _tolerance(pdist(sample), len(order))


def _evenly(order: np.ndarray) -> np.ndarray:
    return order[np.linspace(0, len(order) - 1, min(_SAMPLE, len(order))).astype(int)]


def _tolerance(pairs: np.ndarray, n_rows: int) -> float:
    if not len(pairs):
        return 0.0
    among = squareform(pairs)
    np.fill_diagonal(among, np.inf)
    # Spacing shrinks fastest on a curve, in step with the number of rows. That is assumed.
    spacing = np.median(among.min(axis=1)) * len(among) / n_rows
    return float(max(_OF_SPACING * spacing, _OF_EXTENT * np.quantile(pairs, 0.25)))


def _copies_in_matrix(distances: np.ndarray) -> np.ndarray:
    distinct = np.unique(first_copies(distances))
    sample = _evenly(distinct[distances.sum(axis=1)[distinct].argsort()])
    pairs = squareform(distances[np.ix_(sample, sample)], checks=False)
    near = distances <= _tolerance(pairs, len(distinct))
    np.fill_diagonal(near, True)
    first_copy = near.argmax(axis=1)
    # A row's first copy may have an earlier one of its own.
    while (first_copy[first_copy] != first_copy).any():
        first_copy = first_copy[first_copy]
    return first_copy
