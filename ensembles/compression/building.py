"""Build the models of one design that just fit a budget of bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..data.categories import with_dropped
from ..data.training import Training
from ..estimators.estimator import recipe_of, with_chances
from ..estimators.fewer_rows import for_fewer_rows
from ..exports import export_size
from ..forest.forest import Forest, as_for_float32
from ..forest.rotations import Rotations
from ..model.holder import threads_of, with_model
from ..model.learn import learn
from ..model.members import TreeMembers
from ..model.model import Model
from ..model.out_of_bag import Trial, new_rows_trial
from ..model.provenance import Refitted
from ..model.recipe import Recipe
from ..randomizers import DropCategories
from ..theta import Theta
from ..theta.members import MemberThetas
from .refitting import ClassPool, NumberPool, Pool
from .tails import Tail, has_heavy_tail

_LEAVES = 2, 4, 8, 16, 32, 64, 128, 200, 500, 1200, 3000, 8000, 20_000
_MOST_TREES, _SIZES_TRIED = 150, 6
_POOL_SIZES = 50, 300  # in the search, and for the chosen design
_PENALTIES = {True: (2.0,), False: (0.3, 3.0)}  # by whether the target has classes


class Design(NamedTuple):
    """One way to spend the budget."""

    n_leaves: int | None  # of each tree; None for one tree that takes all the bytes
    max_features: Any
    penalty: float | None = None  # None keeps the trees as they grew
    tamed: bool = False  # whether the trees grow on targets whose heavy tail is squashed


@dataclass(frozen=True)
class Builder:
    """Builds models that fit the budget."""

    grower: Any
    whole: Training  # of which it is given samples and folds
    seed: int
    max_bytes: int
    input: str
    missing: bool

    def _grown(self, training: Training, design: Design, n_trees: int) -> Model:
        if design.tamed:
            tail = Tail(training.y[:, 0], training.weights)
            training = replace(training, y=tail.squashed(training.y))
        grower = for_fewer_rows(self.grower, self.whole, training)
        training = with_chances(grower, training)
        recipe = recipe_of(grower, training)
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

    def _pool(self, grown: Model, training: Training, shape: Design) -> Pool:
        weights = np.ones(len(training.X)) if training.weights is None else training.weights
        leaves, y = grown.trees.leaves(self._to_refit_on(grown, training)), training.y[:, 0]
        if training.targets.has_classes:
            return ClassPool(grown.forest, leaves, y, weights)
        y = Tail(y, weights).capped(y) if shape.tamed else y
        return NumberPool(grown.forest, leaves, y, weights, shape.tamed)

    def _to_refit_on(self, grown: Model, training: Training) -> Array:
        """Drop categories here too, or refitted leaves would forget what to say for new ones."""
        for randomizer in grown.recipe.randomizers:
            if isinstance(randomizer, DropCategories) and training.data.many_levels:
                stream, schema = Theta(self.seed)[0].stream("dropout of the refit"), training.schema
                cells: Any = randomizer.draw(stream, training.data).dropped
                others = tuple(map(schema.code_of_new, range(schema.n_features)))
                return with_dropped(training.X, cells, others)
        return training.X

    def _model(self, grown: Model, trees: list[int], forest: Forest) -> Model:
        rotations = Rotations.join(
            [(1, grown.trees.rotations.take(slice(t, t + 1))) for t in trees]
        )
        members, recipe = TreeMembers(forest, rotations), Recipe(grown.recipe.learner)
        return replace(grown, recipe=recipe, members=members, provenance=Refitted())

    def _one_tree(self, training: Training, shape: Design, n_splits: int) -> Model:
        grown = self._grown(training, shape._replace(n_leaves=n_splits + 1), 1)
        return self._model(grown, [0], self._pool(grown, training, shape).plain([0]))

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
        if (least := self._size(self._one_tree(training, Design(None, None), 1))) > self.max_bytes:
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
        if has_heavy_tail(training):
            shapes += [shape._replace(tamed=True) for shape in shapes]
        return shapes

    def built(self, training: Training, design: Design, is_final: bool) -> Model | None:
        """Build one design, if it fits. The final model is picked from a larger pool."""
        return dict(self.models(training, design, [design.penalty], is_final)).get(design)

    def trials(self, training: Training, design: Design, folds: list[Array]) -> Iterator[Trial]:
        """Build the design without each fold's rows, for those to judge."""
        for rows in folds:
            if training.weights is None or np.delete(training.weights, rows).any():
                rest, left_out = training.without(rows)
                if model := self.built(rest, design, is_final=False):
                    yield new_rows_trial(model, left_out, rows)

    def models(
        self,
        training: Training,
        shape: Design,
        penalties: list[float | None] | None = None,
        is_final: bool = False,
    ) -> Iterator[tuple[Design, Model]]:
        """Build the designs that one pool allows, by default with each of the penalties."""
        if shape.n_leaves is None:
            one_tree = partial(self._one_tree, training, shape)
            if model := self._fullest(one_tree, self.max_bytes // 5, len(training.X)):
                yield shape, model
            return
        expected = min(self._expected_trees(shape.n_leaves), _MOST_TREES)
        most = min(expected * 3 // 2 + 1, _MOST_TREES)
        grown = self._grown(training, shape, max(most, _POOL_SIZES[is_final]))
        pool, order = self._pool(grown, training, shape), list[int]()

        def build(penalty: float | None, n_trees: int) -> Model:
            if penalty is None:
                return self._model(grown, trees := list(range(n_trees)), pool.plain(trees))
            return self._model(grown, order[:n_trees], pool.refitted(order[:n_trees], penalty))

        for penalty in penalties or [None, *_PENALTIES[training.targets.has_classes]]:
            order = order or ([] if penalty is None else pool.ordered(most))
            if model := self._fullest(partial(build, penalty), expected, most):
                yield shape._replace(penalty=penalty), model
