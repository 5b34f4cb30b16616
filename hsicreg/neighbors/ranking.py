"""From candidates, or from given distances, to lists of the k nearest.

Tied distances are settled by what the rows hold, never by their order or by rounding.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.threads import batches, map_threads
from hsicreg.errors import InputError
from hsicreg.linalg.rows import Matrix, double, row_bytes, squared_norms

# Indices and distances, one row a query, nearest first.
Neighbors = tuple[np.ndarray, np.ndarray]
# For the queries with these numbers, and their candidates: scores, of which the lowest wins a tie.
TieBreak = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Candidates, their distances, and for each query a distance within which there is no other point.
Shortlist = tuple[np.ndarray, np.ndarray, np.ndarray]

# Distances that differ by a smaller share than this differ by rounding alone.
_TIE = 1e-11
# With two to spare, only true ties at the k-th place call for a second search.
_SPARE = 2
# Each further search costs as much as the first, so it lists many more.
_WIDENING = 4


def by_number(rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The tie-break where nothing is known of the candidates' content."""
    return candidates


def nearest_first(
    indices: np.ndarray,
    distances: np.ndarray,
    k: int,
    tie_break: TieBreak = by_number,
    rows: np.ndarray | None = None,
) -> Neighbors:
    """The k best candidates of the queries `rows`. Tied distances come out exactly equal."""
    if (distances[:, 1:] < distances[:, :-1]).any():
        order = distances.argsort(axis=1)
        indices, distances = (np.take_along_axis(each, order, 1) for each in (indices, distances))
    rises = distances[:, :-1] < (1 - _TIE) * distances[:, 1:]
    tied = np.flatnonzero(~rises[:, :k].all(axis=1))
    best, lengths = indices[:, :k].astype(np.int32), distances[:, :k].copy()
    if len(tied):
        levels, among = distances[tied], indices[tied]
        levels[:, 1:][~rises[tied]] = 0
        levels = np.maximum.accumulate(levels, axis=1)
        scores = tie_break(tied if rows is None else rows[tied], among)
        order = np.lexsort((among, scores, levels), axis=1)[:, :k]
        best[tied], lengths[tied] = np.take_along_axis(among, order, 1), levels[:, :k]
    return best, lengths


def by_closeness(of_queries: np.ndarray, of_points: np.ndarray) -> np.ndarray:
    """Tie-break scores from one number a row. A query's own copy wins, and no row always does."""
    gaps = of_points - of_queries[:, None]
    # Lopsided, or else the points on either side of a query on a grid would tie again.
    return np.maximum(gaps, -np.sqrt(2) * gaps)


def widen_until_settled(
    shortlist: Callable[[np.ndarray, int, bool], Shortlist],
    rows: np.ndarray,
    k: int,
    widest: int,
    tie_break: TieBreak,
) -> Neighbors:
    """The k nearest for the queries `rows`, from `shortlist(rows, count, is_retry)`.

    A list is made longer, up to `widest`, while a point outside it could tie with its k-th.
    """

    def settle(rows: np.ndarray, count: int, is_retry: bool) -> Neighbors:
        candidates, lengths, horizon = shortlist(rows, count, is_retry)
        indices, distances = nearest_first(candidates, lengths, k, tie_break, rows)
        unsure = np.flatnonzero(distances[:, -1] >= (1 - 4 * _TIE) * horizon)
        wider = min(_WIDENING * count, widest)
        for part in batches(len(unsure) if wider > count else 0, 8 * wider):
            indices[unsure[part]], distances[unsure[part]] = settle(rows[unsure[part]], wider, True)
        return indices, distances

    return settle(rows, min(k + _SPARE, widest), False)


def fewest_candidates(
    candidates: np.ndarray, scores: np.ndarray, truth: np.ndarray, allowed: float
) -> tuple[int, float] | None:
    """How many of the best-scored candidates miss at most `allowed` of `truth`, and their recall.

    Queries whose candidates are -1 are left to the exact search, and so miss nothing.
    """
    candidates = np.take_along_axis(candidates, scores.argsort(axis=1), 1)
    hits = (candidates[:, None, :] == truth[:, :, None]).any(axis=1)
    hits[candidates[:, 0] < 0] = np.arange(hits.shape[1]) < truth.shape[1]
    recalls = hits.sum(axis=0).cumsum() / truth.size
    # One more than the neighbours, for the query itself.
    count = max(truth.shape[1], int(recalls.searchsorted(1 - allowed))) + 1
    return (count, float(recalls[count - 1])) if count <= len(recalls) else None


def smallest(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` smallest scores, in any order."""
    n_rows, width = scores.shape
    depth = int(np.sqrt(width / count))
    if depth < 3:
        return scores.argpartition(count - 1)[:, :count].copy()
    # Minima cost far less than a partition, and only the groups with the least can hold a winner.
    # That saves a seventh of an approximate search among 30,000 clustered rows.
    n_groups = width // depth
    minima = scores[:, : depth * n_groups].reshape(n_rows, depth, n_groups).min(axis=1)
    groups = minima.argpartition(count - 1)[:, None, :count]
    members = (groups + n_groups * np.arange(depth)[:, None]).reshape(n_rows, -1)
    columns = np.hstack([members, np.tile(np.arange(depth * n_groups, width), (n_rows, 1))])
    chosen = np.take_along_axis(scores, columns, 1).argpartition(count - 1)[:, :count]
    return np.take_along_axis(columns, chosen, 1)


def candidate_distances(queries: Matrix, points: Matrix, candidates: np.ndarray) -> np.ndarray:
    """Euclidean distances from each query to its candidates, taken from differences."""
    count = candidates.shape[1]

    def measure(rows: slice) -> np.ndarray:
        if sp.issparse(points):
            repeated = np.repeat(np.arange(rows.start, rows.stop), count)
            offsets = points[candidates[rows].ravel()] - queries[repeated]
            return squared_norms(offsets).reshape(-1, count)
        offsets = double(points.take(candidates[rows], axis=0))
        offsets -= queries[rows, None, :]
        return np.vecdot(offsets, offsets)

    parts = batches(len(candidates), (1 if sp.issparse(points) else 8) * count * row_bytes(points))
    return np.sqrt(np.concatenate(map_threads(measure, parts)), dtype=np.float64)


def nearest_in_matrix(distances: Matrix, k: int, skip_self: bool = False) -> Neighbors:
    """The k smallest entries of each row of a dense matrix, or among a sparse one's stored.

    Without `skip_self` nothing is known of the columns' rows, and the first wins a tie.
    """
    if sp.issparse(distances):
        return _nearest_stored(distances.tocoo(), k, skip_self)
    n_rows, n_points = distances.shape
    parts = batches(n_rows, row_bytes(distances))

    @cache
    def root_sums() -> np.ndarray:
        return np.concatenate([np.sqrt(distances[part]).sum(axis=1) for part in parts])

    def tie_break(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return by_closeness(root_sums()[rows], root_sums()[columns])

    def shortlist(rows: np.ndarray, count: int, _: bool) -> Shortlist:
        columns = smallest(distances[rows], count)
        lengths = distances[rows[:, None], columns]
        return columns, lengths, lengths.max(axis=1)

    def select(part: slice) -> Neighbors:
        rows = np.arange(part.start, part.stop)
        ties = tie_break if skip_self else by_number
        return widen_until_settled(shortlist, rows, k + skip_self, n_points, ties)

    found = stacked(map_threads(select, parts))
    return without_self(*found) if skip_self else found


def stacked(parts: list[Neighbors]) -> Neighbors:
    indices, distances = zip(*parts, strict=True)
    return np.concatenate(indices), np.concatenate(distances)


def without_self(
    indices: np.ndarray, distances: np.ndarray, rows: np.ndarray | None = None
) -> Neighbors:
    """Drop each row's own index from its list, or the farthest neighbour if it is not there."""
    is_self = indices == (np.arange(len(indices)) if rows is None else rows)[:, None]
    if is_self[:, 0].all():
        return indices[:, 1:].copy(), distances[:, 1:].copy()
    is_self[:, -1] |= ~is_self.any(axis=1)
    shape = len(indices), -1
    return indices[~is_self].reshape(shape), distances[~is_self].reshape(shape)


def _nearest_stored(entries: Matrix, k: int, skip_self: bool) -> Neighbors:
    keep = entries.row != entries.col if skip_self else slice(None)
    rows, columns, values = entries.row[keep], entries.col[keep], entries.data[keep]
    counts = np.bincount(rows, minlength=entries.shape[0])
    if counts.min() < k:
        raise InputError(
            f"Row {counts.argmin()} of the precomputed graph has {counts.min()} neighbours, fewer "
            f"than n_neighbors={k}. Lower n_neighbors, or build the graph with more."
        )
    order = np.lexsort((columns, values, rows))
    chosen = order[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]
    return columns[chosen], values[chosen]
