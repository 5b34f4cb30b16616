"""What the command prints: results to stdout; progress, warnings and errors to stderr."""

import contextlib
import io
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from hsicreg.errors import InputError
from hsicreg.experiments.privacy import without_passwords
from hsicreg.experiments.record import SECONDS

# A library's message can be pages long; the traceback has the rest.
_LONGEST_CAUSE = 400


def tolerate_any_encoding() -> None:
    """A stream in cp1252 or ASCII cannot hold every name or symbol. Escape those, and go on."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str) -> None:
    # One write, so that the lines of parallel jobs do not mix.
    sys.stderr.write(without_passwords(text) + "\n")
    sys.stderr.flush()


def warn(text: str) -> None:
    say(f"Warning: {text}")


def say_moves(moves: dict[str, float], most: int = 12) -> None:
    """How far each source moved, the farthest first."""
    ranked = sorted(moves.items(), key=lambda item: -item[1])
    if shown := "; ".join(f"{name}: {move:.2f}" for name, move in ranked[:most]):
        more = f"; {len(moves) - most:,} more moved less" if len(moves) > most else ""
        say(f"Sources moved by these multiples of the rows' spread. {shown}{more}.")


@contextlib.contextmanager
def plain_warnings(prefix: str = "", into: list[str] | None = None) -> Iterator[list[str]]:
    """Print each distinct warning once, without its source line, and collect them."""
    seen = [] if into is None else into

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
    text = text if len(text) <= _LONGEST_CAUSE else text[: _LONGEST_CAUSE - 1] + "…"
    return f"{type(error).__name__}: {text}"


def command_line(arguments: Sequence[str]) -> str:
    return shlex.join(["hsicreg", *map(without_passwords, arguments)])


def score(name: str, value: float) -> str:
    return f"{value:.1f}" if name == SECONDS else f"{value:.4f}"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
