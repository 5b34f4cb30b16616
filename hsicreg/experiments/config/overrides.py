"""Turn what users type into Hydra's grammar, so that paths and column names need no quotes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from hsicreg.errors import InputError
from hsicreg.experiments.config.nodes import keys_by_option

INPUT_PATHS = {"data.path", "data.label_path"}
OUTPUT_PATHS = {"output", "cache.folder", "tracking.uri", "hydra.run.dir", "hydra.sweep.dir"}
NAMES = {"data.label", "data.id", "data.batch", "data.array", "data.sheet"}
NAME_LISTS = {"data.features", "data.exclude", "data.covariates", "data.remove"}
TEXTS = {
    "data.separator",
    "data.decimal",
    "data.thousands",
    "data.source",
    "source",
    "tracking.experiment",
}

_NO_TERM = {"regularizers": "regularizers=[]", "local": "local=none"}
_ONE_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_QUOTED = re.compile(rf"{_ONE_QUOTED}(?:,{_ONE_QUOTED})*")
_AS_TYPED = re.compile(r"null|0|[1-9][0-9]*")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def prepare(overrides: list[str], multirun: bool, preset: Sequence[str] = ()) -> list[str]:
    """Quote values, and add what the other overrides imply. `preset` is an experiment's sweep."""
    prepared = [_quoted(override, multirun) for override in overrides]
    typed = set(map(key_of, prepared))
    values = {key_of(override): override.partition("=")[2] for override in (*preset, *prepared)}
    if "data.path" in typed and "data" not in typed:
        if "data" in values:  # the experiment's data, and the user's files
            values["data"] = ",".join(dict.fromkeys([*values["data"].split(","), "file"]))
            prepared.insert(0, f"data={values['data']}")
        elif "experiment" not in typed:
            prepared.insert(0, "data=file")
    if multirun:
        prepared = ["++" + item if _suits_some_jobs(item, values) else item for item in prepared]
    return prepared


def parse_values(overrides: list[str]) -> dict[str, Any]:
    """Values by key, for the subcommands, which compose no config."""
    quoted = [_quoted(override, multirun=False) for override in overrides]
    values = {}
    for override in OverridesParser.create().parse_overrides(quoted):
        if override.is_sweep_override():
            raise InputError(f"{override.key_or_group} has several values. Give one.")
        values[override.key_or_group] = override.value()
    return values


def literal(text: str) -> str:
    """The text as an override's value that Hydra neither splits nor interpolates."""
    return _in_quotes(escape_interpolations(text))


def escape_interpolations(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _suits_some_jobs(override: str, values: dict[str, str]) -> bool:
    """Whether the key belongs to an option of a swept group. Hydra would ask it of every job."""
    section, *rest = override.partition("=")[0].split(".")
    group = "method" if section == "embedding" else section
    options = re.findall(r"\w+", values.get(group, ""))
    if group == "regularizers":
        return len(rest) == 2 and rest[0] in options
    if len(rest) != 1 or len(options) < 2:
        return False
    keys = keys_by_option(section)
    return group == "data" or any(rest[0] in keys.get(option, ()) for option in options)


def _quoted(override: str, multirun: bool) -> str:
    left, equals, value = override.partition("=")
    if not equals and not left.startswith("~"):
        hint = f"data.path={override}" if _exists(override) else "key=value, such as local=lle"
        raise InputError(
            f"{override!r} is neither a setting nor a command. Write {hint}, or see hsicreg --help."
        )
    key = key_of(override)
    if key in _NO_TERM and value in ("", "null", "none") and override != _NO_TERM[key]:
        raise InputError(f"{key} has no option {value!r}. For no term, write {_NO_TERM[key]}.")
    if value == "null" or _QUOTED.fullmatch(value):
        pass
    elif key in INPUT_PATHS:
        paths = value.split(",") if multirun and not _exists(value) else [value]
        value = ",".join(literal(path) if _exists(path) else _in_quotes(path) for path in paths)
    elif key in OUTPUT_PATHS:
        value = _in_quotes(value)
    elif key in TEXTS:
        value = literal(value)
    elif key in NAMES | NAME_LISTS:
        value = _names(value, sweep=multirun and key in NAMES)
    return left + equals + value


def _names(value: str, sweep: bool) -> str:
    def each(names: list[str]) -> str:
        return ",".join(name if _AS_TYPED.fullmatch(name) else literal(name) for name in names)

    if value.startswith("[") and value.endswith("]"):
        if re.search(r"""[\[,]\s*['"]|\],\[""", value):
            return value
        return f"[{each([name.strip() for name in value[1:-1].split(',') if name.strip()])}]"
    return each(value.split(",") if sweep else [value])


def _exists(path: str) -> bool:
    try:
        return Path(path).expanduser().exists()
    except (OSError, RuntimeError):  # too long a name, or an unknown user after "~"
        return False
