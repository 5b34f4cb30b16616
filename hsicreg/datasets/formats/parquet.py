"""Parquet files, and other tables whose columns already have types."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hsicreg.datasets import limits
from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.from_table import dataset_from_table
from hsicreg.datasets.options import Options
from hsicreg.datasets.table import Table
from hsicreg.errors import InputError

_LISTS = pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray


def read(path: Path, options: Options) -> Dataset:
    with pq.ParquetFile(path) as file:
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        limits.check_values(sum(chunk.num_values for chunk in chunks))
        limits.check_bytes(sum(group.total_byte_size for group in groups), limits.MAX_BINARY_BYTES)
        return dataset_from_arrow(file.read(), options)


def dataset_from_arrow(table: pa.Table, options: Options) -> Dataset:
    table = table.slice(0, max(0, len(table) - (options.skip_footer or 0)))
    if not len(table):
        raise InputError("There are no rows. Check the export.")
    names, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        for part_name, part in _scalar_columns(name.strip(), column.combine_chunks()):
            names.append(part_name)
            columns.append(part)
    return dataset_from_table(Table(columns, names, range(1, len(table) + 1)), options)


def _scalar_columns(name: str, column: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """A column of vectors, as models' embeddings are stored, gives `name_1`, `name_2`, ..."""
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    if _is_numeric(column.type):
        yield name, column
    elif isinstance(column, _LISTS) and _is_numeric(column.type.value_type):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        if (lengths != lengths[0]).any():
            yield name, _placeholder("lists of unequal length", len(column))
            return
        flat, width = column.flatten(), int(lengths[0])
        for at in range(width):
            yield f"{name}_{at + 1}", flat.take(np.arange(at, len(flat), width))
    elif pa.types.is_duration(column.type):
        yield name, _placeholder("a duration", len(column))
    else:
        try:
            yield name, column.cast(pa.large_string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            yield name, _placeholder(str(column.type), len(column))


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _placeholder(description: str, count: int) -> pa.Array:
    return pa.repeat(f"<{description}>", count)
