"""A forest as a weighted vote of its training rows, and the quantiles of y under those weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import engine
from ..base import checks
from ..base.aliases import ColumnLike, Floats, TableLike, TargetLike
from ..base.arrays import Array
from ..data.cells import NoRows
from ..data.training import Task, Training
from ..forest.quantiles import NO_RANK, LeafRows, Queries
from ..model.draws import as_held_out, bags_needing_data, draws_of, known_training
from ..model.holder import SUPERVISED, ModelHolder, threads_of, trees_of
from ..model.model import Model
from ..model.provenance import Grown
from ..model.tree_learner import TreeLearner
from ..randomizers.drawing import as_block
from ..theta import Theta
from ..theta.members import MemberThetas
from ..trees.plan import Features, Plan
from ..trees.weighting import class_factors
from .leaves import by_row, joined, leaf_sums, leaves_of, left_out, products, query_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_ROUNDING = 1e-12  # of a cumulated weight


def forest_weights(
    forest: ModelHolder,
    X: TableLike,
    y: TargetLike,
    X_new: TableLike | None = None,
    *,
    rows: str = "bag",
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
) -> csr_matrix:
    """Find how much each training row counts in each prediction.

    A member shares its say among the training rows in the query's leaf, so each query's weights
    sum to 1. At most 2**27 of all weights may be positive.

    Parameters
    ----------
    forest
        A fitted classifier or regressor of our trees.
    X, y, sample_weight, groups
        What `fit` was given, since a model keeps no data.
    X_new : optional
        The queries. By default the training rows, out of bag: each is judged by the members that
        left it out, and has no weight on itself. One that none left out has no weights at all.
    rows : "bag" or "all"
        With "bag", a row counts as it did when the member grew. Then `weights @ y` is `predict`,
        and with y as one-hot columns it is the uncalibrated shares.
        A model is refused whose answers are
        no such means, as with drawn labels, `absolute_error` or `monotonic_cst`. With "all"
        (Meinshausen 2006), every training row counts by its weight in the fit.

    Returns
    -------
    sparse CSR matrix of shape (queries, training rows)
        Each query's weights.
    """
    model = trees_of(forest, "forest_weights", SUPERVISED)
    training = known_training(model, X, y, sample_weight, groups)
    queries = None if X_new is None else model.schema.read(X_new, type(forest).__name__)
    in_leaf, leaves = _in_leaves(model, training, rows, threads_of(forest))
    if rows == "bag":
        _require_leaf_means(model, training.y, in_leaf, leaves, model.decision.shares_are_hard)
    blocks = _weights(model, training, in_leaf, leaves, queries, threads_of(forest))
    return joined(blocks, model.n_rows if queries is None else len(queries))


def predict_quantiles(
    forest: ModelHolder,
    X: TableLike,
    y: TargetLike,
    X_new: TableLike | None,
    quantiles: ArrayLike,
    *,
    rows: str = "all",
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
) -> Floats:
    """Estimate quantiles of y for each row of `X_new` (Meinshausen 2006).

    Each is the least training y at which the weights of `forest_weights` reach the quantile. So
    they never cross, nor leave the range of y. They have no guarantee of coverage, and tend to be
    too narrow with leaves of one row: use `min_samples_leaf=5`, or `stats.interval_rule`.

    Parameters
    ----------
    forest
        A fitted regressor of our trees, without `monotonic_cst`.
    X, y, sample_weight, groups
        What `fit` was given, since a model keeps no data.
    X_new
        The queries, or None for the training rows, out of bag. A row that no member left out then
        gets NaN.
    quantiles
        A level from 0 to 1, or a list of them.
    rows : "all" or "bag"
        Which training rows count in a leaf, as in `forest_weights`.

    Returns
    -------
    array of shape (queries, quantiles)
        A single level gives the shape (queries,), and several outputs add a last axis.
    """
    model = trees_of(forest, "predict_quantiles", [Task.NUMBERS])
    levels = _checked_levels(quantiles)
    training = known_training(model, X, y, sample_weight, groups)
    try:
        queries = None if X_new is None else model.schema.read(X_new, type(forest).__name__)
    except NoRows:  # no rows get no answers, as from `predict`
        queries = np.empty((0, model.schema.n_features))
    n_queries = model.n_rows if queries is None else len(queries)
    found = np.full((n_queries, levels.size, model.targets.n_outputs), np.nan)
    reached = levels.ravel() - _ROUNDING
    if Features.of(model.recipe.learner, model.schema, model.targets).monotonic_cst is not None:
        raise ValueError(
            "quantiles of the training targets cannot obey monotonic_cst: fit without it, or use "
            "stats.interval_rule"
        )
    in_leaf, leaves = _in_leaves(model, training, rows, threads_of(forest))
    for output, targets in enumerate(training.y.T):
        order = np.argsort(targets, kind="stable")
        by_leaf, rank_of = _by_leaf(model, in_leaf, leaves, order), np.argsort(order)
        starts, ranks = by_leaf.indptr.astype(np.int64), by_leaf.indices.astype(np.uint32)
        leaf_rows = LeafRows(starts, ranks, by_leaf.data, model.n_rows)
        ascending = np.append(targets[order], np.nan)  # NO_RANK takes the last
        blocks = _query_leaves(model, training, in_leaf, leaves, queries, threads_of(forest))
        for some, own_leaves, shares in blocks:
            own_ranks = rank_of[some] if queries is None else np.full(shares.shape[1], NO_RANK)
            asked = Queries(own_leaves.T.copy(), shares.T.copy(), own_ranks.astype(np.int64))
            found[some, :, output] = ascending[engine.quantile_ranks(leaf_rows, asked, reached)]
    found = found.reshape(n_queries, *levels.shape, model.targets.n_outputs)
    return found[..., 0] if model.targets.n_outputs == 1 else found


def _checked_levels(quantiles: Any) -> Array:
    levels = np.asarray(quantiles)
    are_numbers = levels.dtype.kind in "iuf" and levels.ndim <= 1
    if not are_numbers or not np.all((levels >= 0) & (levels <= 1)):
        raise ValueError(
            f"quantiles must be a number from 0 to 1, or a list of such; not {quantiles!r}"
        )
    return levels.astype(float)


def _in_leaves(model: Model, training: Training, rows: str, n_threads: int) -> tuple[Array, Array]:
    """Find how much each training row counts in its leaf, and that leaf: both (members, rows)."""
    in_leaf = _in_leaf_weights(model, training, checks.choice("rows", rows, ("bag", "all")))
    leaves = leaves_of(model, training.X, n_threads)
    if training.data.many_levels and isinstance(model.provenance, Grown):
        # A row filled the leaf that it reached with its categories dropped.
        for t, plan in enumerate(_plans(model, training)):
            seen = plan.as_seen(training.X, 0)
            leaves[t] = model.forest.roots[t] + model.trees.member(t).leaves(seen)[0]
    if rows == "bag" and model.recipe.learner.grower is not None:
        forest = model.forest
        totals = np.bincount(leaves.ravel(), in_leaf.ravel(), forest.n_nodes)
        roots = forest.roots[forest.tree_of(np.arange(forest.n_nodes))]
        shares = totals / in_leaf.sum(axis=1)[forest.tree_of(roots)]
        if not np.allclose(
            shares[forest.is_leaf], (forest.weight / forest.weight[roots])[forest.is_leaf]
        ):
            raise ValueError(
                "this grower counts the rows in its own way, so their weights in the bag are "
                "unknown: pass rows='all'"
            )
    return in_leaf, leaves


def _require_leaf_means(model: Model, y: Array, in_leaf: Array, leaves: Array, hard: bool) -> None:
    """Refuse a model whose leaves do not answer the weighted mean of their rows' targets."""
    forest, cause = model.forest, None
    if (
        hard
        and len(forest.out_columns) > np.count_nonzero(forest.is_leaf) * model.targets.n_outputs
    ):
        cause = "voting='hard' counts only each leaf's likeliest class"
    for tree, first, own_leaves, own_weights in zip(
        forest, forest.roots, leaves, in_leaf, strict=True
    ):
        totals, sums = leaf_sums(model.targets, tree.n_nodes, own_leaves - first, y, own_weights)
        gaps = sums[tree.is_leaf] / totals[tree.is_leaf, None] - tree.node_values()[tree.is_leaf]
        if not np.abs(gaps).max() <= 1e-8 * (1 if tree.has_classes else np.abs(y).max()):
            cause = (
                "the leaves answer otherwise, as with drawn labels, absolute_error, monotonic_cst "
                "or a grower's own leaves"
            )
    if cause:
        raise ValueError(
            f"this model's predictions are no weighted means of y, since {cause}: for weights by "
            "shared leaves alone, pass rows='all'"
        )


def _by_leaf(model: Model, in_leaf: Array, leaves: Array, order: Array) -> Any:
    """Make a sparse (nodes, training rows in `order`) of how much each row counts in each leaf."""
    return by_row(model, leaves, in_leaf)[order].T.tocsr()


def _weights(
    model: Model,
    training: Training,
    in_leaf: Array,
    leaves: Array,
    queries: Array | None,
    n_threads: int,
) -> Iterator[Any]:
    """Give the weights of a few queries at a time."""
    by_leaf, done = _by_leaf(model, in_leaf, leaves, np.arange(model.n_rows)), 0
    for _, found, shares in _query_leaves(model, training, in_leaf, leaves, queries, n_threads):
        for block in products(by_row(model, found, shares), by_leaf):
            if queries is None:  # a row has no weight on itself
                own = np.repeat(np.arange(done, done + block.shape[0]), np.diff(block.indptr))
                block.data[block.indices == own] = 0.0
                block.eliminate_zeros()
                done += block.shape[0]
            yield block


def _query_leaves(
    model: Model,
    training: Training,
    in_leaf: Array,
    leaves: Array,
    queries: Array | None,
    n_threads: int,
) -> Iterator[tuple[slice, Array, Array]]:
    """Give a few queries at a time, with their leaves and `_shares`: both (members, queries)."""
    totals = np.bincount(leaves.ravel(), in_leaf.ravel(), model.forest.n_nodes)
    if queries is not None:
        for some in query_blocks(model, len(queries)):
            found = leaves_of(model, queries[some], n_threads)
            yield some, found, _shares(totals[found])
        return

    is_out = left_out(model, training.data)
    if n_never := np.count_nonzero(~is_out.any(axis=0)):
        message = f"{n_never} of {model.n_rows} rows were never out of bag, and get no answer"
        checks.warn(f"{message}; use more members")
    as_new = as_held_out(model, training.X)
    for some in query_blocks(model, model.n_rows):
        found = (
            leaves[:, some] if as_new is training.X else leaves_of(model, as_new[some], n_threads)
        )
        others = (totals[found] - in_leaf[:, some] * (found == leaves[:, some])) * is_out[:, some]
        yield some, found, _shares(others)


def _shares(totals: Array) -> Array:
    """Find what turns a row's count into its weight, by (members, queries)."""
    counts = totals > 0
    return np.divide(1.0, totals * counts.sum(axis=0), np.zeros(totals.shape), where=counts)


def _in_leaf_weights(model: Model, training: Training, rows: str) -> Array:
    """Return how much each row counts in its leaf, on any scale: (members, training rows)."""
    if rows == "all":
        weights = training.by_row.get("weights", training.weights)
        weights = np.ones(model.n_rows) if weights is None else weights / weights.max()
        factors = class_factors(model.recipe.learner.class_weight, model.targets, training.y)
        if factors is not None and "weights" not in training.by_row:
            weights = weights * factors
        return np.broadcast_to(weights, (model.size, model.n_rows))
    in_leaf = np.empty((model.size, model.n_rows))
    for own, plan in zip(in_leaf, _plans(model, training), strict=True):
        own[:] = plan.in_leaves()[1][0]
    return in_leaf


def _plans(model: Model, training: Training) -> Iterator[Plan]:
    """Give what each member grew from."""
    learner = TreeLearner(model.recipe, training)
    one = MemberThetas(Theta(0), range(1))  # a plan's counts and weights do not depend on its θ
    for t in range(model.size):
        with bags_needing_data():
            drawn = as_block(draws_of(model, t, training.data), model.n_rows)
        yield learner.plan_of_one(one, drawn)
