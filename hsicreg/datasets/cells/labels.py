"""Turn labels as written into labels for `fit`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from hsicreg.datasets.cells.numerals import NumberStyle
from hsicreg.datasets.names import folded, listed
from hsicreg.errors import InputError
from hsicreg.targets import read_targets

# Fewer than for numbers: "none" and "-" are common names of classes.
_UNLABELLED = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "?"}
_FAILED_FORMULA = re.compile(r"#[A-Z/0_]+[!?]")
# More distinct numbers than this are measurements, as in `hsicreg.targets`.
MOST_CLASSES = 20
_CODE = re.compile(r"0[0-9]+")


def labels_from_text(
    cells: Sequence[str],
    notes: list[str],
    style: NumberStyle | None = None,
    where: Callable[[int], str] = lambda row: f"label {row + 1}",
) -> np.ndarray:
    """Integers, floats or strings, whichever `fit` reads as the file means them."""
    text, known = tidied(cells)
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
    if (numbers % 1 != 0).any():
        _refuse_strays(text, numbers, strays, where)
    is_exact = (np.abs(numbers) < 2**53).all() and not any(map(_CODE.fullmatch, classes))
    if is_exact and not len(strays):
        return _whole_numbers(values, text, notes)
    note_lookalikes(classes, "labels", notes)
    text[~known] = None
    return text


def _whole_numbers(values: np.ndarray, text: np.ndarray, notes: list[str]) -> np.ndarray:
    """In a file -1 is a value, but `fit` would take that number for "no label"."""
    known = ~np.isnan(values)
    if -1 not in values:
        integers = np.nan_to_num(values).astype(np.int64)
        if known.all():
            return integers
        return values.copy() if _are_measured(values) else np.where(known, integers, np.array(None))
    if _are_measured(np.where(values == -1, np.nanmax(values) + 1, values)):
        return _keeping_minus_one(values)
    notes.append("The label -1 is a class. To mark a row as unlabelled, leave its label empty.")
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.where(known, text[first][codes], np.array(None))


def _are_measured(values: np.ndarray) -> bool:
    return read_targets(values).kind == "continuous"


def _keeping_minus_one(values: np.ndarray) -> np.ndarray:
    """Where `fit` would drop -1, it becomes the next float, which is no whole number."""
    complete = values[np.isfinite(values).reshape(len(values), -1).all(axis=1)]
    if read_targets(complete).known.all():
        return values.copy()
    return np.where(values == -1, np.nextafter(-1.0, 0), values)


def covariate_from_text(
    cells: Sequence[str], notes: list[str], style: NumberStyle | None, where: Callable[[int], str]
) -> np.ndarray:
    """Numbers (NaN where missing) or strings (None)."""
    text, known = tidied(cells)
    values, is_text = (style or NumberStyle()).parse(pa.array(text, pa.large_string()))
    strays = np.flatnonzero(known & is_text)
    if not len(strays) and not any(map(_CODE.fullmatch, text)):
        return _keeping_minus_one(values) if -1 in values else values.copy()
    _refuse_strays(text, values[np.isfinite(values)], strays, where)
    note_lookalikes(sorted(set(text[known])), "values", notes)
    text[~known] = None
    return text


def tidied(cells: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The cells without padding, and which of them are not marked as missing."""
    text = np.array([unicodedata.normalize("NFC", cell.strip()) for cell in cells], dtype=object)
    return text, np.array(
        [not (cell in _UNLABELLED or _FAILED_FORMULA.fullmatch(cell)) for cell in text]
    )


def _refuse_strays(
    text: np.ndarray, numbers: np.ndarray, strays: np.ndarray, where: Callable[[int], str]
) -> None:
    """One word among measurements would turn each of them into a class."""
    if len(strays) and len(np.unique(numbers)) > max(min(len(text) / 2, MOST_CLASSES), len(strays)):
        raise InputError(
            f"The column holds measurements, but {where(strays[0])} holds {text[strays[0]]!r}. "
            "Correct it, or leave it empty to mark it as unknown."
        )


def labels_from_array(values: np.ndarray, notes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Labels for `fit`, and their text. Several columns are several targets."""
    if values.ndim == 2:
        has_minus_one = values.dtype.kind in "if" and -1 in values
        y = _keeping_minus_one(values.astype(float)) if has_minus_one else values
        return y, [" ".join(cells_of(row)) for row in values]
    cells = cells_of(values)
    return labels_from_text(cells, notes), cells


def cells_of(values: np.ndarray) -> list[str]:
    """MATLAB stores whole numbers as floats; they are written without the `.0`."""
    if values.dtype.kind == "f":
        return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in values]
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


def note_lookalikes(classes: Iterable[str], plural: str, notes: list[str]) -> None:
    spellings = defaultdict(list)
    for name in classes:
        spellings[folded(name).rstrip(".")].append(name)
    alike = [name for group in spellings.values() if len(group) > 1 for name in group]
    if alike:
        notes.append(
            f"These {plural} look alike, but count as different: {listed(alike)}. "
            "Spell them one way if they are the same."
        )
