"""LAPACK on the whole matrix: the reference, and the quickest way for small problems."""

import numpy as np
from scipy.linalg import eigh

from hsicreg._cpu.memory import require_memory
from hsicreg._cpu.threads import threaded_blas
from hsicreg.linalg.operators import Operator, to_dense


def require_dense_memory(size: int) -> None:
    require_memory(32 * size**2, f"The dense solver on {size:,} rows", "Use solver='iterative'.")


@threaded_blas()
def dense_eigenpairs(
    operator: Operator, constant: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` smallest eigenpairs on the space orthogonal to `constant`."""
    size = operator.shape[0]
    require_dense_memory(size)
    unit = constant / np.linalg.norm(constant)

    def deflated(block: np.ndarray) -> np.ndarray:
        return block - np.outer(unit, unit @ block)

    matrix = deflated(deflated(to_dense(operator)).T)
    # Lifts the constant vector above every other eigenvalue.
    matrix += np.outer((2 * np.abs(matrix).sum(axis=0).max() or 1.0) * unit, unit)
    values, vectors = eigh(matrix, subset_by_index=(0, count - 1), check_finite=False)
    if len(values) < count:
        # The subset driver can lose eigenvalues that lie in a tight cluster.
        values, vectors = eigh(matrix, driver="evd", check_finite=False)
    return values[:count], deflated(vectors[:, :count])
