"""From a model to JSON and a list of arrays.

None, booleans, numbers, text and lists stand for themselves. Anything else is an object whose
"type" tells `decoding` how to rebuild it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from hsicreg.errors import InputError, PluginError
from hsicreg.hooks.interfaces import Plugin
from hsicreg.hooks.registry import KINDS_BY_SETTING, registry
from hsicreg.storage.classes import estimator_classes, record_classes


class Encoder:
    """`arrays` collects each array once, and `plugins` the plugins that the model names."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.plugins: list[dict[str, str]] = []
        self._positions: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        """`where` says which part of the model this is, for a message."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, Mapping):
            items = [
                [self.encode(k, where), self.encode(v, f"{where}.{k}")] for k, v in value.items()
            ]
            return {"type": "dict", "items": items}
        if isinstance(value, Sequence) and not isinstance(value, bytes):
            entries = [self.encode(item, f"{where}[{at}]") for at, item in enumerate(value)]
            return {"type": "tuple", "items": entries} if isinstance(value, tuple) else entries
        if sparse.issparse(value):
            matrix = value.tocsr()
            parts = [
                self._array(part, where) for part in (matrix.data, matrix.indices, matrix.indptr)
            ]
            return {"type": "csr", "parts": parts, "shape": list(map(int, matrix.shape))}
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), where)
        if isinstance(value, np.random.RandomState):
            return {"type": "RandomState", "state": self.encode(value.get_state(), where)}
        if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
            return {"type": "Generator", "state": self.encode(value.bit_generator.state, where)}
        return self._instance(value, where)

    def _array(self, array: np.ndarray, where: str) -> dict[str, Any]:
        if array.dtype.kind in "OT":
            items = self.encode(array.ravel().tolist(), where)
            return {"type": "objects", "items": items, "shape": list(array.shape)}
        if id(array) not in self._positions:
            self._positions[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"type": "array", "number": self._positions[id(array)], "dtype": array.dtype.str}

    def _instance(self, value: Any, where: str) -> dict[str, Any]:
        if isinstance(value, Plugin):
            return self._plugin(value, where)
        if type(value) is Pipeline:
            return {"type": "pipeline", "steps": self.encode(value.steps, f"{where}.steps")}
        if name := _name_in(estimator_classes(), value):
            return self._estimator(name, value, where)
        if name := _name_in(record_classes(), value):
            names = [field.name for field in fields(value) if field.init and field.name[0] != "_"]
            return {
                "type": "record",
                "class": name,
                "fields": self._attributes(value, names, where),
            }
        raise InputError(
            f"{where} is of type {type(value).__name__}, which a model file cannot hold. It holds "
            f"{', '.join(estimator_classes())} and Pipelines of them, whose settings are names, "
            "numbers, arrays or registered plugins. Use those, or use pickle if you trust the file."
        )

    def _estimator(self, name: str, estimator: Any, where: str) -> dict[str, Any]:
        params = estimator.get_params(deep=False)
        for setting, kind in KINDS_BY_SETTING.items():
            for term_name in _names_in(params.get(setting)):
                self._require(kind, term_name)
        fitted = [key for key in vars(estimator) if key.endswith("_") and key[0] != "_"]
        return {
            "type": "estimator",
            "class": name,
            "params": self._attributes(
                estimator, [key for key in params if key != "memory"], where
            ),
            "fitted": self._attributes(estimator, fitted, where),
            "output": getattr(estimator, "_sklearn_output_config", {}).get("transform"),
        }

    def _plugin(self, plugin: Plugin, where: str) -> dict[str, Any]:
        name = registry().name_of(type(plugin))
        if name is None:
            raise PluginError(
                f"{where} is a {type(plugin).__name__}, which no installed package registers, so "
                "`load` could not find it. Give it an entry point, as docs/plugins.md shows."
            )
        kind = plugin.plugin_kind
        self._require(kind, name)
        params = self._attributes(plugin, plugin.get_params(deep=False), where)
        return {"type": "plugin", "kind": kind, "name": name, "params": params}

    def _require(self, kind: str, name: str) -> None:
        if entry := getattr(registry(), kind).get(name):
            plugin = {"kind": kind, "name": name, "package": entry.package}
            if plugin not in self.plugins:
                self.plugins.append(plugin)

    def _attributes(self, owner: Any, names: Iterable[str], where: str) -> dict[str, Any]:
        return {name: self.encode(getattr(owner, name), f"{where}.{name}") for name in names}


def _name_in(classes: dict[str, Any], value: Any) -> str | None:
    return next((name for name, cls in classes.items() if type(value) is cls), None)


def _names_in(setting: Any) -> Iterator[str]:
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, Mapping | Sequence):
        for entry in setting.values() if isinstance(setting, Mapping) else setting:
            yield from _names_in(entry)
