"""Decide what each column of a table is for, and say so."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.labels import labels_from_text
from hsicreg.datasets.names import Names, folded, listed, made_unique
from hsicreg.datasets.numerals import NumberStyle, as_text, count_quantities, number_style
from hsicreg.datasets.options import Options
from hsicreg.datasets.table import Table
from hsicreg.datasets.values import (
    bad_cell,
    check_finite,
    check_last_row_is_data,
    check_no_totals,
    counts_rows,
)
from hsicreg.errors import InputError

_ID_NAME = re.compile(
    r"(.*[ .-])?id|index|idx|index level 0|row( ?(no|number|names?))?|no\.?|nr\.?|#|unnamed: 0"
)
_CAMEL_ID = re.compile(r".*[a-z]I[dD]")
_LABEL_NAMES = {"label", "labels", "class", "target", "category", "cluster"}


def dataset_from_table(table: Table, options: Options) -> Dataset:
    notes = list(table.notes)
    has_names = any(table.names)
    titles = [name or f"column {at + 1}" for at, name in enumerate(table.names)]
    names = Names(made_unique(titles, notes))
    label, id_ = names.role("label", options), names.role("id", options)
    excluded = set(names.find_all(options.exclude, "exclude"))
    chosen = _chosen(names, has_names, options, label, id_)
    candidates = [
        at
        for at in (range(len(titles)) if chosen is None else chosen)
        if at not in excluded and at != label and (at != id_ or chosen is not None)
    ]
    if options.skip_footer is None:
        check_last_row_is_data(table)
    style = _style(table, candidates, options)

    X = np.empty((len(candidates), len(table.row_numbers)))
    used: list[int] = []
    left_out = defaultdict(list)
    for at in candidates:
        column = table.columns[at]
        values, is_text = style.parse(column)
        reason = None if chosen is not None else _why_not(table, at, column, values, is_text)
        if reason is None:
            if is_text.any():
                raise bad_cell(table, at, np.flatnonzero(is_text))
            X[len(used)] = values
            used.append(at)
        elif id_ is None and _can_be_id(table, at, reason):
            id_ = at
            if reason != "text":
                notes.append(
                    f"{names.names[at]!r} looks like {reason}, so it is no feature. "
                    "To embed it, list it in data.features."
                )
        elif table.names[at] or reason != "empty":
            left_out[reason].append(at)
    unasked = set(range(len(titles))) - {*candidates, label, id_}
    left_out["not asked for"] = sorted(unasked)
    omissions = [
        f"Left out ({reason}): {listed(names.names[at] for at in group)}."
        for reason, group in left_out.items()
        if group
    ]
    if not used:
        raise InputError(
            f"No column of numbers is left to embed; the columns are {listed(names.names)}. "
            f"{' '.join([*omissions, 'Check data.separator, data.decimal and data.features.'])}"
        )
    X = np.ascontiguousarray(X[: len(used)].T)
    if options.skip_footer is None:
        check_no_totals(table, X)
    check_finite(X, options, lambda row, column: table.where(row, used[column]), notes)

    features = [names.names[at] for at in used]
    notes += [f"Features ({len(used):,}): {listed(features)}.", *omissions]
    notes += [
        f"{role}: {names.names[at]!r}."
        for role, at in (("Ids", id_), ("Labels", label))
        if at is not None
    ]
    if label is None and chosen is None:
        notes += [
            f"{name!r} is used as a feature. If it holds labels, set data.label."
            for name in features
            if folded(name) in _LABEL_NAMES
        ]
    y = label_text = None
    if label is not None:
        label_text = table.text(label)
        y = _labels(table, label, label_text, style, options, notes)
    return Dataset(
        X,
        y,
        ids=None if id_ is None else table.text(id_),
        feature_names=features if has_names else None,
        label_name=None if label is None else table.names[label] or None,
        id_name=None if id_ is None else table.names[id_] or None,
        label_text=label_text,
        notes=tuple(notes),
    )


def _chosen(
    names: Names, has_names: bool, options: Options, label: int | None, id_: int | None
) -> list[int] | None:
    """The features that the user or the model asks for, or None to take what is numeric."""
    if options.features is not None:
        return names.find_all(options.features, "features")
    if options.trained.columns is not None and has_names:
        return names.matching(options.trained.columns)
    if options.trained.count == len(names.names) and label is None and id_ is None:
        return list(range(len(names.names)))
    return None


def _style(table: Table, positions: list[int], options: Options) -> NumberStyle:
    return number_style(table.columns, positions, options, table.where, table.expect_commas)


def _labels(
    table: Table, at: int, cells: list[str], style: NumberStyle, options: Options, notes: list[str]
) -> np.ndarray:
    column = table.columns[at]
    if style == NumberStyle() and count_quantities(column) > len(cells) / 2:
        # The features may be whole numbers, and so have told nothing about the decimal mark.
        style = _style(table, [at], options)
    return labels_from_text(cells, notes, style, lambda row: table.where(row, at))


def _why_not(
    table: Table, at: int, column: pa.Array, values: np.ndarray, is_text: np.ndarray
) -> str | None:
    """Why a column is no feature. One that is mostly numbers is a feature, strays and all."""
    numbers = values[~np.isnan(values)]
    if not len(numbers) and not is_text.any():
        return "empty"
    whole = bool((numbers == np.round(numbers)).all())
    if is_text.any() and 2 * count_quantities(column) < len(numbers) + is_text.sum():
        return "text with a few numbers" if len(numbers) else "text"
    if whole and (_is_named_like_ids(table, at) or _has_leading_zeros(column)):
        return "row numbers" if counts_rows(values) else "ids"
    return "row numbers" if counts_rows(values) else None


def _is_named_like_ids(table: Table, at: int) -> bool:
    name = table.names[at]
    if not name:
        return at == 0 and any(table.names)
    return bool(_ID_NAME.fullmatch(folded(name)) or _CAMEL_ID.fullmatch(name))


def _has_leading_zeros(column: pa.Array) -> bool:
    """Distinct values such as `007`. Padded months or hours repeat, and so stay features."""
    top = as_text(column[:100])
    if not pc.any(pc.match_substring_regex(top, "^ *0[0-9]+ *$")).as_py():
        return False
    return len(column.unique()) == len(column)


def _can_be_id(table: Table, at: int, reason: str) -> bool:
    if reason in ("ids", "row numbers") or (reason != "empty" and _is_named_like_ids(table, at)):
        return True
    return at == 0 and reason == "text" and len(table.columns[0].unique()) == len(table.row_numbers)
