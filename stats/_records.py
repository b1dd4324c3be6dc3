"""What all results share: they cannot be changed, and they print well."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[T]) -> type[T]:
    """Make a subclass of `Record` a frozen dataclass that keeps its inherited printing."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


@record
class Record:
    """A result that prints one field a line."""

    def __post_init__(self) -> None:
        for value in self._fields().values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writeable again, unless they pass through the constructor.
        return type(self), tuple(self._fields().values())

    def __repr__(self) -> str:
        width = max(map(len, self._fields()))
        lines = [f"  {name:>{width}}: {_brief(value)}" for name, value in self._fields().items()]
        return "\n".join([type(self).__name__, *lines])

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@record
class Table(Record):
    """A result whose fields are equally long columns."""

    def __repr__(self) -> str:
        columns = [[name, *_cells(values, 15)] for name, values in self._fields().items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        rows = ["  " + "  ".join(row) for row in zip(*padded, strict=True)]
        return "\n".join([type(self).__name__, *rows])


def _brief(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return f"{value:.4g}" if isinstance(value, float) else repr(value)
    if value.ndim == 1:
        shown = f"[{', '.join(_cells(value, 3))}]"
        return f"{shown} ({value.sum()} of {len(value)})" if value.dtype == bool else shown
    if value.ndim == 2 and 0 < value.size <= 8:
        return f"[{', '.join(map(_brief, value))}]"
    return f"array of shape {value.shape}"


def _cells(values: np.ndarray, edge: int) -> list[str]:
    if len(values) > 2 * edge + 1:
        return [*_cells(values[:edge], edge), "...", *_cells(values[-edge:], edge)]
    return [_brief(value) for value in values.tolist()]
