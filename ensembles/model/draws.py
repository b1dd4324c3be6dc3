"""A model keeps neither its training data nor its draws. It checks one, and replays the other."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .. import engine
from ..base.arrays import Array, as_floats
from ..base.parallel import slices
from ..data.columns import named_columns
from ..data.targets import check_weights, group_codes
from ..data.training import (
    Data,
    NeedsData,
    Training,
    coded_hand_draws,
    data_for,
    digest_of,
    embedding_target,
    table_digest,
    table_of,
)
from ..randomizers import Draws
from ..randomizers.drawing import PARTS, draw_block, draw_member, draws_in_blocks
from ..theta.theta import hand_draws
from ..trees.plan import Features
from ..trees.weighting import class_factors
from .foreign import ForeignMembers
from .members import TreeMembers
from .model import IMPORTED, Model, NotKept
from .recipe import Recipe

_CELLS_A_BLOCK = 2**22


def known_data(model: Model, X: Any = None, y: Any = None, groups: Any = None) -> Data:
    """Check as much of the training set as was passed again. Anything else is refused."""
    model.require_independent("draws or out-of-bag figures")
    if model.is_mixed:
        raise NotKept(
            "these members were joined from fits with unlike parameters or training data, so they "
            "have no common draws or out-of-bag rows: ask the ensembles that they came from"
        )
    given: dict[str, Any] = {} if model.digests["groups"] else {"groups": None}
    if X is not None:
        given["X"] = as_floats(model.schema.read(X, "the model"))
        if model.origin == IMPORTED and len(given["X"]) > model.n_rows:
            raise ValueError(
                f"X has more than the {model.n_rows} rows that scikit-learn's bags reach. If it is "
                "the training data, fit there with oob_score=True, which tells their number"
            )
        _require_same("X", len(given["X"]) == model.n_rows and _is_own_table(model, given["X"]))
    if y is not None:
        given["y"] = model.targets.encode(y, model.n_rows)
        _require_same("y", model.origin == IMPORTED or digest_of(given["y"]) == model.digests["y"])
    if groups is not None:
        given["groups"] = group_codes(groups, model.n_rows)
        _require_same("groups", digest_of(given["groups"]) == model.digests["groups"])
    return data_for(model.targets, (model.n_rows, model.schema.n_features), **given | model.by_row)


def _is_own_table(model: Model, X: Array) -> bool:
    if model.origin != IMPORTED:
        digest = table_digest(X, engine.digest_table, not model.recipe.grows_trees)[0]
        return digest == model.digests["X"]
    # We never saw its rows, but a member's bag must fill that member's leaves.
    tree, bag = model.take(slice(1)), hand_draws(model.thetas[0]).get("rows")
    leaves = tree.trees.leaves(X if bag is None else X[np.unique(bag)])[0]
    found = np.bincount(leaves, minlength=tree.forest.n_nodes)
    return bool((found >= tree.forest.count)[tree.forest.is_leaf].all())


def draws_of(model: Model, member: int, data: Data, wanted: Collection[str] = PARTS) -> Draws:
    """Return a member's draws, made again from its θ, with labels as codes. Raises `NeedsData`."""
    theta = model.thetas[member]
    known = coded_hand_draws(theta, model.targets, model.n_rows)
    if rotation := model.members.rotations.of(member):
        known["rotation"] = rotation.matrix(model.schema.n_features)
    if all(part in known for part in wanted):
        return Draws(**{part: known[part] for part in wanted})
    return draw_member(model.recipe.randomizers, theta, data, known, wanted)


def known_training(model: Model, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
    """Give the whole training set, passed again. `groups` may be left out if no draw reads them."""
    if digest_of(noise := embedding_target(model.n_rows)) == model.digests["y"]:
        y = noise  # an embedding ignores the y that it is given
    if X is None or y is None:
        raise ValueError("X and y must be the training data, which a model does not keep")
    data, weights = known_data(model, X, y, groups), check_weights(sample_weight, model.n_rows)
    if digest_of(weights) != model.digests["sample_weight"]:
        model.require_theta("record of its rows' weights")
        hint = "pass the weights that fit had" if model.digests["sample_weight"] else "leave it out"
        raise ValueError(f"sample_weight is not what the model was fitted with: {hint}")
    training = Training(
        model.schema,
        model.targets,
        table_of(data),
        data.y.reshape(model.n_rows, -1),
        weights,
        model.by_row.get("groups", group_codes(groups, model.n_rows)),
        has_missing=model.schema.form is None and bool(np.isnan(data.X).any()),
        digests=model.digests,
        by_row=model.by_row,
    )
    vars(training)["data"] = data  # which knows whether the groups were left out
    return training


def weights_of_fit(model: Model, y: Array, sample_weight: Any) -> Array | None:
    """How much each training row counts in an analysis: as given, or else as it did in the fit."""
    if sample_weight is not None:
        return check_weights(sample_weight, model.n_rows)
    if "weights" in model.by_row:
        return model.by_row["weights"]
    if model.digests["sample_weight"]:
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

    def __repr__(self) -> str:
        return f"<the rows, columns, labels and rotation of {self._model.thetas[self._member]!r}>"


@contextmanager
def bags_needing_data() -> Iterator[None]:
    try:
        yield
    except NeedsData as needed:
        raise ValueError(f"the bags depend on {needed}: pass the training {needed} too") from None


def counts_in_blocks(model: Model, data: Data) -> Iterator[tuple[slice, Array]]:
    """Give blocks of members, each with how often they drew each row."""
    randomizers = model.recipe.randomizers
    samplers = [randomizer for randomizer in randomizers if randomizer.source == "rows"]
    for some in slices(model.size, max(1, _CELLS_A_BLOCK // model.n_rows)):
        thetas = model.thetas.take(some)
        counts = np.ones((len(thetas), model.n_rows), np.uint32)
        with bags_needing_data():
            if not draws_in_blocks(randomizers, thetas):
                for t, own in enumerate(counts, some.start):
                    if (rows := draws_of(model, t, data, ["rows"]).rows) is not None:
                        own[:] = np.bincount(rows, minlength=model.n_rows)
            elif (drawn := draw_block(samplers, thetas, data).counts) is not None:
                counts[:] = drawn
        yield some, counts
