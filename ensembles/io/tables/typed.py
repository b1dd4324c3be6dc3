"""Workbooks and Parquet files, whose cells have types, and keep them."""

import datetime
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import product
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np

from ...base.wording import listed, quoted
from ...data.columns import arrow_values, pandas_index
from ...data.text import EXACT_INTEGERS, as_text, means_missing
from .options import check_shape
from .rows import Row
from .stray_cells import refuse_stray_cells

WORKBOOK, PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_LONG_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S")
_LONGEST_GAP = 100  # empty rows in a row that are kept

Span = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, as (row, column)


def _library(name: str, package: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ImportError(f"reading this file needs {package}: pip install {package}") from None


class Sheet:
    """A workbook's sheet. The table is found in its text, and then taken from its typed cells."""

    origin = "workbook"

    def __init__(self, file: IO[bytes], name: str | None) -> None:
        sheet, is_ods, self.notes = _chosen_sheet(file, name)
        check_shape(sheet.total_height, sheet.total_width)
        cells = _cells_by_row(sheet)
        merged = _merged_in_ods(file, sheet.name) if is_ods else sheet.merged_cell_ranges
        if is_ods:
            cells = {i: list(map(_ods_cell, row)) for i, row in cells.items()}
        self._cells = cells
        self._rows = {i: list(map(as_text, row)) for i, row in cells.items()}
        self.n_lines, width = len(cells), len(next(iter(cells.values()), []))
        kept = list(cells)
        for (top, left), (bottom, right) in merged:
            rows = kept[bisect_left(kept, top) : bisect_right(kept, bottom)] if top in cells else []
            for row, j in product(rows, range(left, min(right + 1, width))):
                cells[row][j] = cells[top][left]
                # Only downwards, or a title across the table would pass for its header.
                self._rows[row][left] = self._rows[top][left]

    def line(self, number: int) -> str:
        return ""

    def rows(self, delimiter: str, line: int) -> Iterator[tuple[list[int], list[Row]]]:
        lines = [i + 1 for i in self._rows if i + 1 >= line]
        yield [*lines, max(lines, default=line - 1) + 1], [self._rows[one - 1] for one in lines]

    def column(self, j: int, lines: np.ndarray) -> np.ndarray:
        cells = [self._cells[line - 1][j] for line in lines.tolist()]
        kinds = {type(cell) for cell in cells if not means_missing(cell)}
        if not kinds or str in kinds:
            return np.array(cells, object)
        cells = [None if isinstance(cell, str) else cell for cell in cells]
        is_dates = kinds <= {datetime.date, datetime.datetime}
        return np.array(cells, "datetime64[us]" if is_dates else object)


def _cells_by_row(sheet: Any) -> dict[int, list[Any]]:
    """Read a sheet by rows from 0, without the far ends of the empty areas before a stray cell."""
    margin, rows, last = [""] * sheet.start[1], {}, -1
    try:
        for i, row in enumerate(sheet.iter_rows()):
            if row.count("") < len(row):
                last, row = i, margin + row
                rows[i] = row[: max(j for j, cell in enumerate(row) if cell != "") + 1]
            elif i - last <= _LONGEST_GAP:
                rows[i] = []
    except (OverflowError, ValueError) as error:
        raise ValueError(
            f"line {i + 2 if rows else 1} has a date or duration that is out of range ({error}); "
            "correct it, or format it as a number"
        ) from None
    width = max(map(len, rows.values()), default=0)
    return {i: row + [""] * (width - len(row)) for i, row in rows.items()}


def _chosen_sheet(file: IO[bytes], name: str | None) -> tuple[Any, bool, list[str]]:
    """Return the named sheet or the only visible one with data, whether it is .ods, and notes."""
    calamine = _library("python_calamine", "python-calamine")
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise ValueError(f"has no sheet {quoted(name)}, only {listed(book.sheet_names, 20)}")
        usual = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
        shown = [one.name for one in book.sheets_metadata if (one.typ, one.visible) == usual]
        names, read = shown if name is None else [name], book.get_sheet_by_name
        is_ods = zipfile.is_zipfile(file) and "content.xml" in zipfile.ZipFile(file).namelist()
        if zipfile.is_zipfile(file):
            refuse_stray_cells(zipfile.ZipFile(file), names)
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
        arrow, sets = _library("pyarrow", "pyarrow"), _library("pyarrow.dataset", "pyarrow")
        try:
            if isinstance(source, str):
                table, stored = _joined_parts(source)
            else:
                part = sets.ParquetFileFormat().make_fragment(source)
                check_shape(part.count_rows(), len(part.physical_schema))
                table, stored = part.to_table(), []
            self._table = table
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
        values = arrow_values(self._table, self._order[j])
        is_whole = str(kind) in ("int64", "uint64") and values.dtype.kind in "iuf"
        if is_whole and (np.abs(values) >= EXACT_INTEGERS).any():  # floats would lose digits
            return np.array(self._table.column(self._order[j]).to_pylist(), object)
        return values


def _joined_parts(folder: str) -> tuple[Any, list[str]]:
    """Return a folder's parts as one table, and the names of the columns that they store."""
    arrow, sets = import_module("pyarrow"), import_module("pyarrow.dataset")
    parts = sets.dataset(folder, format="parquet", partitioning="hive")
    schemas = [part.physical_schema for part in parts.get_fragments()]
    if len({frozenset(schema.names) for schema in schemas}) > 1:
        raise ValueError("is a folder of Parquet files with different columns")
    stored = schemas[0].names if schemas else []
    check_shape(parts.count_rows(), len(parts.schema))
    fields = [(name, _common_type(name, [one.field(name) for one in schemas])) for name in stored]
    # The keys in the folders' names are text, and another type only if that writes them alike.
    keys = [(name, arrow.string()) for name in parts.schema.names if name not in stored]
    table = sets.dataset(
        folder,
        schema=arrow.schema(fields + keys, parts.schema.metadata),
        format="parquet",
        partitioning=sets.partitioning(arrow.schema(keys), flavor="hive") if keys else None,
    ).to_table()
    for j in range(len(fields), table.num_columns):
        for kind in "int64", "float64", "bool":
            with suppress(arrow.ArrowInvalid):
                if (typed := table.column(j).cast(kind)).cast("string").equals(table.column(j)):
                    table = table.set_column(j, table.field(j).name, typed)
                    break
    return table, stored


def _common_type(name: str, fields: list[Any]) -> Any:
    """Find the type that holds the values of all parts, as floats do those of whole numbers."""
    arrow = import_module("pyarrow")
    kinds = list(dict.fromkeys(field.type for field in fields))
    if len(kinds) == 1:
        return kinds[0]
    if not all(map(arrow.types.is_dictionary, kinds)):
        kinds = [one.value_type if arrow.types.is_dictionary(one) else one for one in kinds]
    if any(map(arrow.types.is_timestamp, kinds)):
        kinds = [one for one in kinds if not arrow.types.is_date(one)]
    try:
        schemas = [arrow.schema([(name, kind)]) for kind in kinds]
        return arrow.unify_schemas(schemas, promote_options="permissive").field(0).type
    except arrow.ArrowException:
        raise ValueError(
            f"has Parquet files in which column {quoted(name)} has the types "
            f"{listed(map(str, kinds))}; save them all with one"
        ) from None
