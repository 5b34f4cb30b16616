"""Runs a fit's costly stages: timed, announced, and through the cache."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, TypeVar

from hsicreg.cache import StageCache, code_fingerprint
from hsicreg.hooks.interfaces import Plugin
from hsicreg.hooks.packages import PROJECT
from hsicreg.hooks.registry import registry

Value = TypeVar("Value")


class Stages:
    """`seconds` holds each stage's time. A stage inside another is not counted twice."""

    def __init__(self, cache: StageCache | None = None, verbose: bool = False) -> None:
        self.cache, self.verbose = cache or StageCache(), verbose
        self.seconds: dict[str, float] = {}
        self._start = perf_counter()

    def run(self, name: str, key: Callable[[], Any], compute: Callable[[], Value]) -> Value:
        """`key` gives all that the result depends on, or None if that cannot be told."""
        with self.timed(name):
            return self.cache.fetch(key, compute)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        if name not in self.seconds:
            self.say(f"{name} ...")
        start, counted = perf_counter(), sum(self.seconds.values())
        yield
        own = perf_counter() - start - (sum(self.seconds.values()) - counted)
        self.seconds[name] = self.seconds.get(name, 0.0) + own

    def say(self, message: str) -> None:
        if self.verbose:
            print(f"[hsicreg {perf_counter() - self._start:6.1f} s] {message}", file=sys.stderr)


def plugin_key(plugin: Plugin, without: str = "") -> Any:
    """Its code and its fields, or None where they do not say what it will compute."""
    code, fields = code_fingerprint(type(plugin)), plugin.get_params(deep=False)
    fields.pop(without, None)
    return None if code is None or any(map(_is_code, fields.values())) else (code, fields)


def _is_code(setting: Any) -> bool:
    """Whether a setting stands for a function, whose name says nothing of its present code."""
    if isinstance(setting, str):
        return setting in registry().kernels and registry().kernels[setting].package != PROJECT
    return callable(setting)
