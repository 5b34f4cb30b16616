"""Gather rows of text, from a CSV file or a sheet, into a `Table`."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from hsicreg.datasets import limits
from hsicreg.datasets.header import Row, find_header, usual_width
from hsicreg.datasets.names import listed
from hsicreg.datasets.numerals import is_word
from hsicreg.datasets.options import Options
from hsicreg.datasets.table import Table
from hsicreg.errors import InputError

_ROWS_EXAMINED = 100
_CELLS_IN_A_BLOCK = 2**18
_ROWS_IN_A_BLOCK = 32


def table_from_rows(rows: Iterable[Row], options: Options, is_sheet: bool = False) -> Table:
    """A sheet's rows end at their last value. In a text file, a short row is an error."""
    kept: Iterator[Row] = (row for row in rows if any(map(str.strip, row.cells)))
    if options.skip_footer:
        kept = _without_last(kept, options.skip_footer)
    if options.transpose:
        kept = _transposed(list(kept), is_sheet)
    top = list(islice(kept, _ROWS_EXAMINED))
    if not top:
        raise InputError(
            "There are no rows. Check the export, data.skip_rows and data.skip_footer."
        )
    if is_sheet:
        widest = max(len(row.cells) for row in top)
        top = [Row(number, cells + [""] * (widest - len(cells))) for number, cells in top]

    start, has_header = find_header(top, options)
    body = top[start + has_header :]
    if not body:
        raise InputError(f"There is one row ({listed(top[-1].cells)}) and no data below it.")
    notes = []
    if start:
        skipped = listed((" ".join(row.cells).strip() for row in top[:start]), 3)
        notes.append(f"Skipped above the table: {skipped}.")
    if has_header:
        names = _names(top[start], body)
    else:
        names = [""] * usual_width([row.cells for row in body])
        notes.append("No header: the first row is data (data.header=true makes it names).")

    named = _used_width(names) if has_header else len(names)
    columns, numbers = _Columns(len(names)), array("q")
    for number, cells in chain(body, kept):
        if len(cells) != len(names):
            if _used_width(cells) > len(names) or (len(cells) < named and not is_sheet):
                raise _ragged(Row(number, cells), len(names))
            cells = (cells + [""] * len(names))[: len(names)]
        columns.add_row(cells)
        numbers.append(number)
    columns.close_block()
    if len(names) == 1 and numbers[-1] - numbers[0] >= len(numbers):
        notes.append("Empty lines are skipped, though with one column they may be missing values.")
    return Table(columns, names, numbers, notes, transposed=options.transpose)


def _names(header: Row, body: list[Row]) -> list[str]:
    names = [cell.strip() for cell in header.cells]
    # numpy.savetxt writes its header as a comment.
    if names[0] == "#" and len(names) == usual_width([row.cells for row in body]) + 1:
        del names[0]
    names[0] = names[0].removeprefix("# ")
    if all(_used_width(row.cells) == len(names) + 1 for row in body):
        # R's write.table gives its row names no heading.
        firsts = [row.cells[0] for row in body]
        counted = firsts == [str(count + 1) for count in range(len(body))]
        if counted or (len(set(firsts)) == len(firsts) and all(map(is_word, firsts))):
            return ["", *names]
    return names


def _used_width(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _ragged(row: Row, width: int) -> InputError:
    return InputError(
        f"Row {row.number} has a width of {len(row.cells)} ({listed(row.cells, 4)}), "
        f"not the table's {width}. Complete the row, put quotes round cells that hold the "
        "separator, or set data.separator. Skip notes with data.skip_rows and data.skip_footer."
    )


def _without_last(rows: Iterator[Row], count: int) -> Iterator[Row]:
    waiting = deque(islice(rows, count))
    for row in rows:
        waiting.append(row)
        yield waiting.popleft()


def _transposed(rows: list[Row], is_sheet: bool) -> Iterator[Row]:
    if rows and not is_sheet:
        width = usual_width([row.cells for row in rows])
        if len(rows[0].cells) == width - 1:
            rows[0].cells.insert(0, "")
        for row in rows:
            if len(row.cells) != width:
                raise _ragged(row, width)
    for number, cells in enumerate(zip_longest(*(row.cells for row in rows), fillvalue=""), 1):
        if any(map(str.strip, cells)):
            yield Row(number, list(cells))


class _Columns(Sequence[pa.Array]):
    """Cells packed into Arrow blocks, column by column; Python strings take five times the room."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._pending: list[str] = []
        self._blocks: list[pa.Array] = []
        self._count = 0

    def add_row(self, cells: list[str]) -> None:
        self._pending += cells
        if len(self._pending) >= max(_CELLS_IN_A_BLOCK, _ROWS_IN_A_BLOCK * self._width):
            self.close_block()

    def close_block(self) -> None:
        self._count += len(self._pending)
        limits.check_values(self._count)
        by_column = np.arange(len(self._pending)).reshape(-1, self._width).T.ravel()
        self._blocks.append(pa.array(self._pending, pa.large_string()).take(by_column))
        self._pending = []

    def __len__(self) -> int:
        return self._width

    def __getitem__(self, column: Any) -> Any:
        if not 0 <= column < self._width:
            raise IndexError(column)
        heights = (len(block) // self._width for block in self._blocks)
        return pa.concat_arrays(
            [block.slice(column * n, n) for block, n in zip(self._blocks, heights, strict=True)]
        )
