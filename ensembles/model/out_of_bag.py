"""Judge each training row by the members that did not draw it."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.parallel import in_order, slices, thread_count
from ..data import scoring
from ..data.training import Training
from ..data.view import Data, table_of
from ..votes import NO_VOTE, code_dtype
from .bags import counts_in_blocks
from .members import Members
from .model import Model


def no_row_out_error() -> ValueError:
    return ValueError(
        "no row is out of bag, since every member learns from all rows: sample the rows "
        "(bootstrap=True, or max_samples below 1), or use cross-validation"
    )


def bags(model: Model, data: Data) -> Iterator[tuple[slice, Array]]:
    """Blocks of members, each with (members, rows) that says which rows they drew."""
    any_out = False
    for some, counts in counts_in_blocks(model, data):
        in_bag = counts > 0
        any_out = any_out or not in_bag.all()
        yield some, in_bag
    if not any_out:
        raise no_row_out_error()


def held_out_table(model: Model, data: Data) -> Array:
    """The training table, as the members that left a row out are to see that row."""
    return model.schema.as_new_rows(table_of(data))


def oob_codes(model: Model, data: Data, output: int, n_jobs: Any) -> Array:
    """(members, rows): the hard votes, and -1 where the member drew the row."""
    kind = code_dtype(model.targets.class_counts[output])
    codes = model.by_rows(
        lambda X: model.members.answers(X, output).astype(kind),
        held_out_table(model, data),
        n_jobs,
        1,
    )
    for some, in_bag in bags(model, data):
        codes[some][in_bag] = NO_VOTE
    return codes


def oob_numbers(model: Model, data: Data, output: int, n_jobs: Any) -> Array:
    """(members, rows): the predictions, and NaN where the member drew the row."""
    values = model.by_rows(
        lambda X: model.members.answers(X, output), held_out_table(model, data), n_jobs, 1
    )
    for some, in_bag in bags(model, data):
        values[some][in_bag] = np.nan
    return values


def oob_means(model: Model, data: Data, hard: bool, n_jobs: Any) -> Array:
    """(rows, slots): what `Model.means` gives from each row's voters, and NaN if it has none."""
    sums, voters = np.zeros((model.n_rows, model.targets.n_slots)), np.zeros(model.n_rows)
    X = held_out_table(model, data)

    def add(task: tuple[Members, Array, slice]) -> None:
        members, in_bag, rows = task
        if not hard:
            members.add_values(X[rows], sums[rows], in_bag[:, rows])
            return
        voter, row = np.nonzero(~in_bag[:, rows])
        for output, slots in enumerate(model.targets.slots):
            votes = members.answers(X[rows], output)
            np.add.at(sums[rows, slots], (row, votes[voter, row]), 1.0)

    model.members.foresee(model.n_rows)
    for some, in_bag in bags(model, data):
        members = model.members.take(some)
        tasks = [(members, in_bag, rows) for rows in slices(model.n_rows, model.rows_at_once)]
        if not members.threads_help:
            add(tasks.pop())  # which may load the kernels
        for _ in in_order(add, tasks, thread_count(n_jobs) if members.threads_help else 1):
            pass
        voters += len(in_bag) - in_bag.sum(axis=0)
    return sums / np.where(voters > 0, voters, np.nan)[:, None]


def with_oob_results(
    model: Model, training: Training, hard: bool, metric: Callable[..., float] | None, n_jobs: Any
) -> Model:
    """The model with its out-of-bag means and their score, by `metric(y_true, y_predicted)`."""
    means, targets = oob_means(model, training.data, hard, n_jobs), model.targets
    has_voters = ~np.isnan(means[:, 0])
    if not has_voters.all():
        warnings.warn(
            f"{(~has_voters).sum()} of {model.n_rows} rows were never out of bag: they are NaN and "
            "left out of oob_score_. Some inputs do not have OOB scores until you use more members",
            stacklevel=5,
        )
    weights = training.weights
    counts = has_voters if weights is None else has_voters & (weights > 0)
    truth, predicted = training.y[counts], model.decide(means[counts])
    weights = None if weights is None else weights[counts]
    if not counts.any():
        warnings.warn("no row with weight was out of bag, so oob_score_ is NaN", stacklevel=5)
        score = np.nan
    elif metric is None:
        score = scoring.score(targets, truth, predicted, weights)
    else:
        options = {"sample_weight": weights} if weights is not None and _weighs(metric) else {}
        score = metric(targets.decode(truth), targets.decode(predicted), **options)
    return replace(model, oob_values=means, oob_score=float(score))


def _weighs(metric: Callable[..., float]) -> bool:
    try:
        return "sample_weight" in inspect.signature(metric).parameters
    except ValueError:  # compiled, and without a signature
        return False


def require_out_of_bag(model: Model) -> tuple[Array, float]:
    """The stored means and their score."""
    if model.oob_values is None or model.oob_score is None:
        raise AttributeError(
            "there are no out-of-bag results: fit with oob_score=True. A slice does not take "
            "them along, so fit it too"
        )
    return model.oob_values, model.oob_score
