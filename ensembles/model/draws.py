"""A model keeps neither its training data nor its draws. It checks one, and replays the other."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..base.parallel import slices
from ..base.sparse import stored_values
from ..data.columns import named_columns
from ..data.targets import check_weights, group_codes
from ..data.training import (
    Data,
    NeedsData,
    Training,
    data_for,
    embedding_target,
    table_of,
)
from ..randomizers import Draws
from ..randomizers.drawing import PARTS
from ..trees.plan import Features
from ..trees.weighting import class_factors
from .foreign import ForeignMembers
from .members import TreeMembers
from .model import Model
from .provenance import Grown, NotKept, Sampling
from .recipe import Recipe

_CELLS_A_BLOCK = 2**22


def known_data(model: Model, X: Any = None, y: Any = None, groups: Any = None) -> Data:
    """Check as much of the training set as was passed again. Anything else is refused."""
    fit = model.provenance.require_bags()
    given: dict[str, Any] = {} if fit.had("groups") else {"groups": None}
    if X is not None:
        given["X"] = as_floats(model.schema.read(X, "the model"))
        _require_same("X", fit.is_own_table(given["X"], model.members, model.n_rows))
    if y is not None:
        given["y"] = model.targets.encode(y, model.n_rows)
        _require_same("y", fit.is_own("y", given["y"]))
    if groups is not None:
        given["groups"] = group_codes(groups, model.n_rows)
        _require_same("groups", fit.is_own("groups", given["groups"]))
    return data_for(model.schema, model.targets, model.n_rows, **given | fit.by_row)


def draws_of(model: Model, member: int, data: Data, wanted: Collection[str] = PARTS) -> Draws:
    """Return a member's draws, made again from its θ, with labels as codes. Raises `NeedsData`."""
    known = {}
    if "rotation" in wanted and (rotation := model.members.rotations.of(member)):
        known["rotation"] = rotation.matrix(model.schema.n_features)
    sampling = Sampling(model.recipe.randomizers, model.targets, data)
    return model.provenance.require_bags().draws(member, sampling, known, wanted)


def known_training(model: Model, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
    """Give the whole training set, passed again. `groups` may be left out if no draw reads them."""
    fit = model.provenance.require_bags()
    if isinstance(fit, Grown) and fit.is_own("y", noise := embedding_target(model.n_rows)):
        y = noise  # an embedding ignores the y that it is given
    if X is None or y is None:
        raise ValueError("X and y must be the training data, which a model does not keep")
    data, weights = known_data(model, X, y, groups), check_weights(sample_weight, model.n_rows)
    if not fit.is_own("sample_weight", weights):
        hint = "pass the weights that fit had" if fit.had("sample_weight") else "leave it out"
        raise ValueError(f"sample_weight is not what the model was fitted with: {hint}")
    training = Training(
        model.schema,
        model.targets,
        table_of(data),
        data.y.reshape(model.n_rows, -1),
        weights,
        fit.by_row.get("groups", group_codes(groups, model.n_rows)),
        has_missing=model.schema.form is None
        and bool(np.isnan(stored_values(table_of(data))).any()),
        digests=fit.digests if isinstance(fit, Grown) else {},
        by_row=fit.by_row,
    )
    vars(training)["data"] = data  # which knows whether the groups were left out
    return training


def as_held_out(model: Model, X: Array) -> Array:
    """Code each training row as it would be if the fit had held neither it nor its group."""
    return model.schema.as_new_rows(X, model.provenance.require_bags().by_row.get("groups"))


def weights_of_fit(model: Model, y: Array, sample_weight: Any) -> Array | None:
    """How much each training row counts in an analysis: as given, or else as it did in the fit."""
    if sample_weight is not None:
        return check_weights(sample_weight, model.n_rows)
    fit = model.provenance.require_bags()
    if "weights" in fit.by_row:
        return fit.by_row["weights"]
    if fit.had("sample_weight"):
        raise ValueError(
            "the model was fitted with weights, which it does not keep: pass them as sample_weight"
        )
    class_weight = model.recipe.learner.class_weight if model.recipe.grows_trees else None
    return class_factors(class_weight, model.targets, y.reshape(model.n_rows, -1))


def own_columns(model: Model, data: Data, member: int) -> Array:
    """Return the columns that a member takes: all, if it is rotated or its draw needs the data."""
    columns = None
    if isinstance(model.members, ForeignMembers):
        columns = model.members.fitted[member].columns
    elif not model.members.rotations.by_member:
        with suppress(NeedsData):
            columns = draws_of(model, member, data, ["columns"]).columns
    return np.arange(data.n_features) if columns is None else columns


def on_columns(tree: Model, columns: Array) -> Model:
    """Return a tree that was given some columns, renumbered to take just those."""
    if np.array_equal(columns, np.arange(tree.schema.n_features)):
        return tree
    place = np.zeros(tree.schema.n_features, np.uint32)
    place[columns[::-1]] = np.arange(len(columns))[::-1]
    randomizers = tuple(r for r in tree.recipe.randomizers if r.source != "columns")
    spec, schema = tree.recipe.learner, tree.schema.select(columns.tolist())
    if not isinstance(spec.categorical_features, str | None):
        named = named_columns(spec.categorical_features, tree.schema.names, len(place), [])
        own = np.flatnonzero(np.isin(columns, named)).tolist()
        spec = replace(spec, categorical_features=own or None)
    if spec.monotonic_cst is not None:
        directions = Features.of(spec, tree.schema, tree.targets).monotonic_cst
        spec = replace(
            spec, monotonic_cst=None if directions is None else directions[columns].tolist()
        )
    return replace(
        tree,
        recipe=Recipe(spec, randomizers),
        members=TreeMembers(tree.forest.with_features(place)),
        schema=schema,
    )


def _require_same(name: str, is_same: bool) -> None:
    if not is_same:
        raise ValueError(
            f"{name} is not the data that the model was fitted on: pass the training data, "
            "with its rows in the same order"
        )


class MemberDraws:
    """One member's draws, each made again from its θ when it is asked for."""

    def __init__(self, model: Model, data: Data, member: int = 0) -> None:
        self._model, self._data, self._member = model, data, member

    def _get(self, part: str) -> Any:
        try:
            return getattr(draws_of(self._model, self._member, self._data, [part]), part)
        except NeedsData as needed:
            arguments = "X, y, groups" if str(needed) == "groups" else "X, y"
            raise NotKept(
                f"this member's {part} depend on the training {needed}, which a model does not "
                f"keep: call member.draws_on({arguments})"
            ) from None

    @property
    def rows(self) -> Array:
        rows = self._get("rows")
        return np.arange(self._data.n_rows) if rows is None else rows

    @property
    def columns(self) -> Array:
        columns = self._get("columns")
        return np.arange(self._data.n_features) if columns is None else columns

    @property
    def labels(self) -> Array | None:
        labels = self._get("labels")
        return (
            None if labels is None else self._model.targets.decode(labels.reshape(len(labels), -1))
        )

    @property
    def rotation(self) -> Array | None:
        return self._get("rotation") if self._model.members.rotations.by_member else None

    @property
    def weights(self) -> Array | None:
        return self._get("weights")

    @property
    def dropped(self) -> Array | None:
        return self._get("dropped")

    @property
    def leaf_rows(self) -> Array:
        rows = self._get("leaf_rows")
        return self.rows if rows is None else rows

    def __repr__(self) -> str:
        thetas = self._model.provenance.known_thetas
        whose = "an imported tree" if thetas is None else repr(thetas[self._member])
        return f"<the rows, columns, labels and rotation of {whose}>"


@contextmanager
def bags_needing_data() -> Iterator[None]:
    try:
        yield
    except NeedsData as needed:
        raise ValueError(f"the bags depend on {needed}: pass the training {needed} too") from None


def counts_in_blocks(model: Model, data: Data) -> Iterator[tuple[slice, Array]]:
    """Give blocks of members, each with how often they drew each row."""
    fit = model.provenance.require_bags()
    sampling = Sampling(model.recipe.randomizers, model.targets, data)
    for some in slices(model.size, max(1, _CELLS_A_BLOCK // model.n_rows)):
        with bags_needing_data():
            counts = fit.bag_counts(slice(*some.indices(model.size)[:2]), sampling)
        yield some, counts
