"""One fit: rows → graph → terms → B = L - Σ λᵢ Rᵢ → solution → mapping."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from hsicreg.errors import InputError
from hsicreg.fitting.bracing import EFFORTS, Brace, BracedLocal, SpikeWatch, without_spikes
from hsicreg.fitting.feasibility import check_eigenproblem, check_solution
from hsicreg.fitting.out_of_sample import Mappings
from hsicreg.fitting.parts import Parts, Settings
from hsicreg.fitting.placement import place_all_rows
from hsicreg.fitting.rows import Rows
from hsicreg.fitting.spectra import Spectrum, local_gap, regularizer_strength
from hsicreg.fitting.spikes import find_spikes
from hsicreg.fitting.stages import Stages
from hsicreg.fitting.weights import unit_lambda
from hsicreg.linalg.operators import Operator, WeightedSum, centred
from hsicreg.linalg.rows import EXACT_LIMIT
from hsicreg.spectral import Eigenproblem, Solution, Start
from hsicreg.terms import output
from hsicreg.terms.base import LocalTerm, Regularizer
from hsicreg.terms.choice import weights_of

# A path meets the same few braces again and again, and each holds a copy of L.
_KEPT_BRACES = 4
# An axis belongs to a term that overrules L if that gives it this share of L's mean diagonal.
_OVERRULED = 0.1
# A solver that stalls among eigenvalues below this share of L's size has met a tie at zero.
_NEAR_ZERO = 1e-8


@dataclass(frozen=True, eq=False)
class Result:
    """`embedding` has every row; the solution's vectors and `local`, the L used, the core rows.

    `spikes` holds the rows of each axis that rests on a few, and `braced` those that no longer do.
    """

    embedding: np.ndarray
    lambdas: dict[str, float]
    solution: Solution
    local: Operator | None
    is_tied: bool
    spikes: dict[int, np.ndarray]
    braced: tuple[int, ...] = ()


# Solves a fit's B for these λ, under a watch, given some vectors that may make a good start.
Search = Callable[["Fit", Mapping[str, float], Start, SpikeWatch | None], Solution]


class Fit(Parts):
    """Weighs the terms, solves B, and builds mappings for the result."""

    def __init__(self, rows: Rows, settings: Settings, stages: Stages) -> None:
        super().__init__(rows, settings, stages)
        k, d = settings.graph.n_neighbors, settings.n_components
        self.mappings = Mappings(self.rows, self.neighborhoods, k, d)
        self._strengths: dict[str, Spectrum] = {}
        self._stiffer: dict[tuple[Brace, ...], BracedLocal] = {}

    def with_regularizers(self, regularizers: Mapping[str, Regularizer]) -> Self:
        other = super().with_regularizers(regularizers)
        other._strengths, other._stiffer = {}, {}
        return other

    @property
    def solver(self) -> Eigenproblem:
        return self._braced.solver

    @cached_property
    def _braced(self) -> BracedLocal:
        d, method = self.settings.n_components, self.settings.solver
        check_eigenproblem(len(self.rows), len(self.neighborhoods.distinct), d, method)
        if d >= (size := len(self.core.rows)):
            raise InputError(
                f"n_components={d} must be below {size}, the number of rows that are neither "
                "copies nor strays. Lower n_components."
            )
        return BracedLocal(Eigenproblem(self.local_matrix(), size, method, self.mass))

    @cached_property
    def piece_sizes(self) -> list[int]:
        """The sizes of the graph's connected pieces, largest first."""
        if self.solver.n_pieces == 1:
            return [self.solver.size] if self.local else []
        return sorted(np.bincount(self.core_graph().pieces()).tolist(), reverse=True)

    def overrules(self, label: str) -> bool:
        return self.settings.regularizers[label].relative_to == "diagonal"

    def lambdas(self, changed_weights: Mapping[str, float] | None = None) -> dict[str, float]:
        """Each regularizer's λ, by label."""
        weights = weights_of(self.settings.regularizers) | dict(changed_weights or {})
        if self.settings.scaling == "raw":
            return weights
        return {label: weight and weight * self._unit(label) for label, weight in weights.items()}

    def regularizer_parts(self, lambdas: Mapping[str, float]) -> list[tuple[float, Operator]]:
        return [(-value, self.core_operator(label)) for label, value in lambdas.items() if value]

    def known_directions(self, lambdas: Mapping[str, float]) -> Start:
        """The vectors that finding the λ gave on the way. They make a good start."""
        spectra = [found for label, found in self._strengths.items() if lambdas[label] > 0]
        spectra += [self._braced.gap] if self._braced.gap and any(lambdas.values()) else []
        return [found.vectors for found in spectra]

    def smallest(
        self, lambdas: Mapping[str, float], start: Start, watch: SpikeWatch | None
    ) -> Solution:
        parts = self.regularizer_parts(lambdas)
        extra = WeightedSum(parts) if parts else None
        return self.solver.smallest(self.settings.n_components, extra, start, watch)

    def solve(
        self, changed_weights: Mapping[str, float] | None = None, search: Search | None = None
    ) -> Result:
        """The embedding. Where a few rows take an axis, L is braced there and B solved again."""
        fit, search = self, search or _search_afresh
        start: Start = ()
        can_brace = (
            self.solver.local and self.local and type(self.local).brace is not LocalTerm.brace
        )
        for effort in EFFORTS if can_brace and not self.settings.as_published else ():
            # Rough vectors may name other rows, and on small data all solvers must agree.
            watch = (
                SpikeWatch(self.settings.n_components) if self.solver.size > EXACT_LIMIT else None
            )
            result = fit._solve_once(changed_weights, search, start, watch)
            if (stiffer := fit._braced_against(result, effort)) is None:
                if not result.solution.was_stopped:
                    return result
                start = [result.solution.vectors]
                break
            fit, start = stiffer, [without_spikes(result.solution.vectors)]
        return fit._solve_once(changed_weights, search, start, None)

    def _solve_once(
        self,
        weights: Mapping[str, float] | None,
        search: Search,
        start: Start,
        watch: SpikeWatch | None,
    ) -> Result:
        solver, d, lambdas = self.solver, self.settings.n_components, self.lambdas(weights)
        is_plain = not any(lambdas.values())
        if is_plain and self.local is None:
            raise InputError(
                "With local=None and no regularizer of non-zero weight there is nothing to solve. "
                "Choose a local term, or add a regularizer."
            )
        with self.stages.timed("solve"):
            solution = search(self, lambdas, start, watch)
            is_tied = self._is_tied(solution, is_plain)
            if not (is_tied or solution.was_stopped):
                check_solution(solution, has_local=self.local is not None)
            vectors = solution.vectors[:, :d]
            Y = place_all_rows(vectors, self.core, self.neighborhoods.graph, self.mass)
        spikes = {
            axis: rows
            for axis, rows in (find_spikes(Y) if self.local else {}).items()
            if not self._is_overruled(lambdas, vectors[:, [axis]])
        }
        held = self.core.rows[[row for brace in self._braced.braces for row in brace.rows]]
        braced = tuple(np.flatnonzero(np.isin(self.core.first_copy, held)).tolist())
        return Result(Y, lambdas, solution, solver.local, is_tied, spikes, braced)

    def _is_tied(self, solution: Solution, is_plain: bool) -> bool:
        """Whether more than d of L's eigenvalues cannot be told from zero."""
        if not is_plain:
            tied = (gap := self._braced.gap) is not None and gap.leading[-1] < gap.value
            return bool(tied and (solution.converged or solution.was_stopped))
        doubt = min(solution.residuals.max(), _NEAR_ZERO * self.solver.local_norm)
        zero = solution.rounding if solution.converged else doubt
        return bool(np.any(solution.values[solution.count :][:1] <= zero))

    def _is_overruled(self, lambdas: Mapping[str, float], axis: np.ndarray) -> bool:
        """Labels may give an axis to a small class, and that is no fault."""
        parts = self.regularizer_parts({k: v for k, v in lambdas.items() if self.overrules(k)})
        pull = sum(-value * np.vdot(centred(axis), R @ centred(axis)) for value, R in parts)
        return bool(pull > _OVERRULED * self.solver.mean_diagonal)

    def _braced_against(self, result: Result, effort: int) -> Self | None:
        if result.is_tied or not result.spikes:
            return None
        assert self.local is not None
        places = self.core.positions()[self.core.first_copy]
        spikes = [places[rows][places[rows] >= 0] for rows in result.spikes.values()]
        values, gap = result.solution.values, self._gap()
        depth = values[result.solution.count - 1] - values[min(result.spikes)]
        brace = Brace.against(spikes, depth, gap, effort)
        braces = *self._braced.braces, brace
        if (stiffer := self._stiffer.pop(braces, None)) is None:
            rows, lift = np.array(brace.rows, np.intp), brace.lift * gap.value
            with self.stages.timed("local term"):
                addend = output.brace(self.local, self.core_problem(), rows, lift, gap.value)
                if addend is None:
                    return None
                # Not the solution's vectors: the new gap should not depend on the weights.
                guess = [without_spikes(each.vectors) for each in (gap, *self._strengths.values())]
                stiffer = BracedLocal(self.solver.plus(addend), braces, guess)
        self._stiffer[braces] = stiffer
        if len(self._stiffer) > _KEPT_BRACES:
            del self._stiffer[next(iter(self._stiffer))]
        other = copy(self)
        other._braced = stiffer
        return other

    def _unit(self, label: str) -> float:
        term, d = self.settings.regularizers[label], self.settings.n_components
        strengths, diagonal = partial(self._strengths_of, label), self.solver.mean_diagonal
        return unit_lambda(term, self.local, d, strengths, lambda: self._gap().value, diagonal)

    def _strengths_of(self, label: str, rank: int) -> np.ndarray:
        if label not in self._strengths:
            term, method = self.settings.regularizers[label], self.settings.solver
            find = partial(regularizer_strength, self.core_operator(label), rank, method, self.mass)
            also = method, self.core.rows, self.mass
            self._strengths[label] = self.stage("scaling", find, term, also)
        if self._strengths[label].value == 0:
            raise InputError(
                f"The regularizer {label!r} is the same for all pairs of rows, so it says nothing "
                "about them. Check its settings (a kernel's width, say), or remove it."
            )
        return self._strengths[label].leading

    def _gap(self) -> Spectrum:
        braced = self._braced
        if braced.gap is None:
            assert self.local is not None
            find = partial(local_gap, self.solver, self.settings.n_components, braced.guess)
            also = self.settings.solver, braced.braces, braced.guess
            braced.gap = self.stage("scaling", find, self.local, also)
            self.solver.spectrum_start, braced.guess = braced.gap.value, ()
        return braced.gap


def _search_afresh(
    fit: Fit, lambdas: Mapping[str, float], start: Start, watch: SpikeWatch | None
) -> Solution:
    return fit.smallest(lambdas, [*fit.known_directions(lambdas), *start], watch)
