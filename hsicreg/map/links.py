"""P, how strongly rows are linked, and the attraction along those links."""

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy

from hsicreg._cpu.loops.descent import ROWS_A_TASK, attract
from hsicreg._cpu.threads import map_threads, slices
from hsicreg.map.communities import cut_shares

# The r-th neighbour weighs 1/r to this power. Higher favours accuracy, and lower recall.
_DECAY = 0.2
# Links are divided by this power of both rows' totals, or hubs would crowd each cluster's centre.
_HUB_DAMPING = 0.25
# The local term's share of P. More favours accuracy, and less recall.
_LOCAL_SHARE = 0.35


def affinities(neighbors: np.ndarray, local: sp.csr_array | None) -> sp.csr_array:
    """N·P, from lists of neighbours, nearest first, and from the links of L.

    It is symmetric, and its rows sum to 1 on average.
    """
    n_rows, k = neighbors.shape
    weights = np.tile(1 / np.arange(1, k + 1, dtype=np.float32) ** _DECAY, n_rows)
    pointers = np.arange(0, neighbors.size + 1, k, dtype=np.int32)
    links = sp.csr_array((weights, neighbors.ravel(), pointers), (n_rows, n_rows))
    links = links + links.T
    _scale(links, links.sum(axis=1) ** np.float32(-_HUB_DAMPING))
    if local is not None and local.nnz:
        share = _LOCAL_SHARE / (1 - _LOCAL_SHARE) * _total(links) / _total(local)
        links = links + local * np.float32(share)
    links.data *= n_rows / _total(links)
    return links


def prune(links: sp.csr_array, strength: float, rng: np.random.Generator) -> None:
    """Weaken the links between clusters by up to `strength`. Rows keep about their totals."""
    if strength == 0:
        return
    totals = links.sum(axis=1)
    links.data *= 1 - strength * np.sqrt(cut_shares(links, rng))
    for _ in range(2):
        _scale(links, np.sqrt(totals / links.sum(axis=1)))
    links.data *= links.shape[0] / _total(links)


def attraction(links: sp.csr_array, points: np.ndarray, tail: float) -> np.ndarray:
    """N Σⱼ pᵢⱼ (yᵢ - yⱼ) / (1 + ‖yᵢ - yⱼ‖² / tail) for each i."""
    forces, columns = np.empty_like(points), (0,) * points.shape[1]
    # Unsigned, so that the compiled loop need not test for places counted from the end.
    pointers, others = (each.view(f"u{each.itemsize}") for each in (links.indptr, links.indices))

    def add_up(rows: slice) -> None:
        attract(points, columns, pointers, others, links.data, tail, rows.start, rows.stop, forces)

    map_threads(add_up, slices(len(points), 8 * ROWS_A_TASK))
    return forces


def divergence(links: sp.csr_array, points: np.ndarray, tail: float, total: float) -> float:
    """KL(P ‖ Q), where qᵢⱼ = (1 + ‖yᵢ - yⱼ‖² / tail)^-tail / `total`."""

    def part(rows: slice) -> float:
        block = links[rows].tocoo()
        offsets = points[rows][block.row] - points[block.col]
        p = block.data.astype(np.float64) / len(points)
        surprise = tail * np.log1p(np.einsum("ij,ij->i", offsets, offsets) / tail)
        return float(np.sum(xlogy(p, p * total) + p * surprise))

    return sum(map_threads(part, slices(len(points), ROWS_A_TASK)))


def _total(links: sp.csr_array) -> float:
    return float(links.data.sum(dtype=np.float64))


def _scale(links: sp.csr_array, factors: np.ndarray) -> None:
    links.data *= factors[links.indices] * factors.repeat(np.diff(links.indptr))
