"""What estimators share whose `transform` is a mapping fitted after the embedding."""

import warnings
from typing import Any, Self

import numpy as np

from hsicreg import pipeline
from hsicreg._cpu.threads import single_blas, threads
from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.estimators.arguments import fitting_labels, read_rows, read_settings, stages_of
from hsicreg.estimators.base import TermEstimator
from hsicreg.estimators.diagnostics import describe_fit
from hsicreg.estimators.inputs import read_coordinates
from hsicreg.estimators.new_rows import Placed
from hsicreg.linalg.rows import Matrix, double, first_copies
from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.build import GraphSettings, make_search
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.spaces import from_geometry, geometry
from hsicreg.removal.stage import Removal, audit_fit, remove_new
from hsicreg.rows import Rows
from hsicreg.settings import Settings
from hsicreg.sources.summary import describe_sources
from hsicreg.spectral.faults import find_fault
from hsicreg.stages import Stages
from hsicreg.transform import LabelMapping, LinearMapping, NeighborMapping
from hsicreg.transform.known_labels import KnownLabels
from hsicreg.transform.outliers import OutlierMapping


class NonlinearEstimator(TermEstimator):
    """Runs the pipeline, keeps what it gave, and answers for new rows."""

    # A Pipeline or a search hands these on without being asked to.
    __metadata_request__fit = {"batch": True}  # noqa: RUF012
    __metadata_request__transform = {"batch": True}  # noqa: RUF012

    mapping_: Any
    graph_: Any
    # After a fit with `batch`, the rows that the terms saw.
    lined_up_: Matrix | None
    removal_: Removal | None

    def fit(
        self,
        X: Any,
        y: Any = None,
        graph: Any = None,
        *,
        covariates: Any = None,
        batch: Any = None,
        remove: Any = None,
    ) -> Self:
        """Embed X.

        `graph` is a ready `NeighborGraph`, or a sparse matrix of distances. `covariates` is a dict
        or data frame of values for terms to read. `batch` names each row's source. `remove` is a
        dict or data frame of classes or numbers that the result must not reveal.
        """
        settings, stages = self._settings(), stages_of(self)
        with threads(self.n_jobs), single_blas():
            rows = read_rows(
                self, X, y, graph=graph, covariates=covariates, batch=batch, remove=remove
            )
            fit = pipeline.fit(rows, fitting_labels(settings, rows), stages)
            keep_fit(self, fit, rows, KnownLabels.of(y), stages)
            # A layout outgrows the faults of its start.
            if fit.layout is None and (fault := find_fault(fit.embedding)):
                warnings.warn(fault, EmbeddingWarning, stacklevel=2)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        graph: Any = None,
        *,
        covariates: Any = None,
        batch: Any = None,
        remove: Any = None,
    ) -> np.ndarray:
        """Equals `fit(X, y).transform(X)`. With the default mapping that is `embedding_`."""
        self.fit(X, y, graph, covariates=covariates, batch=batch, remove=remove)
        if getattr(self, "out_of_sample", "neighbors") == "neighbors":
            return self.embedding_.copy()
        return self._map_rows(X, batch, remove)

    def transform(self, X: Any, *, batch: Any = None, remove: Any = None) -> np.ndarray:
        return self._map_rows(X, batch, remove)

    def inverse_transform(self, Y: Any) -> np.ndarray:
        """Features for points of the embedding, mixed from their nearest training rows'."""
        Y = read_coordinates(self, Y)
        if self.samples_ is None:
            raise InputError("With metric='precomputed' there are no features to return to.")
        with threads(self.n_jobs):
            search = NeighborIndex(self.embedding_)
            k, samples = max(self.n_neighbors, Y.shape[1] + 1), geometry(self.samples_, self.metric)
            return from_geometry(NeighborMapping(search, samples, k)(Y), self.metric)

    def _place(self, X: Matrix, remove: Any) -> Placed:
        X, mapping = remove_new(X, remove, self.removal_), self.mapping_
        if isinstance(mapping, LabelMapping):
            Y = mapping.place(predictions := mapping.regression(X))
            return Placed(Y, Y, probabilities=mapping.probabilities(predictions))
        search = getattr(mapping, "search", None)
        found = search and search.nearest(X, min(mapping.n_neighbors, search.points.shape[0]))
        if isinstance(mapping, OutlierMapping):
            Y, vote_places = mapping.with_inside(X, found)
        else:
            Y = vote_places = mapping(X, found) if found else mapping(X)
        return Placed(Y, vote_places, None if self.removal_ else found)

    def _as_if_new(self, rows: np.ndarray) -> np.ndarray:
        mapping, X = self.mapping_, self.samples_ if self.lined_up_ is None else self.lined_up_
        if X is None or self.removal_:
            return super()._as_if_new(rows)
        X, search = double(X[rows]), getattr(mapping, "search", None)
        if isinstance(mapping, LinearMapping):
            return mapping(X)
        if search is None or mapping.n_neighbors >= search.points.shape[0]:
            return super()._as_if_new(rows)
        # A fit draws its own rows into purer clusters than new ones can reach.
        place = mapping.inside if isinstance(mapping, OutlierMapping) else mapping
        indices, distances = search.nearest(X, mapping.n_neighbors + 1)
        own = place(X, (indices[:, :-1], distances[:, :-1]))
        return self.embedding_[rows] + place(X, (indices[:, 1:], distances[:, 1:])) - own

    def _training_rows(self) -> NeighborIndex | NeighborGraph | None:
        if self.samples_ is None:
            return self.graph_
        if getattr(self.mapping_, "search", None) and not self.removal_:
            return self.mapping_.search
        settings = GraphSettings(self.n_neighbors, self.metric, self.metric_params)
        points = self.samples_ if self.lined_up_ is None else self.lined_up_
        return make_search(points[np.unique(first_copies(points))], settings)

    def _settings(self) -> Settings:
        return read_settings(self)


def keep_fit(
    model: Any, fit: pipeline.Fit, given: Rows, labels: KnownLabels | None, stages: Stages
) -> None:
    """Make `model` the fitted estimator. `given` are the rows before they were lined up."""
    solution, layout = fit.embedding.solution, fit.layout
    model.embedding_, model.mapping_, model.labels_ = fit.coordinates, fit.mapping, labels
    model.samples_ = None if given.pairwise else given.X
    model.alignment_, model.graph_ = fit.alignment, fit.neighborhoods.found
    model.lined_up_ = None if fit.alignment is None else fit.rows.X
    model.lambdas_ = (layout or fit.embedding.B).lambdas
    model.removal_, audited = fit.removal, audit_fit(fit.removal, fit.coordinates, given, stages)
    model.diagnostics_ = describe_fit(fit) | audited | {"seconds": dict(stages.seconds)}
    if fit.alignment:
        model.diagnostics_ |= describe_sources(fit.alignment, fit.rows.X, given.batch, labels)
    if layout:
        model.diagnostics_ |= {"kl_divergence": layout.divergence, "dependence": layout.rewards}
        stages.say(f"done: KL divergence {layout.divergence:.2f}")
    else:
        model.eigenvalues_ = solution.values[: solution.count].copy()
        stages.say(f"done: {solution.method} solver, {solution.iterations} iterations")
