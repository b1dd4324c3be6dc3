"""Reading the rows below the header, block by block, into one store for each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import limits
from .bulk import read_in_bulk
from .cells import NumberFormat
from .layout import Layout
from .rows import QuoteError, Row, split_rows
from .source import Text
from .wording import counted, on_lines

_BLOCK_SIZE = 1 << 18
_BLOCK_SIZE_PER_COLUMN = 1000
_MAX_SHARED_CELLS = 50_000


@dataclass
class Body:
    """Values of number columns and cells of text columns, by column index."""

    numbers: dict[int, np.ndarray]
    texts: dict[int, list[str]]
    lines: np.ndarray
    long_rows: list[tuple[int, int]]  # the first and last line of each row that has several
    notes: list[str]

    def lines_without_data(self, first: int) -> list[int]:
        """Those from line `first` to the last row."""
        unused = np.arange(self.lines[-1]) >= first
        unused[self.lines[:-1]] = False
        for start, last in self.long_rows:
            unused[start : last + 1] = False
        return np.flatnonzero(unused).tolist()


def read_body(
    text: Text,
    layout: Layout,
    numbers: Sequence[int],
    texts: Sequence[int],
    number_format: NumberFormat,
    mend: str,
) -> Body:
    """Read the given columns; `mend` ends the message about a word among numbers."""
    width = len(layout.names)
    careful = _CarefulReader(text, layout, numbers, texts, number_format, mend)
    slots = {index: slot for slot, index in enumerate(numbers)}
    values = np.empty((len(numbers), text.n_lines + 1))
    n_rows = 0
    cells: dict[int, list[str]] = {index: [] for index in texts}
    shared: dict[int, dict[str, str]] = {index: {} for index in texts}
    line_parts = [np.empty(0, np.int64)]
    while True:
        first_line, block = text.read(max(_BLOCK_SIZE, _BLOCK_SIZE_PER_COLUMN * width))
        if not block:
            break
        bulk = read_in_bulk(block, layout.delimiter, width, slots, cells, number_format)
        offsets, columns = bulk or careful.read(block, first_line)
        line_parts.append(first_line + offsets)
        start, n_rows = n_rows, n_rows + len(offsets)
        if n_rows > values.shape[1]:  # mixed line ends hide lines from the first count
            values = np.pad(values, [(0, 0), (0, n_rows)])
        for index, slot in slots.items():
            values[slot, start:n_rows] = columns[index]
        for index, pool in shared.items():
            new = columns[index]  # equal cells share one string, unless few are equal
            cells[index] += map(pool.setdefault, new, new) if len(pool) < _MAX_SHARED_CELLS else new
    if not n_rows:
        raise ValueError("has a header but no rows; give --no-header if that line is data")
    by_index = {index: values[slot, :n_rows] for index, slot in slots.items()}
    return Body(by_index, cells, np.concatenate(line_parts), careful.long_rows, careful.notes())


@dataclass
class _CarefulReader:
    """Reads any block, cell by cell, and names the place of a fault."""

    text: Text
    layout: Layout
    numbers: Sequence[int]
    texts: Sequence[int]
    number_format: NumberFormat
    mend: str
    comments: list[int] = field(default_factory=list)
    long_rows: list[tuple[int, int]] = field(default_factory=list)

    def read(self, block: str, first_line: int) -> tuple[np.ndarray, Mapping[int, Any]]:
        rows = [row for row in self._rows(block, first_line) if self._is_data(row)]
        cells = list(zip(*(row.cells for row in rows), strict=False))
        cells = cells or [()] * len(self.layout.names)
        columns: dict[int, Any] = {index: cells[index] for index in self.texts}
        faults = []
        for index in self.numbers:
            columns[index] = self.number_format.parse(cells[index])
            if (unread := np.isinf(columns[index])).any():
                faults.append((int(unread.argmax()), index))
        if faults:
            at, index = min(faults)
            name = self.layout.names[index]
            raise ValueError(
                self.number_format.fault(rows[at].line, name, cells[index][at], self.mend)
            )
        return np.array([row.line - first_line for row in rows], np.int64), columns

    def notes(self) -> list[str]:
        notes = []
        if self.comments:
            notes.append(f"skipped comments on {on_lines(self.comments)}")
        if starts := [start for start, _ in self.long_rows]:
            notes.append(f"quoted cells run on past the end of {on_lines(starts)}")
        return notes

    def _rows(self, block: str, first_line: int) -> list[Row]:
        rows: list[Row] = []
        while True:
            try:
                for row in split_rows(block, first_line, self.layout.delimiter):
                    rows.append(row)
                break
            except QuoteError as error:
                first_line += block.count("\n", 0, error.row_start)
                block = block[error.row_start :]
                if not error.may_go_on or len(block) > limits.MAX_LINE_LENGTH:
                    raise
                if not (more := self.text.read(len(block))[1]):
                    raise
                block += more
        if '"' in block:
            self.long_rows += [
                (row.line, row.last_line) for row in rows if row.last_line > row.line
            ]
        return rows

    def _is_data(self, row: Row) -> bool:
        width = len(self.layout.names)
        if row.is_blank:
            return False
        if row.fits(width):
            return True
        if row.is_comment:
            self.comments.append(row.line)
            return False
        found = max(row.extent, min(len(row.cells), width))
        standard = "the header has" if self.layout.has_header else "other rows have"
        raise ValueError(
            f"line {row.line} has {counted(found, 'cell')} where {standard} {width}; correct or "
            "remove it, put quotes around cells that hold the delimiter, or give --delimiter"
        )
