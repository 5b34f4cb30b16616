from hsicreg import InputError, LowRank, Problem, Regularizer


class Covariate(Regularizer):
    """Linear dependence on one column x of the data: R = x xᵀ.

    A positive weight turns the first axis towards the column, such as time or dose. A negative
    weight keeps every axis uncorrelated with it. `column` counts from 0.
    """

    column: int = 0

    def operator(self, problem: Problem) -> LowRank:
        count = problem.X.shape[1]
        if not -count <= self.column < count:
            raise InputError(f"column={self.column} must be below X's {count} columns.")
        return LowRank(problem.X[:, [self.column]])
