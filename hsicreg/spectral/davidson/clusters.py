"""L on vectors that are constant on tightly linked groups of rows.

Each nearly cut cluster gives L an eigenvalue far below the others, which no short polynomial
reaches. Such a cluster is a union of groups, so a small dense problem finds them all at once.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hsicreg._cpu.loops.graphs import strongest_links
from hsicreg._cpu.threads import threaded_blas
from hsicreg.linalg.rows import Matrix
from hsicreg.spectral.ordered import OrderedMatrix

# One group for this many rows, between these counts, keeps the dense problem cheap beside a solve.
_ROWS_PER_GROUP, _GROUPS = 25, (256, 1_200)


class ClusterInverse:
    """`values` are the groups' eigenvalues, without the zeros that mark L's pieces."""

    def __init__(self, ordered: OrderedMatrix) -> None:
        size = len(ordered.order)
        self._members = sp.diags_array(ordered.constant, format="csr")
        matrix = ordered.matrix
        if (ordered.constant != 1).any():
            matrix = self._members @ matrix @ self._members
        masses, pieces = ordered.constant**2, ordered.pieces
        most = int(np.clip(size // _ROWS_PER_GROUP, *_GROUPS))
        while True:
            # A group that is a whole piece has nothing more to say.
            linked = np.bincount(pieces)[pieces] > 1
            surplus = int(linked.sum()) - most
            labels = _merged(matrix, masses, linked, max(surplus, 0))
            labels = np.unique(labels[linked], return_inverse=True)[1].astype(np.int32)
            entries = np.ones(len(labels)), labels, np.append(0, linked.cumsum()).astype(np.int32)
            merging = sp.csr_array(entries, (len(linked), labels.max(initial=-1) + 1))
            matrix = merging.T.tocsr() @ (matrix @ merging)
            self._members, masses = self._members @ merging, masses @ merging
            pieces, before = np.empty(len(masses), pieces.dtype), pieces
            pieces[labels] = before[linked]
            if surplus <= 0:
                break
        scales = 1 / np.sqrt(masses)
        with threaded_blas():
            values, vectors = np.linalg.eigh(matrix.toarray() * scales * scales[:, None])
        n_pieces = len(np.unique(pieces))
        self.values, self._vectors = values[n_pieces:], vectors[:, n_pieces:] * scales[:, None]

    def solve(self, block: np.ndarray, shift: float) -> np.ndarray:
        """The best solution of (L + shift·I) x = block that is constant on each group."""
        amounts = self._vectors.T @ (self._members.T @ block)
        return self._members @ (self._vectors @ (amounts / (np.abs(self.values) + shift)[:, None]))


def _merged(matrix: Matrix, masses: np.ndarray, linked: np.ndarray, most: int) -> np.ndarray:
    """Labels after the `most` hardest-pulled groups have each joined the one that pulls them."""
    size = len(masses)
    if not most:
        return np.arange(size)
    strongest, partners = np.full(size, -np.inf), np.arange(size)
    strongest_links((matrix.indptr, matrix.indices, matrix.data), strongest, partners)
    strengths = np.where(linked, strongest / masses, -np.inf)
    joining = np.argsort(-strengths, kind="stable")[:most]
    links = sp.coo_array((np.ones(len(joining)), (joining, partners[joining])), (size, size))
    return connected_components(links, directed=False)[1]
