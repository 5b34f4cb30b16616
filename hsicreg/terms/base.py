"""The two kinds of term in B = L - Σ λᵢ Rᵢ."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator

from hsicreg.kernels.functions import RADIAL_KERNELS
from hsicreg.linalg.operators import Operator
from hsicreg.linalg.rows import Matrix
from hsicreg.terms.problem import Problem

# In median distances: from a kernel that sees the whole layout to one that sees a cluster.
WIDTHS = (1.0, 0.3, 0.1)


@dataclass_transform(eq_default=False)
class Term(BaseEstimator, ABC):
    """Parameters and no fitted state. Annotated fields become the constructor's parameters."""

    # Set by a term that cannot do without `problem.y`.
    needs_labels: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A field with no default may follow the inherited `weight` only as a keyword.
        has_required = any(not hasattr(cls, name) for name in inspect.get_annotations(cls))
        dataclass(cls, eq=False, repr=False, kw_only=has_required)  # type: ignore[call-overload]

    def neighbors_needed(self, n_neighbors: int) -> int:
        """The longest list that the term will ask of `problem.neighbors`."""
        return n_neighbors

    def search_space(self) -> dict[str, Sequence[Any]]:
        """For each field that `RegularizedEmbeddingCV` should vary, the values to try.

        By default that is the `width` of a radial kernel whose `sigma` is not fixed.
        """
        fields = self.get_params()
        is_radial = fields.get("kernel", RADIAL_KERNELS[0]) in RADIAL_KERNELS
        is_free = "width" in fields and is_radial and fields.get("sigma") is None
        return {"width": WIDTHS} if is_free else {}


class LocalTerm(Term):
    """L, which keeps neighbourhoods."""

    @abstractmethod
    def matrix(self, problem: Problem) -> Matrix:
        """A sparse, symmetric, positive semi-definite N x N matrix L with L1 = 0."""

    def mass(self, problem: Problem) -> np.ndarray | None:
        """N positive numbers, the diagonal of M in the constraint YᵀMY = I. None is M = I."""
        return None

    def choose(self, problem: Problem) -> "LocalTerm":
        """The term to use on these rows, for a term that picks among others."""
        return self

    def alternatives(self) -> Sequence["LocalTerm"]:
        """Other terms that `RegularizedEmbeddingCV` should try in this one's place."""
        return ()

    def steering_lambda(self, gap: float, mean_diagonal: float, strengths: np.ndarray) -> float:
        """The λ of a relative weight of 1, from L's (d+1)-th eigenvalue and R's d largest."""
        return gap / strengths[-1]

    def brace(self, problem: Problem, rows: np.ndarray, lift: float, gap: float) -> Matrix | None:
        """A matrix to add to L when `rows` have taken an axis. With None, the user is warned.

        It should raise the cost of moving those rows alone by `lift` or more.
        """
        return None

    def review(self, problem: Problem, Y: np.ndarray) -> str | None:
        """A warning for the user, if the embedding Y shows a fault that this term knows of."""
        return None


class Regularizer(Term):
    """R, a kernel on the samples. The embedding is rewarded with λ tr(Yᵀ C R C Y)."""

    weight: float = 0.5

    # What a relative weight of 1 is set against. "gap": L's (d+1)-th eigenvalue, for a term that
    # should steer L. "diagonal": L's mean diagonal, for a term that should overrule it.
    relative_to: ClassVar[Literal["gap", "diagonal"]] = "gap"
    # Whether `RegularizedEmbeddingCV(regularizers="auto")` tries the term, given what it needs.
    searched_by_default: ClassVar[bool] = False

    @abstractmethod
    def operator(self, problem: Problem) -> Operator:
        """The uncentred, unweighted R: `LowRank`, an array, or a SciPy `LinearOperator`."""
