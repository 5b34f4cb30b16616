import numpy as np
import scipy.sparse as sp

from hsicreg import InputError, LocalTerm, Patches, Problem

# Ratios of variances closer than this differ by rounding alone.
_ROUNDING = 1e-12


class ModifiedLLE(LocalTerm):
    """Modified LLE (Zhang and Wang, 2006): L = Σ over patches of E W Wᵀ Eᵀ, with E = [-1ᵀ; I].

    LLE rebuilds a point with one vector of weights, w, which is ill-defined when there are more
    neighbours than dimensions. Here W has s such vectors, one for each direction in which the
    neighbours' Gram matrix is nearly null. With P the projector on those directions,
    α = ‖P1‖/√s and u = P1/α,

        W Wᵀ = P + (1 - α)(u wᵀ + w uᵀ) + s (1 - α)² w wᵀ.
    """

    reg: float = 1e-3

    def matrix(self, problem: Problem) -> sp.csr_array:
        graph, d = problem.graph, problem.n_components
        k = graph.n_neighbors
        if k <= d:
            raise InputError(f"mlle needs n_neighbors above n_components={d}, not {k}.")
        if not self.reg > 0:
            raise InputError(f"reg={self.reg!r} must be above 0.")
        spectra = graph.map_patches(lambda patches: np.linalg.eigvalsh(patches.gram[:, 1:, 1:]))
        # "Nearly null" means flatter than the median patch is outside its d leading directions.
        flatness = max(np.median(_tail_ratios(spectra)[:, k - d - 1]) - _ROUNDING, _ROUNDING)
        E = np.vstack([-np.ones(k), np.eye(k)])

        def blocks(patches: Patches) -> np.ndarray:
            variances, directions = np.linalg.eigh(patches.gram[:, 1:, 1:])
            s = (_tail_ratios(variances) < flatness).sum(axis=1).clip(1, k - d)[:, None, None]
            null = directions * (np.arange(k) < s)
            P = null @ null.mT
            P1 = P.sum(axis=2, keepdims=True)
            alpha = np.linalg.norm(P1, axis=1, keepdims=True) / np.sqrt(s)
            u = P1 / alpha.clip(_ROUNDING)
            shift = (1 - alpha) * patches.barycentric_weights(self.reg)[:, :, None]
            return E @ (P + u @ shift.mT + shift @ u.mT + s * shift @ shift.mT) @ E.T

        return graph.assemble(blocks)


def _tail_ratios(rising: np.ndarray) -> np.ndarray:
    """Column j: the sum of the j + 1 smallest eigenvalues over the sum of the others."""
    sums = np.cumsum(rising.clip(0), axis=1)
    return sums[:, :-1] / (sums[:, -1:] - sums[:, :-1]).clip(np.finfo(float).tiny)
