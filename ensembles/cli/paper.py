"""`ensembles paper`: the paper's table and figures, for its data sets or the user's."""

from __future__ import annotations

import math
import os
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .. import datasets
from ..base.atomic import atomic_write
from ..base.printing import printable
from ..base.wording import counted
from ..experiments.paper import PUBLISHED, HalfSplits, Spread, half_splits
from ..io.tables import read_table
from ..io.tables.task import CLASSIFICATION, classes_of
from ..plot import paper as figures
from ..plot import style
from . import console
from .files import check_output, refuse_table_flags, table_options

_BUNDLED = ("breast_cancer", "ionosphere", "sonar")
# A user's copy of one of the paper's sets is known by its features and the sizes of its classes.
_PUBLISHED_SHAPES: dict[tuple[int, ...], str] = {
    (9, 239, 444): "breast_cancer",
    (34, 126, 225): "ionosphere",
    (60, 97, 111): "sonar",
    (8, 268, 500): "pima",
}
_HEADINGS = ("difficult", "error on difficult", "error on the rest", "total error")
_FIGURES = ("figure1.png", "figure2.png", "figure3.png")


class DataSet(NamedTuple):
    key: str
    title: str
    X: Any
    y: np.ndarray
    published_as: str | None


def run(args: Namespace) -> None:
    if args.method.is_lone_tree:
        raise ValueError(f"--method {args.method.name} casts one vote; choose an ensemble")
    if not args.tables:
        refuse_table_flags(args)
    if args.out is not None:
        if args.trees < 2:
            raise ValueError("the figures compare pairs of members; give --trees 2 or more")
        style.pyplot()
    data_sets = _read(args) if args.tables else list(map(_bundled, _BUNDLED))
    paths = [] if args.out is None else _figure_paths(args.out, args.tables)

    estimator = args.method.estimator(CLASSIFICATION, args)
    results = [
        half_splits(
            estimator,
            data.X,
            data.y,
            n_splits=args.splits,
            seed=args.seed,
            pairs=bool(paths) and data is data_sets[0],
            progress=printable(data.title),
        )
        for data in data_sets
    ]
    if args.json:
        console.show_json(
            {
                data.key: {measure: cell._asdict() for measure, cell in result.summary.items()}
                for data, result in zip(data_sets, results, strict=True)
            }
        )
    else:
        _show_table(args, data_sets, results)
    if paths:
        _draw(paths, data_sets, results)
        console.notice(f"wrote {', '.join(paths)}")


def _title(key: str) -> str:
    return key.replace("_", " ").title()


def _bundled(key: str) -> DataSet:
    X, y = getattr(datasets, f"load_{key}")()
    return DataSet(key, _title(key), X, y, key)


def _read(args: Namespace) -> list[DataSet]:
    if twice := [path for path in args.tables if args.tables.count(path) > 1]:
        raise ValueError(f"the table {twice[0]} is given twice; give it once")
    stems = [
        "stdin" if path == "-" else os.path.splitext(os.path.basename(path).removesuffix(".gz"))[0]
        for path in args.tables
    ]
    data_sets, notes = [], []
    for path, stem in zip(args.tables, stems, strict=True):
        table, key = read_table(path, table_options(args)), stem if stems.count(stem) == 1 else path
        try:
            y = classes_of(table)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        shape = len(table.columns), *sorted(np.unique(y, return_counts=True)[1].tolist())
        published_as = stem.lower() if stem.lower() in PUBLISHED else _PUBLISHED_SHAPES.get(shape)
        data_sets.append(DataSet(key, key, table.columns, y, published_as))
        notes += [f"{key}: {note}" for note in table.notes]
    console.notice(*notes)
    return data_sets


def _figure_paths(folder: str, inputs: list[str]) -> list[str]:
    if not folder or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise ValueError(f"--out {folder!r} is no folder; give one for the three figures")
    os.makedirs(folder, exist_ok=True)
    paths = [os.path.join(folder, name) for name in _FIGURES]
    for path in paths:
        check_output(path, *inputs)
    return paths


def _show_table(args: Namespace, data_sets: list[DataSet], results: list[HalfSplits]) -> None:
    console.show(
        f"{args.method.name}, {counted(args.trees, 'tree')}, "
        f"{counted(args.splits, 'half/half split')}, seed {args.seed}; difficult where p > 0.05",
        "",
    )
    rows = [["%, mean +/- sd", *_HEADINGS]]
    for data, result in zip(data_sets, results, strict=True):
        rows.append([data.title, *map(_cell, result.summary.values())])
        if data.published_as:
            which = f" ({_title(data.published_as)})" if args.tables else ""
            rows.append([f"  published{which}", *map(_cell, PUBLISHED[data.published_as].values())])
    console.show_columns(rows, "<>>>>")
    if any(data.published_as for data in data_sets):
        console.show("", "The published rows are for a random forest of 1000 trees and 100 splits.")


def _cell(spread: Spread) -> str:
    if math.isnan(spread.mean):
        return "none"
    return f"{spread.mean:.1f}" + ("" if math.isnan(spread.std) else f" +/- {spread.std:4.1f}")


def _draw(paths: list[str], data_sets: list[DataSet], results: list[HalfSplits]) -> None:
    from matplotlib.figure import Figure  # not pyplot's figures, which may want a display

    first, name = results[0], style.literal(printable(data_sets[0].title))
    assert first.factorization is not None
    one, two, three = (
        Figure(size, layout="constrained") for size in [(12, 4.6), (9.4, 5.3), (7.2, 4.6)]
    )
    figures.factorization(first.factorization, first.classes, ax=one.subplots(1, 3))
    one.suptitle(f"{name}: two members' votes on each test instance", weight="bold")
    figures.error_factorization(first.error_factorizations, ax=two.subplots(1, 2))
    two.suptitle(f"{name}: two members' errors on the test set", weight="bold")
    curves = {
        data.title: result.error_by_margin for data, result in zip(data_sets, results, strict=True)
    }
    figures.error_by_margin(curves, ax=three.subplots())
    three.suptitle("Test error by the closeness of the vote", weight="bold")
    for path, figure in zip(paths, (one, two, three), strict=True):
        with atomic_write(path, "wb") as file:
            figure.savefig(file, format="png", dpi=200, bbox_inches="tight", pad_inches=0.2)
