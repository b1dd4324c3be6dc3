"""A model's error on new rows that hold the truth."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import TableLike, TargetLike
from ..base.arrays import Array
from ..base.printing import as_json
from ..base.wording import counted, listed, quoted
from ..data.numerals import any_number
from ..data.targets import check_weights, target_table
from ..data.text import as_text, spellings
from ..estimators.tasks import Predictor
from ..model.holder import model_of
from ..model.model import Model
from .describing import target_name, task_of
from .layout import Appendix, Report
from .scoring import Line, Scores, about_scores, class_scores, number_scores, with_probabilities

_WIDEST_TABLE = 12  # classes; more are shown as the commonest confusions
_MOST_CLASSES_WITH_ZEROS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Report):
    """The result of `evaluate`. It prints as the report of `ensembles evaluate`.

    Attributes
    ----------
    rows, target, task : how many rows were judged, the target's name, and what was predicted.
    scores : the `Scores`.
    confusion : for a classifier, the rows by true class and then by predicted class.
    """

    rows: int
    target: str | None
    task: str
    scores: Scores
    confusion: dict[str, dict[str, int]] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Give the report as the JSON values that `ensembles evaluate --json` prints."""
        report = {"rows": self.rows, "target": self.target, "task": self.task}
        confusion = {} if self.confusion is None else {"confusion": self.confusion}
        return as_json(report | self.scores.to_dict() | confusion)

    def _lines(self) -> list[Line]:
        target = "" if self.target is None else f", with the target {quoted(self.target)}"
        return [("Table", counted(self.rows, "row") + target), *about_scores(self.scores)]

    def _appendix(self) -> Appendix | None:
        if (confusion := self.confusion) is None:
            return None
        if len(confusion) <= _WIDEST_TABLE:
            header = ["", *next(iter(confusion.values()))]
            rows = [[true, *map("{:,}".format, row.values())] for true, row in confusion.items()]
            title = "Rows by true class (down) and predicted class (across)"
            return Appendix(title, [header, *rows], "<".ljust(len(header), ">"))
        errors = [
            (n, f"{quoted(true)} taken for {quoted(said)}")
            for true, row in confusion.items()
            for said, n in row.items()
            if n and said != true
        ]
        errors.sort(key=lambda error: -error[0])
        rows = [["", f"{n:,}", text] for n, text in errors[:_WIDEST_TABLE]]
        return Appendix("The commonest confusions", rows, "<><") if rows else None


def evaluate(
    model: Predictor, X: TableLike, y: TargetLike, *, sample_weight: ArrayLike | None = None
) -> Evaluation:
    """Score a fitted classifier or regressor on new rows, as `ensembles evaluate` does.

    A label may differ from its class in case, or as 1 and 1.0 do. A class that the model lacks is
    warned of, and its rows count as errors.

    Parameters
    ----------
    model
        A fitted estimator with one output.
    X, y
        Rows that it did not learn from, and their true targets. For its own rows, use `assess`.
    sample_weight
        How much each row counts in the scores; by default all alike.

    Returns
    -------
    Evaluation
        The scores, and for classes how often each was taken for each other. It prints as a report.
    """
    if not isinstance(model, Predictor):
        raise TypeError(f"evaluate needs a classifier or regressor of ours, not {model!r:.80}")
    fitted = model_of(model)
    if fitted.targets.n_outputs > 1:
        raise ValueError("evaluate takes one output: use the model's score for several")
    predicted = model.predict(X)
    n_rows, name = len(predicted), target_name(X, y)
    weights = check_weights(sample_weight, n_rows)
    if not fitted.targets.has_classes:
        found = number_scores(fitted.targets.encode(y, n_rows)[:, 0], predicted, weights)
        return Evaluation(n_rows, name, task_of(model), found)

    truth, labels = _coded_labels(fitted, y, n_rows)
    answers = fitted.targets.encode(predicted, n_rows)[:, 0]
    probabilities = model.predict_proba(X)  # type: ignore[attr-defined]
    known = truth < probabilities.shape[1]
    found = class_scores(truth, answers, labels, weights)
    known_weights = None if weights is None else weights[known]
    found = with_probabilities(found, truth[known], probabilities[known], known_weights)

    zeros = dict.fromkeys(
        fitted.class_names[0] if len(labels) <= _MOST_CLASSES_WITH_ZEROS else (), 0
    )
    confusion = {label: dict(zeros) for label in labels}
    for (true, said), n in sorted(Counter(zip(truth, answers, strict=True)).items()):
        confusion[labels[true]][labels[said]] = n
    return Evaluation(n_rows, name, task_of(model), found, confusion)


def _coded_labels(model: Model, y: Any, n_rows: int) -> tuple[Array, list[str]]:
    """Code the labels. Return the codes, and the classes followed by the labels that are none."""
    table = target_table(y, n_rows, is_classifier=True)
    if table.shape[1] > 1:
        raise ValueError(f"y has {table.shape[1]} outputs, but the model has 1")
    written, classes = list(map(as_text, table[:, 0].tolist())), model.class_names[0]
    words = sorted(set(written))
    by_text = dict(zip(map(as_text, model.targets.classes[0].tolist()), classes, strict=True))
    spelled = {word: by_text[text] for word, text in spellings(words, by_text).items()}
    if "" in words and "" not in spelled:
        raise ValueError("y contains a missing label (NaN or None): drop those rows")
    if model.targets.classes[0].dtype.kind == "b":  # 1 is the class True
        by_value = dict(zip(model.targets.classes[0].tolist(), classes, strict=True))
        spelled |= {w: by_value[any_number(w)] for w in words if any_number(w) in by_value}
    if not spelled:
        raise ValueError(
            f"the target holds {listed(words)}, but the model's classes are {listed(classes)}; "
            "write them so, or name another target"
        )
    if unknown := [word for word in words if word not in spelled]:
        checks.warn(f"the model has no class {listed(unknown)}, so those rows count as errors")
    code = {label: k for k, label in enumerate(classes + unknown)}
    return np.array([code[spelled.get(word, word)] for word in written]), list(code)
