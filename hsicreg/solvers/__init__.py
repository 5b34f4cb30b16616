"""The smallest eigenpairs of a sparse matrix plus an operator, away from the constant vector."""

from hsicreg.solvers.choice import SOLVERS, Solver, Start, require_solver_memory
from hsicreg.solvers.solution import Solution

__all__ = ["SOLVERS", "Solution", "Solver", "Start", "require_solver_memory"]
