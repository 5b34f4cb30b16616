"""What a model can be asked: whether it reads labels, and which settings of a grid it has."""

import dataclasses
from typing import Any

from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from hsicreg.errors import InputError
from hsicreg.hooks.registry import registry


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def reads_labels(model: Any) -> bool:
    """Whether `fit` uses y, either in a term or to choose its own settings."""
    estimator = last_step(model)
    if hasattr(estimator, "needs_labels"):
        return bool(estimator.needs_labels)
    return get_tags(estimator).target_tags.required


def candidates(model: Any, search: Any) -> list[dict[str, Any]]:
    """The distinct settings in `search` that apply to the model, under the names given there.

    One grid serves a whole sweep, so a setting of a term or method that is not in use is left out.
    """
    if not search:
        return [{}]
    try:
        settings = list(ParameterGrid(search))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The protocol's search must look like {{n_neighbors: [5, 10]}}. {error}"
        ) from None
    present = {key for key in set().union(*settings) if full_name(model, key)}
    distinct: list[dict[str, Any]] = []
    for setting in settings:
        own = {key: value for key, value in setting.items() if key in present}
        if own not in distinct:
            distinct.append(own)
    return distinct


def full_name(model: Any, key: str) -> str | None:
    """The key as `set_params` wants it; None if it belongs to a term or method not in use."""
    steps = [f"{name}__" for name, _ in model.steps] if isinstance(model, Pipeline) else []
    parameters = model.get_params()
    for prefix in ["", *reversed(steps)]:
        if prefix + key in parameters:
            return prefix + key
    if key in _settings_of_any_embedding():
        return None
    raise InputError(
        f"The protocol's search names {key!r}, which is not a setting. Names look like "
        "n_neighbors, normalize_rows, local__tangent_dim or regularizers__hsic__weight."
    )


def _settings_of_any_embedding() -> set[str]:
    from hsicreg import RegularizedEmbedding

    terms = [("local", entry) for entry in registry().local_terms.values()]
    terms += [(f"regularizers__{name}", entry) for name, entry in registry().regularizers.items()]
    fields = {f"{path}__{f.name}" for path, entry in terms for f in dataclasses.fields(entry.cls)}
    return fields | set(RegularizedEmbedding().get_params(deep=False))
