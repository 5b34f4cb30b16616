"""Checks of settings and arguments, worded alike everywhere."""

from collections.abc import Collection, Iterator, Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any

from hsicreg.errors import InputError

__all__ = ["check_choice", "check_count", "check_finite", "check_positive", "check_row_order"]


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name}={value!r} must be a whole number, at least {minimum}.")


def check_finite(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{name}={value!r} must be a finite number.")


def check_positive(name: str, value: Any) -> None:
    check_finite(name, value)
    if value <= 0:
        raise InputError(f"{name}={value!r} must be above 0.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is unknown. Choose from: {', '.join(choices)}.")


def check_row_order(X: Any = None, **per_row: Any) -> None:
    """Rows are paired by position, so refuse pandas objects that name them in another order."""
    indexes = dict(_indexes({"X": X, **per_row}))
    if not indexes:
        return
    (first, order), *others = indexes.items()
    for name, index in others:
        is_other_order = len(index) == len(order) and not index.equals(order)
        if is_other_order and index.isin(order).all() and order.isin(index).all():
            raise InputError(
                f"{name} has the index of {first} in another order, but rows are paired by "
                f"position. Align them with {name}.loc[{first}.index]. If the positions are right "
                f"and the index is not, pass {name}.to_numpy()."
            )


def _indexes(named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, values in named.items():
        if isinstance(values, Mapping):
            yield from _indexes({f"{name}[{key!r}]": each for key, each in values.items()})
        elif hasattr(values, "iloc"):
            yield name, values.index
