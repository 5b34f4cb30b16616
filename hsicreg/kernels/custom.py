"""Kernels that a plugin registers or a caller passes: functions k(A, B) of two sets of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hsicreg.errors import InputError, PluginError
from hsicreg.hooks.arguments import REQUIRED, named_parameters
from hsicreg.hooks.registry import kernel_fault, registry
from hsicreg.linalg.rows import Matrix, dense


def kernel_function(choice: Any) -> Callable[..., Any]:
    if isinstance(choice, str):
        return registry().kernel(choice)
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
        who = f"{choice!r} of the package {registry().kernels[choice].package!r}"
    else:
        who = getattr(choice, "__name__", repr(choice))
    return PluginError(
        f"The kernel {who} {fault}. k(A, B) must give one number for each pair of a row of A and "
        "a row of B."
    )
