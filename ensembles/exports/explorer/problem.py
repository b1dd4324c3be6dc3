"""From what the user gives to the rows, classes and names that the page shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array, as_floats
from ...data.cells import dense, numbers
from ...data.targets import Targets
from ...theta import Theta

MAX_CLASSES = 8  # the colours that the page has
MAX_ROWS = 1000  # more marks would hide the regions
_MAX_CHARACTERS = 120
_MAX_CHARACTERS_IN_FULL = 5000


@dataclass(frozen=True, eq=False)
class Problem:
    """Complete rows `X`, their classes `y` as positions in `classes`, and what was left out.

    Names are whole; `labelled` makes them fit for a page.
    """

    X: Array
    y: Array
    classes: list[str]
    feature_names: list[str]
    target_name: str
    notes: list[str]

    @classmethod
    def of(cls, X: Any, y: Any, feature_names: Any, seed: int, target_name: Any = None) -> Problem:
        target = _target_name(target_name, y)
        X, names = _two_columns(X), _two_names(feature_names)
        targets, codes = Targets.learn(y, len(X), is_classifier=True)
        if targets.n_outputs != 1:
            raise ValueError(f"y must be one column of classes, not {targets.n_outputs} columns")

        rows, notes = np.flatnonzero(~np.isnan(X).any(axis=1)), []
        if len(rows) == 0:
            raise ValueError(
                f"no row has a value for both {names[0]!r:.120} and {names[1]!r:.120}: "
                "choose other columns"
            )
        if len(rows) < len(X):
            notes.append(
                "A row with a missing value has no place on the map. "
                f"Left out for that: {len(X) - len(rows):,} of {len(X):,}."
            )
        present, y = np.unique(codes[rows, 0], return_inverse=True)
        _check_class_count(len(present), among_complete_rows=len(rows) < len(X))
        if len(rows) > MAX_ROWS:
            notes.append(
                f"The ensembles learn from a random sample of {MAX_ROWS:,} of {len(rows):,} rows."
            )
            kept = _sample(y, seed)
            rows, y = rows[kept], y[kept]
        return cls(X[rows], y, _class_names(targets.classes[0][present]), names, target, notes)


def shortened(text: str, most: int = _MAX_CHARACTERS) -> str:
    """Shorten text in the middle, since either end may be what tells names apart."""
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}"


def labelled(names: list[str]) -> list[str]:
    """Shorten names so that they still differ to the eye."""
    labels = list(map(shortened, names))
    # A browser collapses white space, so names that differ only in that would look alike.
    looks = {" ".join(label.split()) for label in labels}
    if len(looks) < len(labels) or "" in looks:
        return [f"{k + 1}: “{label}”" for k, label in enumerate(labels)]
    return labels


def in_full(*groups: list[str]) -> list[tuple[str, str]]:
    """Return the label and the whole of each name that its label cuts."""
    return [
        (label, shortened(name, _MAX_CHARACTERS_IN_FULL))
        for names in groups
        for label, name in zip(labelled(names), names, strict=True)
        if len(name) > _MAX_CHARACTERS
    ]


def _target_name(given: Any, y: Any) -> str:
    if given is None:
        own = getattr(y, "name", None)  # of a pandas or polars series
        return own if isinstance(own, str) and own else "class"
    if not isinstance(given, str):
        raise TypeError(f"target_name must be text, not {type(given).__name__}")
    return given


def _two_columns(X: Any) -> Array:
    table = dense(X, "X")
    if table.ndim != 2 or table.shape[1] != 2 or len(table) == 0:
        raise ValueError(f"X must have two columns and some rows, but its shape is {table.shape}")
    table = as_floats(numbers(table, "the two columns"))
    if np.isinf(table).any():
        raise ValueError("X contains infinity, which cannot be drawn: make it NaN or drop the row")
    return table


def _two_names(feature_names: Any) -> list[str]:
    is_list = np.iterable(feature_names) and not isinstance(feature_names, str | bytes)
    names = [str(name) for name in feature_names] if is_list else []
    if len(names) != 2:
        raise ValueError(f"feature_names must be a list of two names, not {feature_names!r}")
    return names


def _check_class_count(n_classes: int, among_complete_rows: bool) -> None:
    if n_classes < 2:
        rows = "rows without a missing value" if among_complete_rows else "rows"
        raise ValueError(f"all {rows} are of one class, and the page needs two or more")
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"the target has {n_classes:,} classes, and the page can tell at most {MAX_CLASSES} "
            "apart: keep the rows of a few classes, merge some, or choose another target"
        )


def _sample(y: Array, seed: int) -> Array:
    """Draw `MAX_ROWS` positions, in order, with at least one of every class."""
    order = Theta(seed)[0].stream("page").permutation(len(y))
    firsts = np.unique(y[order], return_index=True)[1]
    return np.sort(np.concatenate([order[firsts], np.delete(order, firsts)])[:MAX_ROWS])


def _class_names(labels: Array) -> list[str]:
    is_float = labels.dtype.kind == "f"
    return [str(label).removesuffix(".0" if is_float else "") for label in labels]
