"""Splits of the rows, each able to score any number of candidates."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.base import clone

from hsicreg.cache import MemoryCache
from hsicreg.embedding import RegularizedEmbedding
from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.out_of_sample import MappingBuilder, check_mapping
from hsicreg.targets import Targets
from hsicreg.tuning.scores import LabelScore, StructureScore
from hsicreg.workspace import Workspace


class Fold:
    """Fits on its training rows, and maps the held-out ones as `transform` would."""

    def __init__(
        self,
        training: Workspace,
        whole: Workspace,
        train: np.ndarray,
        score: Callable[[np.ndarray], float],
    ) -> None:
        self._training, self._whole, self._train, self._score = training, whole, train, score
        self._test = np.setdiff1d(np.arange(whole.X.shape[0]), train)
        self._mappings = MappingBuilder(training)

    def scores(self, candidate: RegularizedEmbedding, mappings: Sequence[str]) -> list[float]:
        training, X = self._training, self._whole.X
        model = clone(candidate).set_params(memory=training.cache)
        with warnings.catch_warnings():
            # They would be about candidates that the user never sees.
            warnings.simplefilter("ignore", EmbeddingWarning)
            model.fit(training.X, training.y)
        results = []
        for name in mappings:
            check_mapping(name, training)
            if name == "neighbors":
                Y = np.empty((X.shape[0], model.n_components))
                Y[self._train], Y[self._test] = model.embedding_, model.mapping_(X[self._test])
            else:
                Y = self._mappings.build(name, model.embedding_)(X)
            results.append(self._score(Y))
        return results


def make_folds(workspace: Workspace, targets: Targets | None, count: int) -> list[Fold]:
    """Only labelled rows are held out, if there are labels; classes evenly."""
    rows = np.arange(workspace.X.shape[0])
    candidates = shuffled_evenly(
        rows if targets is None else rows[targets.known], targets, workspace.seed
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
            StructureScore(workspace.X, workspace.settings, test)
            if targets is None
            else LabelScore(targets, train, test)
        )
        folds.append(Fold(workspace.subset(train, cache), workspace, train, score))
    return folds


def shuffled_evenly(rows: np.ndarray, targets: Targets | None, seed: int) -> np.ndarray:
    """The rows shuffled, then grouped by class, so that every n-th makes a stratified sample."""
    rows = np.random.default_rng(seed).permutation(rows)
    if targets is None or targets.kind != "classes":
        return rows
    return rows[np.argsort(targets.values[rows], kind="stable")]
