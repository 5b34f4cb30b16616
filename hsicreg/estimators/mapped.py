"""What estimators share whose `transform` is a mapping fitted after the embedding."""

from typing import Any

import numpy as np

from hsicreg._cpu.threads import threads
from hsicreg.checks import check_row_order
from hsicreg.errors import InputError
from hsicreg.estimators.base import TermEstimator, known_labels
from hsicreg.estimators.inputs import read_coordinates, read_samples
from hsicreg.fitting.fit import Fit
from hsicreg.fitting.lining_up import line_up_new
from hsicreg.fitting.novelty import novelty_among, novelty_of_distances
from hsicreg.linalg.rows import Matrix, double, first_copies
from hsicreg.neighbors.build import GraphSettings, make_search
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.spaces import from_geometry, geometry
from hsicreg.sources.alignment import Alignment
from hsicreg.transform import NeighborMapping


class MappedEstimator(TermEstimator):
    """A subclass's `fit` ends with `keep_fit`."""

    # A Pipeline or a search hands these on without being asked to.
    __metadata_request__fit = {"batch": True}  # noqa: RUF012
    __metadata_request__transform = {"batch": True}  # noqa: RUF012

    mapping_: Any
    graph_: Any
    # After a fit with `batch`: the sources' moves, and the rows that the terms saw.
    alignment_: Alignment | None = None
    lined_up_: np.ndarray | None = None

    @property
    def samples_(self) -> Matrix | None:
        """The training rows as float64, though they may be kept in a narrower type."""
        if "samples_" not in vars(self):
            raise AttributeError("samples_ is set by `fit`.")
        return None if self._samples is None else double(self._samples)

    @samples_.setter
    def samples_(self, samples: Matrix | None) -> None:
        self.__dict__["samples_"] = samples

    @property
    def _samples(self) -> Matrix | None:
        return vars(self)["samples_"]

    def transform(self, X: Any, *, batch: Any = None) -> np.ndarray:
        return map_rows(self, X, batch)

    def inverse_transform(self, Y: Any) -> np.ndarray:
        """Features for points of the embedding, mixed from their nearest training rows'."""
        Y = read_coordinates(self, Y)
        if self._samples is None:
            raise InputError("With metric='precomputed' there are no features to return to.")
        with threads(self.n_jobs):
            search = NeighborIndex(self.embedding_)
            k, samples = max(self.n_neighbors, Y.shape[1] + 1), geometry(self._samples, self.metric)
            return from_geometry(NeighborMapping(search, samples, k)(Y), self.metric)

    def novelty(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """Each row's distance from the training rows: near 1 if it is typical, higher if not."""
        with threads(self.n_jobs):
            X = _new_rows(self, X, batch)
            if self._samples is None:
                return novelty_of_distances(X, self.graph_)
            search = getattr(self.mapping_, "search", None)
            if search is None:
                settings = GraphSettings(self.n_neighbors, self.metric, self.metric_params)
                points = self._samples if self.lined_up_ is None else self.lined_up_
                search = make_search(points[np.unique(first_copies(points))], settings)
            return novelty_among(search, X)

    def predict_labels(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """The vote of the labelled training rows that are nearest in the embedding."""
        return known_labels(self).vote(self.embedding_, map_rows(self, X, batch))


def keep_fit(model: MappedEstimator, fit: Fit, embedding: np.ndarray, mapping: Any) -> None:
    model.embedding_, model.mapping_ = embedding, mapping
    model.samples_ = None if fit.rows.pairwise else fit.given_X
    model.alignment_, model.labels_ = fit.alignment, fit.rows.known_labels
    model.lined_up_ = None if fit.alignment is None else fit.rows.X
    model.graph_ = fit.neighborhoods.found


def map_rows(model: MappedEstimator, X: Any, batch: Any = None) -> np.ndarray:
    """`transform` as an array, whatever `set_output` says."""
    with threads(model.n_jobs):
        X = _new_rows(model, X, batch)
        return model.mapping_(X)


def _new_rows(model: MappedEstimator, X: Any, batch: Any) -> Matrix:
    check_row_order(X, batch=batch)
    return line_up_new(read_samples(model, X, reset=False), batch, model.alignment_)
