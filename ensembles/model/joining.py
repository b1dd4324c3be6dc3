"""Models made of the members of others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.parameters import described
from .members import join
from .model import Model
from .provenance import Bagged, Joined, Provenance, in_a_row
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
    """Join all members. Unless they share a recipe and a training set, the result is `Joined`."""
    first = models[0]
    for number, other in enumerate(models):
        other.provenance.require_independent("parts to join")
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
    if all(isinstance(one.provenance, Bagged) and _origin(one) == _origin(first) for one in models):
        return _in_a_row(models)
    set_columns = tuple(sorted({j for other in models for j in other.schema.set_columns}))
    return replace(
        _of_unlike_fits(models),
        recipe=Recipe(first.recipe.learner),
        schema=replace(first.schema, set_columns=set_columns),
        n_rows=max(other.n_rows for other in models),
    )


def _origin(model: Model) -> Any:
    return described(model.recipe), model.provenance.require_bags().identity, model.schema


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
    if unlike := set(a.with_other) ^ set(b.with_other):
        return (
            f'only one takes a new category in column {a.name(min(unlike))!r} as "other": fit both '
            "with the same categorical_features, and with this version"
        )
    if first.targets.n_outputs != other.targets.n_outputs:
        return "they have different numbers of outputs"
    if described(first.targets.classes) != described(other.targets.classes):
        return "their classes differ: each must have been fitted on every class"
    if first.recipe.grows_trees != other.recipe.grows_trees:
        return "only one of them consists of our trees"
    return None


def _in_a_row(models: Sequence[Model]) -> Model:
    """Join models that share their training set, if they have one."""
    first, *others = (model.provenance for model in models)
    if not isinstance(first, Bagged):
        return _of_unlike_fits(models)
    return _with_members_of(models, first.followed_by([one.require_bags() for one in others]))


def _of_unlike_fits(models: Sequence[Model]) -> Model:
    known = [thetas for model in models if (thetas := model.provenance.known_thetas) is not None]
    return _with_members_of(models, Joined(in_a_row(known) if len(known) == len(models) else None))


def _with_members_of(models: Sequence[Model], provenance: Provenance) -> Model:
    members = join((model.members for model in models), sum(model.size for model in models))
    return models[0].with_members(members, provenance)
