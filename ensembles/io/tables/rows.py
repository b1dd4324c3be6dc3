"""From text to rows of cells, by the `csv` module."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np

from .options import GIVE_ENCODING, MAX_LINE_LENGTH, SPACES

Row = list[str]

LINE_SIGNS = "-=_:+` \t\xa0"
_RULED_LINE = re.compile(r"\s*+(?:(?!\++\s*$)[-=_:+]{3,}|```\w*)?\s*")


def extent(row: Row) -> int:
    """Return the number of cells, not counting empty ones at the end."""
    return next((j for j in range(len(row), 0, -1) if row[j - 1].strip()), 0)


def fits(row: Row, width: int) -> bool:
    return extent(row) <= width <= len(row)


def is_blank(row: Row) -> bool:
    """Tell whether it holds nothing, or only a ruled line or a Markdown fence."""
    return all(map(_RULED_LINE.fullmatch, row))


def is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith("#")


class Blocks:
    """Text from a line on, about `size` characters at a time. `split` or `skip` each block."""

    def __init__(self, stream: IO[str], delimiter: str, line: int, size: int) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        stream.seek(0)
        deque(islice(stream, line - 1), maxlen=0)
        self._stream, self._delimiter, self._size, self.line = stream, delimiter, size, line
        self._rest = ""  # from the row in which a quote is still open

    def __iter__(self) -> Iterator[str]:
        while more := self._stream.read(max(self._size, len(self._rest))) + self._stream.readline():
            block = self._rest + more.replace("\ufeff", "").removesuffix("\x1a")  # as DOS ends
            if "\0" in block:
                line = self.line + block.count("\n", 0, block.index("\0"))
                raise ValueError(f"line {line} holds a NUL character; {GIVE_ENCODING}")
            if self._delimiter == SPACES:
                block = "\n".join(" ".join(text.split()) for text in block.split("\n"))
            yield block
            if len(self._rest) > MAX_LINE_LENGTH:
                break
        if self._rest:
            raise ValueError(
                f"line {self.line}: a quote opens a cell, but none closes it before a delimiter; "
                'close it, and write a quote inside a quoted cell as ""'
            )

    def split(self, block: str) -> tuple[list[int], list[Row]]:
        """Return the block's rows, and the lines on which they and the next row start."""
        starts, rows, self._rest = _split(block, self._delimiter, self.line)
        if self._rest:
            strict = _with_strict_quotes(block, self._delimiter)
            starts, rows, self._rest = _split(strict, self._delimiter, self.line)
        self.line = starts[-1]
        return starts, rows

    def skip(self, block: str) -> np.ndarray:
        """Pass a block in which each line is a row, and return the numbers of those lines."""
        first, self._rest = self.line, ""
        self.line += block.count("\n", 0, -1) + 1
        return np.arange(first, self.line)


def _split(block: str, delimiter: str, line: int) -> tuple[list[int], list[Row], str]:
    """The rows up to any fault, the lines that they and the next start on, and the text left."""
    reader = csv.reader(io.StringIO(block), delimiter=delimiter, skipinitialspace=True, strict=True)
    starts, rows = [line], []
    try:
        for row in reader:
            rows.append(row)
            starts.append(line + reader.line_num)
    except csv.Error:
        return starts, rows, block.split("\n", starts[-1] - line)[-1]
    return starts, rows, ""


def _with_strict_quotes(block: str, delimiter: str) -> str:
    """Rewrite `"a" ,` and `"Big" Joe,`. A lenient `csv` takes those, but also hides lost quotes."""

    def mended(cell: re.Match[str]) -> str:
        if not cell[2].strip():
            return cell[1]
        if "\n" in cell[1] or delimiter in cell[1]:
            return cell[0]
        return '"' + cell[0].strip().replace('"', '""') + '"'

    inside = _in_cell(delimiter)
    in_quotes = r'"[^"]*+(?:""[^"]*+)*+(?:"|\Z)'  # the last may go on in the next block
    return re.sub(rf"(?<!{inside}) *+({in_quotes})({inside}*)", mended, block)


def has_plain_cells(text: str, delimiter: str) -> bool:
    """Tell whether no cell starts with a space, and quotes only stand around whole cells."""
    inside = _in_cell(delimiter)
    quoted = re.findall(rf'"(?<!{inside}")[^{re.escape(delimiter)}\n"]*"(?!{inside})', text)
    return not re.search(rf" (?<!{inside} )", text) and text.count('"') == 2 * len(quoted)


def _in_cell(delimiter: str) -> str:
    return rf"[^{re.escape(delimiter)}\n]"
