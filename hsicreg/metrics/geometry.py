"""What the label-free scores need to know of one set of points, the data or an embedding.

The two sides are worked out apart, so that the data's can be kept for other embeddings.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_batches

from hsicreg.dependence.gram import alignment, centre, gram
from hsicreg.dependence.inputs import sample_rows
from hsicreg.errors import InputError
from hsicreg.linalg.rows import dense, squared_norms
from hsicreg.neighbors.index import NeighborIndex

# UMAP's default neighbourhood, so that peers are judged at the scale that they work at.
RECALL_NEIGHBORS = 15
# Distances are held 32 MB at a time.
_BLOCK_ENTRIES = 2**22
# Ranks among this many rows give a score to three decimals.
_RANKED_ROWS = 20_000

# (a name for a result, how to compute it) -> the result
Keep = Callable[[Any, Callable[[], Any]], Any]


def afresh(name: Any, compute: Callable[[], Any]) -> Any:
    return compute()


def rank_correlation(X: Any, Y: Any, rows: np.ndarray, keep_X: Keep = afresh) -> float:
    in_X = keep_X("distance ranks", lambda: _distance_ranks(X[rows]))
    return alignment(in_X, _distance_ranks(Y[rows]), normalize=True)


def kernel_alignment(X: Any, Y: Any, rows: np.ndarray, keep_X: Keep = afresh) -> float:
    def centred_gram(A: Any) -> np.ndarray:
        return centre(gram(A, rows, "gaussian", 1.0))

    return alignment(keep_X("gram", lambda: centred_gram(X)), centred_gram(Y), normalize=True)


def neighbor_rank_score(
    near: Any,
    ranked: Any,
    k: int,
    max_rows: int,
    random_state: Any,
    keep_near: Keep = afresh,
    keep_ranked: Keep = afresh,
) -> float:
    """1 - the scaled excess over k of the ranks, in `ranked`, of the k neighbours in `near`.

    The work on one side alone goes through its `keep`, which may remember it.
    """
    n = near.shape[0]
    if not 1 <= k < n / 2:
        raise InputError(f"n_neighbors={k} must be at least 1 and below half the {n} rows.")
    rng = np.random.default_rng(random_state)
    queries = sample_rows(n, max_rows, rng)
    neighbors = _neighbors(near, queries, k, keep_near)
    rivals = sample_rows(n, max(_RANKED_ROWS, max_rows), rng)
    origin = ranked[:1]

    @cache
    def rival_points() -> tuple[Any, np.ndarray]:
        others = _shifted(ranked[rivals], origin)
        return others, squared_norms(others)

    def to_rivals(points: Any) -> np.ndarray:
        """Squared distances, less each point's squared length."""
        others, norms = rival_points()
        squares = dense(-2 * points @ others.T)
        squares += norms
        return squares

    excess = 0.0
    for batch in gen_batches(len(queries), max(1, _BLOCK_ENTRIES // len(rivals))):
        points = _shifted(ranked[queries[batch]], origin)
        squares = keep_ranked(batch.start, partial(to_rivals, points))
        offsets = (_shifted(ranked[column], origin) - points for column in neighbors[batch].T)
        reaches = np.column_stack([squared_norms(each) for each in offsets])
        # Rounding must not rank a neighbour behind itself or behind a copy of itself.
        lengths = squared_norms(points)[:, None]
        limits = reaches * (1 - 1e-10) - lengths * (1 + 1e-13)
        closer = np.array(list(map(_counts_below, squares, limits)))
        # A query may be among the rivals, but is no rival of its own neighbours.
        place = rivals.searchsorted(queries[batch, None]).clip(0, len(rivals) - 1)
        is_rival = rivals[place] == queries[batch, None]
        closer -= is_rival & (np.take_along_axis(squares, place, axis=1) < limits)
        excess += np.maximum(1 + closer * (n - 1) / (len(rivals) - is_rival) - k, 0).sum()
    return float(1 - 2 * excess / (len(queries) * k * (2 * n - 3 * k - 1)))


def shared_neighbors(
    X: Any, Y: Any, k: int, max_rows: int, random_state: Any, keep_X: Keep = afresh
) -> float:
    """The mean share of a row's k nearest in X that are among its k nearest in Y."""
    n = X.shape[0]
    if not 1 <= k < n:
        raise InputError(f"n_neighbors={k} must be at least 1 and below the {n} rows.")
    queries = sample_rows(n, max_rows, random_state)
    counts = count_shared(_neighbors(X, queries, k, keep_X), _nearest_others(Y, queries, k))
    return int(counts.sum()) / (len(queries) * k)


def count_shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row, how many neighbours are in both of its lists."""
    both = np.sort(np.hstack([first, second]))
    return np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1)


def _neighbors(A: Any, queries: np.ndarray, k: int, keep: Keep) -> np.ndarray:
    """One wide search serves continuity and recall alike."""
    wide = min(max(k, RECALL_NEIGHBORS), A.shape[0] - 1)
    return keep(("neighbors", wide), lambda: _nearest_others(A, queries, wide))[:, :k]


def _counts_below(values: np.ndarray, limits: np.ndarray) -> list[int]:
    return [int(np.count_nonzero(values < limit)) for limit in limits]


def _distance_ranks(A: Any) -> np.ndarray:
    """The centred ranks of the distances between all pairs of rows. Ties share their mean."""
    distances = squareform(euclidean_distances(_shifted(A, A[:1])), checks=False)
    _, levels, counts = np.unique(distances, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts + len(distances)) / 2)[levels]


def _nearest_others(A: Any, queries: np.ndarray, k: int) -> np.ndarray:
    """The k rows of A nearest to each query row, itself excluded, searched block by block."""
    points = _shifted(A[queries], A[:1])
    best: np.ndarray = np.empty((len(queries), 0))
    best_rows: np.ndarray = np.empty((len(queries), 0), dtype=np.intp)
    row_entries = 1 + A.nnz // A.shape[0] if sparse.issparse(A) else A.shape[1]
    for block in gen_batches(A.shape[0], max(1, 2 * _BLOCK_ENTRIES // row_entries)):
        search = NeighborIndex(_shifted(A[block], A[:1]))
        rows, distances = search.nearest(points, min(k + 1, block.stop - block.start))
        rows += block.start
        distances[rows == queries[:, None]] = np.inf
        best, best_rows = np.hstack([best, distances]), np.hstack([best_rows, rows])
        keep = np.argsort(best, axis=1, kind="stable")[:, :k]
        best, best_rows = (np.take_along_axis(a, keep, axis=1) for a in (best, best_rows))
    return best_rows


def _shifted(A: Any, origin: Any) -> Any:
    """A in double precision, moved near zero, where distances from dot products are accurate."""
    return A.astype(float) if sparse.issparse(A) else np.subtract(A, origin, dtype=float)
