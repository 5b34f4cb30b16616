"""What the command prints: results to stdout; progress, warnings and errors to stderr."""

import contextlib
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from hsicreg.errors import InputError
from hsicreg.experiments.record import SECONDS


def say(text: str) -> None:
    # One write, so that the lines of parallel jobs do not mix.
    sys.stderr.write(text + "\n")
    sys.stderr.flush()


def warn(text: str) -> None:
    say(f"Warning: {text}")


@contextlib.contextmanager
def plain_warnings(prefix: str = "") -> Iterator[list[str]]:
    """Print each distinct warning once, without its source line, and collect them."""
    seen: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in seen:
            seen.append(str(message))
            warn(f"{prefix}{message}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield seen


def cause(error: BaseException) -> str:
    """An error in a few lines. Our own messages need no type's name."""
    text = without_passwords(str(error)).strip()
    if isinstance(error, InputError):
        return text
    text = " ".join(text.split())
    return f"{type(error).__name__}: {text if len(text) <= 400 else text[:399] + '…'}"


def without_passwords(text: str) -> str:
    return re.sub(r"(://[^/:@\s]*):[^/\s]*@", r"\1:***@", text)


def score(name: str, value: float) -> str:
    return f"{value:.1f}" if name == SECONDS else f"{value:.4f}"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
