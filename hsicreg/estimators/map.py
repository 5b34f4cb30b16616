"""The estimator for pictures."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hsicreg._cpu.threads import single_blas, threads
from hsicreg.checks import check_choice, check_count, check_positive
from hsicreg.errors import InputError
from hsicreg.estimators.mapped import MappedEstimator, keep_fit
from hsicreg.estimators.start import read_rows, read_settings, start_fit
from hsicreg.fitting.diagnostics import describe_fit
from hsicreg.fitting.fit import Fit, Result, Settings
from hsicreg.fitting.placement import OUTPUT_SCALES
from hsicreg.map.new_rows import AttractionMapping
from hsicreg.map.start import openness, proportions
from hsicreg.terms.base import Regularizer
from hsicreg.terms.choice import weights_of

MOST_AXES = 3
# The λ of a weight of 1. At the usual weight of 0.5, more would begin to cost neighbours.
UNIT_LAMBDA = 3.0


class RegularizedMap(MappedEstimator):
    """Minimises KL(P ‖ Q) - Σ λᵢ ρ(Rᵢ, Y), starting from `RegularizedEmbedding`'s solution.

    KL(P ‖ Q) is t-SNE's loss, which keeps neighbours together. ρ is the map's normalised
    dependence on a regularizer's kernel Rᵢ, which keeps the layout between them.

    Parameters
    ----------
    n_components : {1, 2, 3}
        The number of axes.
    regularizers : sequence of str or Regularizer, or dict of them by label
        The Rᵢ: "hsic", "label_hsic", "surrogate_hsic" or plugins' names. Their weights are free
        of units. An empty list gives plain neighbour embedding.
    local : str or LocalTerm
        The local term of the start.
    n_neighbors : int
        The neighbours that attract each row. Data with fewer rows use all of them.
    metric : str or callable
        The neighbour search's metric: any of scikit-learn's, or "precomputed".
    metric_params : dict or None
        Passed to the metric.
    neighbors : {"auto", "exact", "approximate"}
        How neighbours are searched, as in `RegularizedEmbedding`.
    exaggeration : float
        Multiplies the attraction. Above 1, clusters are tighter and the gaps wider.
    n_steps : int
        Steps of gradient descent.
    output_scale : {None, "unit_variance", "unit_norm"}
        None keeps the map's own units, in which neighbours are about 1 apart. The others give
        each axis a variance, or a sum of squares, of 1.
    random_state : int, RandomState, Generator or None
        The same seed gives the same map.
    n_jobs : int or None
        Threads. None uses as many as BLAS may.
    verbose : bool
        Print each stage, and the descent's progress, to standard error.
    memory : None, a folder, or a cache from `hsicreg.cache`
        Where to keep graphs and terms for later fits.

    Attributes
    ----------
    embedding_ : N x d array
    lambdas_ : dict
        Each regularizer's λ in the map's loss, by label.
    diagnostics_ : dict
        "kl_divergence", each regularizer's ρ under "dependence", and the start's diagnostics.
    graph_ : NeighborGraph
        The neighbour graph, which another fit on the same rows can take as `graph`.
    """

    def __init__(
        self,
        n_components: int = 2,
        regularizers: Any = ("hsic",),
        *,
        local: Any = "auto",
        n_neighbors: int = 15,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        neighbors: str = "auto",
        exaggeration: float = 1.0,
        n_steps: int = 300,
        output_scale: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        memory: Any = None,
    ) -> None:
        self.n_components = n_components
        self.regularizers = regularizers
        self.local = local
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.metric_params = metric_params
        self.neighbors = neighbors
        self.exaggeration = exaggeration
        self.n_steps = n_steps
        self.output_scale = output_scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.memory = memory

    def fit(
        self, X: Any, y: Any = None, graph: Any = None, *, covariates: Any = None, batch: Any = None
    ) -> Self:
        """Map X. The arguments are those of `RegularizedEmbedding.fit`."""
        settings = self._settings()
        with threads(self.n_jobs), single_blas():
            rows = read_rows(self, X, y, graph=graph, covariates=covariates, batch=batch)
            fit = start_fit(self, rows, settings)
            if (most := len(fit.neighborhoods.distinct) - 1) < self.n_neighbors:
                fewer = replace(settings.graph, n_neighbors=most)
                fit = start_fit(self, rows, replace(settings, graph=fewer))
            self._lay_out(fit, fit.solve())
        return self

    def fit_transform(
        self, X: Any, y: Any = None, graph: Any = None, *, covariates: Any = None, batch: Any = None
    ) -> np.ndarray:
        """`embedding_`, which is also what `transform` gives for the same rows."""
        return self.fit(X, y, graph, covariates=covariates, batch=batch).embedding_.copy()

    def _settings(self) -> Settings:
        check_count("n_components", self.n_components)
        if self.n_components > MOST_AXES:
            raise InputError(
                f"n_components={self.n_components} is too many for a map, which has at most "
                f"{MOST_AXES} axes. For more, use RegularizedEmbedding({self.n_components}, "
                "local='auto')."
            )
        check_count("n_steps", self.n_steps)
        check_positive("exaggeration", self.exaggeration)
        if self.output_scale is not None:
            check_choice("output_scale", self.output_scale, OUTPUT_SCALES)
        return read_settings(copy(self).set_params(output_scale=OUTPUT_SCALES[0]))

    def _lay_out(self, fit: Fit, start: Result) -> None:
        from hsicreg.map.descent import lay_out

        # Copies share one point of the map.
        distinct, graph = fit.neighborhoods.distinct, fit.neighborhoods.graph()
        point_of = distinct.searchsorted(fit.neighborhoods.first_copy).astype(np.int32)
        points, neighbors = start.embedding[distinct], point_of[graph.indices[distinct]]
        with fit.stages.timed("layout"):
            room = 1.0 if len(fit.piece_sizes) > 1 else openness(points, neighbors)
            lambdas = _lambdas(fit.settings.regularizers, room)
            layout = lay_out(
                points * proportions(points, neighbors) ** (1 - room),
                neighbors,
                {label: (value, fit.operator(label)) for label, value in lambdas.items() if value},
                distinct,
                n_steps=self.n_steps,
                exaggeration=float(self.exaggeration),
                seed=fit.settings.seed,
                say=fit.stages.say,
            )
        with fit.stages.timed("mapping"):
            Y = layout.points[point_of]
            scales = _axis_scales(Y, self.output_scale)
            search, places = (
                (None, Y) if fit.rows.pairwise else (fit.mappings.search, layout.points)
            )
            mapping = AttractionMapping(search, places, graph.n_neighbors, scales)
            keep_fit(self, fit, Y * scales, mapping)
        self.lambdas_ = lambdas
        self.diagnostics_ = describe_fit(fit, start) | {
            "kl_divergence": layout.divergence,
            "dependence": layout.dependence,
        }
        fit.stages.say(f"done: KL divergence {layout.divergence:.2f}")


def _lambdas(terms: Mapping[str, Regularizer], room: float) -> dict[str, float]:
    """A term that only steers gives way, by up to its usual weight, to a sheet it would fold."""
    weights = weights_of(terms)
    for label, weight in weights.items():
        if weight > 0 and terms[label].relative_to == "gap":
            weights[label] -= (1 - room) * min(weight, Regularizer.weight)
    return {label: UNIT_LAMBDA * weight for label, weight in weights.items()}


def _axis_scales(Y: np.ndarray, output_scale: str | None) -> np.ndarray:
    if output_scale is None:
        return np.ones(Y.shape[1])
    return 1 / (Y.std(axis=0) if output_scale == "unit_variance" else np.linalg.norm(Y, axis=0))
