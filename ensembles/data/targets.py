"""Check and encode what goes with X: the target, the weights and the groups."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.checks import LIMIT
from ..theta.streams import position_of
from .cells import dense, is_missing, numbers

_NUMBERS = (int, float, np.number, np.bool_)


@dataclass(frozen=True, eq=False)
class Targets:
    """What a model predicts: each output's sorted classes, or with none, numbers."""

    n_outputs: int
    classes: tuple[Array, ...] = ()

    @classmethod
    def learn(cls, y: Any, n_rows: int, is_classifier: bool) -> tuple[Targets, Array]:
        """Return the targets, and y as (rows, outputs) of class codes or of floats."""
        table = target_table(y, n_rows, is_classifier)
        if not is_classifier:
            return cls(table.shape[1]), table
        classes, codes = zip(*(_classes(column) for column in table.T), strict=True)
        return cls(len(classes), classes), np.stack(codes, axis=1)

    @property
    def has_classes(self) -> bool:
        return bool(self.classes)

    @cached_property
    def n_out_columns(self) -> int:
        return self.out_columns[-1].stop

    @cached_property
    def class_counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.classes)) or (0,) * self.n_outputs

    @cached_property
    def out_columns(self) -> list[slice]:
        """Each output's columns in a table of all classes, or of all regression outputs."""
        ends = np.cumsum([0, *np.maximum(self.class_counts, 1)]).tolist()
        return [slice(*ends[k : k + 2]) for k in range(self.n_outputs)]

    @property
    def single_classes(self) -> Array | None:
        return self.classes[0] if len(self.classes) == 1 else None

    def chosen_output(self, output: int | None) -> int:
        """Check the argument `output`, which may be left out if there is only one."""
        if output is None and self.n_outputs > 1:
            raise ValueError(f"the model has {self.n_outputs} outputs: choose one with output=")
        return 0 if output is None else checks.integer("output", output, 0, self.n_outputs - 1)

    def encode(self, y: Any, n_rows: int, name: str = "y") -> Array:
        """Code other values of the same target as `learn` does, with -1 for an unknown class."""
        table = target_table(y, n_rows, self.has_classes, name)
        if table.shape[1] != self.n_outputs:
            raise ValueError(
                f"{name} has {table.shape[1]} outputs, but the model has {self.n_outputs}"
            )
        if not self.classes:
            return table
        return np.stack(
            [codes_in(*pair, name) for pair in zip(table.T, self.classes, strict=True)], axis=1
        )

    def decode(self, table: Array) -> Array:
        """Turn (rows, outputs) of codes into labels. One output becomes a vector."""
        if self.n_outputs == 1:
            return self.classes[0].take(table[:, 0]) if self.classes else table[:, 0]
        if not self.classes:
            return table
        columns = [
            classes.take(codes) for classes, codes in zip(self.classes, table.T, strict=True)
        ]
        is_mixed = len({column.dtype.kind for column in columns}) > 1
        return np.stack([c.astype(object) for c in columns] if is_mixed else columns, axis=1)


def codes_in(labels: Array, classes: Array, name: str) -> Array:
    """Return the position of each label in `classes`, or -1."""
    seen, inverse = _classes(labels, name)
    if any(isinstance(seen[0], kind) != isinstance(classes[0], kind) for kind in (str, bytes)):
        found, known = seen[:3].tolist(), classes[:3].tolist()
        raise ValueError(f"{name} holds labels such as {found}, but the classes are like {known}")
    code = {label: k for k, label in enumerate(classes.tolist())}
    return np.array([code.get(label, -1) for label in seen.tolist()])[inverse]


def target_table(y: Any, n_rows: int, is_classifier: bool, name: str = "y") -> Array:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if hasattr(y, "toarray"):
        raise ValueError(f"a sparse {name} is not supported: pass {name}.toarray()")
    table = dense(y, name)
    if table.ndim not in (1, 2) or len(table) != n_rows or table.size == 0:
        raise ValueError(
            f"{name} must have a value, or a row of outputs, for each of the {n_rows} rows of X; "
            f"its shape is {table.shape}"
        )
    table = table.reshape(n_rows, -1)
    if is_classifier:
        return table
    table = numbers(table, name).astype(np.float64)
    if not (np.abs(table) <= LIMIT).all():
        raise ValueError(
            f"{name} contains NaN, infinity or a value beyond ±{LIMIT:g}: "
            "drop those rows or rescale"
        )
    return table


def _classes(labels: Array, name: str = "y") -> tuple[Array, Array]:
    if labels.dtype.kind in "OT":
        cells = labels.tolist()
        if all(issubclass(kind, str) for kind in set(map(type, cells))):
            seen = sorted(set(cells))  # far quicker than sorting all the objects
            code = {label: k for k, label in enumerate(seen)}
            return np.array(seen, object), np.fromiter(map(code.get, cells), int, len(cells))
        if any(is_missing(cell) for cell in cells):
            raise ValueError(f"{name} contains a missing label (NaN or None): drop those rows")
        is_bytes = all(isinstance(cell, bytes) and not cell.endswith(b"\0") for cell in cells)
        if not (is_bytes or all(isinstance(cell, _NUMBERS) for cell in cells)):
            kinds = " and ".join(sorted({type(cell).__name__ for cell in cells}))
            raise ValueError(
                f"Unknown label type: {name} must be all text or all whole numbers, but holds "
                f"{kinds}: make the labels text, as with .astype(str)"
            )
        labels = np.array(cells)
    if labels.dtype.kind in "cV":
        raise ValueError(f"Complex data not supported: {name} must be text or whole numbers")
    classes, codes = np.unique(labels, return_inverse=True)
    if classes.dtype.kind in "fmM" and not np.isfinite(classes).all():
        raise ValueError(f"{name} contains NaN or infinity, which are no labels: drop those rows")
    if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError(
            f"Unknown label type: {name} is continuous, but a classifier needs classes; "
            "use a regressor, or pass the labels as text"
        )
    return classes, codes


def check_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = numbers(dense(sample_weight, "sample_weight"), "sample_weight").astype(np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), not {weights.shape}")
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise ValueError("sample_weight must be finite and not negative")
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows: give at least one a positive weight")
    return weights


def group_codes(groups: Any, n_rows: int) -> Array | None:
    if groups is None:
        return None
    names = dense(groups, "groups")
    if names.shape != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},), not {names.shape}")
    # Unlike a class, a group may be named by any value that sorts: a fraction, a date, a UUID.
    is_plain = names.dtype.kind not in "OT"
    cells = [] if is_plain else names.tolist()
    if any(map(is_missing, cells)) or (is_plain and (names != names).any()):
        raise ValueError("groups has a missing value (NaN or None): give every row a group")
    if is_plain:
        return np.unique(names, return_inverse=True)[1]
    try:
        code = {name: k for k, name in enumerate(sorted(set(cells)))}
    except TypeError as error:
        raise ValueError(f"groups must hold values of one kind, which sort ({error})") from None
    return np.array([code[cell] for cell in cells])


def id_positions(ids: Any, n_rows: int) -> Array:
    """A position in a stream for each row: its id if that is a whole number, or its text's hash."""
    given = dense(ids, "ids")
    if given.shape != (n_rows,):
        raise ValueError(f"ids must have shape ({n_rows},), not {given.shape}")
    positions = np.empty(n_rows, np.uint64)
    for row, one in enumerate(given.tolist()):
        is_number = isinstance(one, int | np.integer | float) and 0 <= one < 2**63 and one % 1 == 0
        if not (is_number or isinstance(one, str)):
            raise ValueError(f"ids must be text or whole numbers from 0 up; row {row} has {one!r}")
        positions[row] = int(one) if is_number else position_of(one)
    if len(np.unique(positions)) < n_rows:
        raise ValueError("two rows have the same id: give each its own, or pass them as groups")
    return positions
