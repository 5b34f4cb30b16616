"""From JSON and arrays back to a model. No name in a file is imported or called."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from hsicreg.errors import EmbeddingWarning, InputError, PluginError
from hsicreg.hooks.registry import PLUGIN_KINDS, Entry, registry
from hsicreg.storage.classes import estimator_classes, record_classes


def check_plugins(plugins: list[dict[str, str]]) -> None:
    for plugin in plugins:
        name, package = plugin["name"], plugin["package"]
        entry, noun = _offered(plugin["kind"]).get(name), PLUGIN_KINDS[plugin["kind"]][1]
        if entry is None:
            faults = [problem for problem in registry().problems if repr(package) in problem]
            raise PluginError(
                f"The model uses the {noun} {name!r} of the package {package!r}. "
                + (" ".join(faults) or "It is not installed here. Install the package.")
            )
        if entry.package != package:
            warnings.warn(
                f"The model's {noun} {name!r} came from the package {package!r}, but here it comes "
                f"from {entry.package!r}. `transform` is unaffected; a new `fit` may differ.",
                EmbeddingWarning,
                stacklevel=4,
            )


class Decoder:
    def __init__(self, array: Callable[[int, str], np.ndarray]) -> None:
        self._array = array

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "float":
                return float(node["text"])
            case "tuple":
                return tuple(self.decode(node["items"]))
            case "dict":
                return dict(self.decode(node["items"]))
            case "array":
                return self._array(node["number"], node["dtype"])
            case "objects":
                return np.fromiter(self.decode(node["items"]), object).reshape(node["shape"])
            case "csr":
                matrix = sparse.csr_array(tuple(self.decode(node["parts"])), tuple(node["shape"]))
                # SciPy's compiled code trusts the indices.
                matrix.check_format()
                return matrix
            case "RandomState":
                legacy = np.random.RandomState()
                legacy.set_state(self.decode(node["state"]))
                return legacy
            case "Generator":
                bits = np.random.PCG64()
                bits.state = self.decode(node["state"])
                return np.random.Generator(bits)
            case "plugin":
                return self._plugin(node)
            case "record":
                return _known(record_classes(), node["class"])(**self._each(node["fields"]))
            case "estimator":
                return self._estimator(node)
            case "pipeline":
                return Pipeline(self.decode(node["steps"]))
        raise _unknown(node["type"])

    def _each(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}

    def _plugin(self, node: dict[str, Any]) -> Any:
        entry, params = _known(_offered(node["kind"]), node["name"]), self._each(node["params"])
        try:
            return entry.cls(**params)
        except TypeError as error:
            raise PluginError(
                f"The installed {entry.name!r} does not take the saved settings ({error}). "
                f"Install the version of {entry.package!r} that the model was saved with."
            ) from error

    def _estimator(self, node: dict[str, Any]) -> Any:
        cls, params = _known(estimator_classes(), node["class"]), self._each(node["params"])
        # A cache is read by a later fit, so a file must not choose the folder.
        for name in params.keys() - (cls().get_params(deep=False).keys() - {"memory"}):
            raise _unknown(name)
        estimator = cls(**params)
        for name, value in self._each(node["fitted"]).items():
            if name.startswith("_") or not name.endswith("_"):
                raise _unknown(name)
            vars(estimator)[name] = value
        return estimator.set_output(transform=node["output"])


def _offered(kind: str) -> dict[str, Entry]:
    _known(PLUGIN_KINDS, kind)
    return getattr(registry(), kind)


def _known(table: dict[str, Any], name: str) -> Any:
    if name not in table:
        raise _unknown(name)
    return table[name]


def _unknown(name: str) -> InputError:
    return InputError(
        f"The model holds {name!r}, which this version of hsicreg does not know. "
        "If a newer version saved it, upgrade hsicreg."
    )
