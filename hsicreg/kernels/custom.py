"""Kernels that a plugin registers or a caller passes: functions k(A, B) of two sets of rows."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp

from hsicreg.errors import InputError, PluginError
from hsicreg.hooks.arguments import REQUIRED, call_fault, named_parameters
from hsicreg.hooks.packages import Entry, find, read_packages
from hsicreg.linalg.rows import Matrix, dense

# These already mean something else where a kernel is chosen.
_RESERVED = ("auto", "delta", "precomputed", "none", "null")


def kernel_fault(name: str, function: Any) -> str | None:
    if name.lower() in _RESERVED:
        return "that name is reserved"
    return call_fault(function, ("A", "B"), ["sigma"])


@cache
def installed_kernels() -> tuple[dict[str, Entry], list[str]]:
    tables, problems = read_packages({"kernels": kernel_fault})
    return tables["kernels"], problems


def kernel_function(choice: Any) -> Callable[..., Any]:
    if isinstance(choice, str):
        table, problems = installed_kernels()
        return find(choice, table, "kernel", problems)
    if fault := kernel_fault("", choice):
        raise InputError(f"kernel={choice!r} is neither a name nor a function k(A, B): {fault}.")
    return choice


def own_sigma(choice: Any) -> float | None:
    """The function's default for `sigma`; None if it needs one, and 1 if it takes none."""
    default = named_parameters(kernel_function(choice), after=2).get("sigma", 1.0)
    return None if default is REQUIRED else default


def custom_values(choice: Any, A: Matrix, B: Matrix, sigma: float) -> np.ndarray:
    """The function's checked result, in an array that the caller may overwrite."""
    function = kernel_function(choice)
    width = {"sigma": sigma} if "sigma" in named_parameters(function, after=2) else {}
    try:
        values = np.array(dense(function(A, B, **width)), dtype=np.float64)
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:
        rows = " on sparse rows" if sp.issparse(A) else ""
        raise _fault(choice, f"raised {type(error).__name__}{rows}: {error}") from error
    if values.shape != (expected := (A.shape[0], B.shape[0])):
        raise _fault(choice, f"returned shape {values.shape}, not {expected}")
    if not np.isfinite(values).all():
        raise _fault(choice, "returned NaN or infinity")
    return values


def _fault(choice: Any, fault: str) -> PluginError:
    if isinstance(choice, str):
        who = f"{choice!r} of the package {installed_kernels()[0][choice].package!r}"
    else:
        who = getattr(choice, "__name__", repr(choice))
    return PluginError(
        f"The kernel {who} {fault}. k(A, B) must give one number for each pair of a row of A and "
        "a row of B."
    )
