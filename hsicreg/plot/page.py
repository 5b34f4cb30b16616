"""An embedding as one HTML file that needs no network. page.js draws it with Plotly."""

import base64
import html
import os
import zlib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike

from hsicreg.checks import check_row_order
from hsicreg.dependence.inputs import read_samples, sample_rows
from hsicreg.errors import InputError
from hsicreg.linalg.rows import dense
from hsicreg.plot.colours import (
    DISTINCT_COLOURS,
    UNLABELLED,
    Colouring,
    by_column,
    by_labels,
    by_source,
    check_length,
)
from hsicreg.plot.thumbnails import read_images, strips

# With more points, zooming and hovering lag.
MAX_ROWS = 200_000
# Later axes are seldom looked at, and each costs as much as the first.
MAX_AXES = 10
# The features take at most about 10 MB of the page, and a menu that can still be searched.
MAX_FEATURE_VALUES, MAX_FEATURES = 2_500_000, 2_000
# This many rows tell which features vary most.
_SPREAD_ROWS = 2_000
# Single precision holds whole numbers up to 2²⁴, and four digits of a range this far from zero.
_SMALLEST, _LARGEST, _OFFSET_SPANS = 1e-30, 2**24, 1e3
# Pixels: the page fits on a laptop's screen.
_NOTEBOOK_HEIGHT = 640


@dataclass(frozen=True)
class Page:
    """A notebook shows it. `write_html` keeps it."""

    _html: str = field(repr=False)

    def to_html(self) -> str:
        return self._html

    def write_html(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self._html, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"
        source = html.escape(self._html)
        return f'<iframe title="Embedding" style="{style}" srcdoc="{source}"></iframe>'


def interactive(
    Y: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    batch: ArrayLike | None = None,
    covariates: Any = None,
    features: Any = None,
    feature_names: Any = None,
    ids: Any = None,
    images: ArrayLike | None = None,
    title: str | None = None,
) -> Page:
    """A page to zoom into Y, to point at a row for its id, label and image, and to choose colours.

    labels, batch, images: as for `embedding`.
    covariates: a data frame or dict of further values for each row.
    features: the data, dense, sparse or a data frame. Of a large one, the columns that vary most.
    ids: a name for each row; by default the index of a data frame Y, or else the row's number.
    """
    check_row_order(
        Y=Y, labels=labels, batch=batch, covariates=covariates, features=features, ids=ids
    )
    points = read_samples(Y, "Y")
    n_rows, n_axes = points.shape
    # A random order keeps the last class from covering the others.
    rows = np.random.default_rng(0).permutation(n_rows)[:MAX_ROWS]
    notes = [f"{n_rows:,} rows" if n_rows <= MAX_ROWS else f"{MAX_ROWS:,} of {n_rows:,} rows"]
    notes += [f"the first {MAX_AXES} of {n_axes:,} axes"] if n_axes > MAX_AXES else []
    groups = {
        "Labels": [] if labels is None else by_labels(labels, n_rows),
        "Sources": [] if batch is None else [by_source(batch, n_rows)],
        "Covariates": _covariates(covariates, n_rows),
    }
    colourings = [_described(each, name, rows) for name, group in groups.items() for each in group]
    if features is not None:
        chosen, n_features = _features(features, feature_names, n_rows, rows)
        colourings += [_described(each, "Features", slice(None)) for each in chosen]
        if len(chosen) < n_features:
            notes.append(f"the {len(chosen):,} of {n_features:,} features that vary most")
    if ids is None and isinstance(Y, pd.DataFrame) and not isinstance(Y.index, pd.RangeIndex):
        ids = Y.index
    if ids is not None:
        check_length(len(ids := list(ids)), n_rows, "ids")
    tile, addresses = (None, []) if images is None else strips(read_images(images, n_rows), rows)
    data = {
        "rows": _packed(rows),
        "ids": None if ids is None else [str(ids[row]) for row in rows],
        "axes": [_packed(axis) for axis in dense(points[:, :MAX_AXES][rows]).T],
        "colourings": colourings,
        "scale": [to_hex(colormaps["viridis"](step)) for step in np.linspace(0, 1, 9)],
        "grey": UNLABELLED,
        "tile": tile,
    }
    return Page(_render(data=data, strips=addresses, title=title or "", note="; ".join(notes)))


def _covariates(covariates: Any, n_rows: int) -> list[Colouring]:
    if covariates is None:
        return []
    if not hasattr(covariates, "keys") or isinstance(covariates, pd.Series):
        raise InputError("covariates must be a data frame or a dict, such as {'age': age}.")
    found = []
    for name, values in covariates.items():
        if np.ndim(values) == 2:
            found += [by_column(f"{name} {i + 1}", v) for i, v in enumerate(np.asarray(values).T)]
        else:
            found.append(by_column(name, values))
        check_length(len(values), n_rows, f"values of the covariate {name!r}")
    return found


def _features(X: Any, names: Any, n_rows: int, rows: np.ndarray) -> tuple[list[Colouring], int]:
    """Those that fit in the page, on `rows` only, and how many there are in all."""
    if not isinstance(X, pd.DataFrame):
        X = sp.csr_array(X) if sp.issparse(X) else np.asarray(X)
    if X.ndim != 2 or X.shape[0] != n_rows:
        raise InputError(f"features has shape {X.shape}. Give a table with Y's {n_rows} rows.")
    count = X.shape[1]
    if names is None:
        names = getattr(X, "columns", [f"feature {place + 1}" for place in range(count)])
    if len(names := list(names)) != count:
        raise InputError(f"There are {len(names)} feature_names for {count} features.")
    room, places = min(MAX_FEATURES, MAX_FEATURE_VALUES // len(rows)), np.arange(count)
    if count > room:
        places = np.sort(np.argsort(-_spreads(X), kind="stable")[:room])
    if isinstance(X, pd.DataFrame):
        columns = [X.iloc[rows, place] for place in places]
    else:
        columns = list(dense(X[:, places][rows]).T)
    return [by_column(names[p], column) for p, column in zip(places, columns, strict=True)], count


def _spreads(X: Any) -> np.ndarray:
    sample = sample_rows(X.shape[0], _SPREAD_ROWS, 0)
    if sp.issparse(X):
        some = X[sample].astype(float)
        return some.power(2).mean(axis=0) - some.mean(axis=0) ** 2
    frame = X.iloc[sample] if isinstance(X, pd.DataFrame) else pd.DataFrame(X[sample])
    # Categories and dates have no variance to compare, and are always kept.
    variances = frame.set_axis(range(X.shape[1]), axis=1).var(numeric_only=True)
    return variances.reindex(range(X.shape[1]), fill_value=np.inf).to_numpy(float)


def _described(colouring: Colouring, group: str, rows: Any) -> dict[str, Any]:
    found = {"name": colouring.name, "group": group, "values": _packed(colouring.values[rows])}
    if colouring.classes is None:
        return found | {"limits": colouring.limits(), "isDate": colouring.is_date}
    colours = list(map(to_hex, colouring.colours[:DISTINCT_COLOURS]))
    return found | {"classes": colouring.classes, "colours": colours}


def _packed(values: np.ndarray) -> dict[str, Any]:
    """Single precision, unless that would lose the differences, as it does for dates and ids."""
    known = values[np.isfinite(values)].astype(float)
    largest = np.abs(known).max(initial=0)
    single = largest == 0 or _SMALLEST < largest < min(_LARGEST, _OFFSET_SPANS * np.ptp(known))
    data = zlib.compress(values.astype("<f4" if single else "<f8").tobytes(), level=1)
    return {"single": bool(single), "data": base64.b64encode(data).decode()}


def _render(**content: Any) -> str:
    # Imported late, for those who draw only figures.
    from jinja2 import Template
    from plotly.offline import get_plotlyjs

    template, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.js")
    )
    return Template(template, autoescape=True).render(
        plotly=get_plotlyjs(), script=script, **content
    )
