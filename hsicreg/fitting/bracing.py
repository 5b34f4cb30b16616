"""Where and how hard to brace L when a few rows have taken an axis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hsicreg.fitting.spectra import Spectrum
from hsicreg.fitting.spikes import find_spikes
from hsicreg.spectral import Eigenproblem, Start

# One round nearly always does. Each further one pulls harder, and costs a solve.
EFFORTS = (1, 2, 4, 16, 64)
# A solve has taken shape once its eigenvalues move by less than this share of the spares' spread.
_SETTLED = 0.1
# An eigenvalue may yet fall by this many times its last move.
_MOVES_LEFT = 4


@dataclass(frozen=True)
class Brace:
    """Core rows, and their lift in gaps. It is coarse, so that nearby weights share one."""

    rows: tuple[int, ...]
    lift: float

    @classmethod
    def against(cls, spikes: list[np.ndarray], depth: float, gap: Spectrum, effort: int) -> "Brace":
        """For the rows of B's `spikes`, which lie up to `depth` below its last wanted eigenvalue.

        The first round also takes L's own spikes, which are the same under every weight.
        """
        own = (
            find_spikes(gap.vectors[:, : len(gap.leading)]).values() if effort == EFFORTS[0] else ()
        )
        rows = {row for spike in own for row in spike.tolist()}
        others = [spike for spike in spikes if len(spike) and spike[0] not in rows]
        rows.update(row for spike in others for row in spike.tolist())
        lift = 2.0 ** round(np.log2(1 + depth / gap.value))
        return cls(tuple(sorted(rows)), effort * lift)


@dataclass(eq=False)
class BracedLocal:
    """L with `braces` added, if any. `guess` starts the search for its `gap`."""

    solver: Eigenproblem
    braces: tuple[Brace, ...] = ()
    guess: Start = ()
    gap: Spectrum | None = None


class SpikeWatch:
    """Tells a solver to stop once a spike is sure to hold one of the d axes."""

    def __init__(self, d: int) -> None:
        self._d, self._is_clear = d, False

    def __call__(
        self, values: np.ndarray, earlier: np.ndarray, vectors: Callable[[], np.ndarray]
    ) -> bool:
        d = self._d
        move = np.abs(values - earlier)[: d + 1].max()
        if self._is_clear or not move < _SETTLED * (values[-1] - values[d - 1]):
            return False
        spikes = list(find_spikes(vectors()))
        self._is_clear = min(spikes, default=d) >= d
        if self._is_clear:
            return False
        smooth = np.delete(values, spikes)
        rival = smooth[d - 1] if len(smooth) >= d else values[-1]
        return bool(values[min(spikes)] < rival - _MOVES_LEFT * move)


def without_spikes(vectors: np.ndarray) -> np.ndarray:
    """The columns that a brace leaves nearly as they are."""
    return np.delete(vectors, list(find_spikes(vectors)), axis=1)
