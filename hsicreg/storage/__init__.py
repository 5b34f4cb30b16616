"""Model files: a ZIP archive of one JSON document and NPY arrays. Loading one runs no code."""

from hsicreg.storage.archive import load, save

__all__ = ["load", "save"]
