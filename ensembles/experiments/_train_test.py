"""Divide the rows into training and test sets, and take rows from any kind of X."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..base import checks
from ..base.aliases import ColumnLike
from ..base.arrays import Array, read_only
from ..data.training import Training
from ..estimators.estimator import Estimator, takes_groups
from ..theta import Theta
from ._subjects import fit_options

_BY_CHANCE = 0.05  # how much more of their test rows random splits may share than is expected
_MOST_SPLITS = 10**5
_MOST_POSITIONS = 2**29  # in all splits together: 2 GiB


class Splitter(Protocol):
    """One of scikit-learn's, such as `KFold(5)`."""

    @property
    def get_n_splits(self) -> Callable[..., int]: ...


Splits = int | str | Splitter | Iterable[Iterable[ColumnLike]]


class TrainTest(NamedTuple):
    """Positions of rows."""

    train: Array
    test: Array


def bytes_of(split: TrainTest) -> bytes:
    return np.concatenate([split.train, [-1], split.test, [-1]]).astype("<i4").tobytes()


def overlap_of(splits: tuple[TrainTest, ...]) -> float:
    """Give Nadeau and Bengio's term, test rows over training rows; 0 if no splits share a row."""
    if not splits:  # out of bag, where all fits are judged on the same rows
        return math.inf
    trains, tests = (np.concatenate(side) for side in zip(*splits, strict=True))
    rows = np.concatenate([np.unique(np.concatenate(split)) for split in splits])
    if np.bincount(rows).max() == 1:
        return 0.0
    # That term stands for a correlation between splits of test rows over all rows. But test
    # errors are at least as correlated as the share of test rows that two splits both have.
    uses = np.bincount(np.concatenate([np.unique(test) for _, test in splits]))
    common = (uses * (uses - 1.0)).sum() / (uses.sum() * (len(splits) - 1.0))
    if common < len(tests) / (len(tests) + len(trains)) + _BY_CHANCE:
        return len(tests) / len(trains)
    return float(common / (1 - common)) if common < 1 else math.inf


def row_options(estimator: Any, training: Training, rows: Array) -> dict[str, Array]:
    """The arguments of `fit` beside X and y, for some of the rows. Only those that were given."""
    is_ours = isinstance(estimator, Estimator)
    groups = training.groups if is_ours and takes_groups(estimator) else None
    options = fit_options(training.weights, groups, training.by_row.get("ids") if is_ours else None)
    return {name: values[rows] for name, values in options.items()}


def checked_splits(splits: Any, training: Training, seed: int) -> tuple[TrainTest, ...]:
    """Make the splits from a count, a splitter of scikit-learn's, or pairs (train, test)."""
    n_rows = len(training.X)
    most = min(_MOST_SPLITS, max(1, _MOST_POSITIONS // n_rows))
    if checks.is_integer(splits):
        pairs = _random_splits(checks.integer("splits", splits, 1, most), training, seed)
    elif hasattr(splits, "get_n_splits") and not isinstance(splits, type):
        y = training.y[:, 0] if training.targets.n_outputs == 1 else training.y
        pairs = splits.split(training.X, y, training.groups)
    elif isinstance(splits, Iterable) and not isinstance(splits, str):
        pairs = iter(splits)
    else:
        raise TypeError(
            "splits must be a count, a splitter such as KFold(5), a list of pairs (train, test), "
            f"or in a sweep 'oob'; not {splits!r}"
        )
    checked: list[TrainTest] = []
    for pair in pairs:
        if len(checked) == most:
            raise ValueError(f"{n_rows} rows can have {most} splits at most: use fewer")
        checked.append(_checked(pair, f"split {len(checked)}", n_rows))
    if not checked:
        raise ValueError("splits is empty: a generator of splits can be used only once")
    return tuple(checked)


def _random_splits(count: int, training: Training, seed: int) -> Iterator[tuple[Array, Array]]:
    """Make splits that each hold out a quarter of the rows, or of the groups if there are any."""
    groups = np.arange(len(training.X)) if training.groups is None else training.groups
    n_groups = int(groups.max()) + 1
    if n_groups < 2:
        raise ValueError("one row, or one group, cannot be split into a training and a test set")
    for member in Theta(seed)[:count]:
        is_held_out = member.stream("splits").permutation(n_groups)[groups] < n_groups / 4
        yield np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def _checked(pair: Any, name: str, n_rows: int) -> TrainTest:
    sides = [np.asarray(side) for side in pair] if isinstance(pair, Iterable) else []
    if len(sides) != 2 or not all(_are_positions(side, n_rows) for side in sides):
        raise ValueError(
            f"{name} must be a pair (train, test), each one or more positions from 0 to "
            f"{n_rows - 1}: give a list of such pairs, and turn a mask into np.flatnonzero(mask)"
        )
    train, test = (read_only(side.astype(np.int32)) for side in sides)
    if (is_in_both := np.isin(test, train)).any():
        raise ValueError(f"{name} tests on row {test[is_in_both][0]}, which it also trains on")
    return TrainTest(train, test)


def _are_positions(rows: Array, n_rows: int) -> bool:
    is_list = rows.ndim == 1 and rows.size > 0 and rows.dtype.kind in "iu"
    return bool(is_list and rows.min() >= 0 and rows.max() < n_rows)
