"""Kinds of new rows, how to hold such rows out of a training set, and how to tell one.

An error out of bag holds for rows like the training rows. It is too low for a row that is none of
a table's many copies, for one that comes after the table's last date, and for one with a new
category.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, unit_of
from ..base.sparse import row_codes
from ..data import times
from ..data.training import Training
from ..theta import Stream, Theta
from .model import Model
from .out_of_bag import HeldOut
from .shares import in_blocks

FOLDS = 5
DISTINCT, LATER, NEW_CATEGORY = "distinct_rows", "later_rows", "new_categories"

_MANY_REPEATS, _FEWEST_LATER_ROWS = 0.05, 10
_RARELY = 0.1  # beside chance: how often copies differ in the target, and new rows repeat old ones
_MOST_COLUMNS, _ROWS_TRIED = 3, 1000  # each column costs a fit; the rows only choose the columns
_MATTERS = 0.1  # of the usual squared error: the least by which a category must move the answers


class NewRows(NamedTuple):
    """One kind of new row."""

    name: str
    folds: list[Array]  # each holds rows that are of this kind to a fit on all the others
    about: dict[str, Any]  # for a report
    column: int | None = None  # a row of this kind has a value above `last` there, if that tells
    last: float = np.inf
    most_members: int = 100  # of each refit; more would hardly change an error


def kinds_of_new_rows(training: Training, seed: int) -> Iterator[NewRows]:
    """Find the kinds on which this table's usual error may mislead."""
    if (copies := copies_of(training)) is not None:
        yield NewRows(DISTINCT, folds_of(training, copies, seed), {"rows": int(copies.max()) + 1})
    for j, kind in training.schema.times.items():
        if kind == "date" and (later := _later_rows(training, j)):
            yield later


def new_categories(model: Model, training: Training, usual: HeldOut, seed: int) -> list[NewRows]:
    """Find a kind for each column of many categories on which the model leans most.

    `usual` are its held-out answers on rows like the training rows.
    """
    schema, kinds = training.schema, []
    for j in _leaned_on(model, training, usual):
        codes, other = training.X[:, j], schema.code_of_new(j)
        rows = np.flatnonzero(~np.isnan(codes))
        # Each rare category has one row, and is held out by itself.
        groups = np.where(codes[rows] == other, other + rows, codes[rows])
        groups = np.unique(groups, return_inverse=True)[1]
        folds = deal_folds(np.zeros(len(rows)), groups, FOLDS, Theta(seed)[0].stream("folds"))
        if len(folds) > 1:
            about = {"column": schema.name(j), "categories": int(groups.max()) + 1}
            folds = [rows[fold] for fold in folds]
            kinds.append(NewRows(NEW_CATEGORY, folds, about, j, other - 1, most_members=40))
    return kinds


def _leaned_on(model: Model, training: Training, usual: HeldOut) -> list[int]:
    """List the columns in which "other" would move the answers most, if by enough to matter."""
    if not training.data.many_levels:
        return []
    # The unit keeps squares from overflowing.
    unit = 1.0 if model.targets.has_classes else float(unit_of(training.y))
    squared_error = 0.0
    for rows, means in in_blocks(usual.means):
        truth = usual.truth[rows, None]
        if model.targets.has_classes:
            truth = truth == np.arange(means.shape[1])
        squared_error += float((((means - truth) / unit) ** 2).sum())
    least = _MATTERS * squared_error / np.prod(usual.means.shape, dtype=float)
    X = training.X[:: -(-len(training.X) // _ROWS_TRIED)]
    answers, moves = model.by_rows(model.means, X, None), {}
    for j in training.data.many_levels:
        as_new = X.copy()
        as_new[~np.isnan(X[:, j]), j] = training.schema.code_of_new(j)
        moves[j] = np.mean(((model.by_rows(model.means, as_new, None) - answers) / unit) ** 2)
    return sorted((j for j in moves if moves[j] > least), key=lambda j: -moves[j])[:_MOST_COLUMNS]


def folds_of(training: Training, groups: Array | None, seed: int) -> list[Array]:
    if groups is not None and not groups.any():
        raise ValueError("holding rows out needs two groups or more, to judge one by the others")
    strata = training.y[:, 0] if training.targets.has_classes else np.zeros(len(training.y))
    return deal_folds(strata, groups, FOLDS, Theta(seed)[0].stream("folds"))


def deal_folds(strata: Array, groups: Array | None, n_folds: int, stream: Stream) -> list[Array]:
    """Shuffle the rows or groups, and deal them out class by class, so each fold gets its share."""
    if groups is not None:
        firsts = np.unique(groups, return_index=True)[1]
        dealt = deal_folds(strata[firsts], None, n_folds, stream)
        return [np.flatnonzero(np.isin(groups, fold)) for fold in dealt]
    order = stream.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    return [order[fold::n_folds] for fold in range(min(n_folds, len(order)))]


def copies_of(training: Training) -> Array | None:
    """If many rows repeat the features of another, give each row a code that its copies share.

    A table with groups has none, since its groups say which rows belong together.
    """
    if training.groups is not None or training.schema.form is not None:
        return None
    copies = row_codes(training.X)
    return copies if 1 < copies.max() + 1 <= (1 - _MANY_REPEATS) * len(copies) else None


def copied_rows(training: Training) -> Array | None:
    """Give `copies_of`, but only if the rows were copied, and do not repeat by nature.

    Rows that repeat by nature differ in their targets, or else their columns have so few values
    that new rows will repeat them too.
    """
    if (copies := copies_of(training)) is None:
        return None
    y, firsts = training.y[:, 0], np.unique(copies, return_index=True)[1]
    n_repeats = len(y) - len(firsts)
    if np.count_nonzero(y != y[firsts][copies]) > _RARELY * n_repeats * (1 - _chance_of_tie(y)):
        return None
    ties = (_chance_of_tie(training.X[firsts, j]) for j in range(training.X.shape[1]))
    # The chance that a new row repeats an old one falls with each column.
    is_rare = any(len(firsts) * chance < _RARELY for chance in accumulate(ties, mul))
    return copies if is_rare else None


def _chance_of_tie(values: Array) -> float:
    """Find the chance that two draws from these values are equal."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(shares @ shares)


def _later_rows(training: Training, column: int) -> NewRows | None:
    """Hold out the latest fifth of the rows, by one column of dates."""
    days = training.X[:, column]
    known = np.sort(days[~np.isnan(days)])
    if not len(known):
        return None
    rows = np.flatnonzero(days >= known[len(known) * 4 // 5])
    if len(rows) > len(known) / 2:  # most rows are of that day
        rows = np.flatnonzero(days > known[len(known) * 4 // 5])
    if len(rows) < _FEWEST_LATER_ROWS:
        return None
    first = times.text_of(days[rows].min(), "date")
    about = {"column": training.schema.name(column), "from": first, "rows": len(rows)}
    return NewRows(LATER, [rows], about, column, float(known[-1]))
