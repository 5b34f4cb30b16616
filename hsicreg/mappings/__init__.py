"""Ways to carry an embedding over to new rows."""

from hsicreg.mappings.kernel import KernelMapping
from hsicreg.mappings.labels import LabelMapping
from hsicreg.mappings.linear import LinearMapping
from hsicreg.mappings.neighbors import NeighborMapping, PrecomputedMapping

__all__ = [
    "KernelMapping",
    "LabelMapping",
    "LinearMapping",
    "NeighborMapping",
    "PrecomputedMapping",
]
