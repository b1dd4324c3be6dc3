"""`ensembles explore`: a page for a built-in problem, or for two columns of a table."""

from __future__ import annotations

import os
from argparse import Namespace

import numpy as np

import ensembles

from .. import datasets
from ..base.wording import counted, listed, quoted
from ..exports.explorer import write_page
from ..io.tables import Table, read_table
from ..io.tables.names import ColumnFinder
from ..io.tables.source import source_name
from ..io.tables.task import classes_of
from ..theta import Theta
from . import console
from .arguments import PROBLEMS
from .files import check_output, refuse_table_flags, table_options

_ROWS_FOR_CHOOSING = 2000


def run(args: Namespace) -> None:
    if args.table is None:
        refuse_table_flags(args)
        if args.columns:
            raise ValueError("--columns needs a TABLE; name one, or choose a --problem")
        check_output(args.out, holds="a web page")
        problem = args.problem or PROBLEMS[0]
        X, y = getattr(datasets, f"make_{problem}")(seed=args.seed)
        names, title, target = ["x", "y"], problem.title(), None
    else:
        if args.problem:
            raise ValueError("give a TABLE or a --problem, not both")
        check_output(args.out, args.table, holds="a web page")
        table = read_table(args.table, table_options(args))
        X, y, names = _two_columns(table, args)
        title, target = os.path.basename(source_name(args.table)), table.target
    write_page(args.out, X, y, names, title, seed=args.seed, target_name=target)
    console.notice(f"wrote {args.out}; open it in a browser")


def _two_columns(table: Table, args: Namespace) -> tuple[np.ndarray, np.ndarray, list[str]]:
    y, notes = classes_of(table), list(table.notes)
    numeric = [name for name, kind in table.kinds.items() if kind == "number"]
    if len(numeric) < 2:
        raise ValueError(f"the page needs two number columns, and the table has {len(numeric)}")
    if args.columns:
        names = _named(table, args.columns, numeric)
    elif len(numeric) == 2:
        names = numeric
    else:
        names = _most_telling(table, y, numeric, args.seed)
        notes.append(f"showing the most telling columns, {listed(names)}; --columns names others")

    X = np.column_stack([table.columns[name] for name in names])
    complete = ~np.isnan(X).any(axis=1)
    if not complete.any():
        raise ValueError(f"no row has both of {listed(names)}; choose other --columns")
    if not complete.all():
        notes.append(f"left out {counted(int((~complete).sum()), 'row')} with a gap in those two")
    console.notice(*notes)
    return X, y, names


def _named(table: Table, columns: list[str], numeric: list[str]) -> list[str]:
    find = ColumnFinder(table.names).by_name_or_number
    names = [table.names[find(column, "--columns")] for column in columns]
    for name in names:
        if name not in numeric:
            raise ValueError(
                f"--columns: {quoted(name)} is no feature of numbers; "
                f"choose two of {listed(numeric, 20)}"
            )
    if names[0] == names[1]:
        raise ValueError(f"--columns names {quoted(names[0])} twice; choose two columns")
    return names


def _most_telling(table: Table, y: np.ndarray, numeric: list[str], seed: int) -> list[str]:
    """Return the two columns on which a forest relies most, in the table's order; ids come last."""
    rows = Theta(seed)[0].stream("sample").permutation(len(y))[:_ROWS_FOR_CHOOSING]
    X = np.column_stack([table.columns[name][rows] for name in numeric])
    forest = ensembles.RandomForestClassifier(50, random_state=seed).fit(X, y[rows])
    shuffled = ensembles.oob_permutation_importance(forest, X, y[rows], random_state=seed)
    rises = shuffled.importances_mean
    best = sorted(range(len(numeric)), key=lambda j: -rises[j])
    return [numeric[j] for j in sorted(best[:2])]
