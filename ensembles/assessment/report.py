"""What `assess` finds, and the words in which it is shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ..base.printing import as_json
from ..base.wording import counted, figure, listed, quoted
from ..estimators.tuning import Tuning, in_words
from ..model.new_rows import FOLDS
from .layout import Appendix, Report
from .scoring import Line, Scores, about_error, about_scores

if TYPE_CHECKING:  # it would bring all the exports with it
    from ..compression import Compression

OUT_OF_BAG, CROSS_VALIDATION, HELD_OUT = "out-of-bag", "cross-validation", "held-out"
AGREEMENT = 0.99  # with the infinite ensemble's vote, at which a classifier has enough members
EXCESS = 0.01  # over the infinite ensemble's squared error, at which a regressor has

_TOP_FEATURES, _CLASSES_SHOWN = 10, 8


def n_leading(n_features: int) -> int:
    """Give the number of top features whose stability is judged: at most half of them all."""
    return min(_TOP_FEATURES, n_features // 2)


@dataclass(frozen=True)
class NewRowScores:
    """The `scores` on one kind of new row. `about` says which rows stood for that kind."""

    about: dict[str, Any]
    scores: Scores

    def to_dict(self) -> dict[str, Any]:
        return self.about | self.scores.to_dict()


@dataclass(frozen=True)
class Difficulty:
    """The share of rows whose vote could be a coin flip, and the majority's error on each part."""

    share_difficult: float
    error_difficult: float
    error_rest: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment(Report):
    """The result of `assess`. It prints as the report of `ensembles fit`.

    Attributes
    ----------
    rows, features, missing_cells, feature_names, text_features : what the table held.
    many_levels : the text features with ten categories or more.
    target, task, class_counts : its name, "classification" or "regression", and each class's rows.
    method, trees, seed, balance, costs, categories : what was fitted.
    groups, n_groups : the name of the groups, if they have one, and their number.
    evaluation : "out-of-bag", "cross-validation", or for a compressed model "held-out".
    rows_judged, votes_per_row : how many rows were judged, and by how many members in the median.
    scores : the `Scores` on rows like the training rows.
    distinct_rows, later_rows, new_categories : the scores on a row that is none of the table's
        many copies, on rows after its last date, and on rows with a new category in a column that
        the model leans on; None where the table has no such kind.
    difficulty : for an ensemble of classifiers, how many votes could be coin flips.
    members_needed : the size at which the answers settle. It is infinite if none was found, and
        None if the votes are too few to tell.
    importances : by feature, what shuffling it adds to one member's error.
    top_overlap : the share of the first ten of those, or of the first half, that another seed
        would put there too; None with few members.
    tuning : what `tune` tried, if it made the model.
    compression : what `compress` tried, if it made the model.
    """

    rows: int
    features: int
    missing_cells: int
    target: str | None
    task: str
    class_counts: dict[str, int] | None
    feature_names: list[str]
    text_features: list[str]
    method: str
    trees: int
    seed: int | None
    balance: bool
    costs: dict[str, float] | None
    groups: str | None
    n_groups: int | None
    categories: str
    many_levels: list[str]
    evaluation: str
    rows_judged: int
    votes_per_row: int | None = None
    scores: Scores
    difficulty: Difficulty | None = None
    members_needed: float | None = None
    importances: dict[str, float] | None = None
    top_overlap: float | None = None
    tuning: Tuning | None = None
    distinct_rows: NewRowScores | None = None
    later_rows: NewRowScores | None = None
    new_categories: NewRowScores | None = None
    compression: Compression | None = None

    @property
    def enough_members(self) -> bool | None:
        """Whether `trees` reaches `members_needed`."""
        return None if self.members_needed is None else self.members_needed <= self.trees

    @property
    def top_features(self) -> list[tuple[str, float]]:
        """The ten largest `importances`."""
        return sorted((self.importances or {}).items(), key=lambda pair: -pair[1])[:_TOP_FEATURES]

    def to_dict(self) -> dict[str, Any]:
        """Give the report as the JSON values that `ensembles fit --json` prints."""
        report: dict[str, Any] = {}
        for name, value in ((one.name, getattr(self, one.name)) for one in fields(self)):
            if name == "scores":
                report |= self.scores.to_dict()
            elif name == "difficulty":
                report |= vars(value) if value else {}
            elif name not in ("importances", "compression"):
                report[name] = value.to_dict() if hasattr(value, "to_dict") else value
        if self.class_counts is None:
            del report["class_counts"]
        report["enough_members"] = self.enough_members
        report["top_features"] = [{"name": n, "importance": rise} for n, rise in self.top_features]
        if (search := self.compression) is not None:
            report |= {"input": search.input, "missing": search.missing, "bytes": search.n_bytes}
            report |= {"max_bytes": search.max_bytes, "tried": search.tried}
        return as_json(report)

    def _lines(self) -> list[Line]:
        size = f"{counted(self.rows, 'row')}, {counted(self.features, 'feature')}"
        lines = [
            ("Table", f"{size}, {counted(self.missing_cells, 'missing cell')}"),
            ("Target", self._about_target()),
            ("Model", self._about_model()),
        ]
        if (search := self.compression) is not None:
            size = f"{search.n_bytes:,} of {search.max_bytes:,} bytes"
            lines.append(("Size", f"{size}, as a C header for {search.input}"))
        lines += [("Judged by", self._about_evaluation()), *about_scores(self.scores)]
        lines += self._about_tuning() + self._about_new_rows() + self._about_difficulty()
        if self.trees > 1 and search is None:
            lines.append(("Members", self._about_members()))
        return lines

    def _appendix(self) -> Appendix | None:
        if self.importances is None:
            return None
        rows = [("", f"{100 * rise:.1f}", name) for name, rise in self.top_features if rise > 0]
        if not rows:
            return Appendix("Top features: none, since shuffling any one does not raise the error.")
        unit = "points" if self.class_counts else "% of the target's variance"
        title = f"Top features, by what shuffling adds to a tree's error ({unit})"
        return Appendix(title, rows, "<><", self._about_luck())

    def _about_luck(self) -> str:
        """Warn where two seeds agree nearer to chance than to always."""
        top = n_leading(self.features)
        if self.top_overlap is None or 2 * self.top_overlap > 1 + top / self.features:
            return ""
        kept = f"{self.top_overlap:.0%} of the first {top}"
        return f"Their order is mostly luck: another seed would keep about {kept}."

    def _about_tuning(self) -> list[Line]:
        if (tuning := self.tuning) is None:
            return []
        losses, score = [tuning.loss, tuning.tried[0].loss], "Brier score"
        if not self.class_counts:
            losses, score = [math.sqrt(max(loss, 0)) for loss in losses], "root mean square"
        tried = counted(len(tuning.tried), "setting")
        if not tuning.best:
            return [("Tuned", f"as given, since none of {tried} was clearly better")]
        fair = f"{score} {figure(losses[0])}, and untuned {figure(losses[1])}"
        return [
            ("Tuned", f"{in_words(tuning.best)}, the best of {tried}"),
            ("", f"{fair}; unlike the figures above, this allows for the choosing"),
        ]

    def _about_target(self) -> str:
        name, counts = "y" if self.target is None else quoted(self.target), self.class_counts
        if counts is None:
            return f"{name}, a quantity"
        first = list(counts.items())[:_CLASSES_SHOWN]
        shown = ", ".join(f"{listed([label])} ({n:,})" for label, n in first)
        if len(counts) > len(first):
            shown += f" and {len(counts) - len(first):,} more"
        return f"{name}, with classes {shown}"

    def _about_model(self) -> str:
        parts = [self.method, *["balanced"] * self.balance]
        parts += ["compressed"] * (self.compression is not None)
        parts += ["deciding by cost"] * bool(self.costs)
        parts.append(counted(self.trees, "tree"))
        return ", ".join(parts if self.seed is None else [*parts, f"seed {self.seed}"])

    def _about_evaluation(self) -> str:
        grouped = ""
        if self.n_groups is not None:
            whose = "" if self.groups is None else f" of {quoted(self.groups)}"
            grouped = f", keeping the {self.n_groups:,} groups{whose} whole"
        if self.evaluation == HELD_OUT:
            return f"{self.rows_judged:,} held-out rows{grouped}"
        if self.evaluation == CROSS_VALIDATION:
            n_folds = min(FOLDS, self.n_groups or self.rows)
            return f"{n_folds}-fold cross-validation{grouped or ', since no row is out of bag'}"
        what = "votes" if self.class_counts else "predictions"
        text = f"out-of-bag {what}, about {self.votes_per_row:,} a row{grouped}"
        if unjudged := self.rows - self.rows_judged:
            text += f"; {counted(unjudged, 'row')} had none, or no weight"
        return text

    def _about_new_rows(self) -> list[Line]:
        """Say what error to expect on rows that are unlike the table's own."""
        lines = []
        if found := self.distinct_rows:
            remark = f"only {found.about['rows']:,} rows differ"
            lines.append(("Unseen", about_error(found.scores)))
            lines.append(("", f"{remark}: expect this of a row that is none of them"))
        if found := self.later_rows:
            remark = f"with {quoted(found.about['column'])} from {found.about['from']} on held out"
            lines.append(("Later", about_error(found.scores)))
            lines.append(("", f"{remark}: expect this of rows after the table's last date"))
        if found := self.new_categories:
            remark = f"with whole categories of {quoted(found.about['column'])} held out"
            lines.append(("New category", about_error(found.scores)))
            lines.append(("", f"{remark}: expect this of a row with a new one"))
        return lines

    def _about_difficulty(self) -> list[Line]:
        if (found := self.difficulty) is None:
            return []
        share = found.share_difficult
        lines = [("Difficult", f"{share:.1%} of rows have a vote that could be a coin flip")]
        if 0 < share < 1:
            errors = f"{found.error_difficult:.1%} on them, {found.error_rest:.1%} on the rest"
            lines.append(("", f"the majority's error is {errors}"))
        if share > 0 and self.evaluation == OUT_OF_BAG:
            lines.append(("", "predict asks all the trees, and so will flag fewer"))
        return lines

    def _about_members(self) -> str:
        needed = self.members_needed
        if needed is None:
            return "too few votes to tell whether they are enough; use more trees"
        if self.class_counts:
            goal = f"settle the probabilities, and the votes on {AGREEMENT:.0%} of rows"
        else:
            goal = f"come within {EXCESS:.0%} of an endless ensemble's squared error"
        if needed == math.inf:
            return f"not enough to {goal}; use more trees"
        if self.enough_members:
            return f"enough: about {needed:,} would {goal}"
        return f"not enough: about {needed:,} would {goal}; use more trees"
