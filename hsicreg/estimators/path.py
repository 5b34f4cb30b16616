"""Fits for many weights of one regularizer, for little more than the price of one."""

import warnings
from collections.abc import Iterable
from copy import copy
from typing import Any

from sklearn.base import clone

from hsicreg._cpu.threads import single_blas, threads
from hsicreg.cache import MemoryCache
from hsicreg.checks import check_finite
from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.estimators.embedding import RegularizedEmbedding, keep_result
from hsicreg.estimators.projection import RegularizedProjection
from hsicreg.estimators.start import read_rows, read_settings, start_fit
from hsicreg.fitting.faults import find_fault
from hsicreg.fitting.weight_path import solve_along


def weight_path(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    regularizer: str,
    weights: Iterable[float],
    **fit_params: Any,
) -> list[Any]:
    """A fitted copy of `estimator` for each weight of the regularizer with that label.

    The graph, L, the kernels and the preconditioner are made once, and each solve starts from
    the solutions before it. The results agree with separate fits. `graph`, `covariates` and
    `batch` are as for `fit`.
    """
    if not isinstance(estimator, RegularizedEmbedding | RegularizedProjection):
        raise InputError("weight_path needs a RegularizedEmbedding or a RegularizedProjection.")
    weights = list(weights)
    for weight in weights:
        check_finite("weight", weight)
    key = f"regularizers__{regularizer}__weight"
    template = clone(estimator).set_params(**{key: 1.0})
    if isinstance(template, RegularizedProjection):
        template.memory = template.memory or MemoryCache()
        return [clone(template).set_params(**{key: w}).fit(X, y, **fit_params) for w in weights]
    settings, faults = read_settings(template), {}
    with threads(template.n_jobs), single_blas():
        fit = start_fit(template, read_rows(template, X, y, **fit_params), settings)
        fit.mappings.check(template.out_of_sample)
        models = [copy(template).set_params(**{key: weight}) for weight in weights]
        for index, result in solve_along(fit, regularizer, weights):
            keep_result(models[index], fit, result)
            if fault := find_fault(fit, result):
                faults[weights[index]] = fault
    if faults:
        where = "" if len(faults) == len(set(weights)) else f" That holds at {sorted(faults)}."
        warnings.warn(faults[min(faults)] + where, EmbeddingWarning, stacklevel=2)
    return models
