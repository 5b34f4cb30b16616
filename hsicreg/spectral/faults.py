"""Looks for signs that a solution, however exact, is not a useful embedding."""

import numpy as np

from hsicreg.spectral.matrices import LocalMatrix
from hsicreg.spectral.solve import Embedding
from hsicreg.spectral.weights import Objective
from hsicreg.terms import output

_LISTED = 8


def piece_sizes(local: LocalMatrix) -> list[int]:
    """The sizes of the graph's connected pieces, largest first."""
    if local.eigenproblem.n_pieces == 1:
        return [local.eigenproblem.size] if local.term else []
    return sorted(np.bincount(local.problem.graph.pieces()).tolist(), reverse=True)


def find_fault(result: Embedding) -> str | None:
    """One message, for the deepest cause found: its symptom and a remedy."""
    B, local = result.B, result.B.local
    if local.term is None:
        return None
    if len(sizes := piece_sizes(local)) > 1:
        return (
            f"The neighbour graph is in {len(sizes)} pieces, of sizes {_listed(sizes)}. The local "
            "term cannot relate them, so axes may be spent on telling them apart, and only the "
            "regularizers place them. Raise n_neighbors, or embed the pieces separately."
        )
    if result.is_tied:
        return (
            f"More than n_components={B.settings.n_components} eigenvalues of the local term tie "
            "at zero, so it leaves the axes undetermined: its patches overlap too little. Raise "
            "n_neighbors (or the term's own count, if you set one), or use local='adaptive'."
        )
    if result.spikes:
        (axis, rows), *more = result.spikes.items()
        others = f" So are axes {_listed([each + 1 for each, _ in more])}." if more else ""
        return (
            f"Axis {axis + 1} is a spike: most of it rests on rows {_listed(rows.tolist())}, which "
            f"are weakly tied to the rest.{others} {_remedy(B)}"
        )
    if any(B.regularizers[label].term.relative_to == "diagonal" for label in B.parts()):
        return None
    fault = output.review(local.term, local.problem, result.coordinates[local.kept.rows])
    if fault and B.settings.scaling == "raw" and B.parts():
        return f"{fault} Set scaling='relative' too: a raw weight can outweigh L by itself."
    return fault


def _remedy(B: Objective) -> str:
    if B.settings.as_published:
        return "Use local='auto' with scaling='relative', or drop those rows."
    if B.local.term is not B.settings.local:
        return "Raise n_neighbors, lower n_components, or drop those rows."
    return "Use local='auto', raise n_neighbors, or drop those rows."


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:_LISTED])) + (", ..." if len(numbers) > _LISTED else "")
