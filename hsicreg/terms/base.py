"""The two kinds of term in B = L - Σ λᵢ Rᵢ."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from hsicreg.hooks.interfaces import Plugin
from hsicreg.kernels.functions import RADIAL_KERNELS
from hsicreg.linalg.operators import Operator
from hsicreg.linalg.rows import Matrix
from hsicreg.terms.problem import Problem

# In median distances: from a kernel that sees the whole layout to one that sees a cluster.
WIDTHS = (1.0, 0.3, 0.1)

# From the map's N x d coordinates to a number, and its N x d gradient.
Reward = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Term(Plugin):
    # Set by a term that cannot do without `problem.y`.
    needs_labels: ClassVar[bool] = False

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

    plugin_kind: ClassVar[str] = "local_terms"
    # Whether the objective is the published one, in which `label_hsic` takes labels as given.
    exact_labels: ClassVar[bool] = True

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

    plugin_kind: ClassVar[str] = "regularizers"
    # What a relative weight of 1 is set against. "gap": L's (d+1)-th eigenvalue, for a term that
    # should compete with L. "diagonal": L's mean diagonal, for a term that should outweigh it.
    relative_to: ClassVar[Literal["gap", "diagonal"]] = "gap"
    # Whether `RegularizedEmbeddingCV(regularizers="auto")` tries the term, given what it needs.
    searched_by_default: ClassVar[bool] = False

    def operator(self, problem: Problem) -> Operator:
        """The uncentred, unweighted R: `LowRank`, an array, or a SciPy `LinearOperator`."""
        raise NotImplementedError

    def reward(self, problem: Problem) -> Reward:
        """A function from Y to `(value, gradient)`. The map maximises it, times `weight`.

        Without one, the map derives a reward from `operator`. A term needs one of the two.
        """
        raise NotImplementedError

    @classmethod
    def has_operator(cls) -> bool:
        return cls.operator is not Regularizer.operator

    @classmethod
    def has_reward(cls) -> bool:
        return cls.reward is not Regularizer.reward

    @classmethod
    def is_complete(cls) -> bool:
        return super().is_complete() and (cls.has_operator() or cls.has_reward())
