"""Where the table stands in its file, judged from the first rows: delimiter, titles, header."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from . import limits
from .cells import MissingWords, is_number
from .header import HeaderJudge
from .names import ROW_NAMES, Expected, header_names
from .options import DELIMITER_NAMES, SPACES, TableOptions
from .rows import QuoteError, Row, split_rows
from .source import Text
from .wording import counted, on_lines, quoted

_SAMPLE_SIZE = 1 << 17
_SAMPLE_ROWS = 500
_LEAST_SAMPLE_LINES = 24
_MAX_TITLE_ROWS = 100
_EXCEL_HINT = re.compile(r'"?sep=([^\w\n".+-])"?[,;\t ]*\n')
_BADLY_SPLIT = re.compile(r"[,;|\t]|^[-+.\d]+\s")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: tuple[str, ...]
    has_header: bool
    unnamed: frozenset[int]  # columns whose header cell is empty
    sample: list[Row]  # the first rows of data, stripped of padding
    notes: list[str]

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.sample]

    @property
    def has_row_names(self) -> bool:
        return self.names[0] == ROW_NAMES


def find_layout(text: Text, options: TableOptions, expected: Expected | None) -> Layout:
    """Work out the layout, and leave `text` at the first row of data."""
    text.skip(options.skip_lines or 0)
    first_line, block = _read_sample(text)
    delimiter = options.delimiter
    if hint := _EXCEL_HINT.match(block):
        delimiter = delimiter or hint[1]
        block = "\n" + block[hint.end() :]

    def split(mark: str) -> list[Row]:
        return _sample_rows(block, first_line, mark)

    delimiter = delimiter or _find_delimiter(split, expected)
    rows = split(delimiter)
    if not rows:
        list(split_rows(block, first_line, delimiter))  # a lost quote may be the cause
        raise ValueError("holds no table: it is empty")
    if (widest := max(len(row.cells) for row in rows)) > limits.MAX_COLUMNS:
        raise ValueError(f"has {widest:,} columns; the limit is {limits.MAX_COLUMNS:,}")

    start, header, width = _find_start(rows, delimiter, options, expected)
    if width * text.n_lines > limits.MAX_CELLS:
        raise ValueError(
            f"has {text.n_lines:,} lines of {width:,} columns; "
            f"the limit is {limits.MAX_CELLS:,} cells"
        )
    body = rows[start + (header is not None) :]
    sample = [Row(row.line, row.cells[:width]) for row in body if row.fits(width)]
    unnamed = frozenset(index for index, name in enumerate((header or [])[:width]) if not name)
    if header is None:
        names = tuple(str(number) for number in range(1, width + 1))
        notes: list[str] = []
        data_line = rows[start].line
        if len(rows[start].cells) > width:
            notes.append(f"ignored the empty cells after column {width}")
    else:
        header = header[:width]
        if header[0] in ("", "Unnamed: 0"):
            header[0] = "" if _could_name_rows(sample) else header[0] or "1"
        names, notes = header_names(header)
        data_line = _line_after(block, first_line, delimiter, rows[start].line)
    if start:
        notes.append(
            f"skipped {on_lines([row.line for row in rows[:start]])} above the table, starting "
            f"{quoted(' '.join(rows[0].cells).strip())} (--skip-lines overrides this)"
        )
    text.unread(block.split("\n", data_line - first_line)[-1])
    return Layout(delimiter, names, header is not None, unnamed, sample, notes)


def _read_sample(text: Text) -> tuple[int, str]:
    """Enough lines to judge by, even if they are very long."""
    while True:
        first_line, block = text.read(_SAMPLE_SIZE)
        if block.strip(" \t\n,;") or not block:
            break
    while len(block) < 2 * limits.MAX_LINE_LENGTH and block.count("\n") < _LEAST_SAMPLE_LINES:
        more = text.read(len(block))[1]
        if not more:
            break
        block += more
    return first_line, block


def _sample_rows(block: str, first_line: int, delimiter: str) -> list[Row]:
    rows = []
    filled = (row for row in split_rows(block, first_line, delimiter) if not row.is_blank)
    n_cells = 0
    with suppress(QuoteError):  # reported when the body is read, if this delimiter is chosen
        for row in islice(filled, _SAMPLE_ROWS):
            rows.append(Row(row.line, [cell.strip() for cell in row.cells]))
            n_cells += len(row.cells)
            if n_cells > 3 * limits.MAX_COLUMNS:
                break
    return rows


def _line_after(block: str, first_line: int, delimiter: str, line: int) -> int:
    """The line after the row that starts on `line`, whose quoted cells may hold line breaks."""
    row = next(row for row in split_rows(block, first_line, delimiter) if row.line == line)
    return row.last_line + 1


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; among equals, the last seen, since titles come first."""
    plain = [row for row in rows if not row.is_comment] or rows
    return Counter(len(row.cells) for row in reversed(plain)).most_common(1)[0][0]


def _find_delimiter(split: Callable[[str], list[Row]], expected: Expected | None) -> str:
    """The delimiter that gives the most even rows of the most plausible cells."""
    splits = {mark: rows for mark in DELIMITER_NAMES if (rows := split(mark))}
    scores: dict[str, float] = {}
    evenly_split: set[str] = set()
    for mark, rows in splits.items():
        named = expected.find_header(rows[:_MAX_TITLE_ROWS]) if expected else None
        width = _usual_width(rows) if named is None else len(rows[named].cells)
        if width == 1 and named is None:
            continue
        even = [row for row in rows if len(row.cells) == width]
        evenness = len(even) / len(rows)
        cells = [cell for row in even[-30:] for cell in row.cells[:50] if cell]
        plausible = [1.5 if is_number(cell) else not _BADLY_SPLIT.search(cell) for cell in cells]
        scores[mark] = (
            2 * evenness
            + sum(plausible) / max(len(cells), 1)
            + 0.5 * (len(rows[0].cells) == width)
            + 10 * (named is not None)
        )
        # Spaces come last. Rows that another delimiter splits evenly hold them only by the way.
        if mark == SPACES and evenly_split:
            scores[mark] -= 1 if "\t" in evenly_split else 0.25
        if evenness > 0.8:
            evenly_split.add(mark)
    if expected and len(expected.kinds) == 1 and list(scores) == [SPACES]:
        rows = splits[SPACES]
        if not any(is_number(cell) for row in rows for cell in row.cells):
            return ","  # one column of phrases
    # With one column, a quoted cell is still readable under any delimiter but spaces.
    return max(scores, key=scores.__getitem__, default=",")


def _find_start(
    rows: list[Row], delimiter: str, options: TableOptions, expected: Expected | None
) -> tuple[int, list[str] | None, int]:
    """The index of the table's first row, the header's cells if it is one, and the width."""
    fixed = options.skip_lines is not None
    top = rows[: 1 if fixed else _MAX_TITLE_ROWS]
    named = expected.find_header(top) if expected and options.header is not False else None
    below = rows if named is None else rows[named + 1 :] or rows[named:]
    usual = _usual_width(below)
    body = [row for row in below if len(row.cells) == usual]
    extent = max(row.extent for row in body)
    width = expected.bare_width(extent, usual) if expected else extent

    full_rows = sum(row.extent == extent for row in body)
    may_have_row_names = 2 * full_rows > len(body) and _could_name_rows(body)

    def as_header(row: Row) -> list[str] | None:
        """The row's cells, one for each column, if it has the shape of a header."""
        cells = list(row.cells)
        if cells[0] == "#" and delimiter == SPACES and len(cells) == usual + 1:
            del cells[0]
        cells[0] = cells[0].removeprefix("# ")  # as numpy.savetxt writes it
        if len(cells) >= extent and not any(cells[usual:]):
            return cells
        short = len(cells) == extent - 1 > 1 and all(cells) and not row.is_comment
        return ["", *cells] if short and may_have_row_names else None  # R's write.table

    if named is not None:
        start, is_header = named, True
    else:
        judge = HeaderJudge(body, width, MissingWords(options.missing), expected)
        shaped = {i: cells for i, row in enumerate(top) if (cells := as_header(row))}
        # A line that is one cell short is a title if a whole header follows it.
        if options.header is False or any(judge.is_wordy(row.cells) for row in body[:1]):
            shaped = {i: cells for i, cells in shaped.items() if len(rows[i].cells) >= width}
        start = judge.first_row(shaped)
        if options.header is not None:
            is_header = options.header
        else:
            is_header = judge.is_header(Row(rows[start].line, shaped.get(start, rows[start].cells)))
        _check_titles(rows[:start], rows[start], is_header, width)
    if not is_header:
        if not rows[start].fits(width):
            raise _misfit(rows[start], width)
        return start, None, width
    header = as_header(rows[start]) or rows[start].cells
    named_width = Row(0, header).extent
    return start, header, max(named_width, min(extent, len(header)), 1)


def _could_name_rows(rows: list[Row]) -> bool:
    names = [row.cells[0] for row in rows]
    measured = any(is_number(name) and not name.isdecimal() for name in names)
    return all(names) and len(set(names)) == len(names) and not measured


def _check_titles(titles: list[Row], first: Row, is_header: bool, width: int) -> None:
    """Refuse to skip what may be a damaged header or row rather than a title."""
    for row in titles:
        filled = [cell for cell in row.cells if cell]
        numeric = 2 * sum(map(is_number, filled)) > len(filled)
        substantial = len(filled) > max(1, width / 2) and not row.is_comment
        if substantial and (numeric or not is_header):
            raise _misfit(row, width, first.line - 1)


def _misfit(row: Row, width: int, n_lines: int | None = None) -> ValueError:
    return ValueError(
        f"line {row.line} has {counted(row.extent, 'cell')} where the rows below have {width}; "
        "correct it, put quotes around names or decimal commas that hold the delimiter, or give "
        f"the right --delimiter; if it is a title, give --skip-lines {n_lines or row.line}"
    )
