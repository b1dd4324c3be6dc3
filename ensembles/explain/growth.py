"""A tree as a story for a class: its splits in turn, and all that one node could have chosen."""

from __future__ import annotations

import heapq

import numpy as np

from ..base.arrays import Array
from ..criteria import CRITERIA
from ..data.training import Training
from ..fitting.trees import TreeLearner
from ..fitting.warm_start import require_todays_rules
from ..forest.forest import Forest
from ..model.draws import draws_of
from ..model.model import Model
from ..randomizers.drawing import views_of
from ..trees.plain import PlainGrower
from .records import ExplainedNode
from .replay import Replay


def split_order(tree: Forest) -> list[int]:
    """The splits of one tree as `max_leaf_nodes` would make them: the one that gains most first."""
    mass, order = tree.weight * tree.impurity, []
    waiting = [] if tree.is_leaf[0] else [(0.0, 0)]
    while waiting:
        order.append(heapq.heappop(waiting)[1])
        for child in int(tree.left(order[-1])), int(tree.right(order[-1])):
            if not tree.is_leaf[child]:
                gain = mass[child] - mass[tree.left(child)] - mass[tree.right(child)]
                heapq.heappush(waiting, (-gain, child))
    return order


def gains_at(
    model: Model, training: Training, path: str
) -> tuple[ExplainedNode, list[tuple[Array, Array]]]:
    """The node at `path`, and for each candidate its distinct values and the gains between them."""
    if not isinstance(path, str) or set(path) - {"L", "R"}:
        raise ValueError(f"a path is a string of L and R, such as 'LRL', not {path!r}")
    if model.recipe.isolates:
        raise ValueError("an isolation tree cuts at random, so it has no gains to show")
    require_todays_rules(model, "this picture")
    views = views_of(draws_of(model, 0, training.data), model.n_rows)
    plan = TreeLearner(model.recipe, training).plan(model.roster, views)
    if plan is None:
        raise ValueError("this tree has no split, since no row that it drew has weight")
    replay = Replay(model, training, plan)
    for node in replay.nodes(len(path)):
        if path.startswith(node.path) and (node.path == path or node.winner is None):
            break
    if node.path != path or not node.candidates:
        raise ValueError(
            f"the tree tried no split at the path {path!r:.40}: "
            f"the node {node.path or 'root'!r:.40} is a leaf ({node.reason})"
        )
    X = next(model.members.inputs(training.X))
    rows, counts = np.unique(node.rows, return_counts=True)
    columns = plan.columns[0].tolist()  # the grower numbers only the member's own
    curves = [
        _curve(replay.grower, columns.index(one.feature), X[rows, one.feature], rows, counts)
        for one in node.candidates
    ]
    for _ in range(CRITERIA[replay.grower.criterion].power):  # its square alone may overflow
        curves = [(values, gains * plan.target_unit) for values, gains in curves]
    return node, curves


@np.errstate(all="ignore")
def _curve(
    grower: PlainGrower, feature: int, x: Array, rows: Array, counts: Array
) -> tuple[Array, Array]:
    """A gain is NaN where the cut is not allowed. Missing values go to their better side."""
    weights = None if grower.sample_weight is None else grower.weights[rows]
    criterion = CRITERIA[grower.criterion](grower.n_outputs)
    tally = criterion.tally(grower.Y[rows], counts.astype(float), weights).in_true_units()
    values, sizes = np.unique(x[~np.isnan(x)], return_counts=True)
    if len(values) < 2:
        return values, np.empty(0)
    n_below, n_missing = sizes.cumsum()[:-1], int(np.isnan(x).sum())
    order = x.argsort()  # with the missing values last
    direction = 0 if grower.monotonic_cst is None else grower.monotonic_cst[feature]

    def scores(n_first: int) -> Array:
        orders = np.roll(order, n_first)[None]
        left, right = criterion.sides(tally, orders, np.zeros_like(n_below), n_below + n_first)
        is_allowed = direction * criterion.rise(left, right) >= 0
        return np.where(is_allowed, grower.score(left, right), -np.inf)

    best = np.maximum(scores(0), scores(n_missing))
    gains = criterion.gain(tally, best - grower.purity(criterion.unsplit(tally)))
    return values, np.where(best > -np.inf, gains / (counts @ grower.weights[rows]), np.nan)
