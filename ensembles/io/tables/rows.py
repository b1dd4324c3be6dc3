"""From text to rows of cells, by the `csv` module."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any

from .options import MAX_LINE_LENGTH, SPACES

Row = list[str]
InBulk = Callable[[str], Any]

RULE_SIGNS = "-=_:+` \t\xa0"
_RULE = re.compile(r"\s*+(?:[-=_:+]{3,}|```\w*)?\s*")


def extent(row: Row) -> int:
    """Return the number of cells, not counting empty ones at the end."""
    return next((j for j in range(len(row), 0, -1) if row[j - 1].strip()), 0)


def fits(row: Row, width: int) -> bool:
    return extent(row) <= width <= len(row)


def is_blank(row: Row) -> bool:
    """Tell whether it holds nothing, or only a ruled line or a Markdown fence."""
    return all(map(_RULE.fullmatch, row))


def is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith("#")


def split_blocks(
    stream: IO[str], delimiter: str, line: int, size: int, in_bulk: InBulk | None = None
) -> Iterator[tuple[list[int], Any]]:
    """From that line on, about `size` characters at a time: what `_split` gives of them.

    What `in_bulk` makes of a block after the first, if anything, stands for its rows.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    stream.seek(0)
    deque(islice(stream, line - 1), maxlen=0)
    first_line, rest = line, ""  # the rest is from the row in which a quote is still open
    while more := stream.read(max(size, len(rest))) + stream.readline():
        block = rest + more.replace("\ufeff", "").removesuffix("\x1a")  # DOS ends files so
        if "\0" in block:
            line += block.count("\n", 0, block.index("\0"))
            raise ValueError(f"line {line} holds a NUL character; is the --encoding right?")
        if delimiter == SPACES:
            block = "\n".join(" ".join(text.split()) for text in block.split("\n"))
        if in_bulk and line > first_line and (rows := in_bulk(block)):
            starts, rest = list(range(line, line + block.count("\n", 0, -1) + 2)), ""
        else:
            starts, rows, rest = _split(block, delimiter, line)
        if rest:
            starts, rows, rest = _split(_with_strict_quotes(block, delimiter), delimiter, line)
        line = starts[-1]
        yield starts, rows
        if len(rest) > MAX_LINE_LENGTH:
            break
    if rest:
        raise ValueError(
            f"line {line}: a quote opens a cell, but none closes it before a delimiter; "
            'close it, and write a quote inside a quoted cell as ""'
        )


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

    inside = rf"[^{re.escape(delimiter)}\n]"
    in_quotes = r'"[^"]*+(?:""[^"]*+)*+(?:"|\Z)'  # the last may go on in the next block
    return re.sub(rf"(?<!{inside}) *+({in_quotes})({inside}*)", mended, block)
