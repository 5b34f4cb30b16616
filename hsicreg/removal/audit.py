"""How much of a nuisance is left in rows that the moves were not learnt from."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import NearestNeighbors

from hsicreg._cpu.threads import thread_count
from hsicreg.dependence import permutation_test
from hsicreg.errors import EmbeddingWarning
from hsicreg.linalg.rows import Matrix
from hsicreg.removal.nuisances import Nuisance

_NEIGHBORS = 15
# A probe that is surely further ahead, at AUC 0.575 or R² 0.02, has found the nuisance.
_TOLERATED = 0.15


@dataclass(frozen=True, eq=False)
class Probe:
    """Tries to tell a nuisance from coordinates, by nearest neighbours and by a random forest.

    Its advantage is 0 by chance and 1 at best: 2 AUC - 1 for classes, averaged over them by size,
    and for a number the correlation of its predictions with it. `truth` is one-hot for classes.
    """

    truth: np.ndarray
    is_number: bool
    # How many times the usual advantage it is allowed.
    slack: float = 1.0

    @classmethod
    def all_of(cls, nuisance: Nuisance, values: np.ndarray) -> dict[str, "Probe"]:
        """By their scores' names. A number's bins show what rises and falls with it."""
        groups = nuisance.groups(values)
        classes = cls((groups[:, None] == np.unique(groups)).astype(float), False)
        if nuisance.edges is None:
            return {"probe_auc": classes}
        # Ranks, which one extreme value cannot upset.
        ranks = rankdata(nuisance.numbers(values))
        # Hiding bins as strictly as classes halves the signal in faces, for 0.04 of R².
        return {"probe_r2": cls(ranks[:, None], True), "bins_auc": replace(classes, slack=2.0)}

    @property
    def error(self) -> float:
        """The advantage's standard error, where there is nothing to find."""
        if self.is_number:
            return float(len(self.truth) ** -0.5)
        weights = self.truth.var(axis=0)
        return float((3 * len(self.truth) * weights.sum() / min(len(weights), 2) + 1) ** -0.5)

    def advantages(self, Y: Matrix) -> Iterator[float]:
        """The cheaper probe's comes first. Each row is predicted from the others."""
        if not np.ptp(self.truth, axis=0).any():
            yield 0.0
            return
        search = NearestNeighbors(n_neighbors=min(_NEIGHBORS, Y.shape[0] // 2)).fit(Y)
        yield self._advantage(self.truth[search.kneighbors(return_distance=False)].mean(axis=1))
        forest = RandomForestRegressor(
            64,
            min_samples_leaf=5,
            max_features="sqrt",
            oob_score=True,
            n_jobs=thread_count(),
            random_state=0,
        )
        if sp.issparse(Y):
            # Trees take only 32-bit indices, to which this class narrows them.
            Y = sp.csr_matrix((Y.data, Y.indices, Y.indptr), Y.shape)
        forest.fit(Y, self.truth.squeeze())
        yield self._advantage(forest.oob_prediction_.reshape(self.truth.shape))

    def _advantage(self, predictions: np.ndarray) -> float:
        truth = self.truth - self.truth.mean(axis=0)
        if self.is_number:
            return float(np.mean(truth * predictions) / (truth.std() * predictions.std() or np.inf))
        ranks = rankdata(predictions, axis=0) / len(truth)
        return float(2 * np.sum(truth * ranks) / np.sum(truth**2))


def audit(
    Y: np.ndarray, nuisances: list[Nuisance], values: Mapping[str, np.ndarray]
) -> dict[str, dict[str, Any]]:
    """For `diagnostics_`. Warns of each nuisance that is still there."""
    return {each.name: _audit_one(Y, each, values[each.name]) for each in nuisances}


def _audit_one(Y: np.ndarray, nuisance: Nuisance, values: np.ndarray) -> dict[str, Any]:
    scores, found = {}, []
    for name, probe in Probe.all_of(nuisance, values).items():
        advantage = max(0.0, *probe.advantages(Y))
        scores[name] = advantage**2 if probe.is_number else (1 + advantage) / 2
        if advantage - 2 * probe.error > probe.slack * _TOLERATED:
            found.append(f"{'R²' if probe.is_number else 'AUC'} {scores[name]:.2f}")
    if found:
        warnings.warn(
            f"The result still reveals {nuisance.name!r}: on {len(Y):,} held-out rows a probe "
            f"reaches {found[0]}. Raise remove_strength, give more rows, or join its classes into "
            "fewer.",
            EmbeddingWarning,
            stacklevel=2,
        )
    is_number = nuisance.edges is not None
    test = permutation_test(
        Y,
        rankdata(nuisance.numbers(values)) if is_number else nuisance.groups(values),
        n_permutations=199,
        kernel_y="gaussian" if is_number else "delta",
        max_rows=500,
    )
    return scores | {"hsic": test.statistic, "hsic_pvalue": test.pvalue, "rows": len(Y)}
