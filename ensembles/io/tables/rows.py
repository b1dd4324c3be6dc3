"""From lines of text to rows of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import compress, count, repeat
from typing import NamedTuple

from .options import SPACES

_RULE = re.compile(r"\s*(?:(?:[-=_:+]{3,}|```\w*)\s*)?")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells, not counting empty ones at the end."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def is_blank(self) -> bool:
        """Whether it holds nothing, or only a ruled line or a Markdown fence."""
        return all(map(_RULE.fullmatch, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].lstrip().startswith("#")

    @property
    def last_line(self) -> int:
        return self.line + "".join(self.cells).count("\n")

    def fits(self, width: int) -> bool:
        return len(self.cells) == width or self.extent <= width < len(self.cells)


class QuoteError(ValueError):
    """A quoted cell that does not end properly; `may_go_on` if only the text ran out."""

    def __init__(self, line: int, row_start: int, may_go_on: bool) -> None:
        super().__init__(
            f"line {line}: a quote opens a cell, but none closes it before a delimiter; "
            'close it, and write a quote inside a quoted cell as ""'
        )
        self.row_start = row_start
        self.may_go_on = may_go_on


def separator(delimiter: str) -> str | None:
    """The delimiter as `str.split` and `numpy.loadtxt` take it."""
    return None if delimiter == SPACES else delimiter


def split_rows(block: str, first_line: int, delimiter: str) -> Iterator[Row]:
    """The rows of some whole lines. Lines of nothing but delimiters and padding are left out."""
    lines = block.split("\n")[:-1]
    filled = list(map(bool, map(str.strip, lines, repeat(" \t" + delimiter))))
    numbers, lines = compress(count(first_line), filled), list(compress(lines, filled))
    if '"' not in block:
        return map(Row, numbers, map(str.split, lines, repeat(separator(delimiter))))
    if delimiter != SPACES:
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            rows = []
        if len(rows) == len(lines):
            return map(Row, numbers, rows)
    return _scan(block, first_line, delimiter)


def _scan(block: str, line: int, delimiter: str) -> Iterator[Row]:
    """Split cell by cell. Unlike `csv`, this allows padding after a quote yet sees a lost one."""
    if delimiter == SPACES:
        pad, stop, ending = r"[^\S\n]*+", r"\s", r"[^\S\n]*+(\n)|[^\S\n]+"
    else:
        mark = re.escape(delimiter)
        pad, stop, ending = " *+", rf"{mark}\n", rf" *(?:(\n)|{mark})"
    quotation = r'"([^"]*+(?:""[^"]*+)*)"'
    # A bare cell may begin with a quoted word, as in: "Big" Joe
    bare = rf'((?:"[^"{stop}]*"(?!")|(?![" ]))[^{stop}]*)'
    cell_at = re.compile(rf"{pad}(?:{quotation}|{bare})(?:{ending})").match
    closed_at = re.compile(rf'{pad}"(?>[^"]*(?:""[^"]*)*)"').match
    emptiness_at = re.compile(rf"[ \t\n{re.escape(delimiter)}]*\n").match

    position = 0
    while position < len(block):
        if empty := emptiness_at(block, position):
            line += empty[0].count("\n")
            position = empty.end()
            continue
        row_start, row = position, Row(line, [])
        while True:
            match = cell_at(block, position)
            if match is None:
                raise QuoteError(line, row_start, closed_at(block, position) is None)
            inside, outside, line_end = match.groups()
            row.cells.append(outside if inside is None else inside.replace('""', '"'))
            line += match[0].count("\n")
            position = match.end()
            if line_end:
                break
        yield row
