"""Which links join two clusters: those that partition after partition of the graph cuts.

A partition must cut even a uniform cloud somewhere, but there each one cuts in another place.
"""

import numpy as np
import scipy.sparse as sp

from hsicreg._cpu.loops.communities import move_nodes
from hsicreg._cpu.threads import map_threads

# One partition for each. Only a cut that the coarse ones make too is trusted fully.
_RESOLUTIONS = np.geomspace(0.2, 1.5, 6)


def cut_shares(links: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    """For each stored link, the share of the partitions that put its ends in two communities."""
    trials = zip(_RESOLUTIONS, rng.spawn(len(_RESOLUTIONS)), strict=True)
    cuts, lengths = np.zeros(links.nnz, np.uint8), np.diff(links.indptr)
    for groups in map_threads(lambda trial: louvain(links, *trial), trials):
        cuts += groups.repeat(lengths) != groups[links.indices]
    return cuts / np.float32(len(_RESOLUTIONS))


def louvain(links: sp.csr_array, resolution: float, rng: np.random.Generator) -> np.ndarray:
    """Each node's community (Blondel et al., 2008), refined again at each level on the way back."""
    n_nodes, degrees = links.shape[0], links.sum(axis=1, dtype=np.float64)
    parts = links.indptr.astype(np.uint32), links.indices.astype(np.uint32), links.data

    nodes = np.arange(n_nodes, dtype=np.int32)

    def moved(groups: np.ndarray) -> np.ndarray:
        queue = rng.permutation(n_nodes)
        move_nodes(*parts, degrees, resolution / degrees.sum(), queue, groups)
        return np.unique(groups, return_inverse=True)[1].astype(np.int32)

    groups = moved(nodes.copy())
    if groups.max() + 1 == n_nodes:
        return groups
    members = sp.csr_array((np.ones(n_nodes, np.float32), (groups, nodes)))
    merged = members @ links @ members.T.tocsr()
    return moved(louvain(merged, resolution, rng)[groups])
