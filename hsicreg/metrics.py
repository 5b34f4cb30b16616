"""Scores of an embedding Y (N x d) of the data X (N x D, dense or sparse). Higher is better.

Distances are Euclidean. Each score is exact up to `max_rows` rows and is estimated from a seeded
sample above that, so that memory stays bounded.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, stats
from sklearn.metrics import euclidean_distances, r2_score
from sklearn.metrics.pairwise import paired_euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from hsicreg.dependence.samples import paired, read_samples, sample_rows
from hsicreg.dependence.statistic import hsic
from hsicreg.errors import InputError
from hsicreg.targets import as_labels, read_targets

__all__ = [
    "continuity",
    "coordinate_r2",
    "distance_rank_correlation",
    "knn_score",
    "normalized_hsic",
    "trustworthiness",
]

_BLOCK_ENTRIES = 2**22
_RANKED_ROWS = 20_000

# (a name for a result, how to compute it) -> the result
Keep = Callable[[Any, Callable[[], np.ndarray]], np.ndarray]


def trustworthiness(
    X: Any, Y: Any, *, n_neighbors: int = 5, max_rows: int = 2000, random_state: Any = 0
) -> float:
    """How far neighbours in Y are also near in X (Venna and Kaski): 1 at best, 0.5 by chance.

    On large data the neighbours of `max_rows` sampled rows are sought among all rows.
    """
    X, Y = paired(X, Y)
    return neighbor_rank_score(Y, X, n_neighbors, max_rows, random_state)


def continuity(
    X: Any, Y: Any, *, n_neighbors: int = 5, max_rows: int = 2000, random_state: Any = 0
) -> float:
    """How far neighbours in X stay near in Y: `trustworthiness` with the roles exchanged."""
    X, Y = paired(X, Y)
    return neighbor_rank_score(X, Y, n_neighbors, max_rows, random_state)


def distance_rank_correlation(
    X: Any, Y: Any, *, max_rows: int = 1000, random_state: Any = 0
) -> float:
    """Spearman's correlation of the pairwise distances in X and in Y; 0 if either is constant."""
    X, Y = paired(X, Y)
    rows = sample_rows(X.shape[0], max_rows, random_state)
    pairs = np.triu_indices(len(rows), 1)
    in_X, in_Y = (euclidean_distances(_shifted(A[rows], A[:1]))[pairs] for A in (X, Y))
    if np.ptp(in_X) == 0 or np.ptp(in_Y) == 0:
        return 0.0
    return float(np.corrcoef(stats.rankdata(in_X), stats.rankdata(in_Y))[0, 1])


def normalized_hsic(X: Any, Y: Any, *, max_rows: int = 1000, random_state: Any = 0) -> float:
    """HSIC(X, Y) / sqrt(HSIC(X, X) HSIC(Y, Y)) with Gaussian kernels of median width: 0 to 1."""
    X, Y = paired(X, Y)
    rows = sample_rows(X.shape[0], max_rows, random_state)
    return hsic(X[rows], Y[rows], kernel_y="gaussian", normalize=True)


def coordinate_r2(Y: ArrayLike, coordinates: ArrayLike) -> np.ndarray:
    """For each true coordinate, the R² of its best affine prediction from Y."""
    embedding, truth = paired(Y, coordinates, names=("Y", "coordinates"))
    embedding = embedding - embedding.mean(axis=0, dtype=float)
    truth = truth - truth.mean(axis=0, dtype=float)
    predicted = embedding @ np.linalg.lstsq(embedding, truth)[0]
    return r2_score(truth, predicted, multioutput="raw_values")


def knn_score(
    Y_train: Any, y_train: ArrayLike, Y_test: Any, y_test: ArrayLike, n_neighbors: int = 3
) -> float:
    """Accuracy of the nearest training rows' vote, or R² of their mean for numeric targets.

    Rows with a missing label are left out. A tied vote goes to the class that sorts first, as in
    scikit-learn. A multi-label row counts as right when all its labels are.
    """
    Y_train, Y_test = read_samples(Y_train, "Y_train"), read_samples(Y_test, "Y_test")
    labels = [as_labels(y_train), as_labels(y_test)]
    if (Y_train.shape[0], Y_test.shape[0]) != (len(labels[0]), len(labels[1])):
        raise InputError(
            f"Y_train and Y_test have {Y_train.shape[0]} and {Y_test.shape[0]} rows, but there are "
            f"{len(labels[0])} and {len(labels[1])} labels. Give one label for each row."
        )
    targets = read_targets(np.concatenate(labels))
    train, test = map(np.flatnonzero, np.split(targets.known, [len(labels[0])]))
    if not 1 <= n_neighbors <= len(train) or len(test) == 0:
        raise InputError(
            f"n_neighbors={n_neighbors} cannot be used with {len(train)} labelled training rows "
            f"and {len(test)} labelled test rows. Lower n_neighbors or label more rows."
        )
    search = NearestNeighbors(n_neighbors=n_neighbors).fit(Y_train[train])
    nearest = train[search.kneighbors(Y_test[test], return_distance=False)]
    return vote_score(targets.kind, targets.values[nearest], targets.values[len(labels[0]) + test])


def vote_score(kind: str, votes: np.ndarray, truth: np.ndarray) -> float:
    """Score `truth` against the targets of each row's neighbours, which lie along axis 1."""
    if kind == "continuous":
        return float(r2_score(truth, votes.mean(axis=1)))
    if kind == "multilabel":
        return float(((votes.mean(axis=1) > 0.5) == truth).all(axis=1).mean())
    votes = np.sort(votes, axis=1)
    support = sum(votes == column[:, None] for column in votes.T)
    return float(np.mean(truth == votes[np.arange(len(votes)), np.argmax(support, axis=1)]))


def _afresh(name: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return compute()


def neighbor_rank_score(
    near: Any,
    ranked: Any,
    k: int,
    max_rows: int,
    random_state: Any,
    keep_near: Keep = _afresh,
    keep_ranked: Keep = _afresh,
) -> float:
    """1 - the scaled excess over k of the ranks, in `ranked`, of the k neighbours in `near`.

    The work on one side alone goes through its `keep`, which may remember it.
    """
    n = near.shape[0]
    if not 1 <= k < n / 2:
        raise InputError(f"n_neighbors={k} must be at least 1 and below half the {n} rows.")
    rng = np.random.default_rng(random_state)
    queries = sample_rows(n, max_rows, rng)
    neighbors = keep_near("neighbors", lambda: _nearest_others(near, queries, k))
    rivals = sample_rows(n, max(_RANKED_ROWS, max_rows), rng)
    origin = ranked[:1]
    rival_points = cache(lambda: _shifted(ranked[rivals], origin))

    def to_rivals(points: Any) -> np.ndarray:
        return euclidean_distances(points, rival_points(), squared=True)

    excess = 0.0
    for batch in gen_batches(len(queries), max(1, _BLOCK_ENTRIES // len(rivals))):
        points = _shifted(ranked[queries[batch]], origin)
        squared = keep_ranked(batch.start, partial(to_rivals, points))
        # Rounding must not rank a neighbour behind itself or behind a copy of itself.
        slack = 1e-13 * squared.mean(axis=1)
        itself = queries[batch, None] == rivals
        squared = np.where(itself, np.inf, squared)
        rows_per_rival = (n - 1) / (len(rivals) - itself.sum(axis=1))
        for column in neighbors[batch].T:
            reach = paired_euclidean_distances(points, _shifted(ranked[column], origin)) ** 2
            closer = np.count_nonzero(squared < (reach * (1 - 1e-10) - slack)[:, None], axis=1)
            excess += np.maximum(1 + closer * rows_per_rival - k, 0).sum()
    return float(1 - 2 * excess / (len(queries) * k * (2 * n - 3 * k - 1)))


def _nearest_others(A: Any, queries: np.ndarray, k: int) -> np.ndarray:
    """The k rows of A nearest to each query row, itself excluded, searched block by block."""
    points = _shifted(A[queries], A[:1])
    best: np.ndarray = np.empty((len(queries), 0))
    best_rows: np.ndarray = np.empty((len(queries), 0), dtype=np.intp)
    row_entries = 1 + A.nnz // A.shape[0] if sparse.issparse(A) else A.shape[1]
    for block in gen_batches(A.shape[0], max(1, 2 * _BLOCK_ENTRIES // row_entries)):
        search = NearestNeighbors(n_neighbors=min(k + 1, block.stop - block.start))
        distances, rows = search.fit(_shifted(A[block], A[:1])).kneighbors(points)
        rows += block.start
        distances[rows == queries[:, None]] = np.inf
        best, best_rows = np.hstack([best, distances]), np.hstack([best_rows, rows])
        keep = np.argsort(best, axis=1, kind="stable")[:, :k]
        best, best_rows = (np.take_along_axis(a, keep, axis=1) for a in (best, best_rows))
    return best_rows


def _shifted(A: Any, origin: Any) -> Any:
    """A in double precision, moved near zero, where distances from dot products are accurate."""
    return A.astype(float) if sparse.issparse(A) else np.subtract(A, origin, dtype=float)
