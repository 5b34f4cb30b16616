"""A score against a setting."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from hsicreg.errors import InputError
from hsicreg.plot.canvas import LITERAL, MAX_LEGEND, add_legend, figure_and_axes, palette

MARKERS = "os^Dv<>PX"


def curves(
    series: Mapping[str, Mapping[float, ArrayLike] | float],
    *,
    xlabel: str = "",
    ylabel: str = "",
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw {name: {x: scores}} as means, with a band of one standard deviation.

    A single number in place of {x: scores} is a dashed level, such as the plain method's score.
    The x axis is logarithmic when the values span a factor of 50 or more.
    """
    if not series:
        raise InputError("There is nothing to draw: give at least one entry as {name: {x: score}}.")
    figure, ax = figure_and_axes(ax, 5.6, 4.2)
    handles, settings = [], set()
    for place, (points, colour) in enumerate(
        zip(series.values(), palette(len(series)), strict=True)
    ):
        if not isinstance(points, Mapping):
            handles.append(ax.axhline(points, color=colour, linestyle="--", linewidth=1.2))
            continue
        x = sorted(points)
        scores = [np.asarray(points[value], dtype=float) for value in x]
        mean = np.array([values.mean() for values in scores])
        spread = np.array([values.std(ddof=1) if values.size > 1 else 0 for values in scores])
        handles += ax.plot(x, mean, color=colour, marker=MARKERS[place % len(MARKERS)], ms=4)
        ax.fill_between(x, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
        settings.update(x)
    _scale_x(ax, sorted(settings))
    ax.set_xlabel(xlabel, **LITERAL)
    ax.set_ylabel(ylabel, **LITERAL)
    ax.set_title(textwrap.fill(title or "", 50), **LITERAL)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    if len(series) <= MAX_LEGEND:
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16)}
        add_legend(ax, handles, list(map(str, series)), **(below if len(series) > 5 else {}))
    return figure


def _scale_x(ax: Axes, settings: list[float]) -> None:
    sizes = [abs(value) for value in settings if value]
    if sizes and max(sizes) >= 50 * min(sizes):
        if settings[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=min(sizes))
        ax.xaxis.set_major_formatter("{x:g}")
    if len(settings) <= 8:
        ax.set_xticks(settings, [f"{value:.3g}" for value in settings])
        ax.xaxis.set_minor_locator(NullLocator())
