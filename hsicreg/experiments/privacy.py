"""Text that is passed on tells no password, and not where files lie on the user's disk."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath, PureWindowsPath

# A password may hold "/" and "@", so it reaches to the last "@" of the word.
_PASSWORD_IN_ADDRESS = re.compile(r"(://[^/:@\s]*:)(?:\S*|[^/@\n]*)(?=@)")
_PASSWORD_IN_QUERY = re.compile(r"((?:[?&;]|%3B)(?:password|passwd|pwd)(?:=|%3D))[^&\s'\"]*", re.I)
# From the start of an absolute path to its last separator. A comma may lead to another path.
_START = r"""(?:^-cd|(?<![^=,(\['"]))(?:file:|sqlite:|~\w*|[A-Za-z]:)?"""
_FOLDERS = re.compile(_START + r"""(?=[/\\].)(?:(?!,['"]?[/~]).)*[/\\]""", re.DOTALL)


def without_passwords(text: str) -> str:
    return _PASSWORD_IN_QUERY.sub(r"\1***", _PASSWORD_IN_ADDRESS.sub(r"\1***", text))


def file_name(value: str) -> str:
    """The last part of a setting that is an absolute path. Any other stays as it is."""
    paths = (PurePosixPath(value), PureWindowsPath(value))
    return next((path.name for path in paths if path.is_absolute() and path.name), value)


def command_without_folders(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:  # MLflow cuts a long tag, perhaps inside quotes
        words = command.split()
    words = [without_passwords(word) for word in words if "tracking.uri=" not in word]
    return shlex.join(_FOLDERS.sub("…/", word) for word in words)


def message_without_folders(text: str, values: Iterable[str]) -> str:
    """`values` are the run's settings and tags. Only they tell where a path with spaces ends."""
    for value in sorted(values, key=len, reverse=True):
        if (name := file_name(value)) != value and len(value) > len(name) + 1:
            text = text.replace(value.removesuffix(name), "…/")
    return " ".join(_FOLDERS.sub("…/", word) for word in without_passwords(text).split(" "))
