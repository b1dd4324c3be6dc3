"""`ensembles predict`: a line of CSV for each row of a table."""

from __future__ import annotations

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

import ensembles

from ..base.atomic import atomic_write
from ..base.parallel import slices
from ..base.wording import counted, quoted
from ..io.tables import Table
from . import console
from .console import number_cells, text_cell
from .files import check_output, open_predictor, read_rows

_CELLS_A_BLOCK = 2**20


def run(args: Namespace) -> None:
    to_file = args.out not in (None, "-")
    if to_file:
        check_output(args.out, args.model, args.table, holds="a text table")
    model = open_predictor(args)
    if args.interval is not None and not ensembles.describe(model).intervals:
        raise ValueError(
            f"{args.model} holds no held-out errors, which --interval needs; fit an ensemble with "
            "ensembles fit, or in Python with calibrate=True"
        )
    if args.explain and model.n_outputs_ > 1:
        raise ValueError(f"--explain needs one output, and {args.model} has several")
    table = read_rows(args.table, model, args)

    writer = _Writer(model, table, args)
    if to_file:
        with atomic_write(args.out) as file:
            file.writelines(writer.blocks())
    else:
        for block in writer.blocks():
            _to_standard_output(block)
    summary = f"predicted {counted(table.n_rows, 'row')}"
    if writer.has_votes:
        summary += f", {writer.n_difficult:,} of them difficult"
    if writer.n_empty:
        summary += f"; for {writer.n_empty:,} no class has support enough for the set"
    console.notice(f"{summary}; wrote {args.out}" if to_file else summary)


class _Writer:
    """Predicts and formats a block of rows at a time, so that memory stays small."""

    def __init__(self, model: Any, table: Table, args: Namespace) -> None:
        self._model, self._table, self._line_numbers = model, table, args.line_numbers
        self._confidence, self._n_reasons = (
            args.interval,
            min(args.explain or 0, len(table.columns)),
        )
        self._names: list[dict[Any, str]] = []  # for each output, the text of each class
        if hasattr(model, "classes_"):
            classes, names = model.classes_, model.class_names_
            pairs = zip(classes, names, strict=True) if model.n_outputs_ > 1 else [(classes, names)]
            self._names = [dict(zip(own.tolist(), texts, strict=True)) for own, texts in pairs]
        self.has_votes = hasattr(model, "vote_counts")
        self.n_difficult = self.n_empty = 0

    def blocks(self) -> Iterator[str]:
        header = self._header()
        width = len(header)
        if self._n_reasons:
            width += len(self._table.columns) * len(getattr(self._model, "classes_", [0]))
        start = ",".join(map(text_cell, header)) + "\n"
        for rows in slices(self._table.n_rows, max(1, _CELLS_A_BLOCK // width)):
            lines = map(",".join, zip(*self._columns(rows), strict=True))
            yield start + "\n".join(lines) + "\n"
            start = ""

    def _header(self) -> list[str]:
        header = ["line"] if self._line_numbers else []
        header += self._table.kept
        n_outputs = self._model.n_outputs_
        tags = [f"_{output + 1}" if n_outputs > 1 else "" for output in range(n_outputs)]
        for output, tag in enumerate(tags):
            header.append(f"prediction{tag}")
            if self.has_votes:
                header += [f"votes{tag}_{name}" for name in self._names[output].values()]
                header += [f"p_value{tag}", f"difficult{tag}"]
        if self._confidence:
            header += ["classes"] if self._names else ["low", "high"]
        for rank in range(1, self._n_reasons + 1):
            header += [f"reason_{rank}", f"effect_{rank}"]
        for tag, names in zip(tags, self._names, strict=False):
            header += [f"probability{tag}_{name}" for name in names.values()]
        for name in self._table.kept:
            if header.count(name) > 1:
                raise ValueError(f"--keep {quoted(name)}: the output has such a column; rename it")
        return header

    def _columns(self, rows: slice) -> list[list[str]]:
        X = {name: column[rows] for name, column in self._table.columns.items()}
        lines = self._table.lines[rows]
        columns = [number_cells(lines)] if self._line_numbers else []
        for cells in self._table.kept.values():
            columns.append([text_cell(cell) if cell else "" for cell in cells[rows]])
        difficult = np.zeros(len(lines), bool)
        for output, predicted in enumerate(self._model.predict(X).reshape(len(lines), -1).T):
            if not self._names:
                columns.append(number_cells(predicted))
                continue
            labels = {label: text_cell(name) for label, name in self._names[output].items()}
            columns.append([labels[label] for label in predicted.tolist()])
            if self.has_votes:
                counts = self._model.vote_counts(X, output)
                test = _stats().binomial_test(counts=counts)
                columns += [*map(number_cells, counts.T), number_cells(test.pvalue)]
                columns.append(np.where(test.difficult, "true", "false").tolist())
                difficult |= test.difficult
        self.n_difficult += int(difficult.sum())
        if self._confidence:
            columns += self._intervals(X)
        if self._n_reasons:
            columns += self._reasons(X, predicted)
        if self._names:
            tables = self._model.predict_proba(X)
            table = np.hstack(tables) if isinstance(tables, list) else tables
            columns += map(number_cells, table.T)
        return columns

    def _intervals(self, X: dict[str, np.ndarray]) -> list[list[str]]:
        """Give the columns `low` and `high`, or `classes`."""
        too_few = _stats().FewRowsWarning
        ask = self._model.predict_sets if self._names else self._model.predict_interval
        try:
            with warnings.catch_warnings(action="error", category=too_few):
                found = ask(X, self._confidence)
        except too_few as reason:
            raise ValueError(f"--interval {self._confidence}: {reason}") from None
        if not self._names:
            return [number_cells(found.low), number_cells(found.high)]
        self.n_empty += int(found.empty.sum())
        return [[text_cell("|".join(map(self._names[0].__getitem__, own))) for own in found.labels]]

    def _reasons(self, X: dict[str, np.ndarray], predicted: np.ndarray) -> list[list[str]]:
        """Give the features that moved each row's prediction most, or its class's share."""
        effects = ensembles.contributions(self._model, X).values
        if self._names:
            code = {label: k for k, label in enumerate(self._names[0])}
            chosen = [code[label] for label in predicted.tolist()]
            effects = effects[np.arange(len(chosen)), :, chosen]
        names = np.array(list(map(text_cell, X)), object)
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, : self._n_reasons]
        columns = []
        for features in order.T:
            columns.append(names[features].tolist())
            columns.append(number_cells(effects[np.arange(len(features)), features]))
        return columns


def _stats() -> Any:
    """Import the statistics when they are needed, since a plain regression needs no SciPy."""
    from ..base.our_stats import stats

    return stats


def _to_standard_output(text: str) -> None:
    """Write UTF-8 to a pipe or a file, as `--out` does, and to a terminal what it can show."""
    if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.flush()
    else:
        console.show(*text[:-1].split("\n"))
