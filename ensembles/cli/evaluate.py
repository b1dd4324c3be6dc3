"""`ensembles evaluate`: a stored model's error on a table that holds the truth."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from typing import Any

import numpy as np

from ..base.wording import counted, listed, quoted
from ..io.tables import Table
from ..io.tables.cells import any_number
from . import console
from .features import open_predictor, read_for_model, spellings, with_probabilities
from .scores import about_error, class_scores, probability_scores, scores_of_numbers
from .task import CLASSIFICATION, OUTLIERS, REGRESSION, task_of

_WIDEST_TABLE = 12  # classes; more are shown as the commonest confusions
_MOST_CLASSES_WITH_ZEROS = 100


def run(args: Namespace) -> None:
    model, about_table = open_predictor(args)
    if task_of(model) == OUTLIERS:
        raise ValueError(f"{args.model} detects outliers, and has no target to be judged by")
    if model.n_outputs_ > 1:
        raise ValueError(f"{args.model} has several outputs; score it in Python")
    table = read_for_model(args.table, args, model, about_table, with_target=True)
    predicted = model.predict(table.columns).ravel()
    report: dict[str, Any] = {"rows": table.n_rows, "target": table.target}
    if hasattr(model, "classes_"):
        shares = with_probabilities(model, about_table, args.model).predict_proba(table.columns)
        report |= {
            "task": CLASSIFICATION,
            **_class_report(table, predicted, shares, model.classes_),
        }
    else:
        report["task"] = REGRESSION
        report |= scores_of_numbers(table.target_values(), predicted)
    if args.json:
        console.show_json(report)
        return
    size = f"{counted(table.n_rows, 'row')}, with the target {quoted(table.target or '')}"
    console.show_columns([("Table", size), *about_error(report)], "<<")
    if "confusion" in report:
        _show_confusion(report["confusion"])


def _class_report(
    table: Table, predicted: np.ndarray, shares: np.ndarray, classes: np.ndarray
) -> dict[str, Any]:
    labels = list(map(str, classes.tolist()))
    written = np.asarray(table.labels).tolist()
    words = sorted(set(written))
    spelled = spellings(words, labels)
    if classes.dtype.kind == "b":  # 1 is the class True
        by_value = dict(zip(classes.tolist(), labels, strict=True))
        spelled |= {
            word: by_value[any_number(word)] for word in words if any_number(word) in by_value
        }
    if not spelled:
        raise ValueError(
            f"the target {quoted(table.target or '')} holds {listed(words)}, but the model's "
            f"classes are {listed(labels)}; write them so, or name another --target"
        )
    if unknown := [word for word in words if word not in spelled]:
        console.notice(f"the model has no class {listed(unknown)}, so those rows count as errors")
    code = {label: k for k, label in enumerate(labels + unknown)}
    truth = np.array([code[spelled.get(word, word)] for word in written])
    answers = np.array([code[str(label)] for label in predicted.tolist()])

    every = list(code)
    zeros = dict.fromkeys(labels if len(every) <= _MOST_CLASSES_WITH_ZEROS else (), 0)
    confusion = {label: dict(zeros) for label in every}
    for (true, said), n in sorted(Counter(zip(truth, answers, strict=True)).items()):
        confusion[every[true]][every[said]] = n
    is_known = truth < len(labels)
    scores = class_scores(truth, answers, every) | probability_scores(
        truth[is_known], shares[is_known]
    )
    return scores | {"confusion": confusion}


def _show_confusion(confusion: dict[str, dict[str, int]]) -> None:
    if len(confusion) <= _WIDEST_TABLE:
        said = list(next(iter(confusion.values())))
        rows = [[true, *map("{:,}".format, row.values())] for true, row in confusion.items()]
        console.show("", "Rows by true class (down) and predicted class (across)")
        console.show_columns([["", *said], *rows], "<" + ">" * len(said))
        return
    errors = [
        (n, f"{quoted(true)} taken for {quoted(said)}")
        for true, row in confusion.items()
        for said, n in row.items()
        if n and said != true
    ]
    if errors:
        errors.sort(key=lambda error: -error[0])
        console.show("", "The commonest confusions")
        console.show_columns([("", f"{n:,}", text) for n, text in errors[:_WIDEST_TABLE]], "<><")
