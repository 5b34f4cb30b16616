"""Who is whose neighbour."""

from hsicreg.neighbors.graph import NeighborGraph

__all__ = ["NeighborGraph"]
