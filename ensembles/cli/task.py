"""Whether a table's target holds classes or quantities."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from ..base.wording import counted, quoted
from ..io.tables import Table

CLASSIFICATION, REGRESSION = "classification", "regression"
OUTLIERS, EMBEDDING = "outlier detection", "embedding"  # only of models from Python

_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_FEW, _MANY, _VERY_MANY = 10, 20, 100  # distinct values


class Target(NamedTuple):
    task: str
    y: np.ndarray
    notes: list[str]


def task_of(model: Any) -> str:
    if hasattr(model, "classes_"):
        return CLASSIFICATION
    if hasattr(model, "score_samples"):
        return OUTLIERS
    return REGRESSION if hasattr(model, "predict") else EMBEDDING


def target_of(table: Table, task: str | None) -> Target:
    """The target for `fit`: as `--task` says, else as its values plainly suggest, else an error."""
    name, notes = quoted(table.target or ""), []
    if task is None and table.target_is_numeric:
        task, evidence = _suggested_task(table.target_values())
        if task is None:
            raise ValueError(
                f"the target {name} has {evidence}, which may be classes or quantities; "
                "give --task classification or --task regression"
            )
        other = REGRESSION if task == CLASSIFICATION else CLASSIFICATION
        notes.append(f"{task}, since the target has {evidence}; --task {other} overrules this")
    elif task is None:
        _refuse_names(table, ", or give --task classification if these are classes")
    if task == REGRESSION:
        return Target(REGRESSION, table.target_values(), notes)
    return Target(CLASSIFICATION, _labels(table), notes)


def classes_of(table: Table) -> np.ndarray:
    """Return the target for a command that only classifies."""
    name = quoted(table.target or "")
    if table.target_is_numeric:
        task, evidence = _suggested_task(table.target_values())
        if task == REGRESSION:
            raise ValueError(
                f"this command needs classes, but the target {name} has {evidence}; name another "
                f"with --target, or give --text {name} if these are classes"
            )
    _refuse_names(table, "")
    labels = _labels(table)
    if (labels == labels[0]).all():
        raise ValueError(f"the target {name} has only one class; name another with --target")
    return labels


def _suggested_task(values: np.ndarray) -> tuple[str | None, str]:
    """Return the task, or None where the numbers could be either; and the evidence in words."""
    distinct, counts = np.unique(values, return_counts=True)
    size, are_whole = len(distinct), bool((distinct == np.rint(distinct)).all())
    evidence = counted(size, "distinct whole number" if are_whole else "distinct number")
    evidence += f" in {counted(len(values), 'row')}"
    are_repeated = 2 * size <= len(values)
    if size <= 2 or (are_whole and size <= _FEW and are_repeated):
        return CLASSIFICATION, evidence
    # Counts and ages thin out into values that occur once, which numbered classes seldom do.
    thins_out = size > _MANY and counts.min() == 1
    if not are_whole or thins_out or size > (_VERY_MANY if are_repeated else _FEW):
        return REGRESSION, evidence
    return None, evidence


def _refuse_names(table: Table, hint: str) -> None:
    """Refuse a last column of names or remarks, which is hardly what the user would predict."""
    size = len(set(np.asarray(table.labels).tolist()))
    if size > max(_MANY, table.n_rows / 2):
        raise ValueError(
            f"the target {quoted(table.target or '')} has {size:,} distinct labels in "
            f"{table.n_rows:,} rows; name another column with --target{hint}"
        )


def _labels(table: Table) -> np.ndarray:
    """Give the labels as written: as integers if that loses nothing, so that 2 sorts before 10."""
    labels = np.asarray(table.labels)
    return labels.astype(np.int64) if all(map(_PLAIN_WHOLE.fullmatch, set(labels))) else labels
