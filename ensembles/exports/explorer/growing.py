"""A few small trees, with what `explain` says of each node, for the page to show growing."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...estimators.single_trees import DecisionTreeClassifier
from ...explain.growth import split_order
from ...explain.records import Candidate, ExplainedNode
from ...model.holder import model_of
from .axes import Axis
from .problem import Problem

_DEPTHS = (2, 3, 4)  # sixteen leaves still fit across a phone
_CANDIDATES = (2, 1)


def growing_trees(problem: Problem, seed: int, planes: list[list[Axis]]) -> list[dict[str, Any]]:
    """Each has its `nodes` by path, and the paths of its splits in the `order` of their turn."""
    trees = []
    for depth in _DEPTHS:
        for n_candidates in _CANDIDATES:
            tree = DecisionTreeClassifier(
                max_depth=depth, max_features=n_candidates, random_state=seed
            ).fit(problem.X, problem.y)
            nodes = tree.explain(problem.X, problem.y, max_depth=None).nodes
            paths = {node.index: node.path for node in nodes}
            trees.append(
                {
                    "depth": depth,
                    "candidates": n_candidates,
                    "order": [paths[index] for index in split_order(model_of(tree).forest)],
                    "nodes": {node.path: _node(node, problem, planes) for node in nodes},
                }
            )
    return trees


def _node(node: ExplainedNode, problem: Problem, planes: list[list[Axis]]) -> dict[str, Any]:
    counts = np.bincount(problem.y[node.rows])
    return {
        "rows": len(node.rows),
        "answer": int(counts.argmax()),
        "wrong": int(counts.sum() - counts.max()),
        "impurity": node.impurity,
        "reason": node.reason,
        "candidates": [_candidate(one, one is node.winner, planes) for one in node.candidates],
    }


def _candidate(candidate: Candidate, wins: bool, planes: list[list[Axis]]) -> dict[str, Any]:
    if math.isnan(candidate.gain):
        return {"feature": candidate.feature, "gain": None}
    return {
        "feature": candidate.feature,
        "gain": candidate.gain,
        "wins": wins,
        "threshold": candidate.threshold,
        "text": candidate.test.partition(" <= ")[2],  # with as many digits as the rows need
        "places": [plane[candidate.feature].place(candidate.threshold) for plane in planes],
    }
