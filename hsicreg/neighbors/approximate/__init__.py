"""Approximate neighbours: an index finds candidates, and the true distances rank them.

The effort is the least at which a sample of the rows shows enough recall.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.threads import single_blas
from hsicreg.linalg.rows import Matrix, is_mostly_zero, read_only, representative_order
from hsicreg.neighbors.approximate.cells import CellIndex, IndexPlan, cell_indexes
from hsicreg.neighbors.approximate.postings import PostingIndex, PostingPlan

Index = CellIndex | PostingIndex
Plan = IndexPlan | PostingPlan

# The promises are recalls of 0.95, and 0.9 for mostly zero rows, with margins for the sample.
_MISSED, _MISSED_IF_MOSTLY_ZERO = 0.025, 0.065
# They measure a recall within about 0.01.
PROBE_ROWS = 256


@single_blas()
def plan_index(
    points: Matrix, exact: Callable[[np.ndarray], np.ndarray], share: float
) -> Index | None:
    """The cheapest index tried that finds what `exact` does for given points, or else None.

    It may miss this `share` of the neighbours that an index usually may.
    """
    order = representative_order(points)
    probes = order[-PROBE_ROWS:]
    truth, mostly_zero = exact(probes), is_mostly_zero(points[probes])
    if mostly_zero:
        postings = PostingIndex(PostingPlan(), points)
        if postings.tune(probes, truth, share * _MISSED_IF_MOSTLY_ZERO):
            return postings
        # As with raw counts, where the common words decide.
        del postings
    allowed = share * (_MISSED_IF_MOSTLY_ZERO if mostly_zero else _MISSED)
    indexes = cell_indexes(points, order, mostly_zero)
    return next((index for index in indexes if index.tune(probes, truth, allowed)), None)


def build_index(plan: Plan, points: Matrix) -> Index:
    return CellIndex(plan, points) if isinstance(plan, IndexPlan) else PostingIndex(plan, points)


def candidate_count(plan: Plan, k: int, n_points: int) -> int:
    wanted = np.ceil(plan.candidates_per_neighbor * max(k, plan.planned_for) - 1e-9)
    return min(int(wanted), n_points)


def true_distances(
    queries: Matrix, rows: np.ndarray, points: Matrix, candidates: np.ndarray
) -> np.ndarray:
    """Euclidean distances from the queries `rows` to their candidates."""
    from hsicreg._cpu.loops.search import dense_squares, sparse_squares

    squares, rows = np.empty(candidates.shape), rows.astype(np.intp)
    if sp.issparse(points):
        left, right = ((X.data, X.indices, X.indptr) for X in (queries, points))
        sparse_squares(left, rows, right, candidates, squares, np.zeros(points.shape[1]))
    else:
        dense_squares(read_only(queries), rows, read_only(points), candidates, squares)
    return np.sqrt(squares, out=squares)
