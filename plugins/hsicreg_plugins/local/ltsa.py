import numpy as np
import scipy.sparse as sp

from hsicreg import LocalTerm, Patches, Problem
from hsicreg_plugins.local.tangent_dim import choose_tangent_dim


class LTSA(LocalTerm):
    """Local tangent space alignment (Zhang and Zha, 2004): L = Σ over patches of I - 11ᵀ/p - UUᵀ.

    A patch is a point and its neighbours, p in all. U holds its leading `tangent_dim` principal
    coordinates.
    """

    tangent_dim: int | None = None

    def matrix(self, problem: Problem) -> sp.csr_array:
        dimension = choose_tangent_dim(self.tangent_dim, problem, "LTSA", lambda t: t + 1)
        size = problem.graph.n_neighbors + 1
        centring = np.eye(size) - 1 / size

        def projectors(patches: Patches) -> np.ndarray:
            tangents = patches.tangents(dimension)
            return centring - tangents @ tangents.mT.copy()

        return problem.graph.assemble(projectors)
