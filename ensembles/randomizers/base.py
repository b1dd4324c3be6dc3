"""What a randomizer is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from ..base.arrays import Array
from ..data.training import Data
from ..theta import Stream

__all__ = ["Data", "Draws", "Randomizer"]


@dataclass(frozen=True, eq=False)
class Draws:
    """What one member drew: indices of rows and columns, labels, a rotation matrix, weights.

    The member learns from `X[rows][:, columns]` and `labels[rows]`. With a rotation, `X` stands for
    the standardized features times that matrix, which may have any number of columns. None means
    nothing was drawn.

    Parameters
    ----------
    rows, columns
        Positions in X, with repeats.
    labels
        A target for every row of X, drawn or not.
    rotation
        A matrix with a row for each feature.
    weights
        A factor on `sample_weight` for every row of X, drawn or not.
    dropped
        As pairs of row and column, the cells in which a member that is not rotated sees "other" for
        the category.
    leaf_rows
        Those of `rows` that fill an honest tree's leaves.
    """

    rows: Array | None = None
    columns: Array | None = None
    labels: Array | None = None
    rotation: Array | None = None
    weights: Array | None = None
    dropped: Array | None = None
    leaf_rows: Array | None = None


class Randomizer(Protocol):
    """Anything with a `source` and a `draw`. It must take all its randomness from `stream`."""

    @property
    def source(self) -> str:
        """The name of its stream in θ."""

    def draw(self, stream: Stream, data: Data) -> Any:
        """Make one member's draw.

        Parameters
        ----------
        stream
            That member's random numbers for this `source`.
        data
            The training data.

        Returns
        -------
        array or Draws
            An array for the field of `Draws` that `source` names, or else a whole `Draws`.
        """
