"""Cells in named columns: what CSV, Excel and Parquet files are all read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from hsicreg.datasets.cells.numerals import as_text


@dataclass
class Table:
    """`names` has "" for a column with no name. `row_numbers` are as an editor shows them.

    `declared` has the file's own word on columns that are no plain numbers, such as "index".
    """

    columns: Sequence[pa.Array]
    names: list[str]
    row_numbers: Sequence[int]
    notes: list[str] = field(default_factory=list)
    declared: dict[int, str] = field(default_factory=dict)
    transposed: bool = False
    expect_commas: bool = False

    def where(self, row: int, column: int) -> str:
        across, down = ("column", "row") if self.transposed else ("row", "column")
        name = repr(self.names[column]) if self.names[column] else column + 1
        return f"{across} {self.row_numbers[row]}, {down} {name}"

    def text(self, column: int) -> list[str]:
        return as_text(self.columns[column]).to_pylist()
