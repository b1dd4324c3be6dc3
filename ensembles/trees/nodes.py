"""The nodes and splits of a tree while the plain grower builds it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array


@dataclass
class Split:
    """The best split of a node on one feature. `score` is -inf if the feature cannot split.

    Attributes
    ----------
    feature, threshold
        A row goes left if its value in this column is at most the threshold.
    missing_left
        Whether a row without a value goes left.
    score
        What ranks the candidates of one node.
    gain
        The fall in weighted impurity.
    levels
        The categories that go left, in place of a threshold.
    """

    feature: int
    threshold: float = np.nan
    missing_left: bool = True
    score: float = -np.inf  # ranks the candidates of one node
    gain: float = 0.0  # the fall in weighted impurity
    levels: tuple[int, ...] = ()  # the categories that go left, in place of a threshold

    def goes_left(self, X: Array, rows: Array | slice = slice(None)) -> Array:
        x = X[rows, self.feature]
        is_left = np.isin(x, self.levels) if self.levels else x <= self.threshold
        return np.where(np.isnan(x), self.missing_left, is_left)


@dataclass
class Node:
    """A node of a plain tree. A leaf has no `children`.

    Attributes
    ----------
    path
        The turns from the root, such as "LRL".
    rows
        The positions of the training rows that reach it.
    value
        The share of each class, or the mean of each output.
    candidates, split
        The best `Split` on each feature that it tried, and the one that it took, if any.
    children
        The left node and the right.
    count, weight
        Its rows, each as often as it was drawn, and their total weight.
    impurity
        How mixed its targets are, by the tree's criterion.
    """

    path: str  # the turns from the root, such as "LRL"
    rows: Array
    value: Array  # the share of each class, or the mean of each output
    candidates: list[Split] = field(default_factory=list)
    split: Split | None = None
    children: tuple[Node, ...] = ()
    count: int = 0  # its rows, each as often as it was drawn
    weight: float = 0.0
    impurity: float = 0.0

    def predict(self, X: ArrayLike) -> Array:
        """Return the `value` of the leaf that each row reaches."""
        answers = []
        for row in np.asarray(X, float):
            node = self
            while node.split and node.children:
                node = node.children[0 if node.split.goes_left(row[None])[0] else 1]
            answers.append(node.value)
        return np.array(answers)
