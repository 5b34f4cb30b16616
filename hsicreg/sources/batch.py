"""Reads `batch`, each row's source, from one key or from several."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hsicreg.errors import InputError, listed
from hsicreg.targets import as_labels

# Each costs a fixed time. A column with more values is likelier an id or a measurement.
MOST_SOURCES = 1_000


@dataclass(frozen=True, eq=False)
class Sources:
    """Row i is from the source `names[codes[i]]`. The names are text.

    With several `keys`, such as donor and kit, a source is a combination of their values.
    """

    codes: np.ndarray
    names: list[str]
    keys: dict[str, "Sources"] = field(default_factory=dict)

    @classmethod
    def one(cls, name: str, n_rows: int) -> "Sources":
        return cls(np.zeros(n_rows, int), [name])

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.names))

    @property
    def by_row(self) -> np.ndarray:
        return np.array(self.names, object)[self.codes]

    def groups(self) -> list[tuple[str, np.ndarray]]:
        """The name and the row numbers of each source that has rows."""
        parts = np.split(np.argsort(self.codes, kind="stable"), self.sizes.cumsum()[:-1])
        return [(name, rows) for name, rows in zip(self.names, parts, strict=True) if len(rows)]


def read_batch(batch: Any, n_rows: int) -> Sources:
    """One value a row, or a dict or data frame of several such keys."""
    if not isinstance(batch, Mapping | pd.DataFrame):
        return _read_key(batch, n_rows, "batch")
    keys = {str(key): _read_key(each, n_rows, f"batch[{key!r}]") for key, each in batch.items()}
    if not keys:
        raise InputError("batch has no keys. Give at least one, or leave batch out.")
    if len(keys) == 1:
        return keys.popitem()[1]
    # In the order of the alphabet, so that a source has one name however the keys are ordered.
    keys = dict(sorted(keys.items()))
    table = np.column_stack([each.codes for each in keys.values()])
    _, firsts, codes = np.unique(table, axis=0, return_index=True, return_inverse=True)
    names = [
        ", ".join(f"{key}={each.names[each.codes[row]]}" for key, each in keys.items())
        for row in firsts
    ]
    # NumPy 2.0.0 gives the codes as a column.
    return Sources(codes.ravel(), names, keys)


def _read_key(batch: Any, n_rows: int, title: str) -> Sources:
    values = as_labels(batch)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (n_rows,):
        raise InputError(
            f"{title} has shape {values.shape}, but there are {n_rows} rows. Give one source for "
            "each row, such as a table's column of donors, or a data frame of several columns."
        )
    codes, distinct = pd.factorize(values)
    names = np.array([_name(value) for value in distinct], dtype=str)
    # The code of None and NaN is -1, which picks the appended entry.
    missing = np.flatnonzero(np.append(np.char.strip(names) == "", True)[codes])
    if len(missing):
        raise InputError(
            f"{title} is missing for {len(missing)} of {n_rows} rows, first row {missing[0]}. "
            "Every row needs a source: drop those rows, or give them one, such as 'unknown'."
        )
    names, order = np.unique(names, return_inverse=True)
    return Sources(order[codes], names.tolist())


def check_sources(sources: Sources, y: Any) -> None:
    """Refuse sources that cannot be lined up, or that would take the classes with them."""
    # A combination of keys may have one row, since each of its keys shows how it differs.
    titles = {f"batch[{key!r}]": each for key, each in sources.keys.items()} or {"batch": sources}
    for title, each in titles.items():
        if len(single := np.flatnonzero(each.sizes == 1)):
            raise InputError(
                f"{title} has {len(single)} source(s) of only one row: "
                f"{listed([each.names[at] for at in single])}. One row cannot show how its source "
                "differs. Drop such rows or join them to another source, and check that batch is "
                "not an id."
            )
        if y is not None and _same_groups(each.codes, y):
            raise InputError(
                f"{title} equals the label: each source holds one class of y, and each class is "
                "in one source. Lining the sources up would merge the classes. Leave it out, or "
                "pass the column that says where each row was measured."
            )
    if len(sources.names) > MOST_SOURCES:
        raise InputError(
            f"batch has {len(sources.names):,} sources, and at most {MOST_SOURCES:,} can be lined "
            "up. Group them, such as by lab and not by sample."
        )


def _same_groups(codes: np.ndarray, y: Any) -> bool:
    labels = as_labels(y).reshape(len(codes), -1)
    if labels.shape[1] != 1:
        return False
    table = pd.DataFrame({"source": codes, "label": labels[:, 0]}).dropna().drop_duplicates()
    table = table[table["label"] != -1]
    return len(table) > 1 and table["source"].is_unique and table["label"].is_unique


def _name(value: Any) -> str:
    """3, 3.0 and "3" are one source, since files and frames turn one into the other."""
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_whole else value)
