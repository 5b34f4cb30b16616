"""Write a report's files. The page embeds its pictures, so it can be sent on its own."""

import base64
import io
import re
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from hsicreg.errors import InputError
from hsicreg.experiments import record
from hsicreg.experiments.report import figures, tables
from hsicreg.experiments.report.runs import Store, Sweep
from hsicreg.experiments.report.summary import Summary

MAX_PICTURES = 36


def write_report(store: Store, sweeps: list[Sweep], metric: str | None, folder: Path) -> list[Path]:
    runs = [run for sweep in sweeps for run in store.runs(sweep)]
    finished = [run for run in runs if run.status == record.FINISHED and run.scores]
    if not finished:
        raise InputError(
            f"None of this sweep's {len(runs)} runs has finished. Give its command again, or "
            "choose another from: hsicreg report --list"
        )
    summary = Summary(finished)
    metric = summary.metric(metric)
    comparison = tables.comparison(summary, metric)
    by_dimension = tables.by_dimension(summary, metric)
    curves = figures.curves(summary, metric)
    drawn = [(summary.label(result), result.run) for result in summary.results if result.run]
    pictures = [
        (caption, png)
        for caption, run in drawn[:MAX_PICTURES]
        if (png := store.artifact(run, record.PICTURE_FILE))
    ]
    page = _template().render(
        sweeps=sweeps,
        finished=finished,
        unfinished=[
            (run.name, run.tags.get(record.ERROR_TAG, run.status))
            for run in runs
            if run.status != record.FINISHED
        ],
        comparison=comparison,
        by_dimension=by_dimension,
        all_means=tables.all_means(summary),
        curves={key: _rendered(figure, "png") for key, figure in curves.items()},
        pictures=pictures,
        pictures_left_out=len(drawn) - len(pictures),
        shared=_shared_settings(summary),
    )
    files = {
        "report.html": page.encode(),
        "results.csv": tables.as_csv(summary).encode(),
        "results.tex": tables.as_latex(comparison).encode(),
    }
    if by_dimension:
        files["by_dimension.tex"] = tables.as_latex(by_dimension).encode()
    for key, figure in curves.items():
        files[f"curves_{re.sub(r'[^A-Za-z0-9]', '_', key)}.pdf"] = _rendered(figure, "pdf")
    if pictures:
        files["embeddings.png"] = _rendered(figures.montage(pictures), "png")
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def _shared_settings(summary: Summary) -> dict[str, str]:
    # A page that is passed on should not tell where the data lies on the author's disk.
    hidden = {*summary.vary, "data.path", "data.label_path"}
    merged = {key: text for result in summary.results for key, text in result.params.items()}
    return {key: merged[key] for key in sorted(merged.keys() - hidden)}


def _rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=150)
    return buffer.getvalue()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hsicreg.experiments.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("page.html")
