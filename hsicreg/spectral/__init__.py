"""The smallest eigenpairs of a sparse matrix plus an operator, away from the constant vector."""

from hsicreg.spectral.choice import SOLVERS, Eigenproblem, Start, require_solver_memory
from hsicreg.spectral.solution import Solution

__all__ = ["SOLVERS", "Eigenproblem", "Solution", "Start", "require_solver_memory"]
