"""A summary as figures."""

import io
import math
import textwrap
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from hsicreg import plot
from hsicreg.experiments import record
from hsicreg.experiments.report.summary import Result, Summary, number
from hsicreg.experiments.report.tables import scale, with_unit
from hsicreg.plot.canvas import LITERAL, new_canvas

MAX_PANELS = 24


def curves(summary: Summary, metric: str) -> dict[str, Figure]:
    """For each numeric setting that varies, the metric against it: a panel for each local term."""
    figures: dict[str, Figure] = {}
    panels = _panels([result for result in summary.results if metric in result.scores], summary)
    for key in summary.vary:
        lines = {title: _series(summary, results, key, metric) for title, results in panels.items()}
        drawn = [(title, series) for title, series in lines.items() if _has_a_line(series)]
        drawn = drawn[:MAX_PANELS]
        if not drawn:
            continue
        columns = 2 if len(drawn) == 4 else min(len(drawn), 3)
        rows = math.ceil(len(drawn) / columns)
        legend = max(len(series) for _, series in drawn)
        height = 3.5 + (0.2 * legend if 5 < legend <= 20 else 0)
        figure = new_canvas(max(4.1 * columns, 5.6), height * rows)
        axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        names = {"xlabel": summary.short(key), "ylabel": with_unit(metric)}
        for ax, (title, series) in zip(axes, drawn, strict=False):
            plot.curves(series, title=title, ax=ax, **names)
        for ax in axes[len(drawn) :]:
            ax.remove()
        figures[key] = figure
    return figures


def montage(pictures: list[tuple[str, bytes]]) -> Figure:
    """The runs' own pictures, each under its caption."""
    columns = min(len(pictures), 3 if len(pictures) in (6, 9) else 4)
    rows = math.ceil(len(pictures) / columns)
    figure = new_canvas(3.6 * columns, 3.1 * rows)
    for place, (caption, png) in enumerate(pictures, start=1):
        ax = figure.add_subplot(rows, columns, place)
        ax.imshow(Image.open(io.BytesIO(png)))
        ax.set_title(textwrap.fill(caption, 48), fontsize="small", **LITERAL)
        ax.set_axis_off()
    return figure


def _panels(results: list[Result], summary: Summary) -> dict[str, list[Result]]:
    """Baselines have no local term, so they join every panel of their data."""
    panels = {}
    for data in dict.fromkeys(result.params[record.DATA] for result in results):
        on_data = [result for result in results if result.params[record.DATA] == data]
        baselines = [result for result in on_data if record.LOCAL not in result.params]
        terms = [result.params[record.LOCAL] for result in on_data if record.LOCAL in result.params]
        for term in dict.fromkeys(terms):
            own = [result for result in on_data if result.params.get(record.LOCAL) == term]
            panels[f"{data}: {term}" if record.LOCAL in summary.vary else data] = own + baselines
        if not terms:
            panels[data] = baselines
    return panels


def _series(summary: Summary, results: list[Result], key: str, metric: str) -> dict[str, Any]:
    series: dict[str, Any] = {}
    for result in results:
        scores, x = scale(metric) * result.values(metric), number(result.params.get(key))
        if x is None:
            series[summary.label(result, (record.DATA,))] = float(scores.mean())
        else:
            points = series.setdefault(summary.label(result, (record.DATA, key)), {})
            points[x] = scores
    return series


def _has_a_line(series: dict[str, Any]) -> bool:
    return any(isinstance(points, dict) and len(points) > 1 for points in series.values())
