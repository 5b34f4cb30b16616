"""The scores that a run reports."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from hsicreg import metrics
from hsicreg.cache import as_cache, fingerprint
from hsicreg.dependence.samples import paired, sample_rows
from hsicreg.targets import Targets

MAX_SCORED_LABELS = 10_000
EXACT_ROWS = 2000
SAMPLED_ROWS = 1000


def label_score(
    Y: np.ndarray, targets: Targets, train: np.ndarray, test: np.ndarray | None, n_neighbors: int
) -> float:
    """The training rows' vote on the test rows or, with `test=None`, on each other in turn."""
    scored = train if test is None else test
    scored = scored[sample_rows(len(scored), MAX_SCORED_LABELS, 0)]
    spare = int(test is None)
    k = min(n_neighbors, len(train) - spare)
    # Trees pay off only on many rows in few dimensions.
    algorithm = "brute" if len(train) < 5000 and Y.shape[1] > 3 else "auto"
    search = NearestNeighbors(n_neighbors=k + spare, algorithm=algorithm).fit(Y[train])
    nearest = train[search.kneighbors(Y[scored], return_distance=False)]
    if test is None:
        itself_last = np.argsort(nearest == scored[:, None], axis=1, kind="stable")
        nearest = np.take_along_axis(nearest, itself_last[:, :k], axis=1)
    return metrics.vote_score(targets.kind, targets.values[nearest], targets.values[scored])


def structure_scores(
    X: Any, Y: np.ndarray, coordinates: Any, seed: int, memory: Any = None
) -> dict[str, float]:
    """The scores that need no labels. Their work on X is kept in `memory` for other jobs."""
    n = len(Y)
    scores = {}
    if n > 2:
        X, Y = paired(X, Y)
        k, rows = min(5, (n - 1) // 2), n if n <= EXACT_ROWS else SAMPLED_ROWS
        data_key = cache(lambda: fingerprint(X))

        def keep(name: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
            return as_cache(memory).fetch(lambda: ("scores", data_key(), seed, name), compute)

        rank_score = metrics.neighbor_rank_score
        scores["trustworthiness"] = rank_score(Y, X, k, rows, seed, keep_ranked=keep)
        scores["continuity"] = rank_score(X, Y, k, rows, seed, keep_near=keep)
        for overall in (metrics.distance_rank_correlation, metrics.normalized_hsic):
            scores[overall.__name__] = overall(X, Y, random_state=seed)
    if coordinates is not None:
        scores["coordinate_r2"] = float(metrics.coordinate_r2(Y, coordinates).min())
    return scores
