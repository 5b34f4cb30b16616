import numpy as np
import scipy.sparse as sp

from hsicreg import LocalTerm, Patches, Problem
from hsicreg_plugins.local.tangent_dim import choose_tangent_dim


class HLLE(LocalTerm):
    """Hessian eigenmaps (Donoho and Grimes, 2003): L = Σ over patches of HHᵀ.

    H spans the t(t+1)/2 products of a patch's t = `tangent_dim` principal coordinates, made
    orthonormal to the constant and to those coordinates.
    """

    tangent_dim: int | None = None

    def matrix(self, problem: Problem) -> sp.csr_array:
        dimension = choose_tangent_dim(
            self.tangent_dim, problem, "HLLE", lambda t: t * (t + 3) // 2
        )
        first, second = np.triu_indices(dimension)

        def projectors(patches: Patches) -> np.ndarray:
            tangents = patches.tangents(dimension)
            products = tangents[:, :, first] * tangents[:, :, second]
            basis = patches.orthonormal(np.concatenate([tangents, products], axis=2))
            hessian = basis[:, :, dimension:]
            return hessian @ hessian.mT.copy()

        return problem.graph.assemble(projectors)
