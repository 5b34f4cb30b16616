from typing import ClassVar, Literal

from hsicreg import LowRank, Operator, Problem, Regularizer
from hsicreg.targets import read_targets


class LabelHSIC(Regularizer):
    """Dependence on the labels (the paper's Eq. 24): R = K_Z, the labels' kernel matrix."""

    weight: float = 3.0
    kernel: str = "auto"

    needs_labels: ClassVar[bool] = True
    relative_to: ClassVar[Literal["gap", "diagonal"]] = "diagonal"

    def operator(self, problem: Problem) -> Operator:
        return LowRank(read_targets(problem.y).columns())
