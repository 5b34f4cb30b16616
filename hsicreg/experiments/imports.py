"""Imports large libraries without the garbage collector's help."""

import gc
import importlib
import sys
from typing import Any


def import_large(name: str) -> Any:
    """Their objects live for good, so scanning them, then and after, only costs seconds."""
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
