import numpy as np

from hsicreg import Problem, Regularizer, Reward


class Timeline(Regularizer):
    """For the map: the correlation of its first axis with one number a row, t.

    t is the covariate named `on`, or else X's first column.
    """

    weight: float = 3.0
    on: str | None = None

    def reward(self, problem: Problem) -> Reward:
        X = problem.X
        t = X @ np.eye(1, X.shape[1])[0] if self.on is None else problem.covariates[self.on]
        t = (t - t.mean()) / np.linalg.norm(t - t.mean())

        def correlation(Y: np.ndarray) -> tuple[float, np.ndarray]:
            axis = Y[:, 0] - Y[:, 0].mean()
            length = np.linalg.norm(axis)
            value, gradient = t @ axis / length, np.zeros(Y.shape)
            gradient[:, 0] = (t - value * axis / length) / length
            return value, gradient

        return correlation
