"""Solutions for many weights of one regularizer, each started from those before it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from hsicreg.linalg.operators import WeightedSum
from hsicreg.spectral.bracing import add_brace
from hsicreg.spectral.deflated import Start
from hsicreg.spectral.eigenproblem import block_size
from hsicreg.spectral.matrices import LocalMatrix
from hsicreg.spectral.reduced import ReducedBasis
from hsicreg.spectral.solution import Solution
from hsicreg.spectral.solve import Embedding, smallest, solve
from hsicreg.spectral.weights import Objective
from hsicreg.stages import Stages

# A path meets the same few braces again and again, and each holds a copy of L.
_KEPT_BRACES = 4


def solve_along(
    B: Objective, label: str, weights: list[float], stages: Stages
) -> Iterator[tuple[int, Embedding]]:
    """Each weight's index and embedding, in the order that is quickest to solve."""
    # A braced L is another problem, with solutions of its own.
    bases: WeakKeyDictionary[LocalMatrix, ReducedBasis] = WeakKeyDictionary()

    def from_earlier(B: Objective, start: Start, roughly: bool) -> Solution:
        if (basis := bases.get(B.local)) is None:
            L, mass = B.local.eigenproblem.local, B.local.eigenproblem.mass
            fixed = [part for other, part in B.parts().items() if other != label]
            fixed += [(1.0, L)] if L else []
            operators = WeightedSum(fixed) if fixed else None, B.regularizers[label].on_kept
            basis = bases[B.local] = ReducedBasis(*operators, mass)
        if basis.is_empty and start:
            basis.add(np.hstack(start))
        guess = basis.start(-B.lambdas[label], block_size(B.settings.n_components))
        solution = smallest(B, () if guess is None else [guess], roughly)
        if solution.iterations:
            basis.add(solution.vectors)
        return solution

    shared_braces = lru_cache(_KEPT_BRACES)(add_brace)
    for index in _ends_then_middles(np.argsort(weights).tolist()):
        weighted = replace(B, weights=B.weights | {label: float(weights[index])})
        yield index, solve(weighted, stages, from_earlier, shared_braces)


def _ends_then_middles(ranked: list[int]) -> Iterator[int]:
    """An order in which each weight lies between solved ones: interpolation beats extrapolation."""
    yield from dict.fromkeys(ranked[-1:] + ranked[:1])
    spans = deque([ranked[1:-1]])
    while spans:
        if span := spans.popleft():
            middle = len(span) // 2
            yield span[middle]
            spans += span[:middle], span[middle + 1 :]
