"""What a study found, as the table and the test that a paper ends with."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.our_stats import stats
from ..base.printing import Printout, Result, printable
from ._metrics import corrected_test, gaps_between

COLUMNS = "method", "table", "split"
_IN_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}
_IN_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_IN_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """The result of `study`.

    Attributes
    ----------
    methods, tables
        Their names.
    values
        For each metric by name, an array (tables, methods, splits).
    """

    methods: tuple[str, ...]
    tables: tuple[str, ...]
    values: dict[str, Array]
    _overlaps: tuple[float, ...]
    _higher_is_better: dict[str, bool | None]
    _has_units: bool = True  # whether each table's target has a unit of its own

    def to_dict(self) -> dict[str, list[Any]]:
        """Give columns for a data frame: "method", "table", "split" and each metric."""
        table, method, split = np.indices(next(iter(self.values.values())).shape).reshape(3, -1)
        columns = {
            "method": [self.methods[k] for k in method],
            "table": [self.tables[k] for k in table],
        }
        return (
            columns
            | {"split": split.tolist()}
            | {name: own.ravel().tolist() for name, own in self.values.items()}
        )

    def summary(
        self,
        baseline: str | None = None,
        metric: str | None = None,
        higher_is_better: bool | None = None,
    ) -> StudySummary:
        """Compare the methods in one `metric`, and each with the `baseline`, by default the first.

        On each table a method wins or loses if the corrected t-test of `Sweep.summary` tells it
        from the baseline at 5%, and else ties. For a metric of your own, say if `higher_is_better`.
        """
        metric = checks.choice("metric", metric or next(iter(self.values)), self.values)
        baseline = checks.choice(
            "baseline", self.methods[0] if baseline is None else baseline, self.methods
        )
        rises = self._higher_is_better.get(metric) if higher_is_better is None else higher_is_better
        if rises is None:
            raise ValueError(f"{metric!r} is a metric of your own: pass higher_is_better")
        losses = -self.values[metric] if rises else self.values[metric]
        gaps = gaps_between(losses, losses[:, [self.methods.index(baseline)]])
        pairs = zip(gaps, self._overlaps, strict=True)
        pvalues = np.array(
            [[corrected_test(gap, overlap)[1] for gap in own] for own, overlap in pairs]
        )
        signs = np.sign(gaps.mean(axis=2)) * (pvalues <= 0.05)
        counts = [(signs == sign).sum(axis=0) for sign in (-1, 0, 1)]
        with warnings.catch_warnings(action="ignore", category=stats.FewRowsWarning):
            ranks = None
            if len(self.methods) > 1:
                ranks = stats.rank_test(losses.mean(axis=2), relative=self._has_units)
        means = self.values[metric].mean(axis=2)
        return StudySummary(
            self.methods,
            self.tables,
            metric,
            baseline,
            means,
            counts[0],
            counts[1],
            counts[2],
            ranks,
        )

    def _printout(self) -> Printout:
        metric, values = next(iter(self.values.items()))
        rows = zip(map(printable, self.tables), *values.mean(axis=2).T, strict=True)
        note = "summary() says which differences are more than luck"
        title = f"Study: the mean {metric} of {values.shape[2]} splits"
        return Printout(title, ["table", *map(printable, self.methods)], rows, [note])


@dataclass(frozen=True, eq=False, repr=False)
class StudySummary(Result):
    """The result of `Study.summary`.

    Attributes
    ----------
    methods, tables, metric, baseline
        Their names.
    mean
        The metric's mean over the splits: (tables, methods).
    wins, ties, losses
        For each method, on how many tables it had each against the baseline.
    ranks
        `stats.rank_test` of the means; None for one method. For regressors it is `relative`, so
        that no target's unit matters.
    """

    methods: tuple[str, ...]
    tables: tuple[str, ...]
    metric: str
    baseline: str
    mean: Array
    wins: Array
    ties: Array
    losses: Array
    ranks: Any

    @property
    def verdict(self) -> str:
        """What the ranks show, in words."""
        if (ranks := self.ranks) is None:
            return "one method has no rank"
        if ranks.n_tables < ranks.n_tables_needed:
            needed = ranks.n_tables_needed
            return f"to tell any two methods apart in general takes {needed} tables or more"
        n_pairs = ranks.differs.sum() // 2
        return (
            f"Friedman's test: p = {ranks.pvalue:.2g}; pairs that differ by Holm's rule: {n_pairs}"
        )

    def to_markdown(self) -> str:
        """Return the table in Markdown. Names stay text, whatever they hold."""
        header, *rows = (
            [re.sub(r"[][\\`*_<>|&$~!#]", r"\\\g<0>", cell) for cell in row]
            for row in self._cells()
        )
        alignments = ["---", *["--:"] * len(self.methods)]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *rows))

    def to_latex(self) -> str:
        """Return the table as a `tabular`, which needs no package. Names stay text."""
        escapes = str.maketrans(_IN_LATEX)
        header, *rows = (
            " & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in self._cells()
        )
        tables, below = rows[: len(self.tables)], rows[len(self.tables) :]
        opening = rf"\begin{{tabular}}{{l{'r' * len(self.methods)}}}"
        return "\n".join([opening, header, r"\hline", *tables, r"\hline", *below, r"\end{tabular}"])

    def _cells(self) -> list[list[str]]:
        rows = [
            [table, *(f"{mean:#.3g}".removesuffix(".") for mean in means)]
            for table, means in zip(self.tables, self.mean, strict=True)
        ]
        counts = zip(self.methods, self.wins, self.ties, self.losses, strict=True)
        said = [
            "baseline" if name == self.baseline else "{}/{}/{}".format(*own)
            for name, *own in counts
        ]
        rows.append(["wins/ties/losses", *said])
        if self.ranks is not None:
            rows.append(["mean rank", *map("{:.2f}".format, self.ranks.mean_ranks)])
        return [list(map(printable, row)) for row in [[self.metric, *self.methods], *rows]]

    def _printout(self) -> Printout:
        header, *rows = self._cells()
        tie = "a tie: on that table, the gap to the baseline may be luck (p > 0.05)"
        notes = [tie if len(self.methods) > 1 else "", self.verdict]
        return Printout("Methods on tables, with the same splits", header, rows, notes)
