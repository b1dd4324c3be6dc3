"""The two ways to read a table: to learn from it, and to predict its rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.wording import in_columns, listed, on_lines, quoted
from ...data import times
from ...data.text import EXACT_INTEGERS
from .columns import AS_TEXT, Cells
from .file import TableFile
from .ids import doubts, is_id
from .names import ROW_NAMES, ColumnFinder, Expected
from .options import GIVE_ENCODING, TableOptions
from .source import Source, open_source, source_name
from .table import Table, is_missing, kind_of

_KINDS = ("number", "text", *times.KINDS)


def read_table(source: Source, options: TableOptions | None = None) -> Table:
    """Read a table of features and a target.

    Rows without a target are left out and reported. Whatever is unreadable or ambiguous raises a
    one-line ValueError that names the file, the place and the flag that settles it. Each
    flag is a field of `TableOptions`.

    Parameters
    ----------
    source
        A path, a binary file, or "-" for standard input.
    options
        What the file does not settle by itself.

    Returns
    -------
    Table
        Its `columns` can be an estimator's `X`, and `target_of` gives the `y`.

    Examples
    --------
    >>> import io, os
    >>> from ensembles.io.tables import read_table
    >>> lines = ["weight;fruit", "1,5;melon", "0,2;pear", "0,3;pear"]
    >>> table = read_table(io.BytesIO(os.linesep.join(lines).encode()))
    >>> table.target, table.columns["weight"].tolist()
    ('fruit', [1.5, 0.2, 0.3])
    """
    with _opened(source, options, None, {}) as file:
        names, options, parser = file.names, file.options, file.parser
        dropped = {file.find(column, "--drop") for column in options.drop}
        insisted = {file.find(column, "--feature") for column in options.feature}
        as_text = {file.find(column, "--text") for column in options.text}
        index = getattr(file.source, "pandas_index", ())
        aside = {j for j, name in enumerate(names) if name == ROW_NAMES or name in index}
        unused = (aside.union(file.layout.beside) - insisted).union(dropped, file.kept)
        usable = [j for j in range(len(names)) if j not in unused]
        target = usable[-1] if usable else 0
        if options.target is not None:
            target = file.find(options.target, "--target")
        if usable and target in dropped:
            raise ValueError(f"column {quoted(names[target])} is given to --target and --drop")
        features = [j for j in usable if j != target]
        values, cells = _read_columns(file, set(features), target, as_text)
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
        wanted = {names[j] for j in insisted | as_text}
        ids = [name for name in columns if name not in wanted and is_id(name, columns[name])]
        ids = ids if len(ids) < len(columns) else []
        columns = {name: column for name, column in columns.items() if name not in ids}
        for remark, which in [
            ("every cell is missing in", [name for name in empty if name in columns]),
            ("without a name, but kept unless given to --drop:", sorted(unnamed & columns.keys())),
            ("set aside as an id, unless given to --feature:", ids),
            ("set aside the row names in", [names[j] for j in sorted(aside - insisted - {target})]),
            ("passed over remarks beside the table, in", [names[j] for j in file.layout.beside]),
        ]:
            if which:
                parser.notes.append(f"{remark} {in_columns(which)}")
        is_text = target in as_text or file.has_codes(cells[target])
        table = file.table(columns, cells, target, is_text)
        _refuse_subtotals(table, wanted)
        return replace(table, id_columns=tuple(ids), notes=(*table.notes, *doubts(table, wanted)))


def _read_columns(
    file: TableFile, features: set[int], target: int, as_text: set[int]
) -> tuple[dict[int, np.ndarray], dict[int, Cells]]:
    """Return the features' values, and the cells of the target and of what is kept."""
    parser, typed = file.parser, file.typed(features - as_text)
    numeric = {*features, target} - as_text
    numeric = {j for j in numeric if parser.missing.mostly_values(file.sample(j).cells[:100])}
    file.find_decimal(sorted(numeric))
    # Columns that start with numbers alone are parsed at once; the others wait as cells.
    numeric = set() if file.has_types else numeric - {target}
    numbers = {j for j in numeric if not np.isinf(parser.parse(file.sample(j))).any()}
    texts = {*features, target} - numbers - typed.keys()
    values, cells = file.read(numbers, texts, AS_TEXT)
    # Only their digits can tell whether such numbers are codes, which must stay apart.
    if long := {j for j in numbers if (np.abs(values[j]) >= EXACT_INTEGERS).any()}:
        values, cells = file.read(numbers - long, texts | long, AS_TEXT)
    for j in sorted(cells.keys() & features):
        is_text = j in as_text or file.has_codes(cells[j])
        values[j] = parser.text(cells[j]) if is_text else parser.feature(cells[j])
    return values | typed, cells


def _refuse_subtotals(table: Table, wanted: Collection[str]) -> None:
    """Refuse a row within the table that says "total", and whose target sums those above it."""
    for name, column in table.columns.items() if table.target_is_numeric else ():
        if column.dtype != object or name in wanted:
            continue
        totals = {cell for cell in set(column.tolist()) if "total" in str(cell).lower()}
        row = next(i for i, cell in enumerate(column) if cell in totals) if totals else 0
        y = table.target_values()
        if np.count_nonzero(y[:row]) > 1 and np.isclose(y[:row].sum(), y[row]):
            raise ValueError(
                f"line {table.lines[row]} holds a subtotal, {quoted(column[row])}; remove such "
                f"rows, or give --text {quoted(name)} if they are data"
            )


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

    With a fitted model at hand, `read_for_model` fills in these arguments.

    Parameters
    ----------
    source, options
        As for `read_table`.
    kinds
        Maps each feature's name to its kind, as in `Table.kinds`, and orders the result.
    fitted_names, fitted_target, fitted_decimal, fitted_form
        The `names`, `target`, `decimal` and `form` of the `Table` that the model was fitted on.
        They settle what this file leaves open.
    categories
        That table's categories, by the column's name, to the same end.
    with_target
        Whether to read the target too. Without it the options `target`, `text` and `drop` play no
        part.

    Returns
    -------
    Table
        Its `columns` are those of `kinds`, and its `notes` say which others were ignored.
    """
    if not kinds or not all(isinstance(one, str) and kinds[one] in _KINDS for one in kinds):
        raise ValueError(f"kinds must map at least one column name to one of {listed(_KINDS)}")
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
        typed = file.typed(used)
        typed = {
            j: column for j, column in typed.items() if kind_of(column) == kinds[file.names[j]]
        }
        numbers = {j for name, j in places.items() if kinds[name] == "number"} - typed.keys()
        file.find_decimal(sorted(numbers))
        values, cells = file.read(numbers, (used - numbers - typed.keys() | {target}) - {None}, "")
        values |= typed
        for j in sorted(used - values.keys()):
            kind, parser = kinds[file.names[j]], file.parser
            values[j] = (
                parser.text(cells[j]) if kind == "text" else parser.times(cells[j], kind, "")
            )
        if empty := [line for line in file.body.skipped["empty rows"] if line < file.lines[-1]]:
            notes.append(f"no data, and so no prediction, on {on_lines(empty)}")
        if ignored := sorted(set(range(len(file.names))) - values.keys() - cells.keys()):
            notes.append(f"ignored {in_columns([file.names[j] for j in ignored])}")
        return file.table({name: values[j] for name, j in places.items()}, cells, target, False)


@contextmanager
def _opened(
    source: Source, options: TableOptions | None, model: Expected | None, form: Mapping
) -> Iterator[TableFile]:
    """Open the table, and give every error within the file's name."""
    if not isinstance(options, TableOptions | None):
        raise TypeError(f"options must be a TableOptions, not {type(options).__name__}")
    name, options = source_name(source), options or TableOptions()
    try:
        with ExitStack() as stack:
            yield TableFile(name, open_source(source, options, stack), options, model, form)
    except UnicodeError as error:
        problem = f"is not {options.encoding or 'UTF-8'} text"
        raise ValueError(f"{name}: {problem}; {GIVE_ENCODING}") from error
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _find_target(file: TableFile, model: Expected, features: set[int], by_name: bool) -> int:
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
