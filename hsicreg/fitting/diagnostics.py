"""The contents of `diagnostics_`."""

from typing import Any

import numpy as np

from hsicreg.fitting.fit import Fit, Result
from hsicreg.linalg.operators import WeightedSum, centred
from hsicreg.terms.registry import registry


def describe_local(fit: Fit) -> dict[str, Any]:
    """The name of the local term in use, and those of its settings that JSON can hold."""
    term = fit.local
    if term is None:
        return {"local": None, "local_settings": {}}
    fields = term.get_params(deep=False).items()
    return {
        "local": registry().name_of(type(term)) or type(term).__name__,
        "local_settings": {k: v for k, v in fields if isinstance(v, int | float | str | None)},
    }


def describe_fit(fit: Fit, result: Result) -> dict[str, Any]:
    solution, graph = result.solution, fit.neighborhoods.found
    parts = _contributions(fit, result)
    total = sum(map(abs, parts.values())) or 1.0
    used = {label: fit.operator(label) for label, value in result.lambdas.items() if value}
    return describe_local(fit) | {
        "solver": solution.method,
        "iterations": solution.iterations,
        "converged": solution.converged,
        "residuals": solution.residuals.tolist(),
        "residual_limits": solution.limits.tolist(),
        "eigengap": solution.gap,
        "graph_pieces": len(fit.piece_sizes) or None,
        "piece_sizes": fit.piece_sizes,
        "neighbor_recall": None if graph is None else graph.recall,
        "duplicate_rows": fit.core.n_copies,
        "stray_rows": fit.core.strays.tolist(),
        "braced_rows": list(result.braced),
        "kernels": {label: R.report for label, R in used.items() if isinstance(R, WeightedSum)},
        "objective": parts,
        "shares": {label: abs(part) / total for label, part in parts.items()},
        "seconds": dict(fit.stages.seconds),
    }


def _contributions(fit: Fit, result: Result) -> dict[str, float]:
    """Each term's part of tr(Yᵀ B Y)."""
    local, Y = result.local, centred(result.solution.vectors[:, : result.solution.count])
    parts = {} if local is None else {"local": float(np.vdot(Y, local @ Y))}
    for label, value in result.lambdas.items():
        parts[label] = value and -value * float(np.vdot(Y, fit.core_operator(label) @ Y))
    return parts
