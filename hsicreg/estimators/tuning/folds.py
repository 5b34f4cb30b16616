"""A split of the rows, able to score any number of candidates."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from hsicreg.errors import EmbeddingWarning
from hsicreg.kernels import Kernel
from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors.neighborhoods import Neighborhoods, search
from hsicreg.rows import Rows
from hsicreg.settings import Settings
from hsicreg.spectral.matrices import LocalMatrix, build_local, build_regularizers
from hsicreg.spectral.solve import solve
from hsicreg.spectral.weights import weigh
from hsicreg.stages import Stages
from hsicreg.transform import KernelMapping, LabelMapping, NeighborMapping
from hsicreg.transform.drift import DriftMapping
from hsicreg.transform.kernel import KernelRidge
from hsicreg.transform.learning import Mapping, check_mapping, learn_mapping, shared_ridge
from hsicreg.transform.neighbors import mix


class Fold:
    """Fits on its training rows, and maps all rows as `transform` would.

    What does not change between candidates is kept: each graph with its L, the kernel ridge, and
    the new rows' weights, similarities and predicted labels.
    """

    def __init__(
        self, training: Rows, X: Matrix, score: Callable[[np.ndarray], float], stages: Stages
    ) -> None:
        self._training, self._X, self._score, self._stages = training, X, score, stages
        self._locals: dict[Any, tuple[Neighborhoods, LocalMatrix]] = {}
        self._ridge: KernelRidge | None = None
        self._recipes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._similarities: dict[Kernel, np.ndarray] = {}
        self._predict = cache(lambda predictor: predictor(X))

    def scores(self, settings: Settings, mappings: Sequence[str]) -> list[float]:
        rows, stages = self._training, self._stages
        for name in mappings:
            check_mapping(name, rows, settings.n_components)
        # Warnings would be about candidates that the user never sees.
        with warnings.catch_warnings(action="ignore", category=EmbeddingWarning):
            if (key := (repr(settings.local), settings.graph.n_neighbors)) not in self._locals:
                found = search(rows, settings.graph, stages)
                self._locals[key] = found, build_local(rows, found, settings, stages)
            neighborhoods, local = self._locals[key]
            regularizers = build_regularizers(rows, neighborhoods, settings, stages)
            B = weigh(local, regularizers, settings, stages)
            Y = solve(B, stages).coordinates
        ridge = self._ridge = self._ridge or shared_ridge(mappings, rows, neighborhoods)
        learnt = (
            learn_mapping(rows, neighborhoods, Y, m, None, stages, B.evidence(), ridge)
            for m in mappings
        )
        return [self._score(self._apply(mapping)) for _, mapping in learnt]

    def _apply(self, mapping: Mapping) -> np.ndarray:
        match mapping:
            case NeighborMapping(_, values, k):
                if k not in self._recipes:
                    self._recipes[k] = mapping.recipe(self._X)
                return mix(values, *self._recipes[k])
            case KernelMapping(kernel, _, coefficients, offset):
                if kernel not in self._similarities:
                    self._similarities[kernel] = mapping.similarities(self._X)
                return self._similarities[kernel] @ coefficients + offset
            case DriftMapping(predictors, slopes, rest):
                return np.hstack([*map(self._predict, predictors)]) @ slopes + self._apply(rest)
            case LabelMapping(regression):
                return mapping.place(self._apply(regression))
        return mapping(self._X)
