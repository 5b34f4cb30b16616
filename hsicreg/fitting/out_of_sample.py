"""Solution → mapping: fits the one that an estimator's `out_of_sample` names."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hsicreg._cpu.threads import threaded_blas
from hsicreg.checks import check_choice
from hsicreg.errors import InputError
from hsicreg.fitting.neighborhoods import Neighborhoods
from hsicreg.fitting.rows import Rows
from hsicreg.linalg.rows import Matrix, double
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.targets import read_targets
from hsicreg.transform import LabelMapping, LinearMapping, NeighborMapping, PrecomputedMapping
from hsicreg.transform.kernel import KernelRidge

MAPPINGS = ("neighbors", "kernel", "projection", "labels")


class Mappings:
    """Shares the work on X between any number of embeddings."""

    def __init__(self, rows: Rows, neighborhoods: Neighborhoods, k: int, d: int) -> None:
        self._rows, self._neighborhoods, self._k, self._d = rows, neighborhoods, k, d

    def check(self, name: str) -> None:
        check_choice("out_of_sample", name, MAPPINGS)
        rows = self._rows
        if rows.pairwise and name != "neighbors":
            raise InputError("With metric='precomputed', only out_of_sample='neighbors' can map.")
        if name == "projection" and self._d > rows.X.shape[1]:
            raise InputError(
                f"out_of_sample='projection' cannot give n_components={self._d} from "
                f"n_features={rows.X.shape[1]}. Lower n_components, or map another way."
            )
        if name == "labels":
            targets = None if rows.y is None else read_targets(rows.y)
            if targets is None or targets.kind != "classes" or not targets.known.any():
                raise InputError(
                    "out_of_sample='labels' needs classes in y. Pass them, or map another way."
                )

    @threaded_blas()
    def build(self, name: str, Y: np.ndarray) -> Callable[[Matrix], np.ndarray]:
        distinct = self._neighborhoods.distinct
        if self._rows.pairwise:
            return PrecomputedMapping(Y, self._k)
        if name == "projection":
            return LinearMapping.fit(double(self._rows.X), Y)
        if name == "kernel":
            return self._ridge.fit(Y[distinct])
        if name == "labels":
            targets = read_targets(np.asarray(self._rows.y)[distinct], numeric=False)
            return LabelMapping.fit(self._ridge, Y[distinct], targets)
        return NeighborMapping(self.search, Y[distinct], self._k)

    @cached_property
    def search(self) -> NeighborIndex:
        """Finds a new row's neighbours among the distinct rows."""
        return self._neighborhoods.search(self._points)

    @cached_property
    def _points(self) -> Matrix:
        X, distinct = self._rows.X, self._neighborhoods.distinct
        return X if len(distinct) == X.shape[0] else X[distinct]

    @cached_property
    def _ridge(self) -> KernelRidge:
        return KernelRidge(double(self._points), self._neighborhoods.metric == "haversine")
