import numpy as np

from hsicreg import InputError, LowRank, Problem, Regularizer


class Covariate(Regularizer):
    """Linear dependence on one number a row, x: R = x xᵀ.

    x is the covariate named `on`, such as time or dose, or else X's `column`, counted from 0.
    A positive weight turns the first axis towards x. A negative one makes the fitted axes avoid it.
    """

    column: int = 0
    on: str | None = None

    def operator(self, problem: Problem) -> LowRank:
        if self.on is None:
            count = problem.X.shape[1]
            if not -count <= self.column < count:
                raise InputError(f"column={self.column} must be below X's {count} columns.")
            return LowRank(problem.X[:, [self.column]])
        x = problem.covariates[self.on]
        if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
            raise InputError(f"The covariate {self.on!r} needs a number in every row.")
        return LowRank(x.reshape(len(x), -1).astype(float))
