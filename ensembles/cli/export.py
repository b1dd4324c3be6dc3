"""`ensembles export`: from a model file to one that runs without this library."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..exports import write_export
from ..exports.inputs import unfit_cell
from ..exports.running import run_export
from ..exports.source import Exported
from ..exports.tables import FlatForest
from ..io.tables import Table
from ..model.holder import costs_of, on_numbers, votes_hard
from . import console
from .features import open_model, read_for_model
from .files import check_output, refuse_table_flags

_APPROXIMATED = {
    "classifier": "a class's share",
    "votes": "a class's share",
    "regressor": "a prediction",
    "outliers": "a path length",
}


def run(args: Namespace) -> None:
    check_output(args.out, args.model, *([] if args.check is None else [args.check]))
    model, about_table = open_model(args.model)
    if model.n_outputs_ > 1:
        raise ValueError(
            f"{args.model} has several outputs; export each in Python, with ensembles.export("
            "ensembles.load(path), file, output=...)"
        )
    table = None
    if args.check is None:
        refuse_table_flags(args)
    else:
        table = read_for_model(args.check, args, model, about_table)
    layout, budgeted = args.layout or "table", about_table.get("fit", {})
    if Path(args.out).suffix.lower() == ".h" and args.input is None and "input" in budgeted:
        args.input = budgeted["input"]  # so that the header keeps to the budget of the fit
        args.with_missing = args.with_missing and budgeted.get("missing") is True
    try:
        exported = write_export(
            model, args.out, input=args.input or "float64", layout=layout, missing=args.with_missing
        )
    except TypeError as error:  # a kind of model that has no export
        raise ValueError(f"{args.model}: {error}") from None
    console.notice(f"wrote {args.out}")
    size = f"tables: {exported.table_bytes:,} bytes"
    if layout == "code":
        size += f", beside the code of {exported.tables.n_splits:,} splits"
    console.show(size)
    if exported.max_error:
        what = _APPROXIMATED[exported.tables.tasks[-1]]
        console.show(f"fixed point: {what} is off by at most {exported.max_error:.3g}")
    if table is not None:
        _check(Path(args.out), exported, model, table)


def _check(path: Path, exported: Exported, estimator: Any, table: Table) -> None:
    tables, model = exported.tables, exported.tables.model
    coded = as_floats(model.schema.read(table.columns, tables.method))
    taken = _as_input(tables, coded, table)
    runs = [run_export(path, tables, table.columns, taken)]
    for number in tables.missing_numbers:  # a user passes these as the table has them
        runs.append(
            run_export(path, tables, *_with_number_for_missing(tables, table, taken, number))
        )

    def differs_from_model(rows: Array) -> Array:
        return np.any([differs_in(answers, rows) for answers in runs], axis=0)

    def differs_in(answers: Array, rows: Array) -> Array:
        hard = tables.classes is not None and votes_hard(estimator)
        means = model.by_rows(lambda block: model.probabilities(block, hard), rows, None)
        differs = ~(np.abs(answers[:, -means.shape[1] :] - means) <= exported.max_error).all(axis=1)
        if tables.classes is not None:
            differs |= answers[:, 0] != model.decide(means, costs_of(estimator))[:, 0]
        elif tables.outliers is not None:
            differs |= answers[:, 0] != on_numbers(estimator).predict(rows)
        return differs

    differs = differs_from_model(coded)
    if not differs.any():
        console.show(f"check: the export agrees with the model on all {len(coded):,} rows")
        return
    cause = ""
    if tables.input == np.float32 and not differs_from_model(taken).any():
        cause = "; the cause is that float32 rounds their values, so fit on rounded values too"
    elif exported.max_error and tables.classes is not None:
        cause = '; fixed point can turn a near tie, while voting="hard" is exact'
    elif exported.max_error and tables.outliers is not None:
        cause = "; fixed point can pass an outlier that is at the very limit"
    lines = ", ".join(str(table.lines[row]) for row in np.flatnonzero(differs)[:10])
    raise ValueError(
        f"the export disagrees with the model on {differs.sum():,} of {len(coded):,} rows, "
        f"first at the lines {lines}{cause}"
    )


def _with_number_for_missing(
    tables: FlatForest, table: Table, taken: Array, number: float
) -> tuple[dict[str, Array], Array]:
    columns, taken, names = dict(table.columns), taken.copy(), list(table.columns)
    for j in tables.model.schema.number_columns:
        taken[np.isnan(taken[:, j]), j] = number
        columns[names[j]] = np.nan_to_num(columns[names[j]], nan=number)
    return columns, taken


def _as_input(tables: FlatForest, coded: Array, table: Table) -> Array:
    """Return the rows as the export would get them. Only float32 may round."""
    is_missing, kind = np.isnan(coded), tables.input
    if problem := unfit_cell(coded, kind, tables.missing):
        row, column = problem
        place = f"line {table.lines[row]}, column {tables.model.schema.name(column)!r}"
        if is_missing[row, column]:
            raise ValueError(f"{place} is missing or unseen: export without --no-missing")
        raise ValueError(
            f"{place} holds {coded[row, column]}, which is no {kind}: choose another --input, "
            "or fit on the numbers that the device will pass"
        )
    return coded.astype(kind).astype(np.float64) if kind.kind == "f" else coded
