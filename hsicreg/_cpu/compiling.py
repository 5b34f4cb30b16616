"""The decorator that compiles a loop with Numba, and the cache that keeps the machine code.

Numba's own cache writes beside the source, misses changes to the files that a loop draws on, and
numbers its files through an index that simultaneous runs can mix up. Here each compiled signature
has a file named for all that went into it, so nothing can be stale and nothing needs a lock.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from hsicreg.atomic import draft_of


def compiled(*, fastmath: bool | set[str] = False, inline: bool = False) -> Callable[[Any], Any]:
    """The loop releases the interpreter lock, and divides by zero as NumPy does."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise RuntimeError("hsicreg's loops only run compiled. Unset NUMBA_DISABLE_JIT.")

    options: dict[str, Any] = {"fastmath": fastmath, "inline": "always" if inline else "never"}

    def decorate(function: Any) -> Any:
        loop: Any = numba.njit(function, nogil=True, error_model="numpy", **options)
        if folder := cache_folder():
            loop._cache = _MachineCode(folder, f"{function.__module__}.{function.__name__}")
        return loop

    return decorate


@cache
def cache_folder() -> Path | None:
    """None for a user with no home. The files hold code, so the working folder must not choose it.

    That rules out `numba.config`, which reads a settings file from there.
    """
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        root = Path(chosen).absolute() / "hsicreg"
    else:
        try:
            root = platformdirs.user_cache_path("hsicreg", appauthor=False)
        except RuntimeError:
            return None
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return root / f"compiled-{_digest(sources, versions)}" if root.is_absolute() else None


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


class _MachineCode(NullCache):
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            parts = pickle.loads(self._file(signature, context).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with draft_of(self._file(signature, result.target_context)) as draft:
                draft.write_bytes(dumps(result._reduce()))

    def _file(self, signature: Any, context: Any) -> Path:
        # The nodes of a cluster may share a home and differ in their processors.
        processor = context.codegen().magic_tuple()
        return self._folder / f"{self._name}-{_digest(signature, processor)}"
