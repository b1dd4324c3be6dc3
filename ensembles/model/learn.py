"""The one way from data and θ to a model, and the checks of a warm start."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.parallel import Progress, even_slices, in_order
from ..base.parameters import described
from ..data.schema import Schema
from ..data.training import Training
from ..randomizers.drawing import may_read_groups
from ..theta.members import MemberThetas
from .foreign import ForeignLearner
from .members import Members, join
from .model import Model
from .provenance import Grown
from .recipe import Learner, Recipe
from .tree_learner import TreeLearner

# Gives the list of θ's members a block at a time, in order. The number is that of the threads here.
Schedule = Callable[[Learner, MemberThetas, int], Generator[Members, None, None]]


def learner_for(recipe: Recipe, training: Training) -> Learner:
    return (TreeLearner if recipe.grows_trees else ForeignLearner)(recipe, training)


def on_threads(
    learner: Learner, thetas: MemberThetas, n_threads: int
) -> Generator[Members, None, None]:
    # NumPy works in the caller's thread, until the kernels take over.
    while thetas and not learner.prepare(len(thetas), n_threads):
        yield learner.fit(thetas.take(slice(1)))
        thetas = thetas.take(slice(1, None))
    if thetas:
        blocks = even_slices(len(thetas), learner.block_size, n_threads)
        yield from in_order(learner.fit, [thetas.take(some) for some in blocks], n_threads)


def learn(
    recipe: Recipe,
    training: Training,
    thetas: MemberThetas,
    *,
    kept: Members | None = None,
    n_threads: int = 1,
    label: str | None = None,
    schedule: Schedule = on_threads,
) -> Model:
    """Fit a model with a member for each θ. The first may be `kept` from an earlier fit.

    With a `label`, progress is shown.
    """
    learner = learner_for(recipe, training)
    learner.check()
    thetas.check_node_edits(recipe.grows_trees)
    learner.check_sources(thetas)
    new = thetas if kept is None else thetas.take(slice(len(kept), None))

    def blocks() -> Generator[Members, None, None]:
        if kept is not None:
            yield kept
        with closing(schedule(learner, new, n_threads)) as fitted:
            for block in fitted:
                progress.advance(len(block))
                yield block

    with Progress(label or "", len(new), label is not None) as progress, closing(blocks()) as parts:
        members = join(parts, len(thetas))
    by_row = training.by_row
    if training.groups is not None and may_read_groups(recipe.randomizers):
        by_row = by_row | {"groups": training.groups}
    grown = Grown(thetas, training.digests, by_row=by_row)
    return Model(recipe, members, training.schema, training.targets, len(training.X), grown)


def check_warm_start(old: Model, recipe: Recipe, training: Training, thetas: MemberThetas) -> None:
    if len(thetas) < old.size:
        raise ValueError(
            f"with warm_start, n_estimators={len(thetas)} must be at least the {old.size} fitted "
            f"members: for fewer, take forest[:{len(thetas)}]"
        )
    grown = old.provenance.require_grown("warm start")
    if set(training.schema.with_other) & set(old.schema.set_columns) - set(old.schema.with_other):
        raise ValueError(
            'this model takes a new category as missing, but new members would take it as "other": '
            "set warm_start=False, and fit it again"
        )
    changed = [name for name, digest in grown.digests.items() if digest != training.digests[name]]
    for name in "ids", "weights":
        if not np.array_equal(grown.by_row.get(name, ()), training.by_row.get(name, ())):
            changed.append("the ids" if name == "ids" else "the chances of the rows")
    if not old.schema.codes_like(training.schema):
        changed.append("the columns of X")
    scaling = old.members.rotations.scaling
    if scaling and not changed and described(scaling) != described(training.data.scaling):
        changed.append("this version's scale for columns with wild cells")
    if described(old.targets.classes) != described(training.targets.classes):
        changed.append("the classes")
    if _in_effect(old.recipe, old.schema) != _in_effect(recipe, training.schema):
        changed.append("the parameters")
    if not thetas.starts_with(old.thetas):
        changed.append("theta or random_state")
    if changed:
        raise ValueError(
            f"warm_start adds members to the same fit, but {' and '.join(changed)} changed: "
            "pass the same data and settings, or set warm_start=False"
        )


def _in_effect(recipe: Recipe, schema: Schema) -> Any:
    """Describe a recipe without those parameters for categories that decide nothing."""
    if not recipe.grows_trees:
        return described(recipe)
    least = recipe.learner.min_samples_level if schema.set_columns else 0
    spec = replace(recipe.learner, categorical_features=None, min_samples_level=least)
    return described(replace(recipe, learner=spec))
