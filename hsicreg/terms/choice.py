"""From an estimator's `local` and `regularizers` settings to terms."""

from collections.abc import Iterable, Mapping
from typing import Any

from hsicreg.checks import check_finite
from hsicreg.errors import InputError
from hsicreg.hooks.registry import registry
from hsicreg.terms.base import LocalTerm, Regularizer


def resolve_local(local: Any) -> LocalTerm | None:
    return None if local is None else registry().resolve("local_terms", local, "local")


def resolve_regularizers(regularizers: Any) -> dict[str, Regularizer]:
    """The regularizers by label. A sequence's entries take their registered names."""
    if isinstance(regularizers, Mapping):
        for label in regularizers:
            if not isinstance(label, str) or "__" in label:
                raise InputError(f"The label {label!r} must be text with no double underscore.")
        return {label: _resolve(entry) for label, entry in regularizers.items()}
    if regularizers is None:
        return {}
    if isinstance(regularizers, str) or not isinstance(regularizers, Iterable):
        regularizers = [regularizers]
    labelled: dict[str, Regularizer] = {}
    for entry in regularizers:
        term = _resolve(entry)
        label = entry if isinstance(entry, str) else registry().name_of(type(term))
        label = label or type(term).__name__.lower()
        if label in labelled:
            raise InputError(
                f"regularizers holds {label!r} twice. Label them: {{'a': ..., 'b': ...}}."
            )
        labelled[label] = term
    return labelled


def searched_by_default(has_labels: bool) -> dict[str, Regularizer]:
    """Those that need labels come first, since they change the result most."""
    entries = registry().regularizers.items()
    terms = [(name, entry.cls()) for name, entry in entries if entry.cls.searched_by_default]
    terms.sort(key=lambda pair: not pair[1].needs_labels)
    return {name: term for name, term in terms if has_labels or not term.needs_labels}


def weights_of(regularizers: Mapping[str, Regularizer]) -> dict[str, float]:
    for label, term in regularizers.items():
        check_finite(f"{label}'s weight", term.weight)
    return {label: float(term.weight) for label, term in regularizers.items()}


def _resolve(entry: Any) -> Regularizer:
    return registry().resolve("regularizers", entry, "regularizers")
