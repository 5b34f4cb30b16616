"""A config file may come from someone else, so it holds settings and nothing that acts.

Hydra would import and call what a file names, and hand its text to a shell.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from hydra._internal.core_plugins import file_config_source
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from hsicreg.errors import InputError

_GUARDED = re.compile(r"(hydra|tracking)\b")
_SWEPT = "hydra.sweeper.params."
_WORDS = r"[\w.,:&|*\[\]/ -]*"
# Below hydra and tracking, the keys that a file may set, each with the values that it may have.
_ALLOWED = {
    r"hydra\.(mode|job\.(name|chdir))": _WORDS,
    r"hydra\.(run|sweep)\.dir|tracking\.(enabled|experiment|report)": r".*",
    r"hydra\.sweeper\.(n_trials|n_jobs|direction|max_\w+|study_name)": _WORDS,
    r"hydra\.sweeper\.sampler\.\w+": _WORDS + r"|\$\{seed\}",
    r"hydra\.launcher\.(name|comment|partition|qos|account|constraint|exclude|gres|nodes)": _WORDS,
    r"hydra\.launcher\.(\w+_per_\w+|mem_gb|timeout_min|max_num_timeout|signal_delay_s)": _WORDS,
    r"hydra\.launcher\.(array_parallelism|stderr_to_stdout|n_jobs|batch_size|verbose)": _WORDS,
    r"tracking\.uri": r"None|[\w./ -]*\.db",
    r"tracking\.rows": r"False",
}
# An escaped character, or a reference that reads nothing outside the settings.
_HARMLESS = re.compile(r"\\.|\$\{(?:[\w.]+|(?:now|installed_baselines):[^${}\\]*)\}")


class FileConfigSource(file_config_source.FileConfigSource):
    """Hydra lets only a class of this name stand in for its own, in workers too."""

    def load_config(self, config_path: str) -> ConfigResult:
        result = super().load_config(config_path)
        content: Any = OmegaConf.to_container(result.config)
        folders = PurePosixPath(config_path).parent.parts
        for fault in _faults(content, folders, result.header.get("package")):
            raise InputError(
                f"The file {config_path} in {self.path} has {fault}. A config file cannot "
                "run code, read the environment or choose who gets the data. If you want that "
                "setting, type it in the command instead."
            )
        return result


def check_config_files() -> None:
    """From now on, Hydra checks each file that it reads from a folder."""
    Plugins.instance()
    SourcesRegistry.instance().types["file"] = FileConfigSource


def require_plain_values(content: Any, name: str) -> None:
    for key, text in _leaves(content, ""):
        if _acts(key, text):
            raise InputError(f"{name} has {key}: {text}. A record holds only plain values.")


def _faults(content: Any, folders: tuple[str, ...], package: str | None) -> Iterator[str]:
    if package not in (None, "_global_") and re.search(r"hydra|tracking", package):
        yield f"@package {package}"
    if any("_global_" in folder for folder in folders):  # Hydra would start its package there
        yield "_global_ in its path"
    defaults = content.pop("defaults", None) if isinstance(content, dict) else None
    # These forms would put a file's keys in another place than its own path says.
    moving = r"@(?!regularizers\.\w+\s)|\$|\.\.|_global_" + "|/" * any(map(_GUARDED.match, folders))
    for key, text in _leaves(defaults or [], ""):
        if re.search(moving, f"{key} {text} "):
            yield f"the default {key} {text}"
    # A file that another includes lands below that one's package, which may be the root.
    for start in range(len(folders) + 1):
        for key, text in _leaves(content, ".".join(folders[start:])):
            if _acts(key, text) or not _is_allowed(key, text):
                yield f"{key}: {text}"


def _acts(key: str, text: str) -> bool:
    return "_target_" in key or "${" in _HARMLESS.sub("", text)


def _is_allowed(key: str, text: str) -> bool:
    if key.startswith(_SWEPT):
        # This becomes an override, which is read again: pieces could add up to a resolver.
        key = key.removeprefix(_SWEPT).lstrip("+~")
        if not re.fullmatch(r"[\w./]+", key) or "${" in text.replace("${installed_baselines:}", ""):
            return False
    return not _GUARDED.match(key) or any(
        re.fullmatch(keys, key) and re.fullmatch(values, text) for keys, values in _ALLOWED.items()
    )


def _leaves(node: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _leaves(value, f"{key}.{name}" if key else str(name))
    elif isinstance(node, list):
        for item in node:
            yield from _leaves(item, key)
    else:
        yield key, str(node)
