"""The settings of one read. Messages call them by their command-line keys, `data.NAME`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from os import PathLike

import numpy as np

from hsicreg.errors import InputError

Column = str | int
Columns = Column | Sequence[Column]

COLUMN_KEYS = ("label", "id", "batch", "covariates", "remove", "features", "exclude")
_FOR_EVERY_FORMAT = {"label_path", "image_shape", "encoding", "allow_missing", "encode", "trained"}


@dataclass(frozen=True)
class Trained:
    """The columns that a model was fitted on, for reading new rows."""

    count: int | None = None
    columns: Sequence[str] | None = None
    id_name: str | None = None
    label_name: str | None = None
    batch_name: str | Sequence[str] | None = None
    array: str | None = None
    kinds: Sequence[str] = ()
    image_shape: Sequence[int] | None = None
    first_year: int | None = None
    nuisance_names: Sequence[str] = ()


@dataclass(frozen=True)
class Options:
    """The keywords of `read_dataset`, which documents them."""

    label: Column | None = None
    id: Column | None = None
    batch: Columns | None = None
    covariates: Columns | None = None
    remove: Columns | None = None
    features: Columns | None = None
    exclude: Columns | None = None
    array: str | None = None
    label_path: str | PathLike[str] | None = None
    transpose: bool = False
    image_shape: Sequence[int] | None = None
    sheet: Column | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    encoding: str = "utf-8"
    allow_missing: bool = False
    encode: bool = False
    categories: Columns | None = None
    day_first: bool | None = None
    trained: Trained = Trained()

    def __post_init__(self) -> None:
        for key in ("label", "id", "sheet"):
            value = getattr(self, key)
            self._require(key, isinstance(value, str | int | float), "one name or number")
        for key in ("skip_rows", "skip_footer"):
            self._require(key, _is_count(getattr(self, key), 0), "a whole number, 0 or more")
        for key in ("header", "transpose", "day_first"):
            self._require(key, getattr(self, key) in (True, False), "true or false")
        self._require("decimal", self.decimal in (".", ","), "'.' or ','")
        self._require("thousands", self.thousands in (".", ",", " ", "'"), "'.', ',' or a space")
        self._require("thousands", self.thousands != self.decimal, "a mark other than data.decimal")
        shape = self.image_shape
        self._require(
            "image_shape",
            isinstance(shape, Sequence)
            and len(shape) in (2, 3)
            and all(_is_count(side, 1) for side in shape),
            "[height,width] or [height,width,channels]",
        )
        if self.categories is not None and not self.encode:
            raise InputError("data.categories needs preprocess.encode=true.")
        if self.label is not None and self.label_path is not None:
            raise InputError("data.label and data.label_path are both set. Keep one.")

    def _require(self, key: str, is_valid: bool, wanted: str) -> None:
        if getattr(self, key) is not None and not is_valid:
            raise InputError(f"data.{key} is {getattr(self, key)!r}. Set it to {wanted}.")

    def refuse_all_but(self, honoured: Collection[str], kind: str) -> None:
        """A setting that a format ignores would mislead, so it is an error."""
        for field in fields(self):
            if field.name in honoured or field.name in _FOR_EVERY_FORMAT:
                continue
            if getattr(self, field.name) not in (field.default, None):
                raise InputError(f"data.{field.name} does not apply to {kind}. Remove it.")


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= least)
