"""The learner for our trees: from draws to a plan, and from a grown forest to members."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from .. import engine
from ..base.arrays import Array, unit_of
from ..base.checks import LARGEST
from ..base.parallel import slices
from ..data.targets import Targets
from ..data.training import Training
from ..engine.growing import Growing
from ..forest.forest import Forest
from ..forest.pruning import prune
from ..forest.rotations import Rotation, Rotations
from ..randomizers import Rotate
from ..randomizers.drawing import BlockDraws, as_block, draw_block, draws_in_blocks
from ..theta import BY_HAND, MemberTheta, Stream
from ..theta.members import MemberThetas
from ..theta.theta import edited_paths, hand_splits
from ..trees.criteria import CRITERIA, POISSON
from ..trees.honesty import refilled
from ..trees.isolation import rare_category_splits, with_path_lengths, with_rare_splits
from ..trees.parameters import TreeSpec
from ..trees.plain import PlainGrower
from ..trees.plan import Features, Plan
from ..trees.special import clip
from ..trees.weighting import Weighting
from .members import TreeMembers
from .recipe import WORK_A_BLOCK, Learner, Recipe

_CELLS_A_BLOCK = 2**17  # members x rows, or x drawn columns: bounds a block's scratch space
_TINY_TARGET = 1e-75
_WATCHED = slice(5)  # the members on which a user's grower shows its sources


@dataclass(frozen=True, repr=False)
class _WatchedTheta(MemberTheta):
    """A member's θ that notes which sources are read."""

    sources_read: set[str] = field(default_factory=set)

    def stream(self, source: str, path: str | None = None) -> Stream:
        self.sources_read.add(source)
        return super().stream(source, path)


class TreeLearner(Learner):
    def __init__(self, recipe: Recipe, training: Training) -> None:
        super().__init__(recipe, training)
        self.spec: TreeSpec = recipe.learner
        n_rows, n_features = training.X.shape
        self.work = n_rows * self.spec.n_candidates(n_features)
        cells = max(n_rows, n_features) if "columns" in recipe.sources else n_rows
        self.block_size = max(1, min(WORK_A_BLOCK // self.work, _CELLS_A_BLOCK // cells))

        self._weighting = Weighting(self.spec.class_weight, training)
        self._y = _by_output(training.y[None], training.targets)
        # Any rotation but that of a rotation forest may have more axes than there are features.
        may_widen = any(
            r.source == "rotation" and type(r) is not Rotate for r in recipe.randomizers
        )
        self.spec.check(training.targets.has_classes, LARGEST if may_widen else n_features)
        self._criterion = CRITERIA[self.spec.criterion]
        self._features = Features.of(self.spec, training.schema, training.targets)
        features = self._features
        if "rotation" in recipe.sources:
            features = features._replace(categorical=None)
        settings = self.spec.settings(training.targets.has_classes, n_rows, n_features)
        may_weigh = training.learning_weights is not None or self.spec.class_weight is not None
        may_weigh |= recipe.weighs_repeats or not set(recipe.sources) <= {
            *BY_HAND,
            "dropout",
            "halves",
        }
        self._growing = Growing(
            training, settings, features, may_weigh, "rotation" in recipe.sources
        )

    def check(self) -> None:
        grower = self.spec.grower
        if grower is None or (isinstance(grower, type) and issubclass(grower, PlainGrower)):
            return
        raise TypeError(
            f"grower must be PlainGrower or a subclass of it, not {grower!r}. Note that a model "
            "file keeps only a grower's name: after loading, pass it to set_params and fit again"
        )

    def grower_sources(self, thetas: MemberThetas) -> set[str]:
        if self.spec.grower is None:
            return set()
        watched = tuple(_WatchedTheta(theta.whole, theta.index) for theta in thetas.take(_WATCHED))
        self.fit(MemberThetas(watched, range(len(watched))))
        return {source for theta in watched for source in theta.sources_read}

    def prepare(self, n_members: int, n_threads: int) -> bool:
        if self.spec.grower is not None or not self._growing.uses_kernels(n_members):
            return False
        if "rotation" not in self.recipe.sources:
            self._growing.shared_ranks(n_threads)
        return True

    def fit(self, thetas: MemberThetas) -> TreeMembers:
        randomizers, data = self.recipe.randomizers, self.training.data
        if draws_in_blocks(randomizers, thetas) and not thetas.has_node_edits():
            drawn = draw_block(randomizers, thetas, data)
            plan = self.plan(thetas, drawn)
            if plan is not None:
                return TreeMembers(self._grow(self.training.X, plan))
        ones = (thetas.take(one) for one in slices(len(thetas), 1))
        return TreeMembers.join(map(self._fit_one, ones), len(thetas))

    def _fit_one(self, one: MemberThetas) -> TreeMembers:
        draws, data = self.draw(one[0]), self.training.data
        rotation = None if draws.rotation is None else Rotation.of(draws.rotation)
        n_axes = None if rotation is None else rotation.width or data.n_features
        drawn = as_block(draws, data.n_rows, n_axes)
        plan = self.plan_of_one(one, drawn)
        if rotation is None:
            return TreeMembers(self._grow(self.training.X, plan))
        names_sets = not isinstance(self.spec.categorical_features, str | None)
        if (names_sets and self._features.most_levels) or self._features.monotonic_cst is not None:
            raise ValueError(
                "a rotated member splits on mixtures of columns, so it cannot obey "
                "a list in categorical_features, or monotonic_cst: leave those out, or the rotation"
            )
        if any(isinstance(feature, str) for feature, _ in hand_splits(one[0]).values()):
            raise ValueError(
                f"member {one[0].index} is rotated, so it cannot split by a named column: give "
                "theta.replace the number of an axis"
            )
        forest = self._grow(engine.rotate(data.standardized, rotation), plan)
        return TreeMembers(forest, Rotations((rotation,), data.scaling))

    def plan(self, thetas: MemberThetas, drawn: BlockDraws) -> Plan | None:
        """Return what these members grow from.

        None if one of them drew no row with weight, or if they need different settings.
        """
        targets, n_features = self.training.targets, self.training.X.shape[1]
        n_axes = drawn.n_axes or n_features
        columns = np.arange(n_axes)[None] if drawn.columns is None else drawn.columns
        y, counts = self._targets_of(thetas, drawn), self._counts_of(drawn)
        filling = None
        if drawn.fills is not None:
            filling, counts = self._weighed(y, counts * drawn.fills, drawn), counts * ~drawn.fills
            if filling is None:
                return None
        sizes = counts.sum(axis=1) if self.spec.depends_on_bag_size else np.ones(1, int)
        if (sizes != sizes[0]).any() or (weighed := self._weighed(y, counts, drawn)) is None:
            return None
        counts, weights = weighed
        settings = self.spec.settings(targets.has_classes, int(sizes[0]), columns.shape[1])

        # The gains of tiny targets would underflow, and best-first growth could not rank them.
        unit = 1.0
        if not targets.has_classes and unit_of(y) < _TINY_TARGET:
            unit = float(unit_of(y))
            least = self._in_units_of(unit, settings.min_impurity_decrease)
            y, settings = y / unit, settings._replace(min_impurity_decrease=least)
        return Plan(
            thetas,
            settings,
            targets.class_counts,
            y,
            counts,
            weights,
            columns,
            weight_unit=self._weighting.unit,
            target_unit=unit,
            features=self._features if drawn.n_axes is None else self._axes(n_axes),
            grower=self.spec.grower,
            dropped=drawn.dropped if drawn.n_axes is None else None,
            filling=filling,
        )

    def _weighed(self, y: Array, counts: Array, drawn: BlockDraws) -> tuple[Array, Array] | None:
        """Give the rows' counts and weights, or None if some member has no row with weight."""
        weights = self._weighting.of(y, counts, drawn.weights)
        if not (np.logical_and(counts, weights) if weights.size else counts).any(axis=1).all():
            return None
        if self.recipe.weighs_repeats:  # a row is there once, with its repeats as its weight
            return np.minimum(counts, 1), counts * (weights if weights.size else 1.0)
        return counts, weights

    def _targets_of(self, thetas: MemberThetas, drawn: BlockDraws) -> Array:
        if self.recipe.isolates and self.training.has_missing:
            # Missing values join the side that suits the target, so each tree gets its own noise.
            return Stream(thetas.keys("ties")).uniform(size=(1, len(self.training.X)))
        y = self._y if drawn.labels is None else _by_output(drawn.labels, self.training.targets)
        if self._criterion.code == POISSON and (y.min() < 0 or not y.any()):
            raise ValueError(
                "criterion='poisson' is for counts or rates: y must not be negative, and its sum "
                "must be positive. Use 'squared_error'"
            )
        return y

    def _counts_of(self, drawn: BlockDraws) -> Array:
        """Give how often each member has each row."""
        counts = drawn.counts
        if counts is None:
            counts = np.ones((1, len(self.training.X)), np.uint32)
        if self.recipe.weighs_repeats:  # rows that are given by hand may have had no chance
            counts = counts * (self.training.by_row["weights"] > 0)
        return counts

    def _axes(self, n_axes: int) -> Features:
        """Describe rotated axes, which mix the categories' codes with other numbers."""
        axes = self._features._replace(categorical=None, level_keys=None)
        if n_axes != self.training.X.shape[1] and axes.keys is not None:  # they have no names
            axes = axes._replace(keys=np.arange(n_axes))
        return axes

    def _in_units_of(self, unit: float, impurity: float) -> float:
        """Convert an impurity to that of targets which are divided by `unit`."""
        return impurity / unit if self._criterion.power == 1 else impurity / unit / unit

    def plan_of_one(self, one: MemberThetas, drawn: BlockDraws) -> Plan:
        """Plan a member, also one that lacks rows with weight and so becomes one leaf.

        That has the bag's answer if only a half lacks them, and else the whole training set's.
        """
        if plan := self.plan(one, drawn):
            return plan
        whole_bag, all_rows = drawn._replace(fills=None), BlockDraws(n_axes=drawn.n_axes)
        plan = self.plan(one, whole_bag) or self.plan(one, all_rows)
        assert plan is not None
        return plan._replace(settings=plan.settings._replace(max_depth=0))

    def _grow(self, X: Array, plan: Plan) -> Forest:
        forest, unit = self._growing.grow(X, plan), plan.target_unit
        if self.spec.ccp_alpha:
            forest = prune(forest, self._in_units_of(unit, self.spec.ccp_alpha))
        if plan.thetas.has_node_edits():
            _check_edits(forest, plan.thetas[0])
        if plan.filling is not None:
            forest = _honest(forest, X, plan)
        if plan.features.monotonic_cst is not None:
            forest = clip(forest, plan.features.monotonic_cst)
        if plan.weight_unit != 1:
            forest = replace(forest, weight=forest.weight * plan.weight_unit)
        if unit != 1:
            impurity = forest.impurity * unit * (1.0 if self._criterion.power == 1 else unit)
            values, inner_values = forest.values * unit, forest.inner_values * unit
            forest = replace(forest, values=values, inner_values=inner_values, impurity=impurity)
        if not self.recipe.isolates:
            return forest
        forest = with_path_lengths(forest)
        if plan.features.categorical is None:
            return forest
        trees = (
            with_rare_splits(tree, rare_category_splits(X, plan, t))
            for t, tree in enumerate(forest)
        )
        return Forest.join(trees, len(forest))


def _honest(forest: Forest, X: Array, plan: Plan) -> Forest:
    """Send the other half of each member's rows down its tree, to fill the leaves."""
    counts, weights = plan.in_leaves()
    members, rows = np.nonzero(weights)
    if plan.dropped is None:
        is_needed = weights.any(axis=0)
        leaves = engine.find_leaves(forest, X[is_needed])[members, is_needed.cumsum()[rows] - 1]
    else:
        seen = (plan.as_seen(X, t)[own > 0] for t, own in enumerate(weights))
        leaves = np.hstack(list(map(engine.find_leaves, forest, seen)))[0] + forest.roots[members]
    y, own = plan.y[members % len(plan.y), :, rows], (counts[members, rows], weights[members, rows])
    return refilled(forest, leaves.astype(np.intp), y, *own, plan.settings.criterion)


def _check_edits(tree: Forest, theta: MemberTheta) -> None:
    for path in edited_paths(theta):
        node = tree.node_at(0, path)
        if node is None or tree.is_leaf[node]:
            raise ValueError(
                f"theta edits the node {path!r} of member {theta.index}, but that tree has no "
                "split there: a node on the way is pure, or a limit or pruning ends it. See its "
                "`explain`, and choose a shorter path"
            )


def _by_output(labels: Array, targets: Targets) -> Array:
    """Turn (members, rows[, outputs]) of codes or targets into a plan's `y`."""
    y = labels.reshape(len(labels), -1, targets.n_outputs).transpose(0, 2, 1)
    if not targets.has_classes:
        return y.astype(float, "C")
    return (y + np.array([[output.start] for output in targets.out_columns])).astype(np.uint32, "C")
