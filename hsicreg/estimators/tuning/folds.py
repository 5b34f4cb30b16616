"""Splits of the rows, each able to score any number of candidates."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hsicreg.cache import MemoryCache
from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.estimators.tuning.scores import LabelScore, StructureScore
from hsicreg.fitting.fit import Fit
from hsicreg.fitting.parts import Settings
from hsicreg.fitting.rows import Rows
from hsicreg.fitting.stages import Stages
from hsicreg.kernels import Kernel
from hsicreg.linalg.rows import Matrix
from hsicreg.targets import Targets
from hsicreg.transform import KernelMapping, LabelMapping, NeighborMapping
from hsicreg.transform.neighbors import mix


class Fold:
    """Fits on its training rows, and maps all rows as `transform` would.

    What does not change between candidates is kept: solvers, neighbours' weights and kernels.
    """

    def __init__(
        self, training: Rows, X: Matrix, score: Callable[[np.ndarray], float], stages: Stages
    ) -> None:
        self._training, self._X, self._score, self._stages = training, X, score, stages
        self._fits: dict[Any, Fit] = {}
        self._recipes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._similarities: dict[Kernel, np.ndarray] = {}

    def scores(self, candidate: Settings, mappings: Sequence[str]) -> list[float]:
        key = repr(candidate.local), candidate.graph.n_neighbors
        if key in self._fits:
            fit = self._fits[key] = self._fits[key].with_regularizers(candidate.regularizers)
        else:
            fit = self._fits[key] = Fit(self._training, candidate, self._stages)
        with warnings.catch_warnings():
            # They would be about candidates that the user never sees.
            warnings.simplefilter("ignore", EmbeddingWarning)
            Y = fit.solve().embedding
        results = []
        for name in mappings:
            # Only the neighbours' mapping depends on the candidate.
            builder = (fit if name == "neighbors" else next(iter(self._fits.values()))).mappings
            builder.check(name)
            results.append(self._score(self._apply(builder.build(name, Y))))
        return results

    def _apply(self, mapping: Callable[[Matrix], np.ndarray]) -> np.ndarray:
        match mapping:
            case NeighborMapping(_, values, k):
                if k not in self._recipes:
                    self._recipes[k] = mapping.recipe(self._X)
                return mix(values, *self._recipes[k])
            case KernelMapping(kernel, _, coefficients, offset):
                if kernel not in self._similarities:
                    self._similarities[kernel] = mapping.similarities(self._X)
                return self._similarities[kernel] @ coefficients + offset
            case LabelMapping(regression):
                return mapping.place(self._apply(regression))
        return mapping(self._X)


def make_folds(whole: Rows, settings: Settings, targets: Targets | None, count: int) -> list[Fold]:
    """Only labelled rows are held out, if there are labels; classes evenly."""
    rows = np.arange(len(whole))
    candidates = shuffled_evenly(
        rows if targets is None else rows[targets.known], targets, settings.seed
    )
    if len(candidates) < 2 * count:
        raise InputError(
            f"cv={count} needs at least {2 * count} rows to score, with labels if y is given, "
            f"but there are {len(candidates)}. Lower cv, or give more."
        )
    cache, folds = MemoryCache(), []
    for index in range(count):
        test = np.sort(candidates[index::count])
        train = np.setdiff1d(rows, test)
        score = (
            StructureScore(whole.X, settings.graph, test)
            if targets is None
            else LabelScore(targets, train, test)
        )
        folds.append(Fold(whole.take(train), whole.X, score, Stages(cache)))
    return folds


def shuffled_evenly(rows: np.ndarray, targets: Targets | None, seed: int) -> np.ndarray:
    """The rows shuffled, then grouped by class, so that every n-th makes a stratified sample."""
    rows = np.random.default_rng(seed).permutation(rows)
    if targets is None or targets.kind != "classes":
        return rows
    return rows[np.argsort(targets.values[rows], kind="stable")]
