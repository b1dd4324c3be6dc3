"""The names by which public signatures say what they take and give."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray


class Shaped(Protocol):
    """An array, a sparse matrix, a series or a data frame, of whichever library."""

    @property
    def shape(self) -> object: ...


class Convertible(Protocol):
    """Anything else that NumPy makes an array of, such as a column of Arrow's."""

    @property
    def __array__(self) -> Callable[..., object]: ...


class Learner(Protocol):
    """An estimator, ours or another library's."""

    @property
    def fit(self) -> Callable[..., object]: ...

    @property
    def predict(self) -> Callable[..., object]: ...


# A value for each row, such as its group.
ColumnLike: TypeAlias = Shaped | Convertible | Sequence[object]
# A class or a number for each row; with several outputs, a row of those.
TargetLike: TypeAlias = ColumnLike
# A whole table, a dict of columns, or a list of rows.
TableLike: TypeAlias = (
    Shaped | Convertible | Mapping[Any, object] | Sequence[ColumnLike | Mapping[Any, object]]
)
# In quotes, since NumPy would import its generators.
Seed: TypeAlias = "int | np.integer | np.random.Generator | np.random.RandomState | None"
FilePath: TypeAlias = str | os.PathLike[str]

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
# Classes keep the type that they had in y: numbers, text or other objects.
Labels: TypeAlias = NDArray[np.generic]
