"""How an embedding is judged, and the splits that follow from it."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from hsicreg.checks import check_count
from hsicreg.errors import InputError

KINDS = ("transductive", "inductive")


@dataclass(kw_only=True)
class Protocol:
    """Nearest-neighbour prediction of held-out labels, over repeated splits.

    kind: "transductive" embeds all rows at once, as the paper does. "inductive" fits on the
        training and unlabelled rows, and maps the others with `transform`.
    train_size, test_size: a share below 1 or a count, of each class (of all labelled rows for
        numeric targets). `test_size=None` is the rest.
    search: {parameter: values}, or a list of such grids. Each split chooses on its training labels.
    dimensions: also score the leading d columns for each d here, each with its own choice.
    refit: after scoring, fit the returned model again on all rows and all labels.
    """

    kind: str = "transductive"
    train_size: int | float = 0.7
    test_size: int | float | None = None
    repeats: int = 4
    n_neighbors: int = 3
    seed: int = 0
    search: Any = None
    dimensions: list[int] | None = None
    refit: bool = True

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"The protocol's kind is {self.kind!r}. Use {' or '.join(KINDS)}.")
        for name, size in (("train_size", self.train_size), ("test_size", self.test_size)):
            share = isinstance(size, Real) and 0 < float(size) < 1
            if not (share or _is_count(size) or (name == "test_size" and size is None)):
                raise InputError(
                    f"The protocol's {name} is {size!r}. Give a share between 0 and 1, or a whole "
                    "number of rows for each class."
                )
        for name, least in (("repeats", 1), ("n_neighbors", 1), ("seed", 0)):
            check_count(f"protocol.{name}", getattr(self, name), least)
        if not isinstance(self.refit, bool):
            raise InputError(f"protocol.refit is {self.refit!r}. Set it to true or false.")
        listed = self.dimensions
        if listed is not None and (np.ndim(listed) != 1 or not all(map(_is_count, listed))):
            raise InputError(f"The protocol's dimensions are {listed!r}. Give a list like [2,5].")


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
