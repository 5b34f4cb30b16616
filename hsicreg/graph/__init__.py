"""Who is whose neighbour, and the batched work on neighbourhoods that local terms need."""

from hsicreg.graph.neighbor_graph import NeighborGraph
from hsicreg.graph.patches import Patches

__all__ = ["NeighborGraph", "Patches"]
