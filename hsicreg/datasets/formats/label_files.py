"""Labels that are kept in a file of their own."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hsicreg.datasets.cells.labels import labels_from_array
from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.formats import format_of
from hsicreg.datasets.formats.idx import load_idx
from hsicreg.datasets.formats.numpy import load_npy
from hsicreg.datasets.formats.text import text_rows
from hsicreg.datasets.options import Options
from hsicreg.errors import InputError


def with_labels(dataset: Dataset, path: Path, options: Options) -> Dataset:
    notes = [*dataset.notes, f"Labels: {path.name!r}, in row order."]
    count, module = dataset.X.shape[0], format_of(path).module
    if module == "text":
        values = _lines(path, options, count, notes)
    elif module == "idx" or path.suffix.lower() == ".npy":
        values = load_idx(path) if module == "idx" else load_npy(path)
        values = values.ravel() if values.size == count else np.atleast_1d(values)
    else:
        raise InputError("data.label_path must be a text file of one column, NPY or IDX.")
    if len(values) != count or values.ndim > 2:
        raise InputError(
            f"There are {len(values):,} labels for {count:,} rows. Check data.label_path and "
            "data.transpose."
        )
    y, text = labels_from_array(values, notes)
    return replace(dataset, y=y, label_text=text, label_name=None, notes=tuple(notes))


def _lines(path: Path, options: Options, count: int, notes: list[str]) -> np.ndarray:
    """An empty line inside the file is a row with no label."""
    lines = []
    for number, cells in text_rows(path, Options(encoding=options.encoding))[0]:
        if any(cells[1:]):
            raise InputError(f"Row {number} has {len(cells)} cells. Keep one label on each line.")
        lines.append(cells[0] if cells else "")
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if len(lines) == count + 1 and lines[0] not in lines[1:]:
        notes.append(f"Took the first line of the labels, {lines.pop(0)!r}, as their header.")
    return np.array(lines, dtype=object)
