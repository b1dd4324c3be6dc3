"""What a training row does to the predictions, with every draw held fixed."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, as_floats
from ..base.parallel import in_order
from ..base.progress import Progress
from ..data.training import Training
from ..fitting.foreign import fit_foreign
from ..fitting.learn import learn
from ..model.bags import counts_in_blocks
from ..model.draws import draws_of
from ..model.holder import model_of, threads_of, votes_hard
from ..model.members import Members, join
from ..model.model import Model
from ..roster import Roster
from ..theta import BY_HAND
from ._members import (
    as_predicted,
    by_blocks,
    member_values,
    members_error,
    members_mean,
    method_of,
    training_of,
)
from ._results import Printout, Result
from ._subjects import require_ours

_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class RowInfluence(Result):
    """The result of `row_influence`. Its arrays have an entry for each test row.

    Attributes
    ----------
    with_rows, without_rows : a regressor's `predict`, or a classifier's `predict_proba`.
    influence : `with_rows` minus `without_rows`.
    standard_error : of `influence`, as an estimate of the infinite ensemble's. It is infinite for
        a single member, and too small if the members share a frozen source.
    flipped : whether the predicted class depends on the rows; None for a regressor.
    rows : the training rows that were left out.
    refitted : the members that were fitted again.
    n_members : the size of the ensemble.
    classes : a classifier's labels, in the order of the columns; else None.
    """

    with_rows: Array
    without_rows: Array
    influence: Array
    standard_error: Array
    flipped: Array | None
    rows: Array
    refitted: Array
    n_members: int
    classes: Array | None

    def _printout(self) -> Printout:
        arrays = self.with_rows, self.without_rows, self.influence, self.standard_error
        columns = [array.reshape(len(array), -1) for array in arrays]
        size = np.abs(columns[2]).max(axis=1)
        # For a classifier, show the class that the rows help most.
        slots = (np.abs(columns[2]) if self.classes is None else columns[2]).argmax(axis=1)
        names = np.arange(columns[0].shape[1]) if self.classes is None else self.classes
        shown = np.argsort(-size, kind="stable")[: min(_ROWS_SHOWN, np.count_nonzero(size))]
        flips = "" if self.flipped is None else f", and {self.flipped.sum()} change class"
        left_out = f"row {self.rows[0]}" if len(self.rows) == 1 else f"{len(self.rows)} rows"
        slot_name = "output" if self.classes is None else "class"
        return Printout(
            f"Influence of {left_out} ({len(self.refitted)} of {self.n_members} members refitted)",
            ["test row", slot_name, "with", "without", "influence", "standard error"],
            ([i, names[slots[i]], *(column[i, slots[i]] for column in columns)] for i in shown),
            [f"{np.count_nonzero(size)} of {len(size)} test rows move{flips}"],
        )


def row_influence(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    rows: Any,
    *,
    refit: bool = True,
    seed: int = 0,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    verbose: bool = False,
) -> RowInfluence:
    """How the predictions on `X_test` depend on one training row, or on several together.

    Every member keeps its draws, and learns without `rows`, which are positions in `X`. Only the
    members that drew one of them are fitted again. The rows still count where a draw or
    `class_weight="balanced"` reads the data, as in the size of a stratum or in uneven chances.
    Rotated members are refused: a rotation is computed from the rows whatever their weight.

    With `refit=False` nothing is fitted: `without_rows` is the mean of the members that drew none
    of the rows. With `KeyedRows` that is unbiased for the infinite ensemble without them. With
    `Rows` it is nearly so, since those bags are as large as the others.

    A fitted estimator is examined as it is, and must be given the data that it was fitted on. Of
    an unfitted one a copy is fitted, with `seed` if it has no `theta` or `random_state` of its own.
    """
    estimator, seed = require_ours(estimator, "row_influence"), checks.integer("seed", seed, 0)
    refit, n_threads = checks.flag("refit", refit), threads_of(estimator)
    training = training_of(estimator, X, y, sample_weight, groups, ids)
    left_out, hard = _left_out(rows, training), votes_hard(estimator)
    test = as_floats(training.schema.read(X_test, type(estimator).__name__))
    recipe, roster = method_of(estimator, training, seed)
    _refuse_rotation("rotation" in recipe.sources)
    if estimator.__sklearn_is_fitted__():
        model = model_of(estimator)
    else:
        model = learn(recipe, training, roster, n_threads=n_threads)
    _refuse_rotation(model.members.axes.any_rotated)

    depends = _may_depend(model, training, left_out)
    refitted = np.flatnonzero(depends & refit)
    if len(refitted):
        new = _refits(model, training, left_out, refitted, n_threads, verbose)
    elif depends.all():
        raise ValueError(
            "no member left out these rows, so their influence needs refit=True, or more members "
            "on samples of the rows"
        )

    def answer(X: Array) -> list[Array]:
        values = member_values(model, model.members, X, hard)
        if not refit:
            return _from_bags(values, ~depends)
        without = values.copy()
        if len(refitted):
            without[refitted] = member_values(model, new, X, hard)
        return [members_mean(values), members_mean(without), members_error(values - without)]

    before, after, error = (as_predicted(model, part) for part in by_blocks(model, test, answer))
    classes = model.targets.single_classes
    return RowInfluence(
        with_rows=before,
        without_rows=after,
        influence=before - after,
        standard_error=error,
        flipped=None if classes is None else before.argmax(axis=1) != after.argmax(axis=1),
        rows=np.flatnonzero(left_out),
        refitted=refitted,
        n_members=model.size,
        classes=None if classes is None else classes.copy(),
    )


def _from_bags(values: Array, is_out: Array) -> list[Array]:
    """The mean of all members, that of some, and the standard error of their difference."""
    before, after = members_mean(values), members_mean(values[is_out])
    if is_out.sum() == 1:
        return [before, after, np.full_like(before, np.inf)]
    # The delta method: each member's part in the first mean, less its part in the second.
    parts = (values - before) - (values - after) * (is_out / is_out.mean())[:, None, None]
    return [before, after, members_error(parts)]


def _refuse_rotation(is_rotated: bool) -> None:
    if is_rotated:
        raise ValueError(
            "a row's influence cannot be isolated in a rotation forest, since the rotations are "
            "computed from the rows: use a method without rotation, or delete the row and refit"
        )


def _left_out(rows: Any, training: Training) -> Array:
    """The rows as a mask."""
    positions, n = np.atleast_1d(rows), len(training.X)
    is_list = positions.ndim == 1 and positions.size and positions.dtype.kind in "iu"
    if not is_list or positions.min() < 0 or positions.max() >= n:
        raise ValueError(f"rows must be a position from 0 to {n - 1}, or a list of them: {rows!r}")
    mask = np.isin(np.arange(n), positions)
    if mask.all() or (training.weights is not None and not training.weights[~mask].any()):
        raise ValueError("without these rows there is nothing to learn from: leave out fewer")
    return mask


def _may_depend(model: Model, training: Training, left_out: Array) -> Array:
    """By member: whether it drew one of the rows, or else no row with weight, since it then
    answers from the whole training set."""
    has_weight = np.ones(model.n_rows, bool) if training.weights is None else training.weights > 0
    may_draw_weights = not set(model.recipe.sources) <= set(BY_HAND)
    depends = np.empty(model.size, bool)
    for some, counts in counts_in_blocks(model, training.data):
        learnt_from = (counts > 0) & has_weight
        for t in range(some.start, some.stop) if may_draw_weights else ():
            if (weights := draws_of(model, t, training.data, ["weights"]).weights) is not None:
                learnt_from[t - some.start] &= weights > 0
        depends[some] = counts[:, left_out].any(axis=1) | ~learnt_from.any(axis=1)
    return depends


def _refits(
    model: Model, training: Training, left_out: Array, members: Array, n_threads: int, verbose: bool
) -> Members:
    """These members again, with weight 0 on the rows that are left out."""
    weights = np.where(left_out, 0.0, 1.0 if training.weights is None else training.weights)
    without, recipe = replace(training, weights=weights), model.recipe
    if recipe.grows_trees or training.learning_weights is not None:
        roster = Roster(tuple(model.roster[t] for t in members.tolist()), range(len(members)))
        label = "row_influence" if verbose else None
        return learn(recipe, without, roster, n_threads=n_threads, label=label).members

    def on_fewer_rows(t: int) -> Members:
        """Another library's learner may take no weights, or fit otherwise with them."""
        draws = draws_of(model, t, training.data)
        bag = np.arange(model.n_rows) if draws.rows is None else draws.rows
        fewer = replace(draws, rows=bag[~left_out[bag]])
        # An empty bag answers from all rows by their weights, and never calls the learner.
        rest = without if left_out[bag].all() or draws.weights is not None else training
        return fit_foreign(recipe.learner, model.roster[t], fewer, rest)

    refits = []
    with (
        Progress("row_influence", len(members), verbose) as progress,
        closing(in_order(on_fewer_rows, members.tolist(), n_threads)) as results,
    ):
        for member in results:
            refits.append(member)
            progress.advance()
    return join(refits, len(members))
