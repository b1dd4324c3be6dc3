"""The two ways to read a table: to learn from it, and to predict its rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from .body import read_body
from .cells import MissingWords, NumberFormat, find_decimal, is_number
from .columns import AS_TEXT, Cells
from .layout import Layout, find_layout
from .names import ColumnFinder, Expected
from .options import DELIMITER_NAMES, TableOptions
from .remarks import looks_like_id, total_remarks
from .source import Source, Text, open_text, source_name
from .table import Table, count_missing
from .wording import counted, listed, on_lines, quoted


def read_table(source: Source, options: TableOptions | None = None) -> Table:
    """Read a table of features and a target from a path, a binary file or "-" (standard input).

    Rows without a target are left out and reported. Whatever is unreadable or ambiguous raises a
    one-line ValueError that names the file, the place and the flag that settles it.
    """
    with _opened(source, options, None) as (text, layout, options):
        names = layout.names
        target, features, forced_text = _choose_columns(layout, options)
        missing = MissingWords(options.missing)
        undecided = [index for index in features if index not in forced_text]
        numeric = [
            index
            for index in [*undecided, *({target} - forced_text)]
            if missing.mostly_numbers(layout.column(index)[:100])
        ]
        number_format = _number_format(layout, numeric, options)
        # Columns that start with numbers alone are parsed at once; the others wait as cells.
        numbers = [
            index
            for index in numeric
            if index != target and not np.isinf(number_format.parse(layout.column(index))).any()
        ]
        texts = sorted({*features, target}.difference(numbers))
        body = read_body(text, layout, numbers, texts, number_format, AS_TEXT)
        notes = body.notes + total_remarks(body.texts, body.lines[-1])

        columns = {}
        for index in features:
            if index in body.numbers:
                columns[names[index]] = body.numbers.pop(index)
                continue
            cells = Cells(names[index], body.texts.pop(index), body.lines, number_format)
            columns[names[index]] = cells.as_text() if index in forced_text else cells.as_found()
            notes += cells.notes
        cells = Cells(names[target], body.texts.pop(target), body.lines, number_format)
        kept, labels, values = cells.as_target(target in forced_text)
        notes += cells.notes
        if not kept.all():
            for name in columns:
                columns[name] = columns[name][kept]

        empty = [name for name, column in columns.items() if count_missing(column) == len(column)]
        unnamed = {names[index] for index in layout.unnamed}
        for name in unnamed.intersection(empty):
            del columns[name]
        if not columns:
            raise _no_features(layout)
        ids = [name for name in columns if looks_like_id(name, columns[name], name == names[0])]
        if empty := [name for name in empty if name in columns]:
            notes.append(f"every cell is missing in {_columns(empty)}")
        if nameless := [name for name in columns if name in unnamed]:
            notes.append(f"without a name, but kept unless given to --drop: {_columns(nameless)}")
        if layout.has_row_names and target != 0:
            notes.append("set aside the row names in column 1")
        if ids:
            notes.append(f"like an id, and better left out with --drop: {_columns(ids)}")
        table = _table(text, layout, number_format, columns, body.lines[kept], notes, names[target])
        if isinstance(values, str):
            values = f"{source_name(source)}: {values}"
        return replace(table, labels=labels, id_columns=tuple(ids), _values_or_fault=values)


def read_features(
    source: Source,
    kinds: Mapping[str, str],
    options: TableOptions | None = None,
    *,
    fitted_names: Sequence[str] | None = None,
    fitted_target: str | None = None,
    fitted_decimal: str | None = None,
) -> Table:
    """Read the columns that a model needs, and ignore all others.

    ``kinds`` maps each feature's name to "number" or "text"; the result's ``columns`` has these
    names in this order. A header's names may come in any order. A file without a header must
    hold just the features in order or, given the ``names`` and ``target`` of the `Table` that
    the model was fitted on, that table's columns with or without the target.
    If that table's ``decimal`` was a comma, `1.234` is a doubt and not simply a fraction.
    The options ``target``, ``text`` and ``drop`` play no part.
    """
    if not kinds or not all(
        isinstance(name, str) and kind in ("number", "text") for name, kind in kinds.items()
    ):
        raise ValueError("kinds must map at least one column name to 'number' or 'text'")
    expected = Expected(kinds, fitted_names, fitted_target)
    with _opened(source, options, expected) as (text, layout, options):
        places, notes = expected.locate(layout.names, layout.has_header)
        numbers = [index for name, index in places.items() if kinds[name] == "number"]
        texts = [index for name, index in places.items() if kinds[name] == "text"]
        number_format = _number_format(layout, numbers, options, fitted_decimal)
        number_format.words = {"false": 0.0, "true": 1.0}  # a data frame's booleans, once saved
        first_line = text.next_line if layout.has_header else (options.skip_lines or 0) + 1
        body = read_body(text, layout, numbers, texts, number_format, "")
        notes += body.notes
        columns = {}
        for name, index in places.items():
            if index in body.numbers:
                columns[name] = body.numbers[index]
            else:
                cells = Cells(name, body.texts.pop(index), body.lines, number_format)
                columns[name] = cells.as_text()
                notes += cells.notes
        if skipped := body.lines_without_data(first_line):
            notes.append(f"no data, and so no prediction, on {on_lines(skipped)}")
        used = set(places.values())
        if ignored := [name for index, name in enumerate(layout.names) if index not in used]:
            notes.append(f"ignored {_columns(ignored)}")
        return _table(text, layout, number_format, columns, body.lines, notes, None)


@contextmanager
def _opened(
    source: Source, options: TableOptions | None, expected: Expected | None
) -> Iterator[tuple[Text, Layout, TableOptions]]:
    """The text at its first row of data. Every error within gets the file's name."""
    if not isinstance(options, TableOptions | None):
        raise TypeError(f"options must be a TableOptions, not {type(options).__name__}")
    options = options or TableOptions()
    name = source_name(source)
    try:
        with open_text(source, options.encoding) as text:
            yield text, find_layout(text, options, expected), options
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _choose_columns(layout: Layout, options: TableOptions) -> tuple[int, list[int], set[int]]:
    """The indices of the target, of the features, and of columns that must be text."""
    find = ColumnFinder(layout.names).by_name_or_number
    dropped = {find(column, "--drop") for column in options.drop}
    text = {find(column, "--text") for column in options.text}
    kept = [
        index for index in range(layout.has_row_names, len(layout.names)) if index not in dropped
    ]
    if not kept:
        raise _no_features(layout)
    target = kept[-1] if options.target is None else find(options.target, "--target")
    if target in dropped:
        raise ValueError(f"column {quoted(layout.names[target])} is given to --target and --drop")
    if kept == [target]:
        raise _no_features(layout)
    return target, [index for index in kept if index != target], text


def _no_features(layout: Layout) -> ValueError:
    if len(layout.names) > 1:
        mend = "keep more"
    elif layout.delimiter in layout.names[0]:
        mend = "remove the quotes around its whole lines"
    else:
        mend = "give the --delimiter between its cells"
    return ValueError(
        f"needs a target and at least one feature, but has {_columns(layout.names)}; {mend}"
    )


def _number_format(
    layout: Layout, numeric: Sequence[int], options: TableOptions, fitted_decimal: str | None = None
) -> NumberFormat:
    cells = (
        (row.line, layout.names[index], row.cells[index])
        for index in numeric
        for row in layout.sample
    )
    # Semicolons, or the table of the fit, show a locale with decimal commas.
    points_may_group = layout.delimiter == ";" or (
        fitted_decimal == "," and layout.delimiter != ","
    )
    decimal = options.decimal or find_decimal(cells, points_may_group)
    return NumberFormat(decimal, MissingWords(options.missing), _second_header(layout, numeric))


def _second_header(layout: Layout, numeric: Sequence[int]) -> int | None:
    """The line below the header, if it has no number and so may hold names or units."""
    if not (layout.has_header and layout.sample):
        return None
    row = layout.sample[0]
    return None if any(is_number(row.cells[index]) for index in numeric) else row.line


def _columns(names: Sequence[str]) -> str:
    return f"column{'' if len(names) == 1 else 's'} {listed(names)}"


def _table(
    text: Text,
    layout: Layout,
    number_format: NumberFormat,
    columns: dict[str, np.ndarray],
    lines: np.ndarray,
    remarks: list[str],
    target: str | None,
) -> Table:
    """The table, with notes that begin by saying what was understood."""
    form = [
        f"{DELIMITER_NAMES.get(layout.delimiter, repr(layout.delimiter))}-separated",
        f"decimal {'comma' if number_format.decimal == ',' else 'point'}",
        "header" if layout.has_header else "no header",
        text.encoding,
    ]
    summary = f"read {counted(len(lines), 'row')} and {counted(len(columns), 'feature')}"
    if target is not None:
        summary += f", with the target {quoted(target)}"
    notes = [f"{summary} ({', '.join(form)})"]
    if texts := [name for name, column in columns.items() if column.dtype == object]:
        notes.append(f"text in {_columns(texts)}")
    if n_missing := sum(map(count_missing, columns.values())):
        words = {gap.strip() for gap in number_format.gaps_seen | number_format.gaps_in_text} - {""}
        spelled = f"; {listed(sorted(words))} read as missing" if words else ""
        notes.append(counted(n_missing, "missing cell") + spelled)
    if number_format.grouped_example:
        cell, value = number_format.grouped_example
        notes.append(f"thousands are set off, so {quoted(cell)} is {value:.15g} (see --decimal)")
    return Table(
        names=layout.names,
        columns=columns,
        lines=lines,
        notes=(*notes, *layout.notes, *remarks),
        decimal=number_format.decimal,
        target=target,
    )
