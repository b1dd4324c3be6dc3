"""What a fit takes from a table beside its features: classes or quantities, and groups."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import checks
from ...base.wording import counted, in_columns, listed, quoted
from ...data.spelling import boolean_words
from ...data.text import clean, spellings
from .cells import MissingWords
from .table import Table

CLASSIFICATION, REGRESSION = "classification", "regression"

_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_FEW, _MANY, _VERY_MANY = 10, 20, 100  # distinct values


class Target(NamedTuple):
    """The result of `target_of`: the `task`, the `y` to fit, and `notes` for the user."""

    task: str
    y: np.ndarray
    notes: list[str]

    def class_named(self, word: str, owner: str) -> Any:
        """Find the class that a user's word spells. `owner` names the word in an error."""
        classes = {str(label): label for label in np.unique(self.y).tolist()}
        if word not in (spelled := spellings([word], classes)):
            raise ValueError(
                f"{owner} {quoted(word)} is no class; choose from {listed(classes, 20)}"
            )
        return classes[spelled[word]]


def target_of(table: Table, task: str | None = None) -> Target:
    """Give a table's target as classes or as quantities, as `ensembles fit` does.

    Parameters
    ----------
    table
        One that was read with its target.
    task : "classification" or "regression", optional
        Without it the values decide, and where they could be either that is a ValueError.

    Returns
    -------
    Target
        The `task`, the `y` to fit on, and `notes` for the user.
    """
    if table.labels is None:
        raise ValueError("the table was read without a target")
    if task is not None:
        checks.choice("task", task, (CLASSIFICATION, REGRESSION))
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
    y = table.target_values() if task == REGRESSION else _labels(table)
    notes += _codes_for_missing(table.columns | ({table.target: y} if task == REGRESSION else {}))
    if (y == y[0]).all():
        notes.append("warning: the target is the same in every row; is it the right --target?")
    return Target(task or CLASSIFICATION, y, notes)


def groups_of(table: Table, missing: Sequence[str] | None = None) -> np.ndarray | None:
    """Return each row's group, from the one column that the table `kept`.

    Parameters
    ----------
    table
        One that was read with the groups' column as the option `keep`.
    missing
        The words for a missing cell, as in `TableOptions`. A row without a group is refused.

    Returns
    -------
    array of str, or None
        What `fit` takes as `groups`, or None if no column was kept.
    """
    if not table.kept:
        return None
    ((name, cells),) = table.kept.items()
    if name == table.target:
        raise ValueError(f"column {quoted(name)} is given to --target and --groups")
    groups, gaps = list(map(clean, cells)), MissingWords(missing).among_words
    for line, group in zip(table.lines, groups, strict=True):
        if group in gaps:
            raise ValueError(f"line {line} has no group in column {quoted(name)}")
    if len(set(groups)) < 2:
        raise ValueError(f"--groups {quoted(name)} has one group, and judging needs another")
    return np.array(groups, object)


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
    labels = np.asarray(table.labels) if boolean_words(np.asarray(table.labels)) else _labels(table)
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
    """Give the labels as written, or as booleans or integers if that loses nothing."""
    labels = np.asarray(table.labels)
    if booleans := boolean_words(labels):
        return labels == booleans[1]
    return labels.astype(np.int64) if all(map(_PLAIN_WHOLE.fullmatch, set(labels))) else labels


def _codes_for_missing(columns: dict[Any, np.ndarray]) -> Iterator[str]:
    """Point out a value such as -200 that fills many cells, and lies far from all the others."""
    found: dict[float, list[str]] = {}
    for name, column in columns.items():
        if column.dtype != float:
            continue
        values, counts = np.unique(column[~np.isnan(column)][:100_000], return_counts=True)
        for end, rest in [(0, values[1:]), (-1, values[:-1])] if len(values) > 5 else ():
            is_far = np.abs(rest - values[end]).min() > np.ptp(rest)
            is_far |= end == 0 and values[0] <= -99 and rest[0] >= 0
            if is_far and values[end] != 0 and counts[end] >= max(3, counts.sum() / 200):
                found.setdefault(float(values[end]), []).append(str(name))
    for value, names in found.items():
        yield (
            f"warning: {value:.15g} fills many cells of {in_columns(names)}, far from the other "
            f"values; if it stands for a missing one, give --missing={value:.15g}"
        )
