"""Shapley values of trees, by the method that `forest/shapley.py` explains.

One depth-first walk of a tree serves a batch of rows. Every inner loop runs over those rows, so it
is vectorized, and what depends only on the edge is worked out once for the batch.
"""

from __future__ import annotations

from typing import NamedTuple

from ....base.arrays import Array
from ....forest import shapley
from ....forest.forest import Links
from ..compiling import Int, entry, inner
from .walkers import is_in_set

LEFT_EARLIER, LEAVES_HERE, OBEYS = map(
    float, (shapley.LEFT_EARLIER, shapley.LEAVES_HERE, shapley.OBEYS)
)


class Trees(NamedTuple):
    links: Links
    weight: Array
    first_entry: Array
    out_columns: Array
    values: Array


class Path(NamedTuple):
    """The edges from the root to where the walk is, by depth. Depth 0 is the root itself."""

    node: Array
    earlier: Array  # the depth of the nearest edge above on the same feature, or 0
    cover: Array
    goes_right: Array  # (depths, rows), at the node's own split
    standing: Array  # (depths, rows)
    mass: Array  # (depths, points, rows)
    gain: Array  # (depths, points, how the row stands)
    below: Array  # (depths, output columns, points, rows): value x mass, summed over the leaves
    has_column: (
        Array  # (depths, output columns): where `below` is in use; most subtrees hold few classes
    )
    latest: Array  # by feature: the depth of its deepest edge, or 0
    credit: Array  # by row


@inner
def route(trees: Trees, node: int, columns: Array, goes_right: Array) -> None:
    values = columns[trees.links.nodes[node]["feature"]]
    threshold = trees.links.nodes[node]["threshold"]
    missing_right = trees.links.missing_right[node]
    for r in range(len(values)):
        goes_right[r] = (values[r] > threshold) | ((values[r] != values[r]) & missing_right)
    if threshold == threshold:
        return
    for r in range(len(values)):
        if values[r] == values[r]:
            goes_right[r] = not is_in_set(trees.links, node, values[r])


@inner
def descend(trees: Trees, path: Path, depth: int, side: int, points: Array, weights: Array) -> None:
    """Put the left (0) or the right (1) edge of the node above at this depth of the path."""
    parent = path.node[depth - 1]
    left = parent + Int(trees.links.nodes[parent]["step"])
    feature = trees.links.nodes[parent]["feature"]
    earlier = path.latest[feature]
    share = trees.weight[left + side] / (trees.weight[left] + trees.weight[left + 1])
    before = path.cover[earlier]
    after = before * share
    path.node[depth], path.earlier[depth], path.cover[depth] = left + side, earlier, after
    path.latest[feature] = depth

    standing, stood = path.standing[depth], path.standing[earlier]
    goes_right, is_right = path.goes_right[depth - 1], side == 1
    for r in range(len(standing)):
        here = OBEYS if goes_right[r] == is_right else LEAVES_HERE
        standing[r] = here if stood[r] == OBEYS else LEFT_EARLIER
    for point in range(len(points)):
        t = points[point]
        through, through_before = after * (1 - t) + t, before * (1 - t) + t
        added_before = (1 - before) / through_before
        gain = path.gain[depth, point]
        gain[Int(LEAVES_HERE)] = weights[point] * (-1 / (1 - t) - added_before)
        gain[Int(OBEYS)] = weights[point] * ((1 - after) / through - added_before)
        leaving, obeying = after * (1 - t) / through_before, through / through_before
        mass, mass_above = path.mass[depth, point], path.mass[depth - 1, point]
        for r in range(len(mass)):
            mass[r] = mass_above[r] * pick(standing[r], share, leaving, obeying)


@inner
def pick(standing: float, left_earlier: float, leaves_here: float, obeys: float) -> float:
    otherwise = leaves_here if standing == LEAVES_HERE else left_earlier
    return obeys if standing == OBEYS else otherwise


@inner
def reach_leaf(trees: Trees, path: Path, depth: int) -> None:
    leaf = path.node[depth]
    for k in range(trees.first_entry[leaf], trees.first_entry[leaf + 1]):
        out_column, value = trees.out_columns[k], trees.values[k]
        path.has_column[depth, out_column] = True
        for point in range(path.mass.shape[1]):
            below, mass = path.below[depth, out_column, point], path.mass[depth, point]
            for r in range(len(mass)):
                below[r] = value * mass[r]


@inner
def ascend(trees: Trees, path: Path, depth: int, sums: Array) -> None:
    """Credit the finished edge at this depth, and hand its leaves' sums to the node above."""
    feature = trees.links.nodes[path.node[depth - 1]]["feature"]
    standing, credit = path.standing[depth], path.credit
    path.latest[feature] = path.earlier[depth]
    for out_column in range(path.has_column.shape[1]):
        if not path.has_column[depth, out_column]:
            continue
        for r in range(len(credit)):
            credit[r] = 0.0
        for point in range(path.mass.shape[1]):
            below = path.below[depth, out_column, point]
            above = path.below[depth - 1, out_column, point]
            gain = path.gain[depth, point]
            leaving, obeying = gain[Int(LEAVES_HERE)], gain[Int(OBEYS)]
            for r in range(len(credit)):
                credit[r] += pick(standing[r], 0.0, leaving, obeying) * below[r]
            if path.has_column[depth - 1, out_column]:
                for r in range(len(credit)):
                    above[r] += below[r]
            else:
                for r in range(len(credit)):
                    above[r] = below[r]
        path.has_column[depth, out_column], path.has_column[depth - 1, out_column] = False, True
        total = sums[feature, out_column]
        for r in range(len(credit)):
            total[r] += credit[r]


@entry
def sum_contributions(
    trees: Trees,
    roots: Array,
    columns: Array,
    points: Array,
    weights: Array,
    path: Path,
    sums: Array,
) -> None:
    for root in roots:
        depth, path.node[0] = 0, root
        for out_column in range(path.has_column.shape[1]):
            path.has_column[0, out_column] = False
        while True:
            node, side = path.node[depth], 0
            if trees.links.nodes[node]["step"]:
                route(trees, node, columns, path.goes_right[depth])
            else:
                reach_leaf(trees, path, depth)
                while depth > 0 and side == 0:  # up to a node whose right edge is still to come
                    ascend(trees, path, depth, sums)
                    depth -= 1
                    left = path.node[depth] + Int(trees.links.nodes[path.node[depth]]["step"])
                    side = Int(path.node[depth + 1] == left)
                if side == 0:
                    break
            depth += 1
            descend(trees, path, depth, side, points, weights)
