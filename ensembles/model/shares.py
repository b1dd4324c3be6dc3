"""Class shares of many rows and classes, which are worked on a block of rows at a time.

Most rows get shares of a few classes only, so a large table is kept as a sparse matrix.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..base.arrays import Array
from ..base.parallel import slices

Shares = Any  # (rows, classes): an array, or SciPy's `csr_array`

_CELLS_A_BLOCK = 2**16


def in_blocks(shares: Shares) -> Iterator[tuple[slice, Array]]:
    """Give some of the rows at a time, with their shares as an array."""
    n_rows, n_classes = shares.shape
    for rows in slices(n_rows, max(1, _CELLS_A_BLOCK // n_classes)):
        block = shares[rows]
        yield rows, block.toarray() if hasattr(block, "toarray") else block
