"""The one way from data and θ to a model."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing

from ..base.parallel import even_slices, in_order
from ..base.progress import Progress
from ..data.training import Training
from ..model.members import Members, join
from ..model.model import Model
from ..model.recipe import Recipe
from ..randomizers.drawing import may_read_groups
from ..roster import Roster
from .foreign import ForeignLearner
from .learner import Learner
from .trees import TreeLearner

# Gives the roster's members a block at a time, in order. The number is that of the threads here.
Schedule = Callable[[Learner, Roster, int], Generator[Members, None, None]]


def learner_for(recipe: Recipe, training: Training) -> Learner:
    return (TreeLearner if recipe.grows_trees else ForeignLearner)(recipe, training)


def on_threads(learner: Learner, roster: Roster, n_threads: int) -> Generator[Members, None, None]:
    # NumPy works in the caller's thread, until the kernels take over.
    while roster and not learner.prepare(len(roster), n_threads):
        yield learner.fit(roster.take(slice(1)))
        roster = roster.take(slice(1, None))
    if roster:
        blocks = even_slices(len(roster), learner.block_size, n_threads)
        yield from in_order(learner.fit, [roster.take(some) for some in blocks], n_threads)


def learn(
    recipe: Recipe,
    training: Training,
    roster: Roster,
    *,
    kept: Members | None = None,
    n_threads: int = 1,
    label: str | None = None,
    schedule: Schedule = on_threads,
) -> Model:
    """A model with a member for each θ of the roster. The first may be `kept` from an earlier fit.

    With a `label`, progress is shown.
    """
    learner = learner_for(recipe, training)
    learner.check()
    roster.check_node_edits(recipe.grows_trees)
    learner.check_sources(roster)
    new = roster if kept is None else roster.take(slice(len(kept), None))

    def blocks() -> Generator[Members, None, None]:
        if kept is not None:
            yield kept
        with closing(schedule(learner, new, n_threads)) as fitted:
            for block in fitted:
                progress.advance(len(block))
                yield block

    with Progress(label or "", len(new), label is not None) as progress, closing(blocks()) as parts:
        members = join(parts, len(roster))
    about_data = training.schema, training.targets, len(training.X), training.digests
    by_row = training.by_row
    if training.groups is not None and may_read_groups(recipe.randomizers):
        by_row = by_row | {"groups": training.groups}
    return Model(recipe, roster, members, *about_data, by_row)
