"""Whether a fit may go on from an earlier one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..base.parameters import described
from ..data.schema import Schema
from ..data.training import Training
from ..model.model import RULES, Model
from ..model.recipe import Recipe
from ..roster import Roster


def require_todays_rules(model: Model, purpose: str) -> None:
    """Refuse to grow a stored model's trees again if a rule for them has been corrected since."""
    if model.rules == RULES or not model.recipe.grows_trees:
        return
    spec = model.recipe.learner
    if spec.criterion == "absolute_error":
        change = "criterion='absolute_error' now prefers even cuts where none gains"
    elif spec.splitter == "random" and model.schema.set_columns:
        change = "random sets are now drawn by the names of their categories"
    else:
        return
    raise ValueError(
        f"this model was fitted before version 0.2.0, and {change}, so {purpose} would grow other "
        "trees than its own: fit it again"
    )


def check_warm_start(old: Model, recipe: Recipe, training: Training, roster: Roster) -> None:
    if len(roster) < old.size:
        raise ValueError(
            f"with warm_start, n_estimators={len(roster)} must be at least the {old.size} fitted "
            f"members: for fewer, take forest[:{len(roster)}]"
        )
    require_todays_rules(old, "a warm start")
    changed = [name for name, digest in old.digests.items() if digest != training.digests[name]]
    for name in "ids", "weights":
        if not np.array_equal(old.by_row.get(name, ()), training.by_row.get(name, ())):
            changed.append("the ids" if name == "ids" else "the chances of the rows")
    if not old.schema.codes_like(training.schema):
        changed.append("the columns of X")
    if described(old.targets.classes) != described(training.targets.classes):
        changed.append("the classes")
    if _in_effect(old.recipe, old.schema) != _in_effect(recipe, training.schema):
        changed.append("the parameters")
    if not roster.starts_with(old.roster):
        changed.append("theta or random_state")
    if changed:
        message = (
            f"warm_start adds members to the same fit, but {' and '.join(changed)} changed: "
            "pass the same data and settings, or set warm_start=False"
        )
        if old.rules != RULES:
            message += (
                ". If they are the same, the cause is that this model was fitted before version "
                "0.2.0, which reads text, weights and groups otherwise: fit it again"
            )
        raise ValueError(message)


def _in_effect(recipe: Recipe, schema: Schema) -> Any:
    """Describe a recipe without those parameters for categories that decide nothing."""
    if not recipe.grows_trees:
        return described(recipe)
    least = recipe.learner.min_samples_level if schema.set_columns else 0
    spec = replace(recipe.learner, categorical_features=None, min_samples_level=least)
    return described(replace(recipe, learner=spec))
