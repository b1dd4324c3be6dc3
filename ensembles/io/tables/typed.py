"""Workbooks and Parquet files, whose cells have types, and keep them."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from importlib import import_module
from itertools import product
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np

from ...base.wording import listed, quoted
from ...data.columns import arrow_values, pandas_index
from ...data.text import as_text, means_missing
from .options import check_shape
from .rows import Row

WORKBOOK, PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_LONG_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S")

Span = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, as (row, column)


def _library(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        hint = f"pip install 'theta-ensembles[{extra}]'"
        raise ImportError(f"reading this file needs {name.split('.')[0]}: {hint}") from None


class Sheet:
    """A workbook's sheet. The table is found in its text, and then taken from its typed cells."""

    origin = "workbook"

    def __init__(self, file: IO[bytes], name: str | None) -> None:
        sheet, is_ods, self.notes = _chosen_sheet(file, name)
        check_shape(sheet.total_height, sheet.total_width)
        cells = sheet.to_python(skip_empty_area=False)
        merged = _merged_in_ods(file, sheet.name) if is_ods else sheet.merged_cell_ranges
        if is_ods:
            cells = [list(map(_ods_cell, row)) for row in cells]
        self._cells = cells
        self._rows = [list(map(as_text, row)) for row in cells]
        self.n_lines, width = len(cells), len(cells[0])
        for (top, left), (bottom, right) in merged:
            rows = range(top, min(bottom + 1, self.n_lines))
            for row, j in product(rows, range(left, min(right + 1, width))):
                cells[row][j] = cells[top][left]
                # Only downwards, or a title across the table would pass for its header.
                self._rows[row][left] = self._rows[top][left]

    def line(self, number: int) -> str:
        return ""

    def rows(self, delimiter: str, line: int) -> Iterator[tuple[list[int], list[Row]]]:
        yield list(range(line, self.n_lines + 2)), self._rows[line - 1 :]

    def column(self, j: int, lines: np.ndarray) -> np.ndarray:
        cells = [self._cells[line - 1][j] for line in lines.tolist()]
        kinds = {type(cell) for cell in cells if not means_missing(cell)}
        if not kinds or str in kinds:
            return np.array(cells, object)
        cells = [None if isinstance(cell, str) else cell for cell in cells]
        is_dates = kinds <= {datetime.date, datetime.datetime}
        return np.array(cells, "datetime64[us]" if is_dates else object)


def _chosen_sheet(file: IO[bytes], name: str | None) -> tuple[Any, bool, list[str]]:
    """Return the named sheet or the only visible one with data, whether it is .ods, and notes."""
    calamine = _library("python_calamine", "excel")
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise ValueError(f"has no sheet {quoted(name)}, only {listed(book.sheet_names, 20)}")
        usual = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
        shown = [one.name for one in book.sheets_metadata if (one.typ, one.visible) == usual]
        names, read = shown if name is None else [name], book.get_sheet_by_name
        is_ods = zipfile.is_zipfile(file) and "content.xml" in zipfile.ZipFile(file).namelist()
        sheets = [read(one, load_merged_cells=not is_ods) for one in names]
        filled = [sheet for sheet in sheets if sheet.height]
    except calamine.CalamineError as error:
        causes = "a zip archive, or a workbook that is damaged, locked or too large"
        raise ValueError(f"is {causes} ({error})") from None
    if len(filled) != 1:
        choices = listed([sheet.name for sheet in filled] or book.sheet_names, 20)
        problem = "has data in" if filled else "holds no table: it is empty, or hidden, in"
        raise ValueError(f"{problem} the sheets {choices}; choose one with --sheet")
    others = [other for other in book.sheet_names if other not in shown and name is None]
    notes = [f"passed over the hidden or chart sheets {listed(others)}"] if others else []
    return filled[0], is_ods, notes


def _ods_cell(cell: Any) -> Any:
    """Read a duration that is no time of day, which calamine leaves as text such as PT26H30M00S."""
    if not (isinstance(cell, str) and (match := _LONG_DURATION.fullmatch(cell))):
        return cell
    hours, minutes, seconds = (float(match[1] + part) for part in match.groups()[1:])
    return datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _merged_in_ods(file: IO[bytes], name: str) -> list[Span]:
    """Find the merged cells of an OpenDocument sheet, which calamine does not report."""

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    merged, top = [], 0
    try:
        for row in _rows_in_ods(file, name):
            left = 0
            for cell in row:
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    merged.append(((top, left), (top + height - 1, left + width - 1)))
                left += count(cell, "columns-repeated")
            top += count(row, "rows-repeated")
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"is a damaged workbook ({error})") from None
    return merged


def _rows_in_ods(file: IO[bytes], name: str) -> Iterator[ElementTree.Element]:
    is_ours = False
    with zipfile.ZipFile(file).open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_ODS}table":
                is_ours = element.get(f"{_ODS}name") == name
            if event == "end" and element.tag == f"{_ODS}table-row":
                if is_ours:
                    yield element
                element.clear()


class Parquet:
    """A Parquet file, or a folder of parts."""

    origin = "Parquet"

    def __init__(self, source: IO[bytes] | str) -> None:
        arrow, sets = _library("pyarrow", "parquet"), _library("pyarrow.dataset", "parquet")
        try:
            if isinstance(source, str):
                parts = sets.dataset(source, format="parquet", partitioning="hive")
                stored = [part.physical_schema.names for part in parts.get_fragments()]
                if len(set(map(frozenset, stored))) > 1:
                    raise ValueError("is a folder of Parquet files with different columns")
            else:
                parts, stored = sets.ParquetFileFormat().make_fragment(source), []
            check_shape(parts.count_rows(), len(parts.head(0).schema))
            self._table = table = parts.to_table()
        except (arrow.ArrowException, OSError, OverflowError) as error:
            what = "a folder, but not of Parquet" if isinstance(source, str) else "damaged Parquet"
            raise ValueError(f"is {what} ({error})") from None
        if not table.num_rows:
            raise ValueError("holds no table: it is empty")
        # pandas' index and a folder's keys come last, where they would be the target.
        self.pandas_index, names = pandas_index(table), table.column_names
        saved = [
            one["field_name"] for one in (table.schema.pandas_metadata or {}).get("columns", ())
        ]
        order = saved or (stored[0] if stored else [])
        place = {name: j for j, name in enumerate(order) if name not in self.pandas_index}
        self._order = sorted(range(len(names)), key=lambda j: place.get(names[j], -1))
        self.header = [names[j].replace("__index_level_0__", "") for j in self._order]
        self.n_lines = table.num_rows + 1

    def column(self, j: int, lines: np.ndarray) -> np.ndarray:
        kind = self._table.field(self._order[j]).type
        if kind.num_fields:
            raise ValueError(
                f"column {quoted(self.header[j])} holds lists or records ({kind}); "
                "give each value a column, or leave it out with --drop"
            )
        return arrow_values(self._table, self._order[j])
