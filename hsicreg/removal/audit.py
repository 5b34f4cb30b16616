"""How much of a nuisance is left in rows that the moves were not learnt from."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import NearestNeighbors

from hsicreg._cpu.threads import thread_count
from hsicreg.dependence import permutation_test
from hsicreg.errors import EmbeddingWarning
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

    @classmethod
    def of(cls, nuisance: Nuisance, values: np.ndarray) -> "Probe":
        if nuisance.edges is not None:
            return cls(nuisance.numbers(values)[:, None], True)
        groups = nuisance.groups(values)
        return cls((groups[:, None] == np.unique(groups)).astype(float), False)

    @property
    def error(self) -> float:
        """The advantage's standard error, where there is nothing to find."""
        if self.is_number:
            return float(len(self.truth) ** -0.5)
        weights = self.truth.var(axis=0)
        return float((3 * len(self.truth) * weights.sum() / min(len(weights), 2) + 1) ** -0.5)

    def advantages(self, Y: np.ndarray) -> Iterator[float]:
        """The cheaper probe's comes first. Each row is predicted from the others."""
        if not np.ptp(self.truth, axis=0).any():
            yield 0.0
            return
        search = NearestNeighbors(n_neighbors=min(_NEIGHBORS, len(Y) // 2)).fit(Y)
        yield self._advantage(self.truth[search.kneighbors(return_distance=False)].mean(axis=1))
        forest = RandomForestRegressor(
            64,
            min_samples_leaf=5,
            max_features="sqrt",
            oob_score=True,
            n_jobs=thread_count(),
            random_state=0,
        )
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
    report = {}
    for nuisance in nuisances:
        probe = Probe.of(nuisance, values[nuisance.name])
        advantage = max(0.0, *probe.advantages(Y))
        side = probe.truth if probe.is_number else probe.truth.argmax(axis=1)
        test = permutation_test(
            Y,
            side,
            n_permutations=199,
            kernel_y="gaussian" if probe.is_number else "delta",
            max_rows=500,
        )
        score = advantage**2 if probe.is_number else (1 + advantage) / 2
        report[nuisance.name] = {
            "probe_r2" if probe.is_number else "probe_auc": score,
            "hsic": test.statistic,
            "hsic_pvalue": test.pvalue,
            "rows": len(Y),
        }
        if advantage - 2 * probe.error > _TOLERATED:
            warnings.warn(
                f"The result still reveals {nuisance.name!r}: on {len(Y):,} held-out rows a probe "
                f"reaches {'R²' if probe.is_number else 'AUC'} {score:.2f}. Raise remove_strength, "
                "give more rows, or join its classes into fewer.",
                EmbeddingWarning,
                stacklevel=2,
            )
    return report
