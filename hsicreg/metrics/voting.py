"""The k-nearest-neighbour score, behind `knn_score`, the searches and a run's label score."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import r2_score
from sklearn.neighbors import NearestNeighbors

from hsicreg.linalg.rows import double
from hsicreg.neighbors.exact import TREE_FEATURES
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.ranking import without_self
from hsicreg.targets import Targets
from hsicreg.transform.known_labels import commonest


def vote_score(
    Y: Any, targets: Targets, train: np.ndarray, test: np.ndarray, k: int, leave_out: bool = False
) -> float:
    """Accuracy, or R², of the vote of the rows `train` on the rows `test`.

    With `leave_out`, the rows `test` are among `train`, and none votes on itself.
    """
    count = min(k + leave_out, len(train))
    # Trees pay off only on many rows in few dimensions.
    if Y.shape[1] <= (3 if len(train) < 5000 else TREE_FEATURES) and not sp.issparse(Y):
        nearest = train[NeighborIndex(double(Y[train])).nearest(double(Y[test]), count)[0]]
    else:
        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(Y[train])
        nearest = train[search.kneighbors(Y[test], return_distance=False)]
    if leave_out:
        nearest = without_self(nearest, nearest, test)[0]
    votes, truth = targets.values[nearest], targets.values[test]
    if targets.kind == "continuous":
        return float(r2_score(truth, votes.mean(axis=1)))
    if targets.kind == "multilabel":
        return float(((votes.mean(axis=1) > 0.5) == truth).all(axis=1).mean())
    return float(np.mean(truth == commonest(np.sort(votes, axis=1))))
