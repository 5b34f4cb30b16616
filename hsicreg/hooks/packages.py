"""Calls the hooks of the entry-point group `hsicreg`. A broken package spoils only itself."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from hsicreg.errors import InputError, PluginError

PROJECT = "hsicreg"
hookimpl = pluggy.HookimplMarker(PROJECT)

# (name, what is offered under it) -> why it cannot be taken, or None
Check = Callable[[str, Any], str | None]


@dataclass(frozen=True)
class Entry:
    """What a package offers under a name."""

    name: str
    value: Any
    package: str

    @property
    def cls(self) -> type[Any]:
        """The class of a `Plugin`'s entry."""
        return self.value if isinstance(self.value, type) else type(self.value)


def read_packages(checks: Mapping[str, Check]) -> tuple[dict[str, dict[str, Entry]], list[str]]:
    """For each kind in `checks`, the entries that pass; and a sentence for each fault."""
    tables: dict[str, dict[str, Entry]] = {kind: {} for kind in checks}
    problems = []
    for point in sorted(entry_points(group=PROJECT), key=_built_in_first):
        package = _package(point)
        try:
            for kind, offer in _offers(point, checks):
                for name, value in offer.items():
                    if fault := _name_fault(name, tables[kind]) or checks[kind](name, value):
                        problems.append(
                            f"The plugin package {package!r} cannot add {name!r}: {fault}."
                        )
                    else:
                        tables[kind][name] = Entry(name, value, package)
        except (Exception, SystemExit) as error:
            problems.append(
                f"The plugin package {package!r} failed to load: {type(error).__name__}: {error}"
            )
    return tables, problems


def find(name: str, table: Mapping[str, Entry], what: str, problems: list[str]) -> Any:
    if name in table:
        return table[name].value
    sentences = [
        f"There is no {what} named {name!r}.",
        *(f"Did you mean {match!r}?" for match in get_close_matches(name.lower(), table, n=1)),
        f"Installed: {', '.join(table)}.",
        *problems,
    ]
    raise InputError(" ".join(sentences))


def _offers(point: EntryPoint, kinds: Collection[str]) -> Any:
    # A manager for each package: in a shared one, one raising hook would abort them all.
    manager = pluggy.PluginManager(PROJECT)
    manager.register(point.load(), name=_package(point))
    hooks, known = vars(manager.hook), {f"{PROJECT}_{kind}": kind for kind in kinds}
    if not hooks:
        raise PluginError("it offers nothing; are its hooks marked with @hookimpl?")
    for hook, kind in known.items():
        if hook in hooks:
            offer = next(iter(hooks[hook]()), None)
            if not isinstance(offer, Mapping):
                raise PluginError(f"{hook} returned {type(offer).__name__}, not a dict by name")
            yield kind, offer
    if unknown := sorted(hooks.keys() - known):
        raise PluginError(f"unknown hook {unknown[0]!r}; the hooks are {', '.join(known)}")


def _name_fault(name: Any, table: Mapping[str, Entry]) -> str | None:
    if not isinstance(name, str) or not name.isidentifier() or "__" in name:
        return "a name must be a Python identifier with no double underscore"
    if name in table:
        return f"the package {table[name].package!r} already uses that name"
    return None


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _built_in_first(point: EntryPoint) -> tuple[bool, str]:
    return _package(point) != PROJECT, _package(point)
