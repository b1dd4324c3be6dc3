"""The randomizer of honest trees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base.arrays import Array
from ..theta import Stream
from .base import Data, Draws


@dataclass(frozen=True)
class Halves:
    """Keeps half of a member's distinct rows, or groups, for its leaves. Those take an odd one."""

    source: ClassVar[str] = "halves"

    def fills(self, stream: Stream, data: Data, counts: Array) -> Array:
        """Mark the rows that fill the leaves, given the bags' `counts`: both (members, rows)."""
        keys, groups, is_drawn = data.ids, data.groups, counts > 0
        if groups is not None:
            keys = np.arange(groups.max() + 1)
            members, rows = np.nonzero(counts)
            is_drawn = np.zeros((len(counts), len(keys)), bool)
            is_drawn[members, groups[rows]] = True
        turns = np.where(is_drawn, stream.at(keys), np.inf)
        middle = (is_drawn.sum(axis=1, keepdims=True) - 1) // 2
        is_early = turns <= np.take_along_axis(np.sort(turns), middle, axis=1)
        return (is_early if groups is None else is_early[:, groups]) & (counts > 0)

    def draw(self, stream: Stream, data: Data, rows: Array | None = None) -> Draws:
        rows = np.arange(data.n_rows) if rows is None else rows
        counts = np.bincount(rows, minlength=data.n_rows)[None]
        return Draws(leaf_rows=rows[self.fills(stream, data, counts)[0, rows]])
