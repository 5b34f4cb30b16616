"""The main estimator."""

import warnings
from typing import Any, Self

import numpy as np

from hsicreg._cpu.threads import single_blas, threads
from hsicreg.errors import EmbeddingWarning
from hsicreg.estimators.mapped import MappedEstimator, keep_fit, map_rows
from hsicreg.estimators.start import read_rows, read_settings, start_fit
from hsicreg.fitting.diagnostics import describe_fit
from hsicreg.fitting.faults import find_fault
from hsicreg.fitting.fit import Fit, Result
from hsicreg.fitting.placement import axis_scales
from hsicreg.transform import LinearMapping


class RegularizedEmbedding(MappedEstimator):
    """Minimises tr(Yᵀ B Y) subject to YᵀY = I and Yᵀ1 = 0, where B = L - Σ λᵢ C Rᵢ C.

    Parameters
    ----------
    n_components : int
        The number of axes, d.
    local : str, LocalTerm or None
        L: "auto", which chooses from the data, "adaptive", "ltsa", "lle", "hlle", "le" or a
        plugin's name. None leaves only the regularizers.
    regularizers : sequence of str or Regularizer, or dict of them by label
        The Rᵢ: "hsic", "label_hsic", "surrogate_hsic" or plugins' names.
    n_neighbors : int
        The neighbours of each point, k, not counting itself.
    metric : str or callable
        The neighbour search's metric: any of scikit-learn's, or "precomputed".
    scaling : {"relative", "raw"}
        Whether a regularizer's `weight` is free of units, or is λ itself.
    solver : {"auto", "dense", "iterative"}
    out_of_sample : {"neighbors", "kernel", "projection", "labels"}
        How `transform` maps rows.
    random_state : int, RandomState, Generator or None
        Seeds `problem.rng` for plugins. The built-in terms and the solvers are deterministic.
    n_jobs : int or None
        Threads. None uses as many as BLAS may.
    verbose : bool
        Print each stage to standard error.
    metric_params : dict or None
        Passed to the metric.
    neighbors : {"auto", "exact", "approximate"}
        "auto" is approximate above 5,000 rows of more than 15 dense features.
    memory : None, a folder, or a cache from `hsicreg.cache`
        Where to keep graphs and terms for later fits.
    output_scale : {"unit_norm", "unit_variance"}
        YᵀY = I, or that times N, which suits penalised models downstream.

    Attributes
    ----------
    embedding_ : N x d array
        Y, in order of rising eigenvalue.
    eigenvalues_ : array of d
    lambdas_ : dict
        Each regularizer's λ, by label.
    diagnostics_ : dict
        The solver's evidence, the graph's state, each term's share and each stage's time.
    graph_ : NeighborGraph or None
        The neighbour graph, which another fit on the same rows can take as `graph`.
    projection_ : D x d array
        With out_of_sample="projection", the W of the paper's Eq. 25.
    """

    eigenvalues_: np.ndarray
    lambdas_: dict[str, float]
    diagnostics_: dict[str, Any]

    def __init__(
        self,
        n_components: int = 2,
        local: Any = "auto",
        regularizers: Any = ("hsic",),
        n_neighbors: int = 12,
        metric: Any = "euclidean",
        scaling: str = "relative",
        solver: str = "auto",
        out_of_sample: str = "neighbors",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        *,
        metric_params: dict[str, Any] | None = None,
        neighbors: str = "auto",
        memory: Any = None,
        output_scale: str = "unit_variance",
    ) -> None:
        self.n_components = n_components
        self.local = local
        self.regularizers = regularizers
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scaling = scaling
        self.solver = solver
        self.out_of_sample = out_of_sample
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.metric_params = metric_params
        self.neighbors = neighbors
        self.memory = memory
        self.output_scale = output_scale

    def fit(
        self, X: Any, y: Any = None, graph: Any = None, *, covariates: Any = None, batch: Any = None
    ) -> Self:
        """Embed X.

        `graph` is a ready `NeighborGraph`, or a sparse matrix of distances. `covariates` is a dict
        or data frame of values for terms to read. `batch` names each row's source.
        """
        settings = read_settings(self)
        with threads(self.n_jobs), single_blas():
            rows = read_rows(self, X, y, graph=graph, covariates=covariates, batch=batch)
            fit = start_fit(self, rows, settings)
            fit.mappings.check(self.out_of_sample)
            result = fit.solve()
            keep_result(self, fit, result)
            if fault := find_fault(fit, result):
                warnings.warn(fault, EmbeddingWarning, stacklevel=2)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, graph: Any = None, *, covariates: Any = None, batch: Any = None
    ) -> np.ndarray:
        """Equals `fit(X, y).transform(X)`. With the default mapping that is `embedding_`."""
        self.fit(X, y, graph, covariates=covariates, batch=batch)
        if self.out_of_sample == "neighbors":
            return self.embedding_.copy()
        return map_rows(self, X, batch)

    @property
    def projection_(self) -> np.ndarray:
        if not isinstance(self.mapping_, LinearMapping):
            raise AttributeError("projection_ needs out_of_sample='projection'.")
        return self.mapping_.projection


def keep_result(model: RegularizedEmbedding, fit: Fit, result: Result) -> None:
    """Make `model` the fitted estimator for a result."""
    solution = result.solution
    with fit.stages.timed("mapping"):
        Y = result.embedding * axis_scales(result.embedding, model.output_scale)
        keep_fit(model, fit, Y, fit.mappings.build(model.out_of_sample, Y))
    model.eigenvalues_ = solution.values[: solution.count].copy()
    model.lambdas_ = result.lambdas
    model.diagnostics_ = describe_fit(fit, result)
    fit.stages.say(f"done: {solution.method} solver, {solution.iterations} iterations")
