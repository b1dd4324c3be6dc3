"""Fit on a table that nobody holds whole.

The client has y, and a `Training` without X. That is enough for the usual checks and for the draws.
`gathering.py` then fits each member on its own rows, and `judging.py` answers the parts.
"""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..base import checks
from ..data.parts import AbsentTable
from ..data.targets import check_weights, group_codes, id_positions
from ..data.training import NeedsData, Task, Training, digest_of, embedding_target
from ..estimators.estimator import Estimator, fit_by, recipe_of, with_chances
from ..estimators.isolation import outlier_share, with_offset_among
from ..estimators.reading import reading_of
from ..model.holder import hold, model_of, task_of
from ..model.out_of_bag import with_oob_means
from ..model.recipe import Recipe
from ..model.samples import cannot_work_in_parts
from ..trees.plain import PlainGrower
from . import judging
from .gathering import on_samples
from .room import Room, known_size
from .table import Table, targets_of

Fitted = TypeVar("Fitted", bound=Estimator)


def fit_in_parts(
    client: Any, estimator: Fitted, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any
) -> Fitted:
    reading = reading_of(estimator)
    if getattr(estimator, "calibrate", False):
        raise cannot_work_in_parts("calibrate=True, which fits again on folds,")
    if not reading.grows_trees and getattr(getattr(X, "dtype", None), "kind", "O") not in "biuf":
        raise cannot_work_in_parts(
            "an estimator that reads a frame or text itself", "give it a Dask array of numbers"
        )
    oob_score = getattr(estimator, "oob_score", False)
    is_judged = callable(oob_score) or checks.flag("oob_score", oob_score)
    share = outlier_share(getattr(estimator, "contamination", "auto"))
    # These two read all of X, so they are added afterwards.
    draft: Any = copy.copy(estimator)
    later = {"oob_score": False, "contamination": "auto"}
    draft.set_params(**{name: off for name, off in later.items() if hasattr(draft, name)})

    table = Table.of(client, X, reading.categorical_features, reading.with_other)
    training = with_chances(draft, _training(task_of(draft), table, y, sample_weight, groups, ids))
    recipe, room = recipe_of(draft, training), Room.of(client, training)
    _check(recipe)
    room.check(known_size(recipe, table.n_rows))
    digest, has_missing = table.digest(reading.allow_infinite)
    training = replace(training, has_missing=has_missing, digests={"X": digest} | training.digests)
    try:
        model = model_of(fit_by(partial(on_samples, table, room), draft, training))
    except NeedsData:
        raise cannot_work_in_parts("a randomizer that reads X") from None

    if is_judged:
        means = judging.oob_means(table, model, training)
        model = with_oob_means(model, training, means, oob_score if callable(oob_score) else None)
    if share is not None:
        model = with_offset_among(judging.anomaly_scores(table, model), model, training, share)
    return hold(estimator, model)


def _training(
    task: Task, table: Table, y: Any, sample_weight: Any, groups: Any, ids: Any
) -> Training:
    """Check the arguments of `fit` as `Training.of` does, but leave out all that concerns X."""
    n_rows = table.n_rows
    if n_rows >= checks.LARGEST:
        raise ValueError(
            f"X has {n_rows} rows, and the limit is {checks.LARGEST - 1}: use a sample"
        )
    y = y if task.has_target else embedding_target(n_rows)
    targets, y = targets_of(table.client, y, n_rows, task is Task.CLASSES)
    weights, groups = check_weights(sample_weight, n_rows), group_codes(groups, n_rows)
    others = {"y": y, "sample_weight": weights, "groups": groups}
    digests = {name: digest_of(values) for name, values in others.items()}
    by_row = {} if ids is None else {"ids": id_positions(ids, n_rows)}
    X: Any = AbsentTable((n_rows, table.schema.n_features))
    return Training(table.schema, targets, X, y, weights, groups, False, digests, by_row)


def _check(recipe: Recipe) -> None:
    if "rotation" in recipe.sources:
        raise cannot_work_in_parts("a rotation, which is made from all rows,", "use another method")
    if recipe.grows_trees and recipe.learner.grower not in (None, PlainGrower):
        raise cannot_work_in_parts("a grower of your own, which may read any row,")
