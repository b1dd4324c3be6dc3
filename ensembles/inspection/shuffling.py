"""Shuffle one feature at a time: in a held-out table, or among the rows of one member."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..base.parallel import slices
from ..data.columns import named_series, without_index
from ..data.given import GivenTable, shuffled
from ..data.schema import Schema
from ..forest.rotations import Rotation, Rotations, Scaling
from ..model.foreign import ForeignMembers
from ..model.members import TreeMembers
from ..model.model import Model
from ..model.scores import brier_losses
from ..theta import Theta

_CELLS_A_BLOCK = 2**16
_FEW_FEATURES = 12  # most paths meet most of so few, and tracing the paths would save nothing


def error_rises(
    member: Model,
    X: Array,
    truth: Array,
    shuffles: Callable[[Array], Array],
    unit: float = 1.0,
    weights: Array | None = None,
) -> Array:
    """Find by how much shuffling each feature raises the error of a model of one member.

    `truth` is (rows, outputs), of class codes or targets. `shuffles(features)` gives an order of
    the rows for each of these features. A regressor's residuals are measured in `unit`.
    """

    def errors(answers: Array) -> Array:
        """Compute the error of each run of all rows' answers."""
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
            rows, column = np.asarray(X.take(case - place * len(X), axis=0)), columns[place]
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
    """Find the loss by row and output. A certain member's Brier score is its share of errors."""
    if not member.targets.has_classes:
        return ((answers - truth) / unit) ** 2
    if member.members.votes_are_whole:
        return answers != truth
    return brier_losses(member.targets, truth, answers)


def _on_own_features(member: Model) -> tuple[Model, Array]:
    """Return the member for a table of only the features that it reads, and those features."""
    n_features = member.schema.n_features
    if not isinstance(member.members, TreeMembers) or member.forest.n_nodes == 1:
        return member, np.arange(n_features)
    tree, rotations = member.forest, member.members.rotations
    rotation, scaling = rotations.of(0), rotations.scaling
    is_read = np.zeros(rotations.n_axes(0, n_features), bool)
    is_read[tree.feature[tree.splits]] = True
    numbers, rotations = (np.cumsum(is_read) - 1).astype(np.uint32), Rotations()
    if rotation is not None and scaling is not None:
        terms = is_read[rotation.targets]
        is_read = np.isin(np.arange(n_features), rotation.sources[terms])
        sources = (np.cumsum(is_read) - 1).astype(np.uint32)[rotation.sources[terms]]
        targets, values = numbers[rotation.targets[terms]], rotation.values[terms]
        scaling = Scaling(scaling.centre[is_read], scaling.spread[is_read])
        rotations = Rotations((Rotation(sources, targets, values, int(numbers[-1]) + 1),), scaling)
    features = np.flatnonzero(is_read)
    if len(features) == n_features:
        return member, features
    members = TreeMembers(tree.with_features(numbers), rotations)
    return replace(member, members=members, schema=Schema(len(features))), features


def _may_change(member: Model, X: Array) -> Array:
    """Tell, by (features, rows), where the row's answer can depend on the feature."""
    members, shape = member.members, X.shape[::-1]
    is_read = np.zeros((members.rotations.n_axes(0, X.shape[1]), len(X)), bool)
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
    rotation = members.rotations.of(0)
    if rotation is None:
        return is_read
    # A rotated member reads axes, and through each axis the features that it mixes.
    is_mixed_in = np.zeros(shape, bool)
    for source, target in zip(rotation.sources, rotation.targets, strict=True):
        is_mixed_in[source] |= is_read[target]
    return is_mixed_in


def _orders(theta: Theta, feature: int, n_rows: int, n_repeats: int) -> Iterator[Array]:
    stream = theta[feature].stream("shuffles")
    return (stream.permutation(n_rows) for _ in range(n_repeats))


def shuffled_in_place(table: Array, theta: Theta, n_repeats: int) -> Iterator[Array]:
    """Yield the table itself, once for each feature and repeat. It is left as it was."""
    for feature, column in enumerate(table.T):
        original = column.copy()
        for order in _orders(theta, feature, len(table), n_repeats):
            column[:] = original[order]
            yield table
        column[:] = original


def shuffled_as_given(
    X: Any, schema: Schema, n_rows: int, theta: Theta, n_repeats: int
) -> Iterator[Any]:
    """Yield the same shuffles, of tables of the kind of X."""
    if type(X) is np.ndarray and X.ndim == 2:
        yield from shuffled_in_place(X.copy(), theta, n_repeats)
        return
    X = without_index(X, schema.names)
    named, places = named_series(X), list(range(schema.n_features))
    if named is not None:
        places = schema.places(X, [name for name, _ in named], "the model")
    for feature, place in enumerate(places):
        for order in _orders(theta, feature, n_rows, n_repeats):
            yield shuffled(X, place, order)
