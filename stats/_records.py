"""What all results share: they cannot be changed, and they print well."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from html import escape
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[T]) -> type[T]:
    """Make a subclass of `Record` a frozen dataclass that keeps its inherited printing."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


@record
class Record:
    """A result that prints one field a line, but for those with a leading underscore."""

    _DERIVED: ClassVar[tuple[str, ...]] = ()  # properties that are printed too

    def __post_init__(self) -> None:
        for value in self._fields().values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writeable again, unless they pass through the constructor.
        return type(self), tuple(self._fields().values())

    def __repr__(self) -> str:
        shown = self._shown()
        width = max(map(len, shown))
        lines = [f"  {name:>{width}}: {text}" for name, text in shown.items()]
        return "\n".join([type(self).__name__, *lines])

    def _repr_html_(self) -> str:
        return _html(type(self).__name__, [], self._shown().items())

    def _shown(self) -> dict[str, str]:
        names = [name for name in self._fields() if not name.startswith("_")]
        return {name: _brief(getattr(self, name)) for name in [*names, *self._DERIVED]}

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@record
class ColumnRecord(Record):
    """A result whose fields are equally long columns."""

    def __repr__(self) -> str:
        columns = [[name, *_cells(values, 15)] for name, values in self._fields().items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        rows = ["  " + "  ".join(row) for row in zip(*padded, strict=True)]
        return "\n".join([type(self).__name__, *rows])

    def _repr_html_(self) -> str:
        columns = [_cells(values, 15) for values in self._fields().values()]
        return _html(type(self).__name__, list(self._fields()), zip(*columns, strict=True))


def _html(title: str, header: list[str], rows: Iterable[Iterable[str]]) -> str:
    """Give a table for a notebook. Its class keeps text between dollars from becoming a formula."""
    lines = ["".join(f"<th>{escape(name)}</th>" for name in header)]
    opening = '<td style="white-space:nowrap;max-width:none">'  # or 1e-08 breaks after its minus
    lines += ["".join(f"{opening}{escape(cell)}</td>" for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>" for line in lines if line)
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{title}</caption>{body}</table>'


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
