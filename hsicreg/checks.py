"""Checks of single settings, worded alike everywhere."""

from collections.abc import Collection
from math import isfinite
from numbers import Integral, Real
from typing import Any

from hsicreg.errors import InputError

__all__ = ["check_choice", "check_count", "check_finite", "check_positive"]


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
