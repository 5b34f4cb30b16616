"""Figures. Each function returns a matplotlib Figure: keep it with `figure.savefig(path)`."""

from hsicreg.plot.lines import curves
from hsicreg.plot.scatter import embedding, grid

__all__ = ["curves", "embedding", "grid"]
