"""Solutions for many weights of one regularizer, each started from those before it."""

from collections import deque
from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

import numpy as np

from hsicreg.fitting.bracing import SpikeWatch
from hsicreg.fitting.fit import Fit, Result
from hsicreg.linalg.operators import WeightedSum
from hsicreg.spectral import Eigenproblem, Solution, Start
from hsicreg.spectral.choice import block_size
from hsicreg.spectral.reduced import ReducedBasis

# A solution that was found this soon adds little to those before it.
_FEW_STEPS = 2


def solve_along(fit: Fit, label: str, weights: list[float]) -> Iterator[tuple[int, Result]]:
    """Each weight's index and result, in the order that is quickest to solve."""
    # A braced L is another problem, with solutions of its own.
    bases: WeakKeyDictionary[Eigenproblem, ReducedBasis] = WeakKeyDictionary()

    def search(
        fit: Fit, lambdas: Mapping[str, float], start: Start, watch: SpikeWatch | None
    ) -> Solution:
        if (basis := bases.get(fit.solver)) is None:
            fixed = fit.regularizer_parts({**lambdas, label: 0.0})
            fixed += [(1.0, fit.solver.local)] if fit.solver.local else []
            operators = WeightedSum(fixed) if fixed else None, fit.core_operator(label)
            basis = bases[fit.solver] = ReducedBasis(*operators, fit.mass)
        if basis.is_empty and (known := [*fit.known_directions(lambdas), *start]):
            basis.add(np.hstack(known))
        guess = basis.start(-lambdas[label], block_size(fit.settings.n_components))
        solution = fit.smallest(lambdas, () if guess is None else [guess], watch)
        if solution.iterations > _FEW_STEPS:
            basis.add(solution.vectors)
        return solution

    for index in _ends_then_middles(np.argsort(weights).tolist()):
        yield index, fit.solve({label: weights[index]}, search)


def _ends_then_middles(ranked: list[int]) -> Iterator[int]:
    """An order in which each weight lies between solved ones: interpolation beats extrapolation."""
    yield from dict.fromkeys(ranked[-1:] + ranked[:1])
    spans = deque([ranked[1:-1]])
    while spans:
        if span := spans.popleft():
            middle = len(span) // 2
            yield span[middle]
            spans += span[:middle], span[middle + 1 :]
