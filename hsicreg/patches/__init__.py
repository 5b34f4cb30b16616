"""The batched work on neighbourhoods that local terms need: Gram matrices and their assembly."""

from hsicreg.patches.geometry import Patches

__all__ = ["Patches"]
