"""The scores that a run reports."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.neighbors import NearestNeighbors

from hsicreg import metrics
from hsicreg.cache import MemoryCache, as_cache, fingerprint
from hsicreg.dependence.inputs import paired, sample_rows
from hsicreg.errors import EmbeddingWarning
from hsicreg.neighbors.exact import TREE_FEATURES
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.targets import Targets
from hsicreg.terms.registry import PROJECT, Entry, registry

# This many test rows fix an accuracy to half a point.
MAX_SCORED_LABELS = 10_000
# With fewer rows there are no neighbours to put in order.
MIN_SCORED_ROWS = 3
# Room for lists of neighbours, which two scores share, but not for distances.
_NEIGHBOR_LIST_BYTES = 1e7

# Holds one data set's distances, which take as long to read from disk as to use.
_RECENT = MemoryCache(max_bytes=2e8)


def label_score(
    Y: np.ndarray, targets: Targets, train: np.ndarray, test: np.ndarray | None, n_neighbors: int
) -> float:
    """The training rows' vote on the test rows or, with `test=None`, on each other in turn."""
    scored = train if test is None else test
    scored = scored[sample_rows(len(scored), MAX_SCORED_LABELS, 0)]
    spare = int(test is None)
    k = min(n_neighbors, len(train) - spare)
    # Trees pay off only on many rows in few dimensions.
    if Y.shape[1] <= (3 if len(train) < 5000 else TREE_FEATURES) and not sp.issparse(Y):
        points = np.asarray(Y, dtype=np.float64)
        nearest = train[NeighborIndex(points[train]).query(points[scored], k + spare)[0]]
    else:
        search = NearestNeighbors(n_neighbors=k + spare, algorithm="brute").fit(Y[train])
        nearest = train[search.kneighbors(Y[scored], return_distance=False)]
    if test is None:
        itself_last = np.argsort(nearest == scored[:, None], axis=1, kind="stable")
        nearest = np.take_along_axis(nearest, itself_last[:, :k], axis=1)
    return metrics.vote_score(targets.kind, targets.values[nearest], targets.values[scored])


def registered_scores(
    X: Any, Y: np.ndarray, inputs: dict[str, Any], memory: Any = None
) -> dict[str, float]:
    """Every installed score whose needs `inputs` meets. One that fails costs only itself."""
    if len(Y) < MIN_SCORED_ROWS:
        return {}
    X, Y = paired(X, Y)
    keep = _keeper(X, inputs["random_state"], memory)
    scores = {}
    for name, entry in registry().scores.items():
        try:
            value = entry.value.of(X, Y.copy(), inputs | {"keep": partial(keep, entry)})
            if value is not None and not math.isfinite(value):
                raise ValueError(f"it returned {value}")
        except Exception as error:
            warnings.warn(
                f"The score {name!r} of the package {entry.package!r} is left out. "
                f"{type(error).__name__}: {error}",
                EmbeddingWarning,
                stacklevel=3,
            )
        else:
            if value is not None:
                scores[name] = value
    return scores


def _keeper(X: Any, seed: int, memory: Any) -> Callable[..., Any]:
    """Remembers work on X: in `memory` for other jobs, or else for this job's other scores."""
    data_key = None if memory is None else fingerprint(X)
    recent = MemoryCache(_NEIGHBOR_LIST_BYTES) if memory is None else _RECENT

    def keep(entry: Entry, name: Any, compute: Callable[[], Any]) -> Any:
        key = "scores", entry.package, data_key, seed, name
        # The disk cache notices a change in this package's code only.
        disk = as_cache(memory if entry.package == PROJECT else None)
        return recent.fetch(lambda: key, lambda: disk.fetch(lambda: key, compute))

    return keep
