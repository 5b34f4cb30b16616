"""Solvers that take, on a small problem, the paths that larger ones take."""

from dataclasses import replace

import numpy as np

from hsicreg.spectral.solvers import DenseSolver, IterativeSolver


class Polynomial(IterativeSolver):
    """Never factorises, and has the tolerances for `n_rows` rows if those are given."""

    def __init__(self, n_rows=None):
        self.n_rows = n_rows

    def smallest(self, B, k):
        if B.local is not None:
            B.preconditioner().factorises, B.preconditioner().factor_cost = False, np.inf
        B.accuracy = replace(B.accuracy, size=self.n_rows or B.shape[0])
        return super().smallest(B, k)


# By what they report. Up to 600 rows, the iterative solver always factorises.
PATHS = {"dense": DenseSolver(), "factorized": IterativeSolver(), "polynomial": Polynomial()}
