"""A score that runs report, as a plugin registers it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hsicreg.hooks.arguments import REQUIRED, call_fault, named_parameters

# What a run can give a score, beside X and Y. `y` is another name for `labels`.
INPUTS = ("labels", "y", "batch", "covariates", "coordinates", "random_state", "keep")


@dataclass(frozen=True)
class Score:
    """`function(X, Y)` gives one number for the embedding Y of the data X, or None for no score.

    Further parameters ask for more, by name: `labels`, `batch`, `covariates`, `coordinates`,
    `random_state` and `keep`. One without a default is a need: a run that lacks it leaves the
    score out. `keep(name, compute)` remembers work on X alone for the other jobs of a sweep.
    """

    function: Callable[..., float | None]
    higher_is_better: bool = True

    @property
    def needs(self) -> list[str]:
        return [name for name, default in self._parameters().items() if default is REQUIRED]

    def fault(self) -> str | None:
        return call_fault(self.function, ("X", "Y"), INPUTS)

    def of(self, X: Any, Y: Any, inputs: Mapping[str, Any]) -> float | None:
        """The score, or None if `inputs` lacks what it needs."""
        given = {name: inputs[name] for name in self._parameters() if inputs.get(name) is not None}
        if not given.keys() >= set(self.needs):
            return None
        value = self.function(X, Y, **given)
        return None if value is None else float(value)

    def _parameters(self) -> dict[str, Any]:
        return named_parameters(self.function, after=2)


def as_score(offer: Any) -> Score:
    return offer if isinstance(offer, Score) else Score(offer)
