"""Workbooks and Parquet files become CSV, so that one reader gives all the same meaning."""

import csv
import datetime
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import IO, Any

from ...base.wording import listed, quoted
from .options import check_shape

WORKBOOK, PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"


def write_csv(
    file: IO[bytes], start: bytes, sheet: str | None, out: IO[str]
) -> tuple[int, str, dict[int, int]]:
    """Give the number of lines, their origin, and by column the last line that is not text."""
    file.seek(0)
    origin = "Parquet" if start.startswith(PARQUET) else "workbook"
    rows = _parquet_rows(file) if origin == "Parquet" else _sheet_rows(file, sheet)
    writer, line = csv.writer(out, lineterminator="\n"), 0
    last_typed: dict[int, int] = {}
    for row in rows:
        cells = list(map(_as_text, row))
        writer.writerow(cells)
        line += 1 + "".join(cells).count("\n")
        last_typed |= {j: line for j, cell in enumerate(row) if not isinstance(cell, str | None)}
    return line, origin, last_typed


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):  # some programs store Parquet's text so
        cell = cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell).replace("\r\n", "\n").replace("\r", "\n")


def _library(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        hint = f"pip install 'theta-ensembles[{extra}]'"
        raise ImportError(f"reading this file needs {name}: {hint}") from None


def _sheet_rows(file: IO[bytes], name: str | None) -> Iterator[Sequence[Any]]:
    calamine = _library("python_calamine", "excel")
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise ValueError(f"has no sheet {quoted(name)}, only {listed(book.sheet_names, 20)}")
        sheets = map(book.get_sheet_by_name, book.sheet_names if name is None else [name])
        filled = [sheet for sheet in sheets if sheet.height]
    except calamine.CalamineError as error:
        causes = "a zip archive, or a workbook that is damaged, locked or too large"
        raise ValueError(f"is {causes} ({error})") from None
    if len(filled) > 1:
        names = listed([sheet.name for sheet in filled], 20)
        raise ValueError(f"has data in the sheets {names}; choose one with --sheet")
    for sheet in filled:
        check_shape(sheet.total_height, sheet.total_width)
        yield from sheet.to_python(skip_empty_area=False)


def _parquet_rows(file: IO[bytes]) -> Iterator[Sequence[Any]]:
    arrow = _library("pyarrow", "parquet")
    try:
        table = import_module("pyarrow.parquet").ParquetFile(file)
        schema = table.schema_arrow
        check_shape(table.metadata.num_rows, len(schema))
        # pandas stores its index last, where it would be the target. In CSV it comes first.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(schema)), key=lambda j: schema[j].name not in index)
        yield [schema[j].name.replace("__index_level_0__", "") for j in order]
        for batch in table.iter_batches(1 + 100_000 // len(order)):
            yield from zip(*(batch[j].to_pylist() for j in order), strict=True)
    except (arrow.ArrowException, OSError, OverflowError) as error:
        raise ValueError(f"is a damaged Parquet file ({error})") from None
