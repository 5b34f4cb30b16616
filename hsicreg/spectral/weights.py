"""The weighing stage: the λ that each regularizer's weight stands for."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.linalg.operators import Operator
from hsicreg.settings import Settings
from hsicreg.spectral.deflated import Start
from hsicreg.spectral.matrices import LocalMatrix, RegularizerMatrix, extended
from hsicreg.spectral.spectra import Spectrum, regularizer_strength
from hsicreg.stages import Stages
from hsicreg.terms.base import LocalTerm, Regularizer
from hsicreg.terms.choice import weights_of
from hsicreg.transform.cross_fit import Evidence


@dataclass(frozen=True, eq=False)
class Objective:
    """B = L - Σ λᵢ Rᵢ. Under relative scaling, `strengths` holds each R's leading eigenvalues.

    The λ follow from the `weights` and from L, so a copy with either replaced is a new B.
    """

    local: LocalMatrix
    regularizers: dict[str, RegularizerMatrix]
    weights: dict[str, float]
    strengths: dict[str, Spectrum]
    settings: Settings

    @property
    def lambdas(self) -> dict[str, float]:
        local, diagonal = self.local, self.local.eigenproblem.mean_diagonal
        units = {
            label: self.regularizers[label].earned
            * unit_lambda(
                self.regularizers[label].term,
                local.term,
                found.leading,
                lambda: local.gap.value,  # type: ignore[union-attr]
                diagonal,
            )
            for label, found in self.strengths.items()
        }
        return {label: weight * units.get(label, 1.0) for label, weight in self.weights.items()}

    @property
    def needs_gap(self) -> bool:
        terms = [self.regularizers[label].term for label in self.strengths]
        return self.local.term is not None and any(term.relative_to == "gap" for term in terms)

    def evidence(self) -> list[Evidence]:
        """That of the terms which draw rows towards their predicted labels."""
        found = [R.evidence for label, R in self.regularizers.items() if self.weights[label] > 0]
        return [each for each in found if each and each.earned and each.predictor]

    def parts(self) -> dict[str, tuple[float, Operator]]:
        """Each -λ that is not 0, with its R."""
        lambdas = self.lambdas
        return {k: (-lambdas[k], R.on_kept) for k, R in self.regularizers.items() if lambdas[k]}

    def known_directions(self) -> Start:
        """The vectors that finding the λ gave on the way. They make a good start."""
        spectra = [found for label, found in self.strengths.items() if self.weights[label] > 0]
        spectra += [self.local.gap] if self.local.gap and self.parts() else []
        return [found.vectors for found in spectra]


def weigh(
    local: LocalMatrix,
    regularizers: dict[str, RegularizerMatrix],
    settings: Settings,
    stages: Stages,
) -> Objective:
    strengths = {
        label: _strength(label, R, local, stages)
        for label, R in regularizers.items()
        if settings.scaling == "relative"
    }
    for label in (label for label, R in regularizers.items() if not R.earned):
        warnings.warn(
            f"The regularizer {label!r} is left out, because X predicts its labels no better than "
            "chance on held-out rows. Check that they belong to these rows. To use them as they "
            "are, give LabelHSIC a kernel: 'delta' for classes, or 'linear' for numbers.",
            EmbeddingWarning,
            stacklevel=2,
        )
    B = Objective(local, regularizers, weights_of(settings.regularizers), strengths, settings)
    if B.needs_gap:
        local.measure_gap(stages)
    return B


def measured_rank(regularizer: Regularizer, d: int) -> int:
    """How many of R's leading eigenvalues its weight is set against."""
    return d if regularizer.relative_to == "gap" else 1


def unit_lambda(
    regularizer: Regularizer,
    local: LocalTerm | None,
    leading: np.ndarray,
    gap: Callable[[], float],
    mean_diagonal: float,
) -> float:
    """The λ of a weight of 1, from R's `leading` eigenvalues and L's (d+1)-th, `gap()`."""
    if local is None:
        return float(1 / leading[-1])
    if regularizer.relative_to == "gap":
        return float(local.steering_lambda(gap(), mean_diagonal, leading))
    return float(mean_diagonal / leading[0])


def _strength(label: str, R: RegularizerMatrix, local: LocalMatrix, stages: Stages) -> Spectrum:
    problem, rank = local.eigenproblem, measured_rank(R.term, local.problem.n_components)
    find = partial(regularizer_strength, R.on_kept, rank, problem.solver, problem.mass)
    strength = stages.run("scaling", extended(R.key, problem, local.kept.rows), find)
    if strength.value == 0:
        raise InputError(
            f"The regularizer {label!r} is the same for all pairs of rows, so it says nothing "
            "about them. Check its settings (a kernel's width, say), or remove it."
        )
    return strength
