"""What a local term adds to L when a few rows have taken an axis for themselves."""

import numpy as np
import scipy.sparse as sp

from hsicreg import LocalTerm, NeighborGraph, Problem

# Times the lift asked for. At 1 the rows often keep the axis; above 5 they merge with the rest.
STIFFNESS = 2.5
# Times L's gap. It lifts a spike well past the gap, and a smooth axis by a small part of it.
_SMOOTHING = 5.0


def springs(graph: NeighborGraph, rows: np.ndarray, stiffness: float) -> sp.csr_array | None:
    """Ties each of `rows` to the mean of its neighbours outside them. None if none has any."""
    outside = np.ones(graph.n_samples)
    outside[rows] = 0
    links = graph.sparse()
    anchors = (links[rows] + links[:, rows].T) @ sp.diags_array(outside)
    counts = anchors.sum(axis=1)
    if not len(tied := np.flatnonzero(counts)):
        return None
    identity = sp.eye_array(graph.n_samples, format="csr")
    misfit = identity[rows[tied]] - sp.diags_array(1 / counts[tied]) @ anchors[tied]
    return sp.csr_array(stiffness * (misfit.T @ misfit))


class PatchTerm(LocalTerm):
    """A term under which some moves within a patch are free, so that odd rows come loose."""

    def brace(
        self, problem: Problem, rows: np.ndarray, lift: float, gap: float
    ) -> sp.csr_array | None:
        """Springs, and a trace of the graph's Laplacian for the loose rows that would be next."""
        if (tied := springs(problem.graph, rows, STIFFNESS * lift)) is None:
            return None
        links = problem.graph.sparse()
        links = links.maximum(links.T)
        degrees = links.sum(axis=1)
        return tied + _SMOOTHING * gap / degrees.mean() * (sp.diags_array(degrees) - links)
