"""A summary as tables: for reading (HTML, LaTeX) and for further analysis (CSV)."""

import csv
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsicreg.datasets import inert
from hsicreg.experiments import record
from hsicreg.experiments.report.summary import LEADING, Summary, method_name, number

_LATEX = str.maketrans(
    {special: "\\" + special for special in "&%$#_{}"}
    # After the \\ that ends a row, LaTeX would take [ or * for an option.
    | {special: "{" + special + "}" for special in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "−": "$-$", "\n": " ", "\r": " "}
)


@dataclass
class Table:
    """The first `text_columns` columns name a row, and the others hold numbers."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int


def comparison(summary: Summary, metric: str) -> Table:
    results = [result for result in summary.results if metric in result.scores]
    header, names = _naming_columns(summary, results)
    table = Table(with_unit(metric), [*header, "mean ± sd", "n"], [], len(header))
    paired = any(len(result.gains(metric)) for result in results)
    table.header += ["gain over plain", "higher in"] if paired else []
    for result, name in zip(results, names, strict=True):
        values, gains = result.values(metric), result.gains(metric)
        row = [*name, mean_and_spread(values, metric), str(len(values))]
        if paired:
            wins = f"{np.sum(gains > 0)} of {len(gains)}" if len(gains) else ""
            row += [mean_and_spread(gains, metric, sign="+"), wins]
        table.rows.append(row)
    return table


def by_dimension(summary: Summary, metric: str) -> Table | None:
    """The layout of the paper's tables: a row for each d, a column for each method."""
    cells = {
        (result.params[record.DIMENSION], summary.label(result, (record.DIMENSION,))): result
        for result in summary.results
        if metric in result.scores
    }
    methods = list(dict.fromkeys(method for _, method in cells))
    if record.DIMENSION not in summary.vary or not 1 < len(methods) <= 12:
        return None
    texts = {place: mean_and_spread(r.values(metric), metric) for place, r in cells.items()}
    dimensions = sorted({d for d, _ in cells}, key=int)
    rows = [[d, *(texts.get((d, method), "") for method in methods)] for d in dimensions]
    return Table(f"{with_unit(metric)} by dimension", ["d", *methods], rows, 1)


def all_means(summary: Summary) -> Table:
    results = [result for result in summary.results if result.run]
    header, names = _naming_columns(summary, results)
    rows = [
        [*name, *(mean_and_spread(result.values(m), m, spread=False) for m in summary.metrics)]
        for result, name in zip(results, names, strict=True)
    ]
    return Table("All scores", [*header, *map(with_unit, summary.metrics)], rows, len(header))


def scale(metric: str) -> int:
    return 100 if metric == "knn_accuracy" else 1


def with_unit(metric: str) -> str:
    return metric.replace("_", " ") + (" (%)" if scale(metric) == 100 else "")


def mean_and_spread(values: np.ndarray, metric: str, sign: str = "", spread: bool = True) -> str:
    if len(values) == 0:
        return ""
    values = values * scale(metric)
    digits = 1 if metric in ("knn_accuracy", record.SECONDS) else 3
    text = f"{values.mean():{sign}z.{digits}f}".replace("-", "−")
    return f"{text} ± {values.std(ddof=1):.{digits}f}" if spread and len(values) > 1 else text


def as_latex(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    return "\n".join(
        [
            f"% {table.caption.translate(_LATEX)}. Needs the booktabs package.",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            "\\end{tabular}\n",
        ]
    )


def as_csv(summary: Summary) -> str:
    """One row for each setting and metric, unrounded."""
    present = {key for result in summary.results for key in result.params}
    keys = list(dict.fromkeys([*(key for key in LEADING if key in present), *summary.vary]))
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    statistics = ["mean", "std", "n", "gain_mean", "gain_std", "gain_n"]
    writer.writerow([*map(inert, keys), "metric", *statistics])
    for result in summary.results:
        setting = [inert(result.params.get(key, "")) for key in keys]
        for metric in filter(result.scores.__contains__, summary.metrics):
            numbers = _statistics(result.values(metric)) + _statistics(result.gains(metric))
            writer.writerow([*setting, inert(metric), *numbers])
    return buffer.getvalue()


def _statistics(values: np.ndarray) -> list[Any]:
    count = len(values)
    return [values.mean() if count else "", values.std(ddof=1) if count > 1 else "", count]


def _naming_columns(summary: Summary, results: list[Any]) -> tuple[list[str], list[list[str]]]:
    before = [key for key in summary.vary if key in LEADING[:2]]
    after = [key for key in summary.vary if key not in LEADING]
    rows = [
        [*(params[key] for key in before), method_name(params)]
        + [_rounded(params.get(key, "")) for key in after]
        for params in (result.params for result in results)
    ]
    return [*before, "method", *map(summary.short, after)], rows


def _rounded(text: str) -> str:
    value = number(text)
    return f"{value:.4g}" if value is not None and "." in text else text
