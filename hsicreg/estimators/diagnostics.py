"""The contents of `diagnostics_`."""

from typing import Any

import numpy as np

from hsicreg.hooks.registry import registry
from hsicreg.linalg.operators import WeightedSum, centred
from hsicreg.pipeline import Fit
from hsicreg.spectral.bracing import braced_rows
from hsicreg.spectral.faults import piece_sizes
from hsicreg.spectral.solve import Embedding
from hsicreg.terms.base import LocalTerm


def describe_local(term: LocalTerm | None) -> dict[str, Any]:
    """The name of the local term in use, and those of its settings that JSON can hold."""
    if term is None:
        return {"local": None, "local_settings": {}}
    fields = term.get_params(deep=False).items()
    return {
        "local": registry().name_of(type(term)) or type(term).__name__,
        "local_settings": {k: v for k, v in fields if isinstance(v, int | float | str | None)},
    }


def describe_fit(fit: Fit) -> dict[str, Any]:
    B, solution, graph = fit.embedding.B, fit.embedding.solution, fit.neighborhoods.found
    parts, sizes = _contributions(fit.embedding), piece_sizes(B.local)
    total = sum(map(abs, parts.values())) or 1.0
    used = {label: B.regularizers[label].operator for label in B.parts()}
    return describe_local(B.local.term) | {
        "solver": solution.method,
        "iterations": solution.iterations,
        "converged": solution.converged,
        "residuals": solution.residuals.tolist(),
        "residual_limits": solution.limits.tolist(),
        "eigengap": solution.gap,
        "graph_pieces": len(sizes) or None,
        "piece_sizes": sizes,
        "neighbor_recall": None if graph is None else graph.recall,
        "duplicate_rows": B.local.kept.n_copies,
        "stray_rows": B.local.kept.strays.tolist(),
        "braced_rows": braced_rows(B.local),
        "kernels": {label: R.report for label, R in used.items() if isinstance(R, WeightedSum)},
        "label_r2": {label: R.evidence.r2 for label, R in B.regularizers.items() if R.evidence},
        "objective": parts,
        "shares": {label: abs(part) / total for label, part in parts.items()},
    }


def _contributions(embedding: Embedding) -> dict[str, float]:
    """Each term's part of tr(Yᵀ B Y)."""
    B, solution = embedding.B, embedding.solution
    L, Y = B.local.eigenproblem.local, centred(solution.vectors[:, : solution.count])
    parts = ({} if L is None else {"local": (1.0, L)}) | B.parts()
    found = {label: value * float(np.vdot(Y, R @ Y)) for label, (value, R) in parts.items()}
    return found | {label: 0.0 for label in B.weights if label not in found}
