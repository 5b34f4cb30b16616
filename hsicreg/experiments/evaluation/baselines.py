"""From a baseline's name to a transformer."""

import inspect

from sklearn.base import BaseEstimator, clone

from hsicreg.checks import check_count
from hsicreg.errors import PluginError
from hsicreg.experiments.evaluation.candidates import last_step
from hsicreg.hooks.arguments import named_parameters
from hsicreg.hooks.registry import BASELINE_SETTINGS, registry


def baseline(name: str, n_components: int = 2, seed: int = 0) -> BaseEstimator:
    """An unfitted transformer, from the class, factory or instance registered under `name`."""
    check_count("n_components", n_components)
    settings = dict(zip(BASELINE_SETTINGS, (n_components, seed, seed), strict=True))
    model = offer = registry().baseline(name)
    if inspect.isclass(offer) or not hasattr(offer, "fit_transform"):
        taken = settings.keys() & named_parameters(offer)
        model = offer(**{key: settings.pop(key) for key in taken})
    if not all(hasattr(model, method) for method in ("fit_transform", "get_params")):
        raise PluginError(
            f"The baseline {name!r} of the package {registry().baselines[name].package!r} gave "
            f"{type(model).__name__}, not a scikit-learn transformer. Derive it from "
            "TransformerMixin and BaseEstimator."
        )
    model = clone(model)
    last = last_step(model)
    last.set_params(**{key: settings[key] for key in settings.keys() & last.get_params(deep=False)})
    return model
