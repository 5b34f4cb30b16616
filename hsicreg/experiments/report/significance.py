"""A paired t-test over seeds, and Holm's correction for making many of them.

A seed draws the splits, the random starts and a toy surface's points, for all methods alike. So on
one data set the seeds' differences are independent. A seed's splits are not: they share a fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

LEVEL = 0.05
# Two pairs leave one degree of freedom, which tells next to nothing of the spread.
MIN_PAIRS = 3
# Differences that agree to this share of the scores' size agree but for rounding.
_ROUNDING = 1e-9


@dataclass
class PairedTest:
    """`p` is two-sided. Where there is none, `why_untested` says why."""

    difference: float | None
    pairs: int
    p: float | None = None
    adjusted_p: float | None = None
    why_untested: str = ""

    @property
    def significant(self) -> bool:
        return self.adjusted_p is not None and self.adjusted_p < LEVEL


def paired_test(
    own: Mapping[tuple[str, ...], float], baseline: Mapping[tuple[str, ...], float]
) -> PairedTest:
    """Both map a run's seeds (of the splits, the fit, the data) to its score."""
    shared = [seeds for seeds in own if seeds in baseline]
    differences = np.array([own[seeds] - baseline[seeds] for seeds in shared])
    test = PairedTest(float(differences.mean()) if shared else None, len(shared))
    if len(shared) < MIN_PAIRS:
        test.why_untested = f"fewer than {MIN_PAIRS} shared seeds"
    elif any(1 < len(set(values)) < len(shared) for values in zip(*shared, strict=True)):
        test.why_untested = "crossed seeds are not independent"
    elif np.ptp(differences) <= _ROUNDING * max(abs(own[seeds]) for seeds in shared):
        test.why_untested = "the same difference for every seed"
    else:
        test.p = float(stats.ttest_1samp(differences, 0).pvalue)
    return test


def adjust(tests: Sequence[PairedTest]) -> None:
    """Holm's step-down rule bounds the chance of any false finding, however the tests depend."""
    made = sorted(((test.p, i) for i, test in enumerate(tests) if test.p is not None))
    highest = 0.0
    for rank, (p, place) in enumerate(made):
        highest = max(highest, (len(made) - rank) * p)
        tests[place].adjusted_p = min(highest, 1.0)
