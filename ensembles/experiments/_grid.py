"""The arms of a sweep: every combination of the values in a grid."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..base.parameters import Parameters, changed_parameters, described
from ..theta import Theta

Grid = dict[str, tuple[Any, ...]]
Arm = dict[str, Any]

_MOST_ARMS = 10**4


def checked_grid(grid: Any) -> Grid:
    if not isinstance(grid, Mapping) or not all(isinstance(key, str) for key in grid):
        raise TypeError(f"grid must be a dict such as {{'max_features': [1, 7]}}, not {grid!r}")
    checked = {}
    for key, values in grid.items():
        if key.rpartition("__")[2] in ("theta", "random_state"):
            raise ValueError(
                f"{key} cannot be in the grid, since all arms share their theta: for more seeds "
                "raise n_replicates, and to hold a source fixed use the key 'freeze'"
            )
        is_list = isinstance(values, Sequence) or np.ndim(values) == 1
        if not is_list or isinstance(values, str) or not 0 < len(values) <= _MOST_ARMS:
            raise ValueError(
                f"grid[{key!r}] must be a list of 1 to {_MOST_ARMS} values, not {values!r}"
            )
        checked[key] = tuple(_plain(key, value) for value in values)
        if len({signature(value) for value in checked[key]}) < len(values):
            raise ValueError(f"grid[{key!r}] has one value twice: list each once")
    if (n_arms := math.prod(map(len, checked.values()))) > _MOST_ARMS:
        raise ValueError(f"the grid has {n_arms} arms, and the limit is {_MOST_ARMS}")
    return checked


def arms_of(grid: Grid) -> tuple[Arm, ...]:
    """List every combination of the values. The last key changes fastest."""
    return tuple(dict(zip(grid, v, strict=True)) for v in itertools.product(*grid.values()))


def position_of(arm: Any, grid: Grid) -> int:
    """Find an arm among `arms_of(grid)`. A key with a single value may be left out."""
    needed = [key for key, values in grid.items() if len(values) > 1]
    if not isinstance(arm, Mapping) or not set(needed) <= set(arm) <= set(grid):
        raise ValueError(f"baseline must be a dict with the keys {needed}, not {arm!r}")
    position = 0
    for key, values in grid.items():
        known = [signature(value) for value in values]
        wanted = signature(_plain(key, arm.get(key, values[0])))
        if wanted not in known:
            raise ValueError(f"the grid has no {key} of {arm[key]!r}: choose from {list(values)}")
        position = position * len(values) + known.index(wanted)
    return position


def labels_of(grid: Grid, key: str) -> list[str]:
    """Return a short text for each value of this key, no two alike."""
    if key == "freeze":
        return ["+".join(sources) or "nothing" for sources in grid[key]]
    labels = [without_address(str(getattr(v, "__name__", v))) for v in grid[key]]
    if len(set(labels)) < len(labels):
        return [f"{label} #{k}" for k, label in enumerate(labels)]
    return labels


def arm_labels(grid: Grid) -> list[tuple[str, ...]]:
    return list(itertools.product(*(labels_of(grid, key) for key in grid)))


def columns_of(grid: Grid) -> dict[str, list[Any]]:
    """Give an entry for each arm. A column has one type, so values of several types become text."""
    entries: Grid = {}
    for key, values in grid.items():
        kinds = {type(value) for value in values if value is not None}
        if key == "freeze" or (len(kinds) <= 1 and kinds <= {bool, int, float, str}):
            entries[key] = values
        elif all(type(value) is float or (type(value) is int and value == 0) for value in values):
            entries[key] = tuple(map(float, values))
        else:
            entries[key] = tuple(labels_of(grid, key))
    arms = arms_of(entries)
    return {key: [arm[key] for arm in arms] for key in grid}


def plain_grid(grid: Grid) -> dict[str, list[Any]]:
    """Give the grid as JSON values, with a text in place of any other value."""
    return {
        key: [
            value if key == "freeze" or isinstance(value, str | int | float | None) else label
            for value, label in zip(values, labels_of(grid, key), strict=True)
        ]
        for key, values in grid.items()
    }


def signature(value: Any, by_name: bool = False) -> str:
    """Return a text that is equal for equal settings, also in another process. It tells 1 from 1.0.

    Two functions or classes of one name differ, unless they count `by_name`. Our estimators count
    by the parameters that are set, so that a new parameter changes no signature.
    """

    def text(item: Any) -> str:
        if isinstance(item, Theta):
            return repr(item.to_dict())
        if isinstance(item, Parameters):
            return text([type(item), changed_parameters(item)])
        if isinstance(item, Mapping):
            return repr(sorted((text(key), text(inner)) for key, inner in item.items()))
        if isinstance(item, list | tuple | set | frozenset):
            texts: Iterable[str] = map(text, item)
            return f"[{', '.join(texts if isinstance(item, Sequence) else sorted(texts))}]"
        if callable(item):
            if not by_name:
                return str(id(item))
            return getattr(item, "__qualname__", type(item).__qualname__)
        if isinstance(parts := described(item), list | tuple):
            return text(parts)
        return without_address(repr(parts.item() if isinstance(parts, np.generic) else parts))

    return text(value)


def without_address(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _plain(key: str, value: Any) -> Any:
    if key != "freeze":
        return value.item() if isinstance(value, np.generic) else value
    sources = () if value is None else (value,) if isinstance(value, str) else value
    if not isinstance(sources, list | tuple) or not all(isinstance(s, str) for s in sources):
        raise ValueError(
            f"each value of 'freeze' must name sources, as () and ('rows',) do; not {value!r}"
        )
    return tuple(sources)
