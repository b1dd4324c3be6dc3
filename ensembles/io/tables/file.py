"""A table's open file: its columns as values or as cells, and the `Table` that they make."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.wording import counted, in_columns, listed, on_lines, quoted
from ...data import text, times
from ...data.cells import has_text, numbers
from ...data.columns import is_declared
from ...data.numerals import common_unit, is_number
from ...data.spelling import BOOLEANS, SpelledColumns, Spelling, boolean_words
from .body import Body
from .bulk import ParsedRows, read_in_bulk
from .cells import MissingWords
from .columns import Cells, Parser
from .layout import Layout, find_layout
from .names import ColumnFinder, Expected, header_names
from .options import DELIMITER_NAMES, TableOptions
from .rows import Blocks
from .source import BLOCK_SIZE, Text
from .table import Table, kind_of
from .typed import Parquet, Sheet

_MAX_SHARED_CELLS = 50_000
_BLOCK_SIZE_PER_COLUMN = 1000
_FEW_TERMS = 8  # a value may equal the sum of fewer by chance


class TableFile:
    """A file whose layout is known, and what is learned while reading it."""

    def __init__(
        self, name: str, source: Any, options: TableOptions, model: Expected | None, form: Mapping
    ) -> None:
        self.name, self.source, self.options = name, source, options
        self.has_types = not isinstance(source, Text)
        if isinstance(source, Parquet):
            names, notes = header_names(source.header, len(source.header), True)
            self.layout = Layout(",", source.header, names, 1, {}, notes)
        else:
            given = replace(options, delimiter=",") if self.has_types else options
            self.layout = find_layout(source, given, model)
        self.names = list(self.layout.names)
        self.find = ColumnFinder(self.names).by_name_or_number
        self.kept = [self.find(one, "--keep" if model else "--groups") for one in options.keep]

        missing = MissingWords(options.missing, self.has_types)
        settled = _settled_marks(self.layout.delimiter, form)
        words = BOOLEANS if model else {}  # a data frame's booleans, once saved
        self.parser = Parser(missing, options.decimal, settled, words, day_first=options.day_first)
        self.parser.year_first = bool(options.year_first)
        self.parser.date_formats.update(form.get("dates", {}))
        self.parser.known_units.update(form.get("units", {}))
        self._categories = set[str]().union(*(model.categories.values() if model else ()))
        self.body = Body(self.layout, missing, self._categories)
        self.lines: Any = np.arange(2, source.n_lines + 1 if self.has_types else 0)
        if isinstance(source, Sheet):
            (block,) = source.rows(",", self.layout.first_line)
            self.lines = np.array(self.body.add(*block)[0], int)
            self.parser.notes += source.notes

    def sample(self, j: int) -> Cells:
        rows = self.layout.sample
        return Cells(self.names[j], [row[j] for row in rows.values()], list(rows))

    def find_decimal(self, numeric: list[int]) -> None:
        if self.parser.decimal is None and not self.has_types:
            self.parser.find_decimal(map(self.sample, numeric))
        for line, row in list(self.layout.sample.items())[:1]:
            if self.layout.header and not any(is_number(row[j]) for j in numeric):
                self.parser.second_header = line

    def typed(self, columns: Iterable[int]) -> dict[int, np.ndarray]:
        """Return those of the columns that a model can take as they are stored."""
        found = {}
        for j in columns if self.has_types and len(self.lines) else ():
            values = self.source.column(j, self.lines)
            if not has_text(values):
                kinds = (
                    {times.kind_of(np.array([one])) for one in set(values.tolist()) - {None}}
                    if values.dtype == object
                    else ()
                )
                if len(kinds) > 1:
                    continue  # read as cells, so that the odd one is named
                if values.dtype == object and text.merge_as_floats(values.tolist()):
                    continue
                if kind_of(values) == "number" and not is_declared(values):
                    values = self.parser.without_codes(numbers(values, self.names[j]).astype(float))
                found[j] = values
            elif isinstance(self.source, Parquet) and (is_declared(values) or _are_words(values)):
                values[[cell in (self.parser.missing.given or ()) for cell in values]] = None
                found[j] = values
        return found

    def has_codes(self, column: Cells) -> bool:
        """Tell whether digits name things: 007 stored as text, or more than a float can hold."""
        if any(map(text.is_code, {cell for cell in column.stored if isinstance(cell, str)})):
            return True
        return max(map(len, column.cells)) > 15 and text.merge_as_floats(column.cells)

    def read(self, numbers: set, texts: set, hint: str) -> tuple[dict[int, Any], dict[int, Cells]]:
        """Return, by index, the values of the number columns and the cells of the others."""
        values: dict[int, Any] = {}
        cells: dict[int, list[str]] = {j: [] for j in sorted({*texts, *self.kept})}
        if self.has_types:
            columns = {j: self._stored_cells(j) for j in sorted({*numbers, *cells})}
            values = {j: self.parser.numbers(columns[j], hint) for j in sorted(numbers)}
        else:
            values = self._read_text(sorted(numbers), cells, hint)
            columns = {j: Cells(self.names[j], cells[j], self.lines) for j in cells}
        if not len(self.lines):
            raise ValueError("has a header but no rows; give --no-header if that line is data")
        return values, columns

    def _stored_cells(self, j: int) -> Cells:
        values = self.source.column(j, self.lines)
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
        stored = values.tolist()
        return Cells(self.names[j], list(map(text.as_text, stored)), self.lines, stored)

    def _read_text(self, numbers: list, cells: dict[int, list[str]], hint: str) -> dict[int, Any]:
        values = {j: np.empty(self.source.n_lines + 1) for j in numbers}
        shared: dict[int, dict[str, str]] = {j: {} for j in cells}
        self.body = Body(self.layout, self.parser.missing, self._categories)  # for each pass
        line_parts, end = [self.lines[:0]], 0
        for lines, block in self._blocks(numbers, list(cells), hint):
            start, end = end, end + len(lines)
            line_parts.append(np.asarray(lines))
            for j, parsed in block.numbers.items():
                if end > len(values[j]):  # mixed line ends hide lines from the first count
                    values[j] = np.resize(values[j], 2 * end)
                values[j][start:end] = parsed
            for j, pool in shared.items():
                new = block.texts[j]  # equal cells share one string, unless few are equal
                cells[j] += map(pool.setdefault, new, new) if len(pool) < _MAX_SHARED_CELLS else new
        self.lines = np.concatenate(line_parts)
        return {j: column[:end] for j, column in values.items()}

    def _blocks(self, numbers: list, texts: list, hint: str) -> Iterator[tuple[Any, ParsedRows]]:
        names, parser, delimiter = self.names, self.parser, self.layout.delimiter
        size = max(BLOCK_SIZE, _BLOCK_SIZE_PER_COLUMN * len(names))
        blocks = Blocks(self.source.stream, delimiter, self.layout.first_line, size)
        for block in blocks:
            last = block[block.rfind("\n", 0, -1) + 1 :].replace('"', "").split(delimiter)
            may_be_plain = self.body.may_end_with(blocks.line, last)
            if may_be_plain and (
                bulk := read_in_bulk(block, delimiter, names, numbers, texts, parser)
            ):
                yield blocks.skip(block), bulk
                continue
            lines, rows = self.body.add(*blocks.split(block))
            if cells := list(zip(*rows, strict=False)):
                values = {
                    j: parser.numbers(Cells(names[j], cells[j], lines), hint) for j in numbers
                }
                yield lines, ParsedRows(values, {j: cells[j] for j in texts})

    def table(self, columns: dict, cells: dict, target: int | None, is_text: bool) -> Table:
        """Return the table, with notes that begin by saying what was understood."""
        parser, delimiter = self.parser, self.layout.delimiter
        is_data = np.ones(len(self.lines), bool)
        quantities = [column for column in columns.values() if column.dtype == float]
        about_target: dict[str, Any] = {}
        if target is not None:
            is_data, labels, values = parser.target(cells[target], is_text)
            quantities += [] if isinstance(values, str) or not is_data[-1] else [values]
        if is_data[-1] and not isinstance(self.source, Parquet) and _ends_in_sums(quantities):
            is_data[-1] = False
            self.body.skipped["the sums of the rows above"].append(self.lines[-1])
        rows: Any = slice(None) if is_data.all() else is_data
        if target is not None:
            n_rows = int(is_data.sum())
            fault_or_values = (
                f"{self.name}: {values}" if isinstance(values, str) else values[:n_rows]
            )
            about_target = {"labels": labels[:n_rows], "_values_or_fault": fault_or_values}
        percentages = [name for name, unit in parser.units.items() if unit == "%"]
        form: dict[str, Any] = {
            "delimiter": delimiter,
            "decimal": parser.decimal,
            "percentages": percentages,
        }
        form = ({} if self.has_types else form) | {"dates": parser.date_formats}
        units = {name: unit for name, unit in parser.units.items() if unit not in ("", "%")}
        form |= {"units": units} if units else {}
        target_name = None if target is None else self.names[target]
        spelling = Spelling(
            file_names=self.layout.names,
            target=target_name,
            booleans=boolean_words(about_target.get("labels", ())),
            missing=None if self.options.missing is None else tuple(self.options.missing),
            delimiter=None if self.has_types else delimiter,
            decimal=parser.decimal,
            percentages=None if self.has_types and not percentages else tuple(percentages),
            dates=dict(parser.date_formats),
            units=units,
        )
        table = Table(
            names=self.layout.names,
            columns=SpelledColumns({name: one[rows] for name, one in columns.items()}, spelling),
            lines=self.lines[rows],
            notes=(),
            decimal=parser.decimal or ".",
            target=target_name,
            kept={self.layout.names[j]: np.array(cells[j].cells, object)[rows] for j in self.kept},
            form=form,
            **about_target,
        )
        return replace(
            table, notes=(*self._understood(table, percentages), *self.layout.notes, *parser.notes)
        )

    def _understood(self, table: Table, percentages: list[str]) -> Iterator[str]:
        parser, delimiter = self.parser, self.layout.delimiter
        said = ["header" if self.layout.header else "no header", self.source.origin]
        if not self.has_types:
            separated = f"{DELIMITER_NAMES.get(delimiter, repr(delimiter))}-separated"
            said[:0] = [separated, f"decimal {'comma' if table.decimal == ',' else 'point'}"]
        summary = (
            f"read {counted(table.n_rows, 'row')} and {counted(len(table.columns), 'feature')}"
        )
        if table.target is not None:
            summary += f", with the target {quoted(table.target)}"
        yield f"{summary} ({', '.join(said)})"
        kinds = table.kinds
        for kind, noun in ({"text": "text"} | times.KINDS).items():
            if which := [name for name in kinds if kinds[name] == kind]:
                yield f"{noun} in {in_columns(which)}"
        for name, form in parser.date_formats.items():
            if form and not form.startswith("%Y"):
                yield f"column {quoted(name)} has its dates as {form}"
        if percentages:
            yield f"percentages, so that 50% is 0.5, in {in_columns(percentages)}"
        for name, unit in parser.known_units.items():
            if parser.units.get(name) == unit and unit[-1].isalpha():
                yield f"column {quoted(name)} holds numbers in {unit}"
        if n_missing := table.missing_cells:
            words = sorted({gap.strip() for gap in parser.gaps_in_text.union(parser.gaps)} - {""})
            spelled = f"; {listed(words)} read as missing" if words else ""
            yield counted(n_missing, "missing cell") + spelled
        if parser.grouped:
            cell, value = parser.grouped
            yield f"thousands are set off, so {quoted(cell)} is {value:.15g}"
        for kind, lines in self.body.skipped.items():
            if lines and kind != "empty rows":
                yield f"skipped {kind} on {on_lines(lines)}"
        if self.body.run_on:
            yield f"quoted cells run on past the end of {on_lines(self.body.run_on)}"


def _are_words(values: np.ndarray) -> bool:
    """Tell whether a model would take this text as categories."""
    distinct = sorted(set(values.tolist()) - {None})
    if text.unread_quantity(distinct) or common_unit(distinct):
        return False
    return text.kind_of_text("", distinct) is None


@np.errstate(over="ignore", invalid="ignore")
def _ends_in_sums(columns: list[np.ndarray]) -> bool:
    """Tell whether the last row holds the sums of most columns, whatever it is called."""
    filled = [column for column in columns[-50:] if not np.isnan(column[-1])]
    sums = [one for one in filled if abs(np.nansum(one[:-1]) - one[-1]) < 1e-6 * abs(one[-1])]
    return 2 * sum((np.abs(one) > 0).sum() > _FEW_TERMS for one in sums) >= len(filled) > 0


def _settled_marks(delimiter: str, fitted: Mapping[str, Any]) -> str:
    """The marks that set off decimals even in 1.234 or 1,234, given the form of the fit's table."""
    mark = fitted.get("decimal") or ""
    if fitted.get("delimiter") != delimiter and (delimiter, mark) in [(";", "."), (",", ",")]:
        mark = ""  # this file comes from a place with the other habit
    return mark + "." if delimiter == "," else mark
