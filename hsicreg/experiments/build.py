"""From settings to the data, the model and the protocol."""

import difflib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sklearn.datasets import fetch_openml
from sklearn.pipeline import Pipeline

import hsicreg
from hsicreg.cache import DiskCache
from hsicreg.datasets import Dataset, Preprocessor, load_digits, make_surface, read_dataset
from hsicreg.errors import InputError
from hsicreg.experiments.evaluation import Protocol, baseline
from hsicreg.experiments.nodes import ESTIMATORS, TERM
from hsicreg.experiments.record import NO_TERM
from hsicreg.experiments.settings import Settings
from hsicreg.registry import registry

OPENML_MNIST = 554


def load_data(settings: Settings) -> Dataset:
    keys = dict(settings["data"])
    name = keys.pop("name")
    if name == "digits":
        return load_digits()
    if "path" not in keys:
        return make_surface(name, **checked_keys(make_surface, keys, "data"))
    path, source = keys.pop("path"), keys.pop("source", None)
    if path is None and name == "mnist":
        return _fetch_mnist()
    if path is None:
        raise InputError(f"There is no file to read. Name it with data.path=FILE. {source or ''}")
    if source and not Path(path).exists():
        raise InputError(f"There is no file {path}. Check data.path. {source}")
    allow_missing = settings["preprocess"]["impute"] is not None
    return read_dataset(path, allow_missing=allow_missing, **reader_keys(keys))


def reader_keys(keys: dict[str, Any]) -> dict[str, Any]:
    for switch in ("transpose", "header"):
        if not isinstance(keys.get(switch), bool | None):
            raise InputError(f"data.{switch} is {keys[switch]!r}. Set it to true or false.")
    return checked_keys(read_dataset, keys, "data")


def build_model(settings: Settings, verbose: bool) -> Pipeline:
    method, embedding = settings["method"], dict(settings["embedding"])
    if method in ESTIMATORS:
        maker = getattr(hsicreg, ESTIMATORS[method])
        if embedding.get("verbose", False) is None:
            embedding["verbose"] = verbose
        estimator = maker(**checked_keys(maker, embedding, "embedding"), **_terms(settings))
        if "memory" in estimator.get_params(deep=False):
            estimator.set_params(memory=_cache(settings["cache"]))
    else:
        estimator = baseline(method, embedding["n_components"], settings["seed"])
    return Pipeline([("preprocess", Preprocessor(**settings["preprocess"])), ("embed", estimator)])


def build_protocol(settings: Settings) -> Protocol:
    keys = checked_keys(Protocol, settings["protocol"], "protocol")
    if not isinstance(keys.get("refit", False), bool):
        raise InputError(f"protocol.refit is {keys['refit']!r}. Set it to true or false.")
    return Protocol(**keys)


def checked_keys(maker: Callable[..., Any], keys: dict[str, Any], section: str) -> dict[str, Any]:
    known = list(inspect.signature(maker).parameters)
    for key in keys:
        if key not in known:
            raise InputError(unknown_key(f"{section}.{key}", [f"{section}.{k}" for k in known]))
    return keys


def unknown_key(key: str, known: list[str]) -> str:
    nearest = difflib.get_close_matches(key, known, n=1, cutoff=0.8)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(known)}."
    return f"There is no setting {key}. {advice}"


def _terms(settings: Settings) -> dict[str, Any]:
    def term(find: Callable[[str], Any], node: dict[str, Any], section: str) -> Any:
        maker = find(node[TERM])
        fields = {key: value for key, value in node.items() if key != TERM}
        return maker(**checked_keys(maker, fields, section))

    local = settings["local"]
    return {
        "local": None if local[TERM] == NO_TERM else term(registry().local_term, local, "local"),
        "regularizers": {
            label: term(registry().regularizer, node, f"regularizers.{label}")
            for label, node in settings["regularizers"].items()
        },
    }


def _cache(node: dict[str, Any]) -> DiskCache | None:
    if not node["enabled"]:
        return None
    if not 0 < node["max_gb"] < float("inf"):
        raise InputError(
            f"cache.max_gb is {node['max_gb']}. Give a positive size, or set cache.enabled=false."
        )
    return DiskCache(node["folder"], max_bytes=int(node["max_gb"] * 1e9))


def _fetch_mnist() -> Dataset:
    try:
        X, y = fetch_openml(data_id=OPENML_MNIST, return_X_y=True, as_frame=False)
    except OSError as error:
        raise InputError(
            f"MNIST could not be fetched from OpenML ({error}). Connect to the internet, or name "
            "a copy with data.path=FILE."
        ) from None
    return Dataset(X.astype("u1"), y.astype(int), image_shape=(28, 28), name="mnist")
