"""Where the table stands in its file: its delimiter, titles and header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...base.wording import counted, on_lines, quoted
from ...data.text import clean
from .cells import MissingWords, is_number
from .header import HeaderJudge
from .names import ID_NAME, ROW_NAMES, Expected, header_names
from .options import DELIMITER_NAMES, SPACES, TableOptions, check_shape
from .rows import Row, extent, fits, is_blank, is_comment
from .source import Text
from .typed import Sheet

_SAMPLE_SIZE = 1 << 17
_MAX_SAMPLE_ROWS, _MAX_TITLE_ROWS = 500, 100
_EXCEL_HINT = re.compile(r'\ufeff?"?sep=([^\w\n".+-])"?[,;\t ]*\n')
_BADLY_SPLIT = re.compile(r"[,;|\t]|^[-+.\d]+\s")
LABELLED = re.compile(r"[^\W\d][\w ]*:(\s|$)")  # as in "Source: survey"


@dataclass
class Layout:
    delimiter: str
    header: Row | None  # as written
    names: tuple[str, ...]
    first_line: int  # of the header, or else of the data
    sample: dict[int, Row]  # the first rows of data by line, with clean cells
    notes: list[str]
    beside: range = range(0)  # the columns that hold only remarks beside the table


def find_layout(text: Text | Sheet, options: TableOptions, expected: Expected | None) -> Layout:
    top, delimiter = (options.skip_lines or 0) + 1, options.delimiter
    if hint := _EXCEL_HINT.match(text.line(top)):
        top, delimiter = top + 1, delimiter or hint[1]
    samples = {mark: _sample(text, mark, top) for mark in delimiter or DELIMITER_NAMES}
    delimiter = delimiter or _find_delimiter(samples, expected)
    lines, rows = list(samples[delimiter]), list(samples[delimiter].values())
    if not rows:
        list(text.rows(delimiter, top))  # a fault may be the cause
        raise ValueError("holds no table: it is empty" + (" after --skip-lines" if top > 1 else ""))
    check_shape(1, max(map(len, rows)))

    start, header, width = _find_start(lines, rows, delimiter, options, expected)
    check_shape(text.n_lines, width)
    body = islice(samples[delimiter].items(), start + (header is not None), None)
    sample = {line: row[:width] for line, row in body if fits(row, width)}
    names, notes = header_names(header[:width] if header else [], width, _name_rows(sample))
    if header and len(header) > len(rows[start]) and not options.row_names:
        _check_row_names(text, header, lines[start], sample, delimiter, expected)
    if start:
        notes.append(
            f"skipped {on_lines(lines[:start])} above the table, starting "
            f"{quoted(' '.join(rows[0]).strip())} (--skip-lines overrides this)"
        )
    beside = _beside(header[:width] if header else [], sample)
    first_line = lines[start] if start or header else top
    return Layout(delimiter, header, names, first_line, sample, notes, beside)


def _beside(header: Row, sample: dict[int, Row]) -> range:
    """Find the last columns, if the first of them has no name and all hold little."""
    first = width = len(header)
    for j in reversed(range(1, width)):
        n_filled = sum(bool(row[j]) for row in sample.values())
        if 2 * n_filled > len(sample):
            break
        if not header[j] and n_filled <= 1 + len(sample) // 20:
            first = j
    return range(first, width)


def _sample(text: Text | Sheet, delimiter: str, top: int) -> dict[int, Row]:
    """Return enough rows to judge by, by their lines."""
    sample: dict[int, Row] = {}
    try:
        for lines, rows in text.rows(delimiter, top):
            filled = (pair for pair in zip(lines, rows, strict=False) if not is_blank(pair[1]))
            sample |= {
                line: list(map(clean, row)) for line, row in islice(filled, _MAX_SAMPLE_ROWS)
            }
            if len(sample) >= 24 or sum(map(len, sample.values())) > _SAMPLE_SIZE:
                break
    except UnicodeError:
        raise
    except ValueError:
        pass  # reported when the body is read, if this delimiter is chosen
    return sample


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells; among equals the last seen, since titles come first."""
    plain = [row for row in rows if not (is_comment(row) or LABELLED.match(row[0]))] or rows
    return Counter(map(len, reversed(plain))).most_common(1)[0][0]


def _find_delimiter(samples: dict[str, dict[int, Row]], expected: Expected | None) -> str:
    """Return the delimiter that gives the most even rows of the most plausible cells."""
    scores: dict[str, float] = {}
    evenly_split: set[str] = set()
    for mark, sample in samples.items():
        if not (rows := list(sample.values())):
            continue
        named = expected.find_header(rows[:_MAX_TITLE_ROWS]) if expected else None
        width = _usual_width(rows) if named is None else len(rows[named])
        if width == 1 and named is None:
            continue
        even = [row for row in rows if len(row) == width]
        cells = [cell for row in even[-30:] for cell in row[:50] if cell]
        plausible = [1.5 if is_number(cell) else not _BADLY_SPLIT.search(cell) for cell in cells]
        scores[mark] = 2 * len(even) / len(rows) + sum(plausible) / max(len(cells), 1)
        scores[mark] += 0.5 * (len(rows[0]) == width) + 10 * (named is not None)
        # Spaces come last. Rows that another delimiter splits evenly hold them only by the way.
        if mark == SPACES and evenly_split:
            scores[mark] -= 1 if "\t" in evenly_split else 0.25
        if len(even) > 0.8 * len(rows):
            evenly_split.add(mark)
    is_one_column = expected and len(expected.kinds) == 1 and list(scores) == [SPACES]
    if is_one_column and not any(any(map(is_number, row)) for row in samples[SPACES].values()):
        return ","  # of phrases
    return max(scores, key=scores.__getitem__, default=",")


def _find_start(
    lines: list[int], rows: list[Row], delimiter: str, options: TableOptions, model: Expected | None
) -> tuple[int, Row | None, int]:
    """Return the index of the table's first row, the header's cells if it is one, and the width."""
    top = rows[: _MAX_TITLE_ROWS if options.skip_lines is None else 1]
    start = model.find_header(top) if model and options.header is not False else None
    below = rows if start is None else rows[start + 1 :] or rows[start:]
    usual = _usual_width(below)
    body = {
        line: row
        for line, row in zip(lines[-len(below) :], below, strict=True)
        if len(row) == usual
    }
    extents = list(map(extent, body.values()))
    filled = max(extents)
    width = model.bare_width(filled, usual) if model else filled
    has_row_names = options.row_names or (
        2 * extents.count(filled) > len(body) and _name_rows(body)
    )

    def as_header(row: Row) -> Row | None:
        """Return the row's cells, one for each column, if it has the shape of a header."""
        if row[0] == "#" and delimiter == SPACES and len(row) == usual + 1:
            row = row[1:]
        cells = [row[0].removeprefix("# "), *row[1:]]  # as numpy.savetxt writes it
        if len(cells) >= filled and not any(cells[usual:]):
            return cells
        is_short = len(cells) == filled - 1 > 1 and all(cells) and not is_comment(row)
        return ["", *cells] if is_short and has_row_names else None  # R's write.table

    is_header: bool | None = True
    if start is None:
        judge = HeaderJudge(list(body.values()), width, MissingWords(options.missing), model)
        shaped = {i: cells for i, row in enumerate(top) if (cells := as_header(row))}
        # A line that is one cell short is a title if a whole header follows it.
        if options.header is False or judge.is_wordy(next(iter(body.values()))):
            shaped = {i: cells for i, cells in shaped.items() if len(rows[i]) >= width}
        start, is_header = judge.first_row(shaped), options.header
        if is_header is None:
            later = [row for line, row in body.items() if line > lines[start]]
            is_header = judge.is_header(shaped.get(start, rows[start]), lines[start], later)
        for line, row in zip(lines[:start], rows, strict=False):
            # What may be a damaged header or row is not skipped as a title.
            cells = list(filter(None, row))
            is_substantial = len(cells) > max(1, width / 2) and not is_comment(row)
            if is_substantial and (2 * sum(map(is_number, cells)) > len(cells) or not is_header):
                raise misfit(line, row, "the rows below have", width, lines[start] - 1)
    if is_header:
        header = as_header(rows[start]) or rows[start]
        return start, header, max(extent(header), min(filled, len(header)), 1)
    if not fits(rows[start], width):
        raise misfit(lines[start], rows[start], "the rows below have", width, lines[start])
    return start, None, width


def _name_rows(rows: dict[int, Row]) -> bool:
    """Tell whether the first cells could be the names of the rows."""
    names = [row[0] for row in rows.values()]
    measured = any(is_number(name) and not name.isdecimal() for name in names)
    return all(names) and len(set(names)) == len(names) and not measured


def _check_row_names(
    text: Any, header: Row, line: int, sample: dict[int, Row], mark: str, model: Expected | None
) -> None:
    """R quotes its row names, or else counts from 1. Otherwise the last name may be lacking."""
    is_quoted = all(text.line(at).lstrip("\ufeff").startswith('"') for at in [line, *sample][:2])
    counts = all(row[0] == str(number) for number, row in enumerate(sample.values(), 1))
    is_known = model is not None and ROW_NAMES in (model.file_names or ())
    if not is_known and (
        ID_NAME.search(header[1]) or not (is_quoted or (counts and mark in " \t"))
    ):
        raise ValueError(
            f"line {line} has {len(header) - 1} names for {len(header)} columns; add the one "
            "that is lacking, or give --row-names if the first column names the rows, as in R"
        )


def misfit(line: int, row: Row, others: str, width: int, n_titles: int = 0) -> ValueError:
    found = max(extent(row), min(len(row), width))
    return ValueError(
        f"line {line} has {counted(found, 'cell')} where {others} {width}; correct or remove it, "
        "quote names and decimal commas that hold the delimiter, or give the right --delimiter"
        + (f"; if it is a title, give --skip-lines {n_titles}" if n_titles else "")
    )
