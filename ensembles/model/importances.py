"""Breiman's importance: what shuffling one feature adds to one member's error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats, unit_of
from ..base.parallel import slices
from ..data.given import GivenTable, shuffled
from ..data.schema import Schema
from ..data.scoring import brier_losses
from ..data.view import Data
from ..forest.axes import Axes, Rotation, Scaling
from ..theta import Theta, nth_permutations
from .foreign import ForeignMembers
from .members import TreeMembers
from .model import Model
from .out_of_bag import bags, held_out_table

_CELLS_A_BLOCK = 2**16
_FEW_FEATURES = 12  # most paths meet most of so few, and tracing the paths would save nothing


def oob_rises(model: Model, data: Data, theta: Theta, weights: Array | None = None) -> Array:
    """(features, members that left a row out): the rises on each member's out-of-bag rows."""
    truth, rises = data.y.reshape(model.n_rows, -1), []
    table = held_out_table(model, data)
    model.members.foresee(model.n_rows)
    for some, in_bag in bags(model, data):
        for t, drawn in enumerate(in_bag, some.start):
            rows = np.flatnonzero(~drawn if weights is None else ~drawn & (weights > 0))
            if not len(rows):
                continue
            shuffles = partial(nth_permutations, theta[t].stream("shuffles"), len(rows))
            member = model.take(slice(t, t + 1))
            own = None if weights is None else weights[rows] / unit_of(weights[rows])
            rises.append(error_rises(member, table[rows], truth[rows], shuffles, weights=own))
    if not rises:
        raise ValueError("no row with weight is out of bag: use more members")
    return np.array(rises).T


def error_rises(
    member: Model,
    X: Array,
    truth: Array,
    shuffles: Callable[[Array], Array],
    unit: float = 1.0,
    weights: Array | None = None,
) -> Array:
    """By feature: the rise in the error of a model of one member when that feature is shuffled.

    `truth` is (rows, outputs), of class codes or targets. `shuffles(features)` gives an order of
    the rows for each of these features. A regressor's residuals are measured in `unit`.
    """

    def errors(answers: Array) -> Array:
        """One for each run of all rows' answers."""
        losses = _losses(member, answers.reshape(-1, len(truth), answers.shape[1]), truth, unit)
        each = None if weights is None else np.repeat(weights, truth.shape[1])
        return np.average(losses.reshape(len(losses), -1), axis=1, weights=each)

    if isinstance(X, GivenTable):
        return _rises_as_given(member, X, shuffles, errors)
    rises = np.zeros(X.shape[1])
    member, features = _on_own_features(member)
    X = as_floats(X.take(features, axis=1))
    before = member.by_rows(partial(_answers, member), X, None)
    error = errors(before)
    may_change = _may_change(member, X)
    in_use = np.flatnonzero(may_change.any(axis=1))
    for block in slices(len(in_use), max(1, _CELLS_A_BLOCK // before.size)):
        columns = in_use[block]
        after = np.tile(before, (len(columns), 1))  # all rows for one column, then for the next
        donors = shuffles(features[columns]).ravel()
        cases = np.flatnonzero(may_change[columns])
        for part in slices(len(cases), member.rows_at_once):
            case = cases[part]
            place = case // len(X)
            rows, column = X.take(case - place * len(X), axis=0), columns[place]
            rows[np.arange(len(case)), column] = X[donors[case], column]
            after[case] = _answers(member, rows)
        rises[features[columns]] = errors(after) - error
    return rises


def _rises_as_given(
    member: Model,
    X: GivenTable,
    shuffles: Callable[[Array], Array],
    errors: Callable[[Array], Array],
) -> Array:
    def error(table: Any) -> float:
        return errors(member.by_rows(partial(_answers, member), table, None))[0]

    rises, before = np.zeros(X.shape[1]), error(X)
    for column in range(len(rises)):
        order = shuffles(np.array([column]))[0]
        rises[column] = error(GivenTable(shuffled(X.X, column, order), X.form)) - before
    return rises


def _answers(member: Model, X: Array) -> Array:
    """The class shares or the predictions; or, where those say no more, the votes by output."""
    return member.members.answers(X, 0).T if member.members.votes_are_whole else member.means(X)


def _losses(member: Model, answers: Array, truth: Array, unit: float) -> Array:
    """By row and output. For a member that is certain, the Brier score is its share of errors."""
    if not member.targets.has_classes:
        return ((answers - truth) / unit) ** 2
    if member.members.votes_are_whole:
        return answers != truth
    return brier_losses(member.targets, truth, answers)


def _on_own_features(member: Model) -> tuple[Model, Array]:
    """The member for a table of only the features that it reads, and those features."""
    n_features = member.schema.n_features
    if not isinstance(member.members, TreeMembers) or member.forest.n_nodes == 1:
        return member, np.arange(n_features)
    tree, axes = member.forest, member.members.axes
    rotation, scaling = axes.rotation(0), axes.scaling
    is_read = np.zeros(n_features, bool)
    is_read[tree.feature[tree.splits]] = True
    if rotation is None or scaling is None:
        numbers, axes = np.cumsum(is_read) - 1, Axes()
    else:
        terms = is_read[rotation.targets]
        sources, targets = rotation.sources[terms], rotation.targets[terms]
        is_read[sources] = True
        numbers = (np.cumsum(is_read) - 1).astype(np.uint32)
        rotation = Rotation(numbers[sources], numbers[targets], rotation.values[terms])
        axes = Axes((rotation,), Scaling(scaling.centre[is_read], scaling.spread[is_read]))
    features = np.flatnonzero(is_read)
    if len(features) == n_features:
        return member, features
    members = TreeMembers(tree.with_features(numbers), axes)
    return replace(member, members=members, schema=Schema(len(features))), features


def _may_change(member: Model, X: Array) -> Array:
    """(features, rows): false where the row's answer cannot depend on that feature."""
    members, shape = member.members, X.shape[::-1]
    is_read = np.zeros(shape, bool)
    if isinstance(members, ForeignMembers):
        columns = members.fitted[0].columns
        is_read[slice(None) if columns is None else columns] = True
    elif X.shape[1] <= _FEW_FEATURES:
        is_read[:] = True
    else:
        tree, rows = member.forest, np.arange(len(X))
        parents, nodes = tree.parents(), member.by_rows(member.trees.leaves, X, None, axis=1)[0]
        while len(rows := rows[nodes > 0]):  # up from the leaves to the root, which is node 0
            nodes = parents[nodes[nodes > 0]]
            is_read[tree.feature[nodes], rows] = True
    rotation = members.axes.rotation(0)
    if rotation is None:
        return is_read
    # A rotated member reads axes, and through each axis the features that it mixes.
    is_mixed_in = np.zeros(shape, bool)
    for source, target in zip(rotation.sources, rotation.targets, strict=True):
        is_mixed_in[source] |= is_read[target]
    return is_mixed_in
