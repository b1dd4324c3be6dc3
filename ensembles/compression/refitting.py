"""Pick a few trees from a pool, and give their leaves new answers that work well together.

Picking is ordered aggregation (Martínez-Muñoz, Hernández-Lobato and Suárez 2009): each next tree
is the one that helps those before it most. Refitting is global refinement (Ren and others 2015;
Buschjäger and Morik 2021), a tree at a time, with a penalty for moving far from the plain forest.

The answers are rounded to a few levels. A header can then name a leaf's answer in the link that
leads to it, so that leaves take no flash.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from ..base.arrays import Array, unit_of
from ..base.parallel import check_stop
from ..forest.forest import Forest
from .levels import levels_for, nearest

_SWEEPS, _ROUNDED_SWEEPS = 12, 2
_BYTE = 255  # what a link can count: a tree's splits, and the forest's distinct answers


class Pool(ABC):
    """`leaves` is (trees, rows): the node of `forest` at which each training row ends."""

    def __init__(self, forest: Forest, leaves: Array, y: Array, weights: Array) -> None:
        self.forest, self.leaves, self.y = forest, leaves, y
        self.weights = weights / unit_of(weights) / (weights / unit_of(weights)).mean()
        self.room = _BYTE - int(np.diff(forest.starts).max()) // 2  # for distinct answers

    @abstractmethod
    def ordered(self, n_trees: int) -> list[int]:
        """Pick so many trees, the most helpful first."""

    @abstractmethod
    def plain(self, trees: list[int]) -> Forest:
        """Return these trees with their own answers, as small as those can be made."""

    @abstractmethod
    def refitted(self, trees: list[int], penalty: float) -> Forest:
        """Return these trees with leaves that are fitted together."""

    def _taken(self, trees: list[int]) -> tuple[Forest, list[Array]]:
        """Return these trees, and for each the leaves of the rows, counted from its root."""
        forest = Forest.join((self.forest.take(slice(t, t + 1)) for t in trees), len(trees))
        return forest, [(self.leaves[t] - self.forest.starts[t]).astype(np.intp) for t in trees]


class ClassPool(Pool):
    """A leaf keeps its class, and gets a weight. A row's sums of weights go through a softmax."""

    def ordered(self, n_trees: int) -> list[int]:
        n_rows, n_classes = len(self.y), self.forest.n_out_columns
        rows, step = np.arange(n_rows), min(1.5, 4 / math.sqrt(n_trees))
        cells = self.forest.votes()[self.leaves] * np.intp(n_rows) + rows
        odds, is_free = np.ones((n_classes, n_rows), np.float32), np.ones(len(cells), bool)
        picked, weights = [], self.weights.astype(np.float32)
        for _ in range(n_trees):
            check_stop()
            # What one more vote for each class would add to each row's log loss.
            losses = np.log1p(odds / odds.sum(axis=0) * np.float32(math.expm1(step)))
            losses[self.y, rows] -= step
            totals = (losses * weights).take(cells).sum(axis=1)
            picked.append(int(np.where(is_free, totals, np.inf).argmin()))
            is_free[picked[-1]] = False
            odds.ravel()[cells[picked[-1]]] *= math.exp(step)
            odds /= odds.max(axis=0)
        return picked

    def plain(self, trees: list[int]) -> Forest:
        forest = self._taken(trees)[0]
        votes = forest.votes()[forest.is_leaf]
        return _with_answers(forest, votes, np.ones(len(votes)))

    def refitted(self, trees: list[int], penalty: float) -> Forest:
        forest, leaves = self._taken(trees)
        n_rows, n_classes = len(self.y), forest.n_out_columns
        votes = np.where(forest.is_leaf, forest.votes(), 0).astype(np.intp)
        prior = forest.node_values()[np.arange(forest.n_nodes), votes] * min(4.0, 8 / len(trees))
        fitted, odds = prior.copy(), np.ones(n_classes * n_rows)
        parts = [slice(*forest.starts[t : t + 2]) for t in range(len(trees))]
        cells = [
            votes[part][own] * n_rows + np.arange(n_rows)
            for part, own in zip(parts, leaves, strict=True)
        ]
        for part, own, cell in zip(parts, leaves, cells, strict=True):
            odds[cell] *= np.exp(fitted[part])[own]

        n_levels = next((n for n in (15, 7, 3) if n * n_classes <= self.room), 15)
        for sweep in range(_SWEEPS + _ROUNDED_SWEEPS):
            check_stop()
            if sweep == _SWEEPS:
                level = max(float(np.quantile(fitted[forest.is_leaf], 0.98)), 1e-3) / n_levels
            total = odds.reshape(n_classes, n_rows).sum(axis=0)
            for part, own, cell in zip(parts, leaves, cells, strict=True):
                # One step of Newton's method for all leaves of a tree, which share no row.
                old, before, size = fitted[part], odds[cell], part.stop - part.start
                p, is_right = before / total, votes[part][own] == self.y
                slope = np.bincount(own, self.weights * (is_right - p), size)
                bend = np.bincount(own, self.weights * p * (1 - p), size)
                new = old + np.clip(
                    (slope + penalty * (prior[part] - old)) / (bend + penalty), -1, 1
                )
                new = np.maximum(new, 0.0)
                if sweep >= _SWEEPS:
                    new = np.clip(np.rint(new / level), 1, n_levels) * level
                odds[cell] = after = before * np.exp(new - old)[own]
                total = np.maximum(total + (after - before), after)
                fitted[part] = new
        levels = np.rint(fitted[forest.is_leaf] / level)
        return _with_answers(forest, votes[forest.is_leaf], levels / (n_levels + 1))


class NumberPool(Pool):
    """The prediction stays the mean of the trees' answers, each within the range of the targets.

    Trees that are `tamed` grew on squashed targets. Their leaves take the means of y, and a row
    counts for less where y is noisy, or the tail's errors would be spread over all other leaves.
    """

    def __init__(
        self, forest: Forest, leaves: Array, y: Array, weights: Array, tamed: bool = False
    ) -> None:
        y = y.clip(y[weights > 0].min(), y[weights > 0].max())
        self.unit = float(unit_of(y))  # a power of two, which keeps squares from overflowing
        super().__init__(forest, leaves, y / self.unit, weights)
        self.low, self.high = float(self.y.min()), float(self.y.max())
        self.masses = self._sums(np.ones(len(y)))
        self.answers = self._means(self.y) if tamed else forest.node_values()[:, 0] / self.unit
        self.answers = self.answers.clip(self.low, self.high)
        self.trust = np.ones(forest.n_nodes)  # the mean factor on the weights of a leaf's rows
        if tamed:
            misses = np.abs(self.y - self.answers[leaves].mean(axis=0))
            noise = self._means(misses)[leaves].mean(axis=0)
            if least := np.average(noise, weights=self.weights) / 4:
                factors = least / (noise + least)
                factors /= np.average(factors, weights=self.weights)
                self.trust = np.where(self.masses > 0, self._means(factors), 1.0)
                self.weights = self.weights * factors

    def _sums(self, values: Array) -> Array:
        """Add up the rows' weighted values in each leaf."""
        weighted = np.tile(self.weights * values, len(self.leaves))
        return np.bincount(self.leaves.ravel().astype(np.intp), weighted, self.forest.n_nodes)

    def _means(self, values: Array) -> Array:
        return self._sums(values) / np.where(self.masses > 0, self.masses, 1.0)

    def ordered(self, n_trees: int) -> list[int]:
        """Pick each tree by how much of the remaining error its leaves could take away."""
        residuals, n_nodes = self.y - np.average(self.y, weights=self.weights), self.forest.n_nodes
        nodes, n_pooled = self.leaves.ravel().astype(np.intp), len(self.leaves)
        sizes = np.bincount(nodes, np.tile(self.weights, n_pooled), n_nodes) + 3.0
        picked: list[int] = []
        for _ in range(n_trees):
            check_stop()
            sums = np.bincount(nodes, np.tile(self.weights * residuals, n_pooled), n_nodes)
            gains = np.add.reduceat(sums * sums / sizes, self.forest.roots.astype(np.intp))
            gains[picked] = -1.0
            picked.append(int(gains.argmax()))
            residuals = (
                residuals
                - min(1.0, 3 / math.sqrt(n_trees)) * (sums / sizes)[self.leaves[picked[-1]]]
            )
        return picked

    def plain(self, trees: list[int]) -> Forest:
        forest, nodes = self._taken(trees)[0], self._nodes_of(trees)
        answers = self.answers[nodes]
        return self._rounded(forest, answers, self._levels(forest, answers, nodes))

    def refitted(self, trees: list[int], penalty: float) -> Forest:
        (forest, leaves), nodes, n_trees = self._taken(trees), self._nodes_of(trees), len(trees)
        parts = [slice(*forest.starts[t : t + 2]) for t in range(n_trees)]
        prior, sizes = self.answers[nodes], (self.masses * self.trust)[nodes]
        stiffness, fitted = penalty * n_trees * self.trust[nodes], prior.copy()
        total = sum(fitted[part][own] for part, own in zip(parts, leaves, strict=True))
        residuals = n_trees * self.y - total
        for sweep in range(_SWEEPS + _ROUNDED_SWEEPS):
            check_stop()
            if sweep == _SWEEPS:
                levels = self._levels(forest, fitted, nodes)
            for part, own in zip(parts, leaves, strict=True):
                old, stiff = fitted[part], stiffness[part]
                sums = np.bincount(own, self.weights * residuals, len(old))
                new = old + (sums + stiff * (prior[part] - old)) / (sizes[part] + stiff)
                new = new.clip(self.low, self.high) if sweep < _SWEEPS else nearest(new, levels)
                residuals -= (new - old)[own]
                fitted[part] = new
        return self._rounded(forest, fitted, levels)

    def _nodes_of(self, trees: list[int]) -> Array:
        return np.concatenate([np.arange(*self.forest.starts[t : t + 2]) for t in trees])

    def _levels(self, forest: Forest, answers: Array, nodes: Array) -> Array:
        most = min(self.room, 128) if self.room >= 32 else 128
        masses = self.masses[nodes[forest.is_leaf]]
        return levels_for(answers[forest.is_leaf], masses, most, self.low, self.high)

    def _rounded(self, forest: Forest, answers: Array, levels: Array) -> Forest:
        rounded = nearest(answers[forest.is_leaf], levels) * self.unit
        return _with_answers(forest, np.zeros(len(rounded)), rounded)


def _with_answers(forest: Forest, columns: Array, values: Array) -> Forest:
    return replace(forest.with_entries(1, columns, values), inner_values=np.empty(0))
