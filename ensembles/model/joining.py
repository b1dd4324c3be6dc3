"""Models made of the members of others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.parameters import described
from ..theta import SOURCES, MemberTheta
from ..theta.members import MemberThetas
from .members import join
from .model import FITTED, IMPORTED, Model
from .recipe import Recipe


def chosen(model: Model, members: Any) -> Model:
    """Keep the members that a list of numbers, or a mask, names."""
    numbers = np.asarray(members)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "biu"):
        raise TypeError(
            "an ensemble takes a member's number, a slice, a list of numbers or a mask, "
            f"not {members!r:.80}"
        )
    if numbers.dtype == bool:
        if len(numbers) != model.size:
            raise IndexError(f"a mask needs a flag for each of the {model.size} members")
        numbers = np.flatnonzero(numbers)
    if not len(numbers):
        raise ValueError(f"this list holds none of the {model.size} members")
    return _in_a_row([member(model, t) for t in numbers.tolist()])


def member(model: Model, t: int) -> Model:
    """Keep one member, which may be counted from the end."""
    if not -model.size <= t < model.size:
        raise IndexError(f"there is no member {t}: the ensemble has {model.size}")
    return model.take(slice(t, t + 1 or None))


def joined(models: Sequence[Model]) -> Model:
    """Join all members. Unless they share a recipe and a training set, the result `is_mixed`."""
    first = models[0]
    for number, other in enumerate(models):
        other.require_independent("parts to join")
        if unlike := _unlike(first, other):
            raise ValueError(f"models 0 and {number} cannot be joined, since {unlike}")
    scalings = [
        model.members.rotations.scaling for model in models if model.members.rotations.scaling
    ]
    if any(described(scaling) != described(scalings[0]) for scaling in scalings):
        raise ValueError(
            "rotated members can be joined only if they were fitted on the same X, since a model "
            "standardizes its features once"
        )
    model = _in_a_row(models)
    if all(_origin(other) == _origin(first) for other in models):
        return model
    set_columns = tuple(sorted({j for other in models for j in other.schema.set_columns}))
    return replace(
        model,
        recipe=Recipe(first.recipe.learner),
        schema=replace(first.schema, set_columns=set_columns),
        n_rows=max(other.n_rows for other in models),
        digests=dict.fromkeys(first.digests, ""),
        by_row={},
        origin=IMPORTED if any(other.origin == IMPORTED for other in models) else FITTED,
        rules=min(other.rules for other in models),
    )


def _origin(model: Model) -> Any:
    return described([model.recipe, model.by_row]), model.digests, model.schema, model.rules


def _unlike(first: Model, other: Model) -> str | None:
    a, b = first.schema, other.schema
    if (a.n_features, a.names, a.times, a.form) != (b.n_features, b.names, b.times, b.form):
        return "their columns differ: fit both on the same columns, in the same order"
    if set(a.zoned) & set(b.unzoned) or set(a.unzoned) & set(b.zoned):
        return "only one had time zones in a column: give both zones, or neither"
    if a.missing_numbers != b.missing_numbers:
        return "other numbers stand for a missing value in each: fit both with the same --missing"
    for j in sorted({*a.categories, *b.categories}):
        if a.categories.get(j) != b.categories.get(j):
            return (
                f"column {a.name(j)!r} has other categories in each, so that its codes differ: "
                "code that column as numbers before fitting"
            )
    if first.targets.n_outputs != other.targets.n_outputs:
        return "they have different numbers of outputs"
    if described(first.targets.classes) != described(other.targets.classes):
        return "their classes differ: each must have been fitted on every class"
    if first.recipe.grows_trees != other.recipe.grows_trees:
        return "only one of them consists of our trees"
    return None


def _in_a_row(models: Sequence[Model]) -> Model:
    """Return the first model with the members of all, and without out-of-bag results."""
    thetas = _member_thetas([theta for model in models for theta in model.thetas])
    keys = np.stack([thetas.keys(source) for source in SOURCES], axis=1)
    if n_repeated := len(thetas) - len(np.unique(keys, axis=0)):
        checks.warn(
            f"{n_repeated} of the {len(thetas)} members share a theta with an earlier one, but the "
            "statistics take members to be independent: list each member once, and fit each "
            "ensemble with its own random_state"
        )
    members = join((model.members for model in models), len(thetas))
    return models[0].with_members(thetas, members)


def _member_thetas(listed: list[MemberTheta]) -> MemberThetas:
    """The first members of one `Theta` are kept as such, so that a warm start can add the next."""
    first = MemberThetas(listed[0].whole, range(len(listed)))
    return first if list(first) == listed else MemberThetas(tuple(listed), range(len(listed)))
