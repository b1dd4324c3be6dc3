"""The two ways to read a table: to learn from it, and to predict its rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.wording import counted, in_columns, listed, on_lines, quoted
from .bulk import ParsedRows, read_in_bulk
from .cells import MissingWords, is_number, to_number
from .columns import AS_TEXT, Cells, Parser
from .layout import find_layout
from .names import ID_NAME, ROW_NAMES, ColumnFinder, Expected
from .options import DELIMITER_NAMES, TableOptions
from .source import Source, Text, open_text, source_name
from .table import Table, is_missing

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt|average|mean):?\s*", re.IGNORECASE)
_MAX_SHARED_CELLS = 50_000


def read_table(source: Source, options: TableOptions | None = None) -> Table:
    """Read a table of features and a target from a path, a binary file or "-" (standard input).

    Rows without a target are left out and reported. Whatever is unreadable or ambiguous raises a
    one-line ValueError that names the file, the place and the flag that settles it.
    """
    with _opened(source, options, None, {}) as file:
        names, options, parser = file.names, file.options, file.parser
        dropped = {file.find(column, "--drop") for column in options.drop}
        as_text = {file.find(column, "--text") for column in options.text}
        usable = [j for j, name in enumerate(names) if j not in dropped and name != ROW_NAMES]
        usable = [j for j in usable if j not in file.kept]
        target = usable[-1] if usable else 0
        if options.target is not None:
            target = file.find(options.target, "--target")
        if usable and target in dropped:
            raise ValueError(f"column {quoted(names[target])} is given to --target and --drop")
        features = [j for j in usable if j != target]
        stored_as_text = file.stored_as_text()

        numeric = {*features, target} - as_text
        numeric = {j for j in numeric if parser.missing.mostly_values(file.sample(j).cells[:100])}
        for j in sorted(numeric & stored_as_text):
            if any(map(is_number, file.sample(j).cells)):
                parser.notes.append(
                    f"column {quoted(names[j])} has numbers stored as text, which are read as "
                    "categories; if they are quantities, store them as numbers"
                )
        numeric -= stored_as_text
        file.find_decimal(sorted(numeric))
        # Columns that start with numbers alone are parsed at once; the others wait as cells.
        numbers = {
            j for j in numeric - {target} if not np.isinf(parser.parse(file.sample(j))).any()
        }
        values, cells = file.read(numbers, {*features, target} - numbers, AS_TEXT)
        for j in sorted(cells.keys() & features):
            if j in as_text:
                values[j] = parser.text(cells[j])
            else:
                values[j] = parser.feature(cells[j], j in stored_as_text)
        columns = {names[j]: values.pop(j) for j in features}

        empty = [name for name, column in columns.items() if is_missing(column).all()]
        unnamed = {names[j] for j in features if file.layout.header and not file.layout.header[j]}
        for name in unnamed.intersection(empty):
            del columns[name]
        if not columns:
            hint = "keep more" if len(names) > 1 else "give the --delimiter between its cells"
            if len(names) == 1 and file.layout.delimiter in names[0]:
                hint = "remove the quotes around its whole lines"
            problem = f"needs a target and at least one feature, but has {in_columns(names)}"
            raise ValueError(f"{problem}; {hint}")
        ids = [name for name in columns if _looks_like_id(name, columns[name], name == names[0])]
        for remark, which in [
            ("every cell is missing in", [name for name in empty if name in columns]),
            (
                "without a name, but kept unless given to --drop:",
                [*filter(unnamed.__contains__, columns)],
            ),
            ("like an id, and better left out with --drop:", ids),
        ]:
            if which:
                parser.notes.append(f"{remark} {in_columns(which)}")
        if names[0] == ROW_NAMES and target != 0:
            parser.notes.append("set aside the row names in column 1")
        table = file.table(columns, cells, target, target in as_text | stored_as_text)
        return replace(table, id_columns=tuple(ids))


def read_features(
    source: Source,
    kinds: Mapping[str, str],
    options: TableOptions | None = None,
    *,
    fitted_names: Sequence[str] | None = None,
    fitted_target: str | None = None,
    fitted_decimal: str | None = None,
    fitted_form: Mapping[str, Any] | None = None,
    categories: Mapping[str, Collection[str]] | None = None,
    with_target: bool = False,
) -> Table:
    """Read the columns that a model needs, and ignore all others.

    ``kinds`` maps each feature's name to "number", "date" or "text", and orders the result.
    The ``names``, ``target``, ``decimal`` and ``form`` of the `Table` that the model was fitted
    on, and its ``categories`` by name, settle what this file leaves open. ``with_target`` reads
    the target too; without it the options ``target``, ``text`` and ``drop`` play no part.
    """
    if not kinds or not all(
        isinstance(name, str) and kind in ("number", "date", "text") for name, kind in kinds.items()
    ):
        raise ValueError("kinds must map at least one column name to 'number', 'date' or 'text'")
    expected = Expected(kinds, fitted_names, fitted_target, categories or {})
    with _opened(source, options, expected, fitted_form or {"decimal": fitted_decimal}) as file:
        places, by_name = expected.locate(file.names, file.layout.header is not None)
        notes, used = file.parser.notes, set(places.values())
        if not by_name:
            positions = listed((j + 1 for j in places.values()), 20)
            notes.append(f"matched the model's features by position, to columns {positions}")
        target = _find_target(file, expected, used, by_name) if with_target else None
        for name, j in places.items():
            file.names[j] = name  # as the model spells it
        numbers = {j for name, j in places.items() if kinds[name] == "number"}
        file.find_decimal(sorted(numbers))
        values, cells = file.read(numbers, (used - numbers | {target}) - {None}, "")
        for name, j in places.items():
            if kinds[name] == "date":
                values[j] = file.parser.dates(cells[j], "")
            elif kinds[name] == "text":
                values[j] = file.parser.text(cells[j])
        if empty := [line for line in file.skipped["empty rows"] if line < file.lines[-1]]:
            notes.append(f"no data, and so no prediction, on {on_lines(empty)}")
        if ignored := sorted(set(range(len(file.names))) - values.keys() - cells.keys()):
            notes.append(f"ignored {in_columns([file.names[j] for j in ignored])}")
        return file.table({name: values[j] for name, j in places.items()}, cells, target, False)


class _File:
    """A table's file whose layout is known, and what is learned while reading it."""

    def __init__(
        self, name: str, text: Text, options: TableOptions, model: Expected | None, form: Mapping
    ) -> None:
        if text.last_typed is not None:
            options = replace(options, delimiter=",", decimal=".")
        if text.origin == "Parquet":
            options = replace(options, header=True, skip_lines=0)
        self.name, self.text, self.options = name, text, options
        self.layout = find_layout(text, options, model)
        self.names, delimiter = list(self.layout.names), self.layout.delimiter
        self.find = ColumnFinder(self.names).by_name_or_number
        self.kept = [
            self.find(column, "--keep" if model else "--groups") for column in options.keep
        ]
        self.skipped: dict[str, list[int]] = defaultdict(list)
        settled = _settled_marks(delimiter, form)
        words = {"false": 0.0, "true": 1.0} if model else {}  # a data frame's booleans, once saved
        self.parser = Parser(MissingWords(options.missing), options.decimal, settled, words)

    def sample(self, j: int) -> Cells:
        rows = self.layout.sample
        return Cells(self.names[j], [row[j] for row in rows.values()], list(rows))

    def stored_as_text(self) -> set[int]:
        """Return the columns of a workbook or Parquet file that hold nothing else."""
        typed, first = self.text.last_typed, min(self.layout.sample, default=0)
        return {j for j in range(len(self.names)) if typed is not None and typed.get(j, 0) < first}

    def find_decimal(self, numeric: list[int]) -> None:
        if self.parser.decimal is None:
            self.parser.find_decimal(map(self.sample, numeric))
        for line, row in list(self.layout.sample.items())[:1]:
            if self.layout.header and not any(is_number(row[j]) for j in numeric):
                self.parser.second_header = line

    def read(self, numbers: set, texts: set, hint: str) -> tuple[dict[int, Any], dict[int, Cells]]:
        """By index, the values of the number columns and the cells of the others."""
        values = {j: np.empty(self.text.n_lines + 1) for j in sorted(numbers)}
        cells: dict[int, list[str]] = {j: [] for j in sorted({*texts, *self.kept})}
        shared: dict[int, dict[str, str]] = {j: {} for j in cells}
        line_parts, end = [], 0
        for lines, block in self._blocks(list(values), list(cells), hint):
            start, end = end, end + len(lines)
            line_parts.append(np.array(lines))
            for j, parsed in block.numbers.items():
                if end > len(values[j]):  # mixed line ends hide lines from the first count
                    values[j] = np.resize(values[j], 2 * end)
                values[j][start:end] = parsed
            for j, pool in shared.items():
                new = block.texts[j]  # equal cells share one string, unless few are equal
                cells[j] += map(pool.setdefault, new, new) if len(pool) < _MAX_SHARED_CELLS else new
        if not end:
            raise ValueError("has a header but no rows; give --no-header if that line is data")
        self.lines: Any = np.concatenate(line_parts)
        for kind, lines in self.skipped.items():
            if lines and kind != "empty rows":
                self.parser.notes.append(f"skipped {kind} on {on_lines(lines)}")
        for texts_j in cells.values():
            if end > 2 and _TOTAL.fullmatch(texts_j[-1]) and texts_j.count(texts_j[-1]) == 1:
                total = f"line {self.lines[-1]} says {quoted(texts_j[-1])}"
                self.parser.notes.append(f"{total}; remove it if it is no row of data")
        if self.layout.run_on:
            self.parser.notes.append(
                f"quoted cells run on past the end of {on_lines(self.layout.run_on)}"
            )
        values = {j: column[:end] for j, column in values.items()}
        return values, {j: Cells(self.names[j], cells[j], self.lines) for j in cells}

    def _blocks(
        self, numbers: list, texts: list, hint: str
    ) -> Iterator[tuple[list[int], ParsedRows]]:
        names, parser = self.names, self.parser

        def in_bulk(text: str) -> ParsedRows | None:
            return read_in_bulk(text, self.layout.delimiter, names, numbers, texts, parser)

        for lines, rows in self.layout.data(self.text, self.skipped, in_bulk):
            if isinstance(rows, ParsedRows):
                yield lines, rows
                continue
            cells = list(zip(*rows, strict=False))
            values = {j: parser.numbers(Cells(names[j], cells[j], lines), hint) for j in numbers}
            yield lines, ParsedRows(values, {j: cells[j] for j in texts})

    def table(self, columns: dict, cells: dict, target: int | None, is_text: bool) -> Table:
        """Return the table, with notes that begin by saying what was understood."""
        parser, delimiter = self.parser, self.layout.delimiter
        rows: Any = slice(None)
        about_target: dict[str, Any] = {}
        if target is not None:
            present, labels, values = parser.target(cells[target], is_text)
            rows = rows if present.all() else present
            values = f"{self.name}: {values}" if isinstance(values, str) else values
            about_target = {
                "target": self.names[target],
                "labels": labels,
                "_values_or_fault": values,
            }
        percentages = [name for name, is_percent in parser.is_percent.items() if is_percent]
        is_converted = self.text.last_typed is not None
        form = {"delimiter": delimiter, "decimal": parser.decimal, "encoding": self.text.origin}
        table = Table(
            names=self.layout.names,
            columns={name: column[rows] for name, column in columns.items()},
            lines=self.lines[rows],
            notes=(),
            decimal=parser.decimal or ".",
            kept={self.layout.names[j]: np.array(cells[j].cells, object)[rows] for j in self.kept},
            form={} if is_converted else form | {"percentages": percentages},
            **about_target,
        )

        said = ["header" if self.layout.header else "no header", self.text.origin]
        if not is_converted:
            separated = f"{DELIMITER_NAMES.get(delimiter, repr(delimiter))}-separated"
            said[:0] = [separated, f"decimal {'comma' if table.decimal == ',' else 'point'}"]
        summary = f"read {counted(table.n_rows, 'row')} and {counted(len(columns), 'feature')}"
        if table.target is not None:
            summary += f", with the target {quoted(table.target)}"
        notes = [f"{summary} ({', '.join(said)})"]
        for kind, noun in [("text", "text"), ("date", "dates")]:
            if which := [name for name, found in table.kinds.items() if found == kind]:
                notes.append(f"{noun} in {in_columns(which)}")
        if percentages:
            notes.append(f"percentages, so that 50% is 0.5, in {in_columns(percentages)}")
        if n_missing := table.missing_cells:
            words = sorted({gap.strip() for gap in parser.gaps_in_text.union(parser.gaps)} - {""})
            spelled = f"; {listed(words)} read as missing" if words else ""
            notes.append(counted(n_missing, "missing cell") + spelled)
        if parser.grouped:
            value = to_number(parser.grouped, table.decimal)[0]
            notes.append(f"thousands are set off, so {quoted(parser.grouped)} is {value:.15g}")
        return replace(table, notes=(*notes, *self.layout.notes, *parser.notes))


@contextmanager
def _opened(
    source: Source, options: TableOptions | None, model: Expected | None, form: Mapping
) -> Iterator[_File]:
    """Every error within gets the file's name."""
    if not isinstance(options, TableOptions | None):
        raise TypeError(f"options must be a TableOptions, not {type(options).__name__}")
    name, options = source_name(source), options or TableOptions()
    fitted = form.get("encoding") or "utf"
    legacy = "cp1252" if fitted.lower().startswith("utf") else fitted
    try:
        with ExitStack() as stack:
            yield _File(name, open_text(source, options, legacy, stack), options, model, form)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _settled_marks(delimiter: str, fitted: Mapping[str, Any]) -> str:
    """The marks that set off decimals even in 1.234 or 1,234, given the form of the fit's table."""
    mark = fitted.get("decimal") or ""
    if fitted.get("delimiter") != delimiter and (delimiter, mark) in [(";", "."), (",", ",")]:
        mark = ""  # this file comes from a place with the other habit
    return mark + "." if delimiter == "," else mark


def _find_target(file: _File, model: Expected, features: set[int], by_name: bool) -> int:
    """As the option says, else as in the fit's table, else the only column that is left."""
    others = [j for j, name in enumerate(file.names) if j not in features and name != ROW_NAMES]
    found = others[0] if len(others) == 1 else None
    if file.options.target is not None:
        found = file.find(file.options.target, "--target")
    elif model.target and by_name:
        found = ColumnFinder(file.names).by_name(model.target)
    elif model.file_names and len(model.file_names) == len(file.names):
        found = found if by_name else model.file_names.index(model.target or "")
    if found is None or found in features:
        known = f" {quoted(model.target)}" if model.target and by_name else ""
        raise ValueError(f"lacks the target{known} beside the features; name it with --target")
    return found


def _looks_like_id(name: str, values: np.ndarray, is_first: bool) -> bool:
    """Tell whether a column seems to name rows rather than describe them."""
    values, is_text = values[:5000], values.dtype == object
    if len(values) < 5 or not (is_text or (values.dtype == float and (values % 1 == 0).all())):
        return False
    distinct = len(set(values.tolist())) / len(values)
    if ID_NAME.search(name):
        return distinct > 0.5
    counts = not is_text and (np.diff(values) == 1).all()
    return bool(counts) or ((is_text or is_first) and len(values) >= 20 and distinct >= 0.9)
