"""Errors and warnings. Each message names the symptom, the cause and the setting to change."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data or a setting cannot be used."""


class PluginError(InputError):
    """A term broke its contract, or its package could not be loaded."""


class ConvergenceError(InputError):
    """The solver could not reach the accuracy that it promises."""


class EmbeddingWarning(UserWarning):
    """The result is usable, but may not be what was wanted."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """For a message: the first few, quoted."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" * (len(shown) > most))
