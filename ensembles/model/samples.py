"""Fit members on only the rows that they drew, and get the members of the whole training set.

The draws are made for the whole set, which takes no X. A `Sample` then has all else that some
members need, and `fit` is given just their rows of X.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.parallel import check_stop, slices
from ..data.training import Training, coded_hand_draws
from ..randomizers import Draws, DropCategories
from ..randomizers.drawing import BlockDraws, draw_member
from ..randomizers.halves import Halves
from ..theta import MemberTheta, Stream
from ..theta.members import MemberThetas
from ..trees.plan import Plan
from ..trees.weighting import Weighting
from .foreign import fit_foreign
from .members import Members, join
from .recipe import Learner, Recipe
from .tree_learner import TreeLearner

# What these draw for a row follows from its id and the bag, so they can draw on the sample.
_ON_THE_SAMPLE = (DropCategories, Halves)
_ON_THE_WHOLE = ("rows", "columns", "labels", "weights")

OwnDraws = dict[str, Array]  # always has "rows"; labels and weights are those of just these


def cannot_work_in_parts(what: str, step: str = "leave it out") -> ValueError:
    return ValueError(f"{what} cannot work on a table in parts: {step}, or pass X.compute()")


@dataclass(frozen=True, eq=False)
class Sample:
    """Some members, and all but X of the rows that they drew."""

    thetas: MemberThetas
    draws: Sequence[OwnDraws]
    rows: Array  # in the whole training set, ascending
    fields: dict[str, Any]  # those of a `Training` that have a value for each row
    weighting: Weighting | None  # of trees


class Sampler:
    """Cuts samples from the training set of a learner."""

    def __init__(self, learner: Learner) -> None:
        self.learner, y = learner, learner.training.y
        self._weights = learner.training.learning_weights
        # With these rows, a check of y's sign or size finds in a sample what it does in the whole.
        self._extremes = np.append(y.argmin(axis=0), y.argmax(axis=0)).astype(np.int32)

    def shared(self) -> dict[str, Any]:
        """Return those fields of a `Training` that are the same for all samples."""
        whole, own = self.learner.training, {"X", *self._fields(self._extremes)}
        return {one.name: getattr(whole, one.name) for one in fields(whole) if one.name not in own}

    def draw(self, theta: MemberTheta) -> OwnDraws:
        whole, recipe = self.learner.training, self.learner.recipe
        randomizers = [one for one in recipe.randomizers if type(one) not in _ON_THE_SAMPLE]
        by_hand = coded_hand_draws(theta, whole.targets, len(whole.X))
        parts = vars(draw_member(randomizers, theta, whole.data, by_hand))
        own = {part: values for part, values in parts.items() if values is not None}
        if others := sorted(own.keys() - set(_ON_THE_WHOLE)):
            raise cannot_work_in_parts(f"a draw of {others[0]!r}")
        rows = own["rows"] if "rows" in own else np.arange(len(whole.X))
        own |= {part: own[part][rows] for part in ("labels", "weights") if part in own}
        weights = own.get("weights", np.ones(len(rows)))
        if not np.logical_and(weights, 1 if self._weights is None else self._weights[rows]).any():
            raise _empty_bag_error(theta)
        return own | {"rows": rows.astype(np.int32)}

    def sample(self, thetas: MemberThetas, draws: Sequence[OwnDraws]) -> Sample:
        rows = np.unique(np.concatenate([self._extremes, *(own["rows"] for own in draws)]))
        weighting = None
        if isinstance(self.learner, TreeLearner):  # its unit and its classes' weights are kept
            weighting = copy.copy(self.learner._weighting)
            if weighting.by_row.size:
                weighting.by_row = weighting.by_row[:, rows]
        return Sample(thetas, draws, rows, self._fields(rows), weighting)

    def _fields(self, rows: Array) -> dict[str, Any]:
        whole = self.learner.training
        vectors = {"y": whole.y, "weights": self._weights, "groups": whole.groups}
        own = {name: None if values is None else values[rows] for name, values in vectors.items()}
        by_row = {name: values[rows] for name, values in whole.by_row.items()}
        return own | {"by_row": {"ids": rows.astype(np.uint64)} | by_row}


class _SomeRows(Training):
    """Its `weights` are those that members learn with."""

    @property
    def learning_weights(self) -> Array | None:
        return self.weights


def fit_sample(recipe: Recipe, shared: dict[str, Any], sample: Sample, X: Array) -> Members:
    """Fit a sample's members. `X` has the rows `sample.rows`."""
    training, thetas = _SomeRows(X=X, **shared, **sample.fields), sample.thetas
    randomizers = [one for one in recipe.randomizers if type(one) in _ON_THE_SAMPLE]
    trees = _TreesOnSample(recipe, training, sample) if recipe.grows_trees else None
    members: list[Members] = []
    for t, one in enumerate(slices(len(thetas), 1)):
        check_stop()
        placed = _placed(sample.draws[t], sample.rows, training)
        draws = draw_member(randomizers, thetas[t], training.data, placed)
        if trees is None:
            members.append(fit_foreign(recipe.learner, thetas[t], draws, training))
        else:
            members.append(trees.fit_drawn(thetas.take(one), draws, len(thetas) - t))
    return join(members, len(members))


def _placed(own: OwnDraws, rows: Array, training: Training) -> dict[str, Array]:
    """Turn a member's draws into draws from the `rows` of its sample."""
    draws = own | {"rows": np.searchsorted(rows, own["rows"])}
    for part, elsewhere in ("labels", training.data.y), ("weights", np.zeros(len(rows))):
        if part in own:
            draws[part] = elsewhere.copy()
            draws[part][draws["rows"]] = own[part]
    return draws


def _empty_bag_error(theta: MemberTheta) -> ValueError:
    what = f"a sample without a row that has weight, as member {theta.index} drew,"
    return cannot_work_in_parts(what, "raise max_samples")


class _TreesOnSample(TreeLearner):
    def __init__(self, recipe: Recipe, training: Training, sample: Sample) -> None:
        super().__init__(recipe, training)
        assert sample.weighting is not None
        self._weighting, self._rows = sample.weighting, sample.rows

    def fit_drawn(self, one: MemberThetas, draws: Draws, n_to_come: int) -> Members:
        self._drawn = draws
        self.prepare(n_to_come, 1)
        return self._fit_one(one)

    def draw(self, theta: MemberTheta) -> Draws:
        return self._drawn

    def plan(self, thetas: MemberThetas, drawn: BlockDraws) -> Plan | None:
        if drawn.counts is None:  # which asks for all the rows, in place of a bag without weight
            raise _empty_bag_error(thetas[0])
        return super().plan(thetas, drawn)

    def _targets_of(self, thetas: MemberThetas, drawn: BlockDraws) -> Array:
        if self.recipe.isolates and self.training.has_missing:
            return Stream(thetas.keys("ties")).at(self._rows[None])
        return super()._targets_of(thetas, drawn)
