"""The columns that go with the rows but are no features: ids, labels, sources and covariates."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hsicreg.datasets.cells.dates import are_dates, dates_from_text, in_years
from hsicreg.datasets.cells.labels import (
    MOST_CLASSES,
    covariate_from_text,
    labels_from_text,
    note_lookalikes,
    tidied,
)
from hsicreg.datasets.cells.numerals import NumberStyle
from hsicreg.datasets.names import Names, as_list, folded, listed
from hsicreg.datasets.options import Options
from hsicreg.errors import InputError

# Whatever has one of these names is never a feature, unless the user lists it.
_LABEL_NAMES = {"label", "labels", "target", "targets", "gnd"}
# These may also name a feature, so they count only in a file that has no other label.
_WEAKER_LABEL_NAMES = {"class", "classes", "y"}


@dataclass
class Companions:
    """Positions among `names`, which are a table's columns or a file's arrays."""

    names: Names
    id: int | None
    label: int | None
    batch: int | None
    covariates: list[int]
    day_first: bool | None

    @classmethod
    def asked_for(cls, names: Names, options: Options) -> "Companions":
        id_, label, batch = (names.role(key, options) for key in ("id", "label", "batch"))
        covariates = names.find_all(options.covariates, "covariates")
        return cls(names, id_, label, batch, covariates, options.day_first)

    def positions(self) -> set[int]:
        return {at for at in (self.id, self.label, self.batch, *self.covariates) if at is not None}

    def find_label(
        self, spare: Callable[[int], bool], has_label: bool, notes: list[str]
    ) -> list[int]:
        """Take the label by its name, if none was asked for. Returns all that are so named.

        `spare(position)` says whether that column or array could be the label, and `has_label`
        whether the labels come from elsewhere.
        """
        names, taken = [folded(name) for name in self.names.names], self.positions()

        def named(usual: set[str]) -> list[int]:
            return [
                at
                for at, name in enumerate(names)
                if name in usual and at not in taken and spare(at)
            ]

        found = named(_LABEL_NAMES)
        if self.label is None and not has_label:
            found = found or named(_WEAKER_LABEL_NAMES)
            if len(found) == 1:
                self.label = found[0]
                notes.append(f"{self.names.names[found[0]]!r} is taken for the label, by its name.")
            elif found:
                rivals = listed(self.names.names[at] for at in found)
                notes.append(f"No labels, since any of {rivals} could be. Set data.label.")
        return found

    def fields(
        self,
        text: Callable[[int], list[str]],
        notes: list[str],
        style: NumberStyle | None = None,
        where: Callable[[int, int], str] | None = None,
    ) -> dict[str, Any]:
        """The fields of a `Dataset`, from `text(position)`, the cells as written."""
        titles = self.names.names
        found: dict[str, Any] = {}

        def within(at: int) -> Callable[[int], str]:
            return lambda row: where(row, at) if where else f"row {row + 1} of {titles[at]!r}"

        def values(at: int, parse: Callable[..., np.ndarray]) -> np.ndarray:
            cells = text(at)
            # A few dates, such as the days of an experiment, serve better as classes.
            if len(set(cells)) <= MOST_CLASSES or not are_dates(cells):
                return parse(cells, notes, style, within(at))
            notes.append(f"{titles[at]!r} holds dates, which are read as years with a fraction.")
            return in_years(dates_from_text(cells, self.day_first, within(at)))

        if self.id is not None:
            notes.append(f"Ids: {titles[self.id]!r}.")
            found.update(ids=text(self.id), id_name=titles[self.id])
        if self.label is not None:
            notes.append(f"Labels: {titles[self.label]!r}.")
            y = values(self.label, labels_from_text)
            found.update(y=y, label_text=text(self.label), label_name=titles[self.label])
        if self.batch is not None:
            batch = _sources(text(self.batch), within(self.batch))
            notes.append(f"Sources, from {titles[self.batch]!r}: {listed(np.unique(batch))}.")
            note_lookalikes(np.unique(batch), "sources", notes)
            found.update(batch=batch, batch_name=titles[self.batch])
        if self.covariates:
            notes.append(f"Covariates: {listed(titles[at] for at in self.covariates)}.")
            found["covariates"] = pd.DataFrame(
                {titles[at]: values(at, covariate_from_text) for at in self.covariates}
            )
        return found


def split_roles(options: Options, beside: Names, columns: list[str]) -> tuple[Options, Options]:
    """The settings for what lies beside a matrix, such as other arrays, and for its columns."""
    inside = Names(columns)

    def is_column(name: object) -> bool:
        is_place = re.fullmatch(r"(column )?-?[0-9]+", str(name))
        return beside.get(name) is None and bool(
            is_place or inside.get(name) is not None or not beside.names
        )

    keys = ("id", "label", "batch", "covariates")
    own = [key for key in keys if any(map(is_column, as_list(getattr(options, key))))]
    unset: dict[str, Any] = dict.fromkeys(keys)
    return (
        replace(options, **{key: unset[key] for key in own}),
        replace(options, **{key: unset[key] for key in keys if key not in own}),
    )


def reserved_columns(names: Names, options: Options) -> set[int]:
    """Columns that are no label whatever their names: the user or the model has a use for them."""
    count, trained = len(names.names), options.trained
    reserved = {
        at
        for key in ("features", "categories", "exclude")
        for at in names.find_all(getattr(options, key), key, patterns=key == "exclude")
    }
    if trained.columns is not None:
        wanted = set(map(folded, trained.columns))
        reserved |= {at for at, name in enumerate(names.names) if folded(name) in wanted}
    elif trained.count == count - len(Companions.asked_for(names, options).positions()):
        return set(range(count))
    # Beside x, or amid other columns, y is a coordinate or yttrium.
    plain = list(map(folded, names.names))
    return reserved | {
        at for at, name in enumerate(plain) if name == "y" and ("x" in plain or 0 < at < count - 1)
    }


def _sources(cells: list[str], where: Callable[[int], str]) -> np.ndarray:
    """Always text, so that a source has one name in every file."""
    sources, known = tidied(cells)
    if not known.all():
        row = int(known.argmin())
        raise InputError(
            f"Every row needs a source, but {where(row)} holds {cells[row]!r} "
            f"({(~known).sum():,} in all). Fill them in, remove those rows, or change data.batch."
        )
    return sources
