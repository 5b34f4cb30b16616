"""Read a user's file, whatever its format."""

from collections.abc import Sequence
from os import PathLike

from hsicreg.datasets.dataset import Dataset


def read_dataset(
    path: str | PathLike[str],
    *,
    label: str | int | None = None,
    id: str | int | None = None,
    features: str | Sequence[str | int] | None = None,
    exclude: str | Sequence[str | int] | None = None,
    array: str | None = None,
    label_path: str | PathLike[str] | None = None,
    transpose: bool = False,
    image_shape: Sequence[int] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    encoding: str = "utf-8",
    allow_missing: bool = False,
) -> Dataset:
    raise NotImplementedError
