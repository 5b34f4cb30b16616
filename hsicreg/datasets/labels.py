"""Turn labels as written into labels for `fit`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from hsicreg.datasets.names import folded, listed
from hsicreg.datasets.numerals import NumberStyle
from hsicreg.errors import InputError

# Fewer than for numbers: "none" and "-" are common names of classes.
_UNLABELLED = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "?"}
_CODE = re.compile(r"0[0-9]+")


def labels_from_text(
    cells: Sequence[str],
    notes: list[str],
    style: NumberStyle | None = None,
    where: Callable[[int], str] = lambda row: f"label {row + 1}",
) -> np.ndarray:
    """Integers (-1 where missing), floats (NaN) or strings (None), whichever loses nothing."""
    text = np.array([unicodedata.normalize("NFC", cell.strip()) for cell in cells], dtype=object)
    known = np.array([cell not in _UNLABELLED for cell in text])
    if not known.all():
        spellings = listed(sorted(set(text[~known])))
        notes.append(f"{(~known).sum():,} rows have no label (written as {spellings}).")
    classes = sorted(set(text[known]))

    values, _ = (style or NumberStyle()).parse(pa.array(text, pa.large_string()))
    is_numeric = np.isfinite(values)
    numbers = values[is_numeric]
    strays = np.flatnonzero(known & ~is_numeric)
    if (numbers % 1 != 0).any() and not len(strays):
        return values.copy()
    if (numbers % 1 != 0).any() and len(np.unique(numbers)) > max(len(text) / 2, len(strays)):
        raise InputError(
            f"The labels are measurements, but {where(strays[0])} holds {text[strays[0]]!r}. "
            "Correct it, or leave it empty to mark the row as unlabelled."
        )
    if not len(strays) and _are_plain_integers(classes, numbers):
        if (numbers == -1).any():
            notes.append(f"{(numbers == -1).sum():,} rows have the label -1, which means none.")
        return np.where(is_numeric, values, -1).astype(np.int64)
    _note_lookalikes(classes, notes)
    text[~known] = None
    return text


def labels_from_array(values: np.ndarray, notes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Labels for `fit`, and their text. Several columns are several targets."""
    if values.ndim == 2:
        return values, [" ".join(cells_of(row)) for row in values]
    cells = cells_of(values)
    return labels_from_text(cells, notes), cells


def cells_of(values: np.ndarray) -> list[str]:
    """MATLAB stores whole numbers as floats; they are written without the `.0`."""
    if values.dtype.kind == "f":
        return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in values]
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


def _are_plain_integers(classes: list[str], numbers: np.ndarray) -> bool:
    """Not so for `007`, for what a float rounds, and for -1 and +1, where -1 is a class."""
    return not (
        any(_CODE.fullmatch(name) for name in classes)
        or (np.abs(numbers) >= 2**53).any()
        or (-1 in numbers and (set(numbers) <= {-1, 1} or numbers.min() < -1))
    )


def _note_lookalikes(classes: list[str], notes: list[str]) -> None:
    spellings = defaultdict(list)
    for name in classes:
        spellings[folded(name).rstrip(".")].append(name)
    alike = [name for group in spellings.values() if len(group) > 1 for name in group]
    if alike:
        notes.append(
            f"These labels look alike, but count as separate classes: {listed(alike)}. "
            "Spell them one way if they are the same."
        )
