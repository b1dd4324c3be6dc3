"""The randomizer that teaches a tree what to answer for a new category."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import engine
from ..base import checks
from ..base.parallel import slices
from ..theta import Stream
from ..theta.streams import key_of, position_of
from .base import Data, Draws, Randomizer

_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True)
class DropCategories:
    """Shows a member "other" in a random share of the cells of each column of many categories.

    Rare and new categories are "other" too. So the member learns what to answer where the category
    tells nothing, as a language model does by word dropout. An empty cell stays empty. A cell's
    draw depends only on θ, the row's id and the column's name.

    Parameters
    ----------
    rate
        The chance that a cell is shown as "other".
    """

    rate: float = 0.1

    source: ClassVar[str] = "dropout"

    def draw(self, stream: Stream, data: Data) -> Draws:
        rate = checks.number("the rate of DropCategories", self.rate, 0, 1)
        if not data.many_levels:
            return Draws()
        columns = np.array(list(data.many_levels))
        starts = np.array(list(map(position_of, data.many_levels.values())), np.uint64)
        cells = []
        for some in slices(data.n_rows, max(1, _CELLS_AT_ONCE // len(columns))):
            is_dropped = engine.mark_below(key_of(stream), data.ids[some], starts, rate)
            rows, places = np.divmod(np.flatnonzero(is_dropped), len(columns))
            cells.append(np.column_stack([some.start + rows, columns[places]]))
        return Draws(dropped=np.concatenate(cells))


def dropout_for(category_dropout: float, data: Data) -> tuple[Randomizer, ...]:
    """Return the randomizer that a named method adds, or none if it would drop nothing."""
    rate = checks.number("category_dropout", category_dropout, 0, 1)
    return (DropCategories(rate),) if rate and data.many_levels else ()
