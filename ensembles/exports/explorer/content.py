"""Everything that the page knows: the library's votes, draws and statistics, as packed arrays."""

from __future__ import annotations

import base64
import math
import zlib
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.our_stats import stats
from ...estimators.forests import (
    ExtraTreesClassifier,
    RandomForestClassifier,
    RotationForestClassifier,
)
from ...estimators.single_trees import DecisionTreeClassifier
from ...estimators.wrappers import BaggingClassifier, ClassSwitchingClassifier
from ...inspection.explanation import Candidate, ExplainedNode
from ...inspection.replay import split_order
from ...model.holder import model_of
from ...theta import MemberTheta, Theta
from .axes import Axis, cut_text
from .problem import Problem

N_MEMBERS = 201  # the script counts votes in bytes, so at most 255
ALPHA = 0.05
CONFIDENCE = 0.95

_METHODS = (
    ("Bagging", BaggingClassifier, "Each tree learns from its own bootstrap sample of the rows."),
    (
        "Random forest",
        RandomForestClassifier,
        "Each tree draws a bootstrap sample, and each node a feature.",
    ),
    (
        "Extra trees",
        ExtraTreesClassifier,
        "Each tree sees all rows; each node draws a feature and a cut.",
    ),
    (
        "Class switching",
        ClassSwitchingClassifier,
        "Each tree sees all rows, with some labels switched at random.",
    ),
    (
        "Rotation forest",
        RotationForestClassifier,
        "Each tree sees all rows, on a random sample's principal axes.",
    ),
)

_DEPTHS = (2, 3, 4)  # sixteen leaves still fit across a phone


class FittedMethod:
    """One fitted ensemble, and what each of its members drew."""

    def __init__(self, name: str, kind: Any, idea: str, problem: Problem, seed: int) -> None:
        X, y = problem.X, problem.y
        self._ensemble = kind(n_estimators=N_MEMBERS, random_state=seed).fit(X, y)
        draws = [member.draws_on(X, y) for member in self._ensemble]
        self._description = {
            "name": name,
            "idea": idea,
            "drawn": _packed([np.bincount(draw.rows, minlength=len(X)) for draw in draws]),
            "labels": _packed([y if draw.labels is None else draw.labels for draw in draws]),
            "axes": [_rotated_axes(draw.rotation) for draw in draws],
        }

    def describe(self, grids: list[list[dict[str, Any]]]) -> dict[str, Any]:
        """The draws, and each member's vote on each grid, line by line from the bottom left."""
        votes = []
        for across, up in grids:
            cells = np.stack(np.meshgrid(across["cells"], up["cells"]), axis=2).reshape(-1, 2)
            votes.append(_packed(self._ensemble.votes(cells).codes))
        return self._description | {"votes": votes}


def fit_methods(problem: Problem, seed: int) -> list[FittedMethod]:
    return [FittedMethod(name, kind, idea, problem, seed) for name, kind, idea in _METHODS]


def statistics() -> dict[str, Any]:
    """Tabulate every answer that `stats` can give on up to `N_MEMBERS` votes.

    The test is looked up by [the leader's votes, the runner-up's], and a class's interval by
    [votes for it, votes against it].
    """
    possible = np.add.outer(np.arange(N_MEMBERS + 1), np.arange(N_MEMBERS + 1)) <= N_MEMBERS
    counts = np.argwhere(possible)
    test = stats.binomial_test(counts=counts, alpha=ALPHA)
    interval = stats.vote_interval(counts=counts, confidence=CONFIDENCE)

    def table(values: Array, dtype: str) -> str:
        square = np.zeros(possible.shape)
        square[possible] = values
        return _packed(square, dtype)

    return {
        "alpha": ALPHA,
        "confidence": CONFIDENCE,
        "difficult": table(test.difficult, "u1"),
        "pvalue": table(test.pvalue, "<f8"),
        "low": table(interval.low[:, 0], "<f8"),
        "high": table(interval.high[:, 0], "<f8"),
    }


def _rotated_axes(rotation: Array | None) -> list[list[float]] | None:
    """Return the direction of each axis, among the standardized features."""
    return None if rotation is None else rotation.T.round(9).tolist()


def _packed(values: Any, dtype: str = "u1") -> str:
    return base64.b64encode(zlib.compress(np.asarray(values, dtype).tobytes())).decode()


def growing_trees(
    problem: Problem, seed: int, planes: list[list[Axis]], grids: list[list[dict[str, Any]]]
) -> list[dict[str, Any]]:
    """Describe small trees: their `nodes` by path, and the `order` of their splits."""
    cells = np.hstack([[axis["cells"] for axis in grid] for grid in grids]).T
    trees, thetas = [], {2: Theta(seed)[0], 1: _with_the_weaker_feature(problem, seed)}
    for depth in _DEPTHS:
        for n_candidates, theta in thetas.items():
            tree = DecisionTreeClassifier(max_depth=depth, max_features=n_candidates, theta=theta)
            tree.fit(problem.X, problem.y)
            nodes = tree.explain(problem.X, problem.y, max_depth=None).nodes
            paths = {node.index: node.path for node in nodes}
            trees.append(
                {
                    "depth": depth,
                    "candidates": n_candidates,
                    "theta": repr(theta),
                    "order": [paths[index] for index in split_order(model_of(tree).forest)],
                    "nodes": {node.path: _node(node, problem, planes, cells) for node in nodes},
                }
            )
    return trees


def _with_the_weaker_feature(problem: Problem, seed: int) -> MemberTheta:
    """Find the first θ whose one candidate at the root is not the best, so that a class sees it."""

    def root_feature(theta: MemberTheta, n_candidates: int) -> int:
        stump = DecisionTreeClassifier(max_depth=1, max_features=n_candidates, theta=theta)
        return int(stump.fit(problem.X, problem.y).tree_.feature[0])

    thetas = Theta(seed)[:20]
    best = root_feature(thetas[0], 2)
    return next((theta for theta in thetas if root_feature(theta, 1) != best), thetas[0])


def _node(
    node: ExplainedNode, problem: Problem, planes: list[list[Axis]], cells: Array
) -> dict[str, Any]:
    counts = np.bincount(problem.y[node.rows])
    points = np.vstack([problem.X[node.rows], cells])  # all that a reader may hold against a test
    return {
        "rows": len(node.rows),
        "answer": int(counts.argmax()),
        "wrong": int(counts.sum() - counts.max()),
        "impurity": node.impurity,
        "reason": node.reason,
        "candidates": [
            _candidate(one, one is node.winner, planes, points) for one in node.candidates
        ],
    }


def _candidate(
    candidate: Candidate, wins: bool, planes: list[list[Axis]], points: Array
) -> dict[str, Any]:
    if math.isnan(candidate.gain):
        return {"feature": candidate.feature, "gain": None}
    return {
        "feature": candidate.feature,
        "gain": candidate.gain,
        "wins": wins,
        "threshold": candidate.threshold,
        "text": cut_text(candidate.threshold, points[:, candidate.feature]),
        "places": [plane[candidate.feature].place(candidate.threshold) for plane in planes],
    }
