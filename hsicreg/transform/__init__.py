"""Ways to carry an embedding over to new rows."""

from hsicreg.transform.kernel import KernelMapping
from hsicreg.transform.labels import LabelMapping
from hsicreg.transform.linear import LinearMapping
from hsicreg.transform.neighbors import NeighborMapping, PrecomputedMapping

__all__ = [
    "KernelMapping",
    "LabelMapping",
    "LinearMapping",
    "NeighborMapping",
    "PrecomputedMapping",
]
