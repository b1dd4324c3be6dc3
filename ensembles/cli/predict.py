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
from ..base.our_stats import stats
from ..base.parallel import slices
from ..base.wording import counted, quoted
from ..data.given import take_rows
from ..io.tables import Table
from ..model.holder import model_of
from ..model.model import COMPRESSED
from . import console
from .console import number_cells, text_cell
from .features import open_predictor, read_for_model, with_probabilities
from .files import check_output

_CELLS_A_BLOCK = 2**20


def run(args: Namespace) -> None:
    to_file = args.out not in (None, "-")
    if to_file:
        check_output(args.out, args.model, args.table, holds="a text table")
    model, about_table = open_predictor(args)
    intervals = None
    if args.interval is not None:
        intervals = IntervalColumns(model, about_table, args.model, args.interval)
    if args.explain and model.n_outputs_ > 1:
        raise ValueError(f"--explain needs one output, and {args.model} has several")
    table = read_for_model(args.table, args, model, about_table)

    calibrated = with_probabilities(model, about_table, args.model)
    writer = _Writer(model, calibrated, table, args.line_numbers, intervals, args.explain or 0)
    if to_file:
        with atomic_write(args.out) as file:
            file.writelines(writer.blocks())
    else:
        for block in writer.blocks():
            _to_standard_output(block)
    summary = f"predicted {counted(table.n_rows, 'row')}"
    if writer.has_votes:
        summary += f", {writer.n_difficult:,} of them difficult"
    if intervals and intervals.n_empty:
        summary += f"; for {intervals.n_empty:,} no class has votes enough for the set"
    if intervals and intervals.n_later:
        summary += (
            f"; {intervals.n_later:,} lie after the fit's last date, and go by its later errors"
        )
    if to_file:
        summary += f"; wrote {args.out}"
    console.notice(summary)


class _Writer:
    """Predicts and formats a block of rows at a time, so that memory stays small."""

    def __init__(
        self,
        model: Any,
        calibrated: Any,
        table: Table,
        line_numbers: bool,
        intervals: IntervalColumns | None,
        n_reasons: int,
    ) -> None:
        self._model, self._table, self._line_numbers = model, table, line_numbers
        self._intervals, self._n_reasons = intervals, min(n_reasons, len(table.columns))
        self._calibrated, self._classes = calibrated, model_of(model).targets.classes
        self.has_votes = bool(self._classes) and model_of(model).origin != COMPRESSED
        self.n_difficult = 0

    def blocks(self) -> Iterator[str]:
        header = self._header()
        width = len(header)
        if self._intervals:
            width += len(self._model)  # each member's answer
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
        for output in range(n_outputs):
            tag = f"_{output + 1}" if n_outputs > 1 else ""
            header.append(f"prediction{tag}")
            if self.has_votes:
                header += [f"votes{tag}_{label}" for label in self._classes[output].tolist()]
                header += [f"p_value{tag}", f"difficult{tag}"]
        if self._intervals:
            header += self._intervals.header
        for rank in range(1, self._n_reasons + 1):
            header += [f"reason_{rank}", f"effect_{rank}"]
        for output, classes in enumerate(self._classes):
            tag = f"_{output + 1}" if n_outputs > 1 else ""
            header += [f"probability{tag}_{label}" for label in classes.tolist()]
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
            if not self._classes:
                columns.append(number_cells(predicted))
                continue
            labels = {label: text_cell(str(label)) for label in self._classes[output].tolist()}
            columns.append([labels[label] for label in predicted.tolist()])
            if not self.has_votes:
                continue
            counts = self._model.vote_counts(X, output)
            test = stats.binomial_test(counts=counts)
            columns += [*map(number_cells, counts.T), number_cells(test.pvalue)]
            columns.append(np.where(test.difficult, "true", "false").tolist())
            difficult |= test.difficult
        self.n_difficult += int(difficult.sum())
        if self._intervals:
            columns += self._intervals.columns(X)
        if self._n_reasons:
            columns += self._reasons(X, predicted)
        if self._classes:
            tables = self._calibrated.predict_proba(X)
            columns += map(
                number_cells, (np.hstack(tables) if isinstance(tables, list) else tables).T
            )
        return columns

    def _reasons(self, X: dict[str, np.ndarray], predicted: np.ndarray) -> list[list[str]]:
        """The features that moved each row's prediction most, or its predicted class's share."""
        effects = ensembles.contributions(self._model, X).values
        if self._classes:
            code = {label: k for k, label in enumerate(self._classes[0].tolist())}
            chosen = [code[label] for label in predicted.tolist()]
            effects = effects[np.arange(len(chosen)), :, chosen]
        names = np.array(list(map(text_cell, X)), object)
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, : self._n_reasons]
        columns = []
        for features in order.T:
            columns.append(names[features].tolist())
            columns.append(number_cells(effects[np.arange(len(features)), features]))
        return columns


def _to_standard_output(text: str) -> None:
    """Write UTF-8 to a pipe or a file, as `--out` does, and to a terminal what it can show."""
    if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.flush()
    else:
        console.show(*text[:-1].split("\n"))


class IntervalColumns:
    """The columns `low` and `high`, or `classes`."""

    def __init__(self, model: Any, about_table: dict[str, Any], path: str, confidence: float):
        model_of(model).require_independent("intervals")
        if about_table.get("rule") is None:
            raise ValueError(
                f"{path} holds no out-of-bag errors, which --interval needs; fit it again with "
                "ensembles fit and a --method that is judged out of bag, such as random-forest"
            )
        self._model, self._confidence = model, confidence
        self._has_classes = hasattr(model, "classes_")
        kind: Any = stats.SetRule if self._has_classes else stats.IntervalRule
        try:
            self._rules = [kind.from_dict(about_table["rule"])]
            self._date_column, self._last_date = 0, np.inf
            if later := about_table.get("later"):
                self._rules.append(kind.from_dict(later["rule"]))
                self._date_column = model_of(model).schema.all_names.index(later["column"])
                self._last_date = float(later["last"])
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path}: its record of errors is damaged ({error})") from None
        self.header = ["classes"] if self._has_classes else ["low", "high"]
        self.n_empty = self.n_later = 0

    def columns(self, X: Any) -> list[list[str]]:
        """Rows after the fit's last date go by the errors on its latest rows."""
        is_later = self._model.encode(X)[:, self._date_column] > self._last_date
        self.n_later += int(is_later.sum())
        cells = np.empty((len(self.header), len(is_later)), object)
        for rule, rows in zip(self._rules, (~is_later, is_later), strict=False):
            if rows.any():
                cells[:, rows] = self._by_rule(rule, take_rows(X, rows))
        return cells.tolist()

    def _by_rule(self, rule: Any, X: Any) -> list[list[str]]:
        answers = self._model.votes(X) if self._has_classes else self._model.predictions(X)
        with warnings.catch_warnings():
            warnings.simplefilter("error", stats.FewRowsWarning)
            try:
                result = rule.apply(answers, self._confidence)
            except stats.FewRowsWarning as reason:
                raise ValueError(f"--interval {self._confidence}: {reason}") from None
        if not self._has_classes:
            return [number_cells(result.low), number_cells(result.high)]
        self.n_empty += sum(not labels for labels in result.labels)
        return [[text_cell("|".join(map(str, labels))) for labels in result.labels]]
