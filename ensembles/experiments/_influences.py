"""What a training row or a feature does to the predictions, with every other draw held fixed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array, as_floats, unit_of
from ..base.parallel import run_all, slices
from ..base.printing import Printout, Result
from ..data.schema import Schema
from ..data.targets import id_positions
from ..data.training import Training
from ..estimators.estimator import recipe_of, training_for
from ..estimators.tasks import Predictor
from ..model.draws import counts_in_blocks, draws_of, known_training
from ..model.foreign import fit_foreign
from ..model.holder import decision_of, model_of, threads_of
from ..model.learn import learn
from ..model.members import Members, join
from ..model.model import Model
from ..model.recipe import Recipe
from ..randomizers.samples import AllColumnsBut
from ..theta import BY_HAND
from ..theta.members import MemberThetas
from ._subjects import require_ours, seeded

_ROWS_SHOWN = 10

_FEATURES_SHOWN = 15

_VALUES_A_BLOCK = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class RowInfluence(Result):
    """The result of `row_influence`. Its arrays have an entry for each test row.

    Attributes
    ----------
    with_rows, without_rows
        A regressor's `predict`, or a classifier's uncalibrated shares.
    influence
        `with_rows` minus `without_rows`.
    standard_error
        Of `influence`, as an estimate of the infinite ensemble's. It is infinite for a single
        member, and too small if the members share a frozen source.
    flipped
        Whether the predicted class depends on the rows; None for a regressor.
    rows
        The training rows that were left out.
    refitted
        The members that were fitted again.
    n_members
        The size of the ensemble.
    classes
        A classifier's labels, in the order of the columns; else None.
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
        shown_at = (np.abs(columns[2]) if self.classes is None else columns[2]).argmax(axis=1)
        names = np.arange(columns[0].shape[1]) if self.classes is None else self.classes
        shown = np.argsort(-size, kind="stable")[: min(_ROWS_SHOWN, np.count_nonzero(size))]
        flips = "" if self.flipped is None else f", and {self.flipped.sum()} change class"
        left_out = f"row {self.rows[0]}" if len(self.rows) == 1 else f"{len(self.rows)} rows"
        kind = "output" if self.classes is None else "class"
        return Printout(
            f"Influence of {left_out} ({len(self.refitted)} of {self.n_members} members refitted)",
            ["test row", kind, "with", "without", "influence", "standard error"],
            (
                [i, names[shown_at[i]], *(column[i, shown_at[i]] for column in columns)]
                for i in shown
            ),
            [f"{np.count_nonzero(size)} of {len(size)} test rows move{flips}"],
        )


def row_influence(
    estimator: Predictor,
    X: TableLike,
    y: TargetLike,
    X_test: TableLike,
    rows: ArrayLike,
    *,
    refit: bool = True,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = False,
) -> RowInfluence:
    """Return how the predictions on `X_test` depend on one training row, or on several together.

    Every member keeps its draws, and learns without `rows`, which are positions in `X`. Only the
    members that drew one of them are fitted again. The rows still count where a draw or
    `class_weight="balanced"` reads the data, as in the size of a stratum or in uneven chances.
    Rotated members are refused: a rotation is computed from the rows whatever their weight.

    Parameters
    ----------
    estimator
        One of ours. A fitted one is examined as it is. Of an unfitted one a copy is fitted.
    X, y, sample_weight, groups, ids
        As for `fit`. A fitted estimator must be given the data that it was fitted on.
    X_test
        The rows whose predictions are compared.
    rows
        The position of the training row, or a list of those that are left out together.
    refit
        With False no member is fitted again: `without_rows` is the mean of the members that drew
        none of the rows. With `KeyedRows` that is unbiased for the infinite ensemble without them.
        With `Rows` it is nearly so, since those bags are as large as the others.
    seed
        For the copy, if the estimator has no `theta` or `random_state` of its own.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    RowInfluence
        The predictions with the rows and without them.
    """
    estimator, refit = require_ours(estimator, "row_influence"), checks.flag("refit", refit)
    training, recipe, thetas = _method_of(estimator, X, y, sample_weight, groups, ids, seed)
    left_out = _left_out(rows, training)
    hard = decision_of(estimator, training.targets).hard
    n_threads = threads_of(estimator)
    test = as_floats(training.schema.read(X_test, type(estimator).__name__))
    _refuse_rotation("rotation" in recipe.sources)
    if estimator.__sklearn_is_fitted__():
        model = model_of(estimator)
    else:
        model = learn(recipe, training, thetas, n_threads=n_threads)
    _refuse_rotation(model.members.rotations.any_rotated)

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
        values = _values(model, model.members, X, hard)
        if not refit:
            return _from_bags(values, ~depends)
        without = values.copy()
        if len(refitted):
            without[refitted] = _values(model, new, X, hard)
        return _paired(values, without)

    before, after, error = _by_blocks(model, test, answer)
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
    """Return the mean of all members, that of some, and the standard error of their difference."""
    before, after = _mean(values), _mean(values[is_out])
    if is_out.sum() == 1:
        return [before, after, np.full_like(before, np.inf)]
    # The delta method: each member's part in the first mean, less its part in the second.
    parts = (values - before) - (values - after) * (is_out / is_out.mean())[:, None, None]
    return [before, after, _standard_error(parts)]


def _refuse_rotation(is_rotated: bool) -> None:
    if is_rotated:
        raise ValueError(
            "a row's influence cannot be isolated in a rotation forest, since the rotations are "
            "computed from the rows: use a method without rotation, or delete the row and refit"
        )


def _left_out(rows: Any, training: Training) -> Array:
    """Return the rows as a mask."""
    positions, n = np.atleast_1d(rows), len(training.X)
    is_list = positions.ndim == 1 and positions.size and positions.dtype.kind in "iu"
    if not is_list or positions.min() < 0 or positions.max() >= n:
        raise ValueError(f"rows must be a position from 0 to {n - 1}, or a list of them: {rows!r}")
    mask = np.isin(np.arange(n), positions)
    if mask.all() or (training.weights is not None and not training.weights[~mask].any()):
        raise ValueError("without these rows there is nothing to learn from: leave out fewer")
    return mask


def _may_depend(model: Model, training: Training, left_out: Array) -> Array:
    """Tell which members drew one of the rows, or drew no weight and so answer from all rows."""
    has_weight = np.ones(model.n_rows, bool) if training.weights is None else training.weights > 0
    may_draw_weights = not set(model.recipe.sources) <= set(BY_HAND)
    depends = np.empty(model.size, bool)
    for some, counts in counts_in_blocks(model, training.data):
        learnt_from = (counts > 0) & has_weight
        if may_draw_weights:
            for t, own in enumerate(learnt_from, some.start):
                weights = draws_of(model, t, training.data, ["weights"]).weights
                own &= True if weights is None else weights > 0
        depends[some] = counts[:, left_out].any(axis=1) | ~learnt_from.any(axis=1)
    return depends


def _refits(
    model: Model, training: Training, left_out: Array, members: Array, n_threads: int, verbose: bool
) -> Members:
    """Fit these members again, with weight 0 on the rows that are left out."""
    weights = np.where(left_out, 0.0, 1.0 if training.weights is None else training.weights)
    without, recipe = replace(training, weights=weights), model.recipe
    label = "row_influence" if verbose else None
    if recipe.grows_trees or training.learning_weights is not None:
        thetas = MemberThetas(tuple(model.thetas[t] for t in members.tolist()), range(len(members)))
        return learn(recipe, without, thetas, n_threads=n_threads, label=label).members

    def on_fewer_rows(t: int) -> Members:
        """Drop the rows, since another library's learner may take no weights, or misread them."""
        draws = draws_of(model, t, training.data)
        bag = np.arange(model.n_rows) if draws.rows is None else draws.rows
        fewer = replace(draws, rows=bag[~left_out[bag]])
        # An empty bag answers from all rows by their weights, and never calls the learner.
        rest = without if left_out[bag].all() or draws.weights is not None else training
        return fit_foreign(recipe.learner, model.thetas[t], fewer, rest)

    return join(run_all(on_fewer_rows, members.tolist(), n_threads, label), len(members))


@dataclass(frozen=True, eq=False, repr=False)
class FeatureInfluence(Result):
    """The result of `feature_influence`. Its arrays begin with the axes (features, test rows).

    Attributes
    ----------
    with_features
        A regressor's `predict`, or a classifier's uncalibrated shares, by test row.
    without_feature
        The same, of the ensemble that was fitted without each feature.
    influence
        `with_features` minus `without_feature`.
    standard_error
        Of `influence`, as an estimate of the infinite ensemble's.
    flipped
        Whether the predicted class depends on the feature; None for a regressor.
    features, names
        The positions and the names of the features that were left out in turn.
    classes
        A classifier's labels, in the order of the last axis; else None.
    """

    with_features: Array
    without_feature: Array
    influence: Array
    standard_error: Array
    flipped: Array | None
    features: Array
    names: tuple[str, ...]
    classes: Array | None

    def _printout(self) -> Printout:
        header = ["feature", "influence", "standard error"]
        sizes, errors = map(_root_mean_squares, (self.influence, self.standard_error))
        columns: list[Any] = [self.names, sizes, errors]
        if self.flipped is not None:
            header.append("change class")
            columns.append(self.flipped.sum(axis=1))
        shown = np.argsort(-sizes, kind="stable")[:_FEATURES_SHOWN]
        return Printout(
            f"Influence of features (the largest {len(shown)} of {len(sizes)})",
            header,
            ([column[j] for column in columns] for j in shown),
            [
                f"root mean squares over {len(self.with_features)} test rows; an influence near "
                "its standard error is the luck of theta"
            ],
        )


def feature_influence(
    estimator: Predictor,
    X: TableLike,
    y: TargetLike,
    X_test: TableLike,
    features: int | str | ColumnLike | None = None,
    *,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = False,
) -> FeatureInfluence:
    """Measure how the predictions on `X_test` depend on each feature, or on those of `features`.

    Each is left out of one more fit, with the same θ and the same number of candidates at a node.
    With `candidates="keyed"` a tree then changes only from the nodes that drew the feature. Other
    features may stand in for it, so each of two copies has little influence.

    Parameters
    ----------
    estimator
        Its members must be our trees, neither rotated nor on drawn columns. A fitted one is
        examined as it is if its candidates are keyed. Otherwise a copy with keyed candidates is
        fitted.
    X, y, sample_weight, groups, ids
        As for `fit`. A fitted estimator must be given the data that it was fitted on.
    X_test
        The rows whose predictions are compared.
    features
        The names or positions of those to leave out, one at a time; by default all.
    seed
        For the copy, if the estimator has no θ of its own.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    FeatureInfluence
        The predictions with all features, and without each.
    """
    estimator = require_ours(estimator, "feature_influence")
    training, recipe, thetas = _method_of(estimator, X, y, sample_weight, groups, ids, seed)
    schema, hard, n_threads = (
        training.schema,
        decision_of(estimator, training.targets).hard,
        threads_of(estimator),
    )
    chosen = _positions(features, schema)
    test = as_floats(schema.read(X_test, type(estimator).__name__))
    _require_all_columns(recipe, thetas)

    keyed = replace(recipe.learner, candidates="keyed")
    is_fitted = estimator.__sklearn_is_fitted__()
    if is_fitted and recipe.learner.candidates == "keyed":
        model = model_of(estimator)
    else:
        if is_fitted:
            message = "a copy with candidates='keyed' is examined, whose trees are not this model's"
            checks.warn(f"{message}: fit with that to examine the model itself")
        model = learn(replace(recipe, learner=keyed), training, thetas, n_threads=n_threads)

    spec = replace(keyed, max_features=keyed.n_candidates(schema.n_features))

    def without(feature: int) -> list[Array]:
        lacking = Recipe(spec, (*recipe.randomizers, AllColumnsBut(feature)))
        other = learn(lacking, training, thetas, n_threads=n_threads).members

        def answer(X: Array) -> list[Array]:
            return _paired(*(_values(model, one, X, hard) for one in (model.members, other)))

        return _by_blocks(model, test, answer)

    results = run_all(without, chosen, 1, "feature_influence" if verbose else None)
    (before, *_), after, error = map(np.stack, zip(*results, strict=True))
    classes = model.targets.single_classes
    return FeatureInfluence(
        with_features=before,
        without_feature=after,
        influence=before - after,
        standard_error=error,
        flipped=None if classes is None else before.argmax(axis=1) != after.argmax(axis=2),
        features=np.array(chosen),
        names=tuple(map(schema.name, chosen)),
        classes=None if classes is None else classes.copy(),
    )


def _paired(before: Array, after: Array) -> list[Array]:
    """Give the means of the members' values, and the standard error of their difference."""
    return [_mean(before), _mean(after), _standard_error(before - after)]


def _require_all_columns(recipe: Recipe, thetas: MemberThetas) -> None:
    if not recipe.grows_trees:
        raise ValueError(
            "feature_influence needs members that are our trees, whose draws can be keyed: for "
            "another learner use permutation_importance"
        )
    if {"columns", "rotation"} & {*recipe.sources, *thetas.sources_by_hand()}:
        raise ValueError(
            "a feature's influence cannot be isolated where members draw columns or rotations, "
            "since all those draws would change: use a method without them, or "
            "permutation_importance"
        )


def _positions(features: Any, schema: Schema) -> list[int]:
    n = schema.n_features
    if n == 1:
        raise ValueError("X has one feature, and without it there is nothing to learn from")
    if features is None:
        return list(range(n))
    by_name = {schema.name(j): j for j in range(n)}
    listed = np.atleast_1d(np.array(features, object)).tolist()
    positions = [by_name.get(one, -1) if isinstance(one, str) else one for one in listed]
    if not positions or not all(checks.is_integer(j) and 0 <= j < n for j in positions):
        raise ValueError(
            f"features must be names of columns or positions from 0 to {n - 1}, not {features!r}"
        )
    return positions


def _root_mean_squares(values: Array) -> Array:
    """Compute each feature's root mean square. `hypot` neither overflows nor underflows."""
    by_feature = values.reshape(len(values), -1)
    return np.hypot.reduce(by_feature, axis=1, initial=0.0) / math.sqrt(by_feature.shape[1])


def _method_of(
    estimator: Predictor, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any, seed: int
) -> tuple[Training, Recipe, MemberThetas]:
    """Find what the estimator was fitted with; or would be, with `seed` if it has none itself."""
    own = seeded(estimator, checks.integer("seed", seed, 0), keep_own=True)
    if estimator.__sklearn_is_fitted__():
        model = model_of(estimator)
        recipe, thetas = model.recipe, model.provenance.require_grown("members to refit").thetas
        training = known_training(model, X, y, sample_weight, groups)
        _check_grows_again(model, training)
        if ids is not None and not np.array_equal(
            id_positions(ids, model.n_rows), training.data.ids
        ):
            raise ValueError("ids are not those that the model was fitted with: pass the same")
    else:
        training = training_for(estimator, X, y, sample_weight, groups, ids)
        size = checks.integer("n_estimators", getattr(own, "n_estimators", 1), 1, checks.LARGEST)
        recipe = recipe_of(own, training)
        thetas = MemberThetas.of(own.theta, own.random_state, size)
    if len(training.targets.classes) > 1:
        raise ValueError("influence needs a classifier with one output: pass one column as y")
    return training, recipe, thetas


def _check_grows_again(model: Model, training: Training) -> None:
    """Refuse a model whose refitted members would differ even on the same data."""
    if not model.recipe.grows_trees:
        return
    again = learn(model.recipe, training, MemberThetas((model.thetas[0],), range(1)))
    if again.fingerprint() != model.take(slice(1)).fingerprint():
        raise ValueError(
            "this model's trees are not those that its θ and data give here, as when another "
            "version grew it: fit it again"
        )


def _values(model: Model, members: Members, X: Array, hard: bool) -> Array:
    """Give what the model averages, as (members, rows, output columns)."""
    n_columns = model.targets.n_out_columns
    if hard:
        return 1.0 * (members.answers(X, 0)[..., None] == np.arange(n_columns))
    return members.each_values(X, n_columns)


def _by_blocks(model: Model, X: Array, answer: Callable[[Array], list[Array]]) -> list[Array]:
    """Run `answer(X)` on so few rows at a time that all members' values fit in memory."""
    step = max(
        1, min(model.block_rows(X), _VALUES_A_BLOCK // (model.size * model.targets.n_out_columns))
    )
    model.members.expect(len(X), type(X))
    blocks = [answer(X[rows]) for rows in slices(len(X), step)]
    tables = [np.concatenate(parts) for parts in zip(*blocks, strict=True)]
    return tables if model.targets.has_classes else list(map(model.targets.decode, tables))


def _mean(values: Array) -> Array:
    """Average in the order of `predict`, so that rounding cannot flip a tied class."""
    return values.cumsum(axis=0)[-1] / len(values)


def _standard_error(values: Array) -> Array:
    """Return the standard error of that mean; infinite for a single member."""
    if len(values) == 1:
        return np.full(values.shape[1:], np.inf)
    unit = unit_of(values, 0)
    return (values / unit).std(axis=0, ddof=1) * unit / np.sqrt(len(values))
