"""From an estimator's parameters and the arguments of its `fit` to a `Fit`."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state

from hsicreg.cache import as_cache
from hsicreg.checks import check_choice, check_count, check_row_order
from hsicreg.errors import InputError
from hsicreg.estimators.inputs import read_samples
from hsicreg.fitting.feasibility import check_rows
from hsicreg.fitting.fit import Fit
from hsicreg.fitting.known_labels import KnownLabels
from hsicreg.fitting.parts import Settings
from hsicreg.fitting.placement import OUTPUT_SCALES
from hsicreg.fitting.rows import Rows
from hsicreg.fitting.stages import Stages
from hsicreg.neighbors.build import NEIGHBOR_METHODS, GraphSettings
from hsicreg.spectral import SOLVERS
from hsicreg.terms.choice import resolve_local, resolve_regularizers


def read_rows(estimator: Any, X: Any, y: Any = None, *, copy: bool = True, **others: Any) -> Rows:
    """Sets `n_features_in_`. `copy` is for a model that keeps X, which the user may change."""
    check_row_order(X, y=y, **others)
    compact = copy and others.get("batch") is None and not estimator.metric_params
    samples = read_samples(estimator, X, reset=True, compact=compact)
    pairwise = estimator.metric == "precomputed"
    is_ours = sp.issparse(samples) or (samples.flags.owndata and samples is not X)
    if copy and not (is_ours or pairwise):
        samples = samples.copy()
    rows = Rows.checked(samples, y, pairwise=pairwise, **others)
    return replace(rows, known_labels=KnownLabels.of(y))


def read_settings(estimator: Any, **changes: Any) -> Settings:
    """The estimator's parameters, checked. One that it lacks keeps the default of `Settings`."""
    params = {"scaling": "relative", "solver": "auto"} | estimator.get_params(deep=False)
    for name in ("n_components", "n_neighbors"):
        check_count(name, params[name])
    check_choice("neighbors", params["neighbors"], NEIGHBOR_METHODS)
    check_choice("scaling", params["scaling"], ("relative", "raw"))
    check_choice("solver", params["solver"], SOLVERS)
    check_choice("output_scale", params.get("output_scale", OUTPUT_SCALES[0]), OUTPUT_SCALES)
    n_jobs, metric = params["n_jobs"], params["metric"]
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs={n_jobs!r} must be None, -1 or a number of threads.")
    if not (isinstance(metric, str) or callable(metric)):
        raise InputError(f"metric={metric!r} must be a metric's name or a function.")
    return Settings(
        params["n_components"],
        resolve_local(params["local"]),
        resolve_regularizers(params["regularizers"]),
        GraphSettings(params["n_neighbors"], metric, params["metric_params"], params["neighbors"]),
        params["scaling"],
        params["solver"],
        draw_seed(params["random_state"]),
        **{"as_published": params["scaling"] == "raw"} | changes,
    )


def start_fit(estimator: Any, rows: Rows, settings: Settings) -> Fit:
    fit = Fit(rows, settings, Stages(as_cache(estimator.memory), bool(estimator.verbose)))
    check_rows(
        len(rows), len(fit.neighborhoods.distinct), settings.local and fit.neighborhoods.width
    )
    return fit


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        check_count("random_state", random_state, minimum=0)
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(f"random_state: {error}.") from error
