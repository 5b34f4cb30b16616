"""What `separation` and the number of axes mean for the map's loss."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import interpn


class Balance(NamedTuple):
    # The kernel is (1 + ‖yᵢ - yⱼ‖² / tail)^-tail: t-SNE's at 1, and nearly Gaussian at 4.
    tail: float
    # Multiplies the attraction.
    pull: float
    # The share of its weight that a link between two clusters loses.
    pruning: float
    # The λ of ρ at a weight of 1.
    unit_lambda: float
    # The steps that large data needs.
    steps: float


_WIDTHS, _SEPARATIONS = (2, 10, 30), (0.0, 0.5, 1.0)
# Light tails keep the most neighbours, but crowd a map with few axes, and leave no gaps in any.
# A line is a width, and holds a `Balance` for each separation.
_BALANCES = [
    [(1.0, 1.0, 0.0, 5.0, 300), (1.0, 1.18, 0.9, 4.0, 300), (1.1, 1.5, 0.99, 2.6, 300)],
    [(4.0, 1.1, 0.9, 10.0, 165), (1.85, 1.15, 0.99, 5.8, 72), (1.8, 1.5, 0.99, 3.0, 72)],
    [(5.0, 1.0, 0.4, 7.0, 165), (1.85, 1.15, 0.99, 5.8, 100), (1.8, 1.5, 0.99, 3.0, 100)],
]


def balance(d: int, separation: float, exaggeration: float) -> Balance:
    place = np.clip(d, _WIDTHS[0], _WIDTHS[-1]), separation
    found = Balance(*interpn((_WIDTHS, _SEPARATIONS), np.array(_BALANCES), place)[0].tolist())
    # Whoever asks for looser clusters wants fewer gaps between them too.
    return found._replace(
        pull=found.pull * exaggeration, pruning=found.pruning * min(1, exaggeration)
    )
