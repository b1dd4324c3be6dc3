"""The short way from one row to its answer. It gives the bits that a batch gives.

Most of a single row's time would go to Python: to choosing an engine, finding the forest's arrays,
and having numba check their types. Here that is done once for each forest. How a row is read, and
how its class is decided, stay where they are for a batch.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.arrays import Array, read_only
from ..base.checks import infinite_value_error
from ..forest.forest import Forest
from .choice import Job
from .example import example

_COMPILE_SECONDS, _ROWS_OF_A_SERVER = 1.5, 1000
_NO_VOTES = read_only(np.zeros(0, np.uint32))


class _Kernels(Job):
    """Once it is loaded, it holds the kernels' machine code, which checks no types."""

    means_of_row: Callable[..., int]
    weigh_row: Callable[..., None]

    def __init__(self) -> None:
        super().__init__(["means_of_row", "weigh_row"], _COMPILE_SECONDS, self._run_example)
        self._n_asked = 0

    def serves(self) -> bool:
        """Tell whether the next row goes the short way. Many rows show a server, where it pays."""
        self._n_asked += 1
        return self.uses_kernels(_COMPILE_SECONDS * self._n_asked / _ROWS_OF_A_SERVER)

    def _run_example(self) -> None:
        from .calls import one_row_kernels

        (forest, X), out = example(), np.zeros((1, 1))
        to_walk = *_arguments(forest, hard=False), X.ravel(), out
        to_weigh = np.ones((1, 2)), np.zeros(1), out
        self.means_of_row, self.weigh_row = one_row_kernels(to_walk, to_weigh)


ONE_ROW = _Kernels()


def _arguments(forest: Forest, hard: bool) -> tuple[Any, ...]:
    """Give what `means_of_row` needs beside the row, with room for one thread to work in."""
    from .walks import room_for_a_row

    votes = forest.votes() if hard or forest.one_class_a_leaf else _NO_VOTES
    entries = forest.first_entry, forest.out_columns, forest.values
    return forest.links, votes, entries, *room_for_a_row(forest)


class ShortWay:
    """Down one forest."""

    def __init__(self, forest: Forest) -> None:
        self._forest, self.shape = forest, (1, forest.n_out_columns)  # of `out`
        self._idle: dict[bool, list[tuple[Any, ...]]] = {False: [], True: []}  # by `hard`

    def __reduce__(self) -> tuple[Any, ...]:
        return ShortWay, (self._forest,)

    def leader(self, X: Array, hard: bool, out: Array | None = None) -> int | None:
        """Write the mean answer to one row of float64 into any `out`, and give its `argmax`.

        Give None if the row is to go as a batch does.
        """
        idle = self._idle[hard]
        try:
            arguments = idle.pop()
        except IndexError:  # this is the first row, or other threads have all the room
            if (hard and len(self._forest.class_counts) > 1) or not ONE_ROW.serves():
                return None
            arguments = *_arguments(self._forest, hard), np.empty(self.shape)
        links, votes, entries, table, counts, spare = arguments
        out = spare if out is None else out
        leader = ONE_ROW.means_of_row(links, votes, entries, table, counts, X.ravel(), out)
        idle.append(arguments)
        if leader < 0:
            raise infinite_value_error()
        return leader


def weigh_row(table: Array, shares: Array) -> Array | None:
    """Look up one row's shares in a calibration's table, or give None if NumPy is to."""
    if not ONE_ROW.is_loaded or shares.shape != (1, len(table)):
        return None
    out = np.empty(shares.shape)
    ONE_ROW.weigh_row(table, shares.ravel(), out)
    return out
