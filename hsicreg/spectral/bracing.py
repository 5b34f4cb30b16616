"""Where and how hard to brace L when a few rows have taken an axis."""

from dataclasses import dataclass, replace

import numpy as np

from hsicreg.neighbors.kept_rows import KeptRows
from hsicreg.spectral.matrices import LocalMatrix
from hsicreg.spectral.solution import Solution
from hsicreg.spectral.spectra import Spectrum
from hsicreg.spectral.spikes import find_spikes
from hsicreg.stages import Stages
from hsicreg.terms import output

# One round nearly always does. Each further one pulls harder, and costs a solve.
EFFORTS = (1, 2, 4, 16, 64)


@dataclass(frozen=True)
class Brace:
    """Kept rows, and their lift in gaps. It is coarse, so that nearby weights share one."""

    rows: tuple[int, ...]
    lift: float

    @classmethod
    def against(
        cls,
        spikes: dict[int, np.ndarray],
        solution: Solution,
        kept: KeptRows,
        gap: Spectrum,
        effort: int,
    ) -> "Brace":
        """For the rows of B's `spikes`, by axis.

        The first round also takes L's own spikes, which are the same under every weight.
        """
        own = find_spikes(gap.vectors[:, : len(gap.leading)]) if effort == EFFORTS[0] else {}
        rows = {row for spike in own.values() for row in spike.tolist()}
        places = kept.positions()[kept.first_copy]
        others = [places[spike][places[spike] >= 0] for spike in spikes.values()]
        rows |= {
            row for each in others if len(each) and each[0] not in rows for row in each.tolist()
        }
        depth = solution.values[solution.count - 1] - solution.values[min(spikes)]
        return cls(tuple(sorted(rows)), effort * 2.0 ** round(np.log2(1 + depth / gap.value)))


def add_brace(
    local: LocalMatrix,
    brace: Brace,
    strengths: tuple[Spectrum, ...],
    needs_gap: bool,
    stages: Stages,
) -> LocalMatrix | None:
    """L with the brace added, or None if its term offers none."""
    assert local.term is not None and local.gap is not None
    rows, gap = np.array(brace.rows, np.intp), local.gap.value
    with stages.timed("local term"):
        addend = output.brace(local.term, local.problem, rows, brace.lift * gap, gap)
        if addend is None:
            return None
        eigenproblem = local.eigenproblem.plus(addend)
    braced = replace(local, eigenproblem=eigenproblem, braces=(*local.braces, brace), gap=None)
    if needs_gap:
        # Not the solution's vectors: the new gap should not depend on the weights.
        braced.measure_gap(stages, [without_spikes(s.vectors) for s in (local.gap, *strengths)])
    return braced


def braced_rows(local: LocalMatrix) -> list[int]:
    """Among all rows, so with their copies."""
    held = local.kept.rows[[row for brace in local.braces for row in brace.rows]]
    return np.flatnonzero(np.isin(local.kept.first_copy, held)).tolist()


def without_spikes(vectors: np.ndarray) -> np.ndarray:
    """The columns that a brace leaves nearly as they are."""
    return np.delete(vectors, list(find_spikes(vectors)), axis=1)
