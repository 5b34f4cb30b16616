"""What all figures share: a canvas without pyplot's global state, colours and literal text."""

import io
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# A label such as "$5 to $10" is the user's text, not a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
MAX_LEGEND = 20


class Canvas(Figure):
    """A figure that a notebook shows even though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_canvas(width: float, height: float) -> Canvas:
    return Canvas(figsize=(width, height), layout="constrained")


def figure_and_axes(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    if ax is None:
        ax = new_canvas(width, height).add_subplot()
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def palette(count: int) -> list[Any]:
    if count > 20:
        return [colormaps["turbo"](i / (count - 1)) for i in range(count)]
    return [colormaps["tab10" if count <= 10 else "tab20"](i) for i in range(count)]


def add_legend(ax: Axes, handles: list[Any], names: list[str], **placement: Any) -> None:
    # Matplotlib can drop an entry whose name starts with "_", so the names are set afterwards.
    legend = ax.legend(handles, ["."] * len(names), frameon=False, fontsize="small", **placement)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name if len(name) <= 60 else name[:59] + "…", **LITERAL)
