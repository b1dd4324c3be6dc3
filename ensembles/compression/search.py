"""`compress`: try ways to spend a budget of bytes, and build the best on all the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array, unit_of
from ..base.parallel import Progress
from ..base.parameters import unfitted_copy
from ..base.printing import Printout, Result
from ..data.targets import Targets, brier_losses
from ..data.training import Training
from ..estimators.estimator import recipe_of, training_for, with_chances
from ..estimators.folds import folds_of
from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..estimators.single_trees import TREES
from ..estimators.tasks import Predictor
from ..exports import export_size
from ..exports.inputs import INPUTS, check_can_pass
from ..forest.forest import Forest, as_for_float32
from ..forest.rotations import Rotations
from ..model.calibration import Calibration
from ..model.holder import costs_of, threads_of, with_model
from ..model.learn import learn
from ..model.members import TreeMembers
from ..model.model import COMPRESSED, Model
from ..model.recipe import Recipe
from ..theta import Theta
from ..theta.members import MemberThetas, seed_of
from ..trees.weighting import class_factors
from .refitting import ClassPool, NumberPool, Pool

_LEAVES = 2, 4, 8, 16, 32, 64, 128, 200, 500, 1200, 3000, 8000, 20_000
_MOST_TREES, _SIZES_TRIED = 150, 6
_POOL_SIZES = 50, 300  # in the search, and for the chosen design
_PENALTIES = {True: (2.0,), False: (0.3, 3.0)}  # by whether the target has classes
_MOST_ROWS, _ENOUGH_HELD_OUT = 50_000, 1000


class Design(NamedTuple):
    """One way to spend the budget."""

    n_leaves: int | None  # of each tree; None for one tree that takes all the bytes
    max_features: Any
    penalty: float | None = None  # None keeps the trees as they grew


@dataclass(frozen=True, eq=False, repr=False)
class Compression(Result):
    """What `compress` tried and found. It is the `compression_` of the model, but is not saved.

    Attributes
    ----------
    n_bytes, max_bytes : the model's `export_size`, and the budget.
    error : the error rate, or the mean squared error, to expect on rows like the training rows.
        Each half of the held-out rows judges the design that the other half would have chosen.
    error_name : which of the two that is, and whether weights or costs count in it.
    tried : a dict for each design, with its held-out `error`. The chosen one is first.
    held_out_y, held_out_predictions : what `error` compares, for scores of your own.
    """

    n_bytes: int
    max_bytes: int
    error: float
    error_name: str
    tried: list[dict[str, Any]]
    held_out_y: Array
    held_out_predictions: Array

    def _printout(self) -> Printout:
        title = f"Compressed to {self.n_bytes:,} of {self.max_bytes:,} bytes"
        note = (
            f"The first was built on all rows. Its held-out {self.error_name} is {self.error:.4g}."
        )
        return Printout(title, list(self.tried[0]), [[*one.values()] for one in self.tried], [note])


def compress(
    estimator: Any,
    X: Any,
    y: Any,
    max_bytes: int = 8192,
    input: str = "int16",
    missing: bool = False,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    verbose: bool = True,
) -> Any:
    """Return the most accurate model found whose `export_size` is at most `max_bytes`.

    It tries one large tree and forests of ever smaller ones, both as they grew and with members
    that are picked from a pool and refitted together. Rows that it holds out choose among them.
    The result predicts, saves and exports, and an integer header gives its very answers. Its
    members are not independent, so it has no votes, early stopping or out-of-bag figures.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors, whose method grows the pool and whose seed is used;
        0 if it has none. Its number of trees, leaves and candidates are searched. `class_weight`
        and `costs` weigh the rows. A classifier is always calibrated, on the rows as they are
        weighed, so under costs its probabilities lean towards the costly class.
    input, missing
        As for `export`, to which you must pass the same. X must be such rows as the device has.
    verbose
        Whether to show the progress, and print the model's `compression_`.
    """
    if not isinstance(estimator, Predictor):
        raise TypeError(f"compress needs a classifier or regressor of ours, not {estimator!r:.80}")
    max_bytes = checks.integer("max_bytes", max_bytes, 1)
    input = checks.choice("input", input, INPUTS)
    own_seed = estimator.theta.seed if isinstance(estimator.theta, Theta) else 0
    seed = own_seed if estimator.random_state is None else seed_of(estimator.random_state) or 0
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    check_can_pass(training.X, training.schema, np.dtype(input), checks.flag("missing", missing))
    builder = _Builder(_grower_of(estimator, training), seed, max_bytes, input, missing)
    training = _weighted(estimator, training)
    if len(training.X) > _MOST_ROWS:  # more would not change so small a model
        order = Theta(seed)[0].stream("rows to compress").permutation(len(training.X))
        training = training.without(order[_MOST_ROWS:])[0]
    builder.check_budget(training)

    folds = folds_of(training, training.groups, seed)
    folds = folds[: max(1, _ENOUGH_HELD_OUT // len(folds[0]))]
    shapes = builder.shapes(training)
    with Progress("compress", len(folds) * len(shapes) + 1, verbose) as progress:
        answers, sizes = _held_out_answers(builder, training, folds, shapes, progress)
        rows = np.concatenate(folds)
        y_out = training.y[rows, 0]
        weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
        order, errors, error, honest = _ranked(answers, y_out, weights, training.targets)
        ranking = [(list(answers)[k], errors[k]) for k in order]
        # On all rows the trees differ, so the best design may just fail to fit.
        while not (built := dict(builder.models(training, ranking[0][0], True))):
            del ranking[0]
        progress.advance()

    ((design, model),) = built.items()
    if training.targets.has_classes:
        calibration = Calibration.fitted(answers[design], y_out, weights, False, alike=True)
        model = replace(model, calibration=calibration)
    result = builder.holding(model)
    sizes[design] = model.size
    tried = [_described(design, sizes[design], float(own)) for design, own in ranking]
    name = "error rate" if training.targets.has_classes else "mean squared error"
    name = name if training.weights is None else f"weighted {name}"
    compared = map(training.targets.decode, (y_out[:, None], model.decide(honest)))
    n_bytes = export_size(result, input, missing)
    result.compression_ = Compression(n_bytes, max_bytes, error, name, tried, *compared)
    if verbose:
        print(result.compression_)
    return result


def _grower_of(estimator: Predictor, training: Training) -> Any:
    """Return an ensemble of the estimator's method, without what acts after the trees are grown."""
    recipe = recipe_of(estimator, training)
    if not recipe.grows_trees:
        raise ValueError("compress needs members that are our trees: use estimator=None")
    if training.targets.n_outputs > 1 or len(training.X) < 10:
        raise ValueError("compress takes one output, and needs ten rows or more to judge by")
    if training.groups is not None and not training.groups.any():
        raise ValueError("compress needs two groups or more, to judge one by the others")
    if recipe.learner.monotonic_cst is not None:
        raise ValueError(
            "refitted leaves cannot obey monotonic_cst: leave it out, or do not compress"
        )
    given = unfitted_copy(estimator).get_params(deep=False)
    kind: Any = type(estimator)
    if isinstance(estimator, TREES):
        kind = RandomForestClassifier if training.targets.has_classes else RandomForestRegressor
    idle = {"theta": None, "oob_score": False, "warm_start": False, "verbose": 0, "voting": "soft"}
    given |= idle | {"calibrate": False, "costs": None, "class_weight": None}
    grower = kind(**{name: given[name] for name in kind().get_params() if name in given})
    if "estimator__class_weight" in grower.get_params():
        grower.set_params(estimator__class_weight=None)
    return grower


def _weighted(estimator: Any, training: Training) -> Training:
    """Fold the estimator's class weights and costs into the rows' weights."""
    tree = getattr(estimator, "estimator", None) or estimator
    by_class = class_factors(getattr(tree, "class_weight", None), training.targets, training.y)
    costs = costs_of(estimator, training.targets)
    factors = [training.weights, by_class, None if costs is None else costs[training.y[:, 0]]]
    known = [factor for factor in factors if factor is not None]
    return replace(training, weights=np.prod(known, axis=0) if known else None)


@dataclass(frozen=True)
class _Builder:
    """Builds models that fit the budget."""

    grower: Any
    seed: int
    max_bytes: int
    input: str
    missing: bool

    def holding(self, model: Model) -> Any:
        return with_model(unfitted_copy(self.grower, n_estimators=model.size), model)

    def _grown(self, training: Training, design: Design, n_trees: int) -> Model:
        training = with_chances(self.grower, training)
        recipe = recipe_of(self.grower, training)
        spec = replace(
            recipe.learner, max_leaf_nodes=design.n_leaves, max_features=design.max_features
        )
        if spec.criterion == "gini":  # small trees do better by the entropy
            spec = replace(spec, criterion="entropy")
        recipe = Recipe(spec, recipe.randomizers if n_trees > 1 else ())
        training = training if n_trees > 1 else replace(training, by_row={})
        thetas = MemberThetas(Theta(self.seed), range(n_trees))
        grown = learn(recipe, training, thetas, n_threads=threads_of(self.grower))
        if self.input != "float32" or grown.trees.rotations.any_rotated:
            return grown
        # The device rounds a value, and must still answer as the model does.
        nodes = grown.forest.nodes.copy()
        is_cut = np.isfinite(nodes["threshold"]) & ~grown.forest.is_leaf
        nodes["threshold"][is_cut] = as_for_float32(nodes["threshold"][is_cut])
        forest = replace(grown.forest, nodes=nodes)
        return replace(grown, members=TreeMembers(forest, grown.trees.rotations))

    def _pool(self, grown: Model, training: Training) -> Pool:
        weights = np.ones(len(training.X)) if training.weights is None else training.weights
        kind = ClassPool if training.targets.has_classes else NumberPool
        return kind(grown.forest, grown.trees.leaves(training.X), training.y[:, 0], weights)

    def _model(self, grown: Model, trees: list[int], forest: Forest) -> Model:
        rotations = Rotations.join(
            [(1, grown.trees.rotations.take(slice(t, t + 1))) for t in trees]
        )
        thetas = MemberThetas(Theta(self.seed), range(len(trees)))
        members, recipe = TreeMembers(forest, rotations), Recipe(grown.recipe.learner)
        return replace(
            grown, recipe=recipe, thetas=thetas, members=members, by_row={}, origin=COMPRESSED
        )

    def _one_tree(self, training: Training, n_splits: int) -> Model:
        grown = self._grown(training, Design(n_splits + 1, None), 1)
        return self._model(grown, [0], self._pool(grown, training).plain([0]))

    def _size(self, model: Model) -> int:
        return export_size(with_model(self.grower, model), self.input, self.missing)

    def _fullest(self, build: Callable[[int], Model], count: int, most: int) -> Model | None:
        """Find the most trees, or splits, that fit. The size is nearly proportional to them."""
        fits, best, too_many = 0, None, most + 1
        while fits + 1 + fits // 50 < too_many:
            count = min(max(count, fits + 1), too_many - 1)
            size = self._size(model := build(count))
            if size <= self.max_bytes:
                fits, best = count, model
                if size * (count + 1) > self.max_bytes * count or size > 0.98 * self.max_bytes:
                    break
            else:
                too_many = count
            count = count * self.max_bytes // size
        return best

    def check_budget(self, training: Training) -> None:
        if (least := self._size(self._one_tree(training, 1))) > self.max_bytes:
            raise ValueError(
                f"max_bytes={self.max_bytes} is too small for one split and the code that "
                f"follows it: the least that would do is {least}"
            )

    def _expected_trees(self, n_leaves: int) -> int:
        split_bytes = 1 + np.dtype(self.input).itemsize + (2 if n_leaves <= 200 else 4)
        return int(self.max_bytes // (split_bytes * (n_leaves - 1)))

    def shapes(self, training: Training) -> list[Design]:
        """List the pools to try, from one large tree to many small ones."""
        sizes = [n for n in _LEAVES if n <= len(training.X) / 2 and self._expected_trees(n) >= 2]
        sizes = sizes[-_SIZES_TRIED:]
        # The smaller the trees, the more they gain from being unlike each other.
        root, shapes = round(training.X.shape[1] ** 0.5), [Design(None, None)]
        for n_leaves in sizes:
            shares: Any = ((root + 1) // 2, root) if n_leaves <= 16 else (root, 0.6)
            shares = shares if training.targets.has_classes else (0.3, 0.8)
            shapes += [Design(n_leaves, share) for share in dict.fromkeys(shares)]
        return shapes

    def models(
        self, training: Training, shape: Design, is_final: bool = False
    ) -> Iterator[tuple[Design, Model]]:
        """Build the designs that one pool allows, or if `is_final` just this one, from a larger."""
        if shape.n_leaves is None:
            one_tree = partial(self._one_tree, training)
            if model := self._fullest(one_tree, self.max_bytes // 5, len(training.X)):
                yield shape, model
            return
        expected = min(self._expected_trees(shape.n_leaves), _MOST_TREES)
        most = min(expected * 3 // 2 + 1, _MOST_TREES)
        grown = self._grown(training, shape, max(most, _POOL_SIZES[is_final]))
        pool, order = self._pool(grown, training), list[int]()

        def build(penalty: float | None, n_trees: int) -> Model:
            if penalty is None:
                return self._model(grown, trees := list(range(n_trees)), pool.plain(trees))
            return self._model(grown, order[:n_trees], pool.refitted(order[:n_trees], penalty))

        penalties = [None, *_PENALTIES[training.targets.has_classes]]
        for penalty in [shape.penalty] if is_final else penalties:
            order = order or ([] if penalty is None else pool.ordered(most))
            if model := self._fullest(partial(build, penalty), expected, most):
                yield shape._replace(penalty=penalty), model


def _held_out_answers(
    builder: _Builder,
    training: Training,
    folds: list[Array],
    shapes: list[Design],
    progress: Progress,
) -> tuple[dict[Design, Array], dict[Design, int]]:
    """Give each design's answers on the folds' rows, and its number of trees."""
    parts: dict[Design, list[Array]] = {}
    sizes = {}
    for rows in folds:
        rest, X_out = training.without(rows)
        columns = np.zeros(1, int)
        if training.targets.has_classes:  # a fold may lack a rare class
            columns = np.searchsorted(training.targets.classes[0], rest.targets.classes[0])
        for shape in shapes:
            for design, model in builder.models(rest, shape):
                means = np.zeros((len(rows), training.targets.n_out_columns))
                means[:, columns] = model.by_rows(model.means, X_out, None)
                parts.setdefault(design, []).append(means)
                sizes[design] = model.size
            progress.advance()
    if not (whole := [design for design in parts if len(parts[design]) == len(folds)]):
        raise ValueError(
            f"max_bytes={builder.max_bytes} is too small for some of the rows' splits: raise it"
        )
    return {design: np.concatenate(parts[design]) for design in whole}, sizes


def _ranked(
    by_design: dict[Design, Array], y: Array, weights: Array, targets: Targets
) -> tuple[Array, Array, float, Array]:
    """Rank the designs, and give their errors. Also give the error to expect, and its answers."""
    answers, is_plain = list(by_design.values()), [one.penalty is None for one in by_design]
    weights = weights / unit_of(weights) / (weights / unit_of(weights)).sum()
    if targets.has_classes:
        losses = np.array([shares.argmax(axis=1) != y for shares in answers]) * weights
        maps = [Calibration.fitted(shares, y, weights, False, alike=True) for shares in answers]
        said = [one.apply(shares) for one, shares in zip(maps, answers, strict=True)]
        finer = np.array([brier_losses(targets, y[:, None], one)[:, 0] for one in said]) * weights
    else:
        losses = finer = np.array([(means[:, 0] - y) ** 2 for means in answers]) * weights

    def order(rows: slice) -> Array:
        # Errors are noisy. Within a standard error of the least, refitted designs come first, since
        # they nearly always gain on new rows. A finer loss ranks those.
        gaps = losses[:, rows] - losses[losses[:, rows].sum(axis=1).argmin(), rows]
        is_worse = gaps.sum(axis=1) > gaps.std(axis=1) * np.sqrt(gaps.shape[1])
        return np.lexsort([finer[:, rows].sum(axis=1), is_plain, gaps.sum(axis=1) * is_worse])

    even, odd = slice(0, None, 2), slice(1, None, 2)
    error, honest = 0.0, np.empty_like(answers[0])
    for judging, choosing in (even, odd), (odd, even):
        chosen = order(choosing)[0]
        error += float(losses[chosen, judging].sum())
        honest[judging] = answers[chosen][judging]
    return order(slice(None)), losses.sum(axis=1), error, honest


def _described(design: Design, n_trees: int, error: float) -> dict[str, Any]:
    kind = "plain" if design.penalty is None else f"refitted, penalty {design.penalty:g}"
    leaves, candidates = design.n_leaves or "most", design.max_features or "all"
    return {
        "design": kind,
        "trees": n_trees,
        "leaves": leaves,
        "candidates": candidates,
        "error": error,
    }
