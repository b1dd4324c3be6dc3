"""The bags of scikit-learn's members, drawn again from their seeds so that they take no room.

NumPy promises that the numbers of `RandomState` never change, so a stored seed keeps its bag.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array


@dataclass(frozen=True, eq=False)
class Draw:
    """So many of `n_items` rows or columns."""

    n_items: int
    size: int
    replace: bool

    def made(self, random: np.random.RandomState) -> Array:
        """Draw with equal chances, by the method that scikit-learn picks for this share."""
        if self.replace:
            return random.randint(0, self.n_items, self.size)
        share = self.size / self.n_items
        if 0.01 < share < 0.99:
            return random.permutation(self.n_items)[: self.size]
        if share <= 0.01:  # draw until enough differ
            distinct: dict[int, None] = {}
            while len(distinct) < self.size:
                distinct[random.randint(self.n_items)] = None
            return np.array(list(distinct))
        reservoir = np.arange(self.size)
        for item in range(self.size, self.n_items):
            if (place := random.randint(item + 1)) < self.size:
                reservoir[place] = item
        return reservoir


@dataclass(frozen=True, eq=False)
class SeededBags:
    """Member t's bag is `bags[t]`."""

    seeds: Array
    rows: Draw
    weights: Array | None = None  # which set the rows' chances
    columns: Draw | None = None  # bagging draws those first, from the same seed

    def __getitem__(self, member: int) -> Array:
        random, rows = np.random.RandomState(int(self.seeds[member])), self.rows
        if self.columns is not None:
            self.columns.made(random)
        if self.weights is None:
            return rows.made(random).astype(np.int64)
        chances = self.weights / self.weights.sum()
        return random.choice(rows.n_items, rows.size, rows.replace, chances).astype(np.int64)


# Files before version 4 list each bag.
Bags = SeededBags | tuple[Array, ...]


def some_bags(bags: Bags, members: slice) -> Bags:
    return bags[members] if isinstance(bags, tuple) else replace(bags, seeds=bags.seeds[members])


def bags_in_a_row(parts: Sequence[Bags]) -> Bags:
    """Join the bags of members that come from one import."""
    seeded = [part for part in parts if isinstance(part, SeededBags)]
    if len(seeded) == len(parts):
        return replace(seeded[0], seeds=np.concatenate([part.seeds for part in seeded]))
    sizes = [len(part if isinstance(part, tuple) else part.seeds) for part in parts]
    return tuple(part[t] for part, size in zip(parts, sizes, strict=True) for t in range(size))
