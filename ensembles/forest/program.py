"""A forest as a program on sets of rows, so that a batch of rows is answered with no walk.

Number a tree's leaves from left to right, and let *boundary* k be the set of rows that end in
leaf k or beyond. Each split stands between two leaves, and so has a boundary of its own:

    own = high | (low & goes_right)

where `low` and `high` are the boundaries at the two ends of its subtree, which its ancestors have
found. With a bit for each row, that is one instruction for hundreds of rows.

Each leaf has a *code*: its class, or its number. A row's code starts at 0, and at each boundary
that the row passes, the bits flip in which the two leaves' codes differ. The kernel in
`row_sets.py` runs the program.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, aligned_zeros
from .forest import Forest, offsets

BATCH = 512  # rows in a set

# `low`, `high` and `own` are places on a stack of boundaries. `test` and `missing` are numbers of
# *tests*, which are sets of rows that go right.
STEP = np.dtype(
    [("test", "u4"), ("missing", "u4"), ("low", "u2"), ("high", "u2"), ("own", "u2")], align=True
)
NONE, ALL = range(2)  # the first places on the stack; test NONE is empty too
LARGEST_CODE = 2**16 - 3  # for codes, counts of votes and places on the stack

LEAVES, VOTES, VALUES = range(3)  # what is asked for
FEW_ROWS = 16  # for which no program is quicker
_MOST_TESTS = 2**17  # 8 MB
_MOST_VALUES = 2**23  # 64 MB
_MOST_COLUMNS = 2**10
_CACHED_TESTS = 2**14


class Codes(NamedTuple):
    patterns: Array  # uint16: the distinct ways in which bits flip
    flips: Array  # uint16, by step: which of them


class Tests(NamedTuple):
    """Test i + 1 holds the rows above `cuts[i]`. After those come one tree's sets of categories.

    A feature's cuts ascend and end with infinity, whose test holds the missing values instead.
    """

    cuts: Array  # float64
    features: Array  # int64: those that the trees use
    first_cut: Array  # int64, one more than `features`
    first_set: Array  # int64, one more than there are trees
    first_level: Array  # int64, one more than there are sets
    levels: Array  # int64: the test of the cut at each level; the cut before is just below it
    missing: Array  # int64, by set: the test that holds its feature's missing values


class Workspace(NamedTuple):
    """To run a program in. Sets of rows lie side by side in one row of uint64."""

    tests: Array
    stack: Array
    flipped: Array  # by pattern: the rows whose code flips so; all empty between trees
    values: Array  # by row: its value of one feature
    places: Array  # uint32, by row: how many cuts lie below that; later, its line of values
    pivots: Array  # (1, cuts): evenly spaced cuts of that feature
    codes: Array  # uint16, by row
    counts: Array  # uint16 (classes, rows): the votes; all zero between batches
    sums: Array  # (rows, the width of `Program.values`)


@dataclass(eq=False)
class Program:
    """A tree has a step for each leaf: its lowest boundary, then its splits, depth first."""

    tests: Tests
    steps: Array  # STEP
    first_step: Array  # int64, one more than there are trees
    leaves: Array  # uint32: each tree's leaves from left to right, as nodes of the forest
    boundaries: Array  # uint32, by step: the place in `leaves` of the first leaf beyond it
    n_places: int
    n_tests: int
    idle_workspaces: list[Workspace] = field(default_factory=list)
    _codes: dict[int | None, Codes] = field(default_factory=dict)
    _values: Array | None = None

    def workspace(self, forest: Forest) -> Workspace:
        """Take one that no other thread is using. Hand it back to `idle_workspaces`."""
        with suppress(IndexError):
            return self.idle_workspaces.pop()
        n_classes, n_words = max(forest.class_counts), BATCH // 64
        tests, stack, flipped = (
            aligned_zeros(1, n_sets * n_words, np.uint64)
            for n_sets in (self.n_tests, self.n_places, max(16, 2 * n_classes) + 1)
        )
        stack[0, ALL * n_words : (ALL + 1) * n_words] = ~np.uint64(0)
        return Workspace(
            tests,
            stack,
            flipped,
            values=np.empty(BATCH),
            places=np.empty(BATCH, np.uint32),
            pivots=aligned_zeros(1, np.diff(self.tests.first_cut).max(initial=0) + 8),
            codes=aligned_zeros(1, BATCH, np.uint16)[0],
            counts=aligned_zeros(n_classes, BATCH, np.uint16),
            sums=aligned_zeros(BATCH, line_width(forest)),
        )

    def values(self, forest: Forest) -> Array:
        """Give a line of zeros, then a line with the values of each of `leaves`."""
        if self._values is None:
            values = aligned_zeros(1 + len(self.leaves), line_width(forest))
            places, entries = forest.entries_of(self.leaves)
            values[1 + places, forest.out_columns[entries]] = forest.values[entries]
            self._values = values
        return self._values

    def codes(self, forest: Forest, output: int | None) -> Codes:
        """Make the codes of the votes on one output, or with None of the leaves' numbers."""
        if output not in self._codes:
            firsts = self.first_step[:-1]
            if output is None:
                codes = np.arange(len(self.leaves)) - np.repeat(firsts, np.diff(self.first_step))
            else:
                codes = forest.votes(output)[self.leaves]
            before = np.roll(codes, 1)
            before[firsts] = 0
            differences = (codes ^ before)[self.boundaries]
            is_used = np.bincount(differences) > 0
            flips = (np.cumsum(is_used) - 1).astype(np.uint16)[differences]
            self._codes[output] = Codes(np.flatnonzero(is_used).astype(np.uint16), flips)
        return self._codes[output]


def line_width(forest: Forest) -> int:
    """Count the columns of a leaf's line of values: one, or whole vectors of eight."""
    return 1 if forest.n_out_columns == 1 else 8 * math.ceil(forest.n_out_columns / 8)


def program_of(forest: Forest) -> Program:
    levels = [(splits, forest.left(splits)) for splits in forest.splits_by_level()]
    n_leaves = np.ones(forest.n_nodes, np.int64)
    for splits, left in reversed(levels):
        n_leaves[splits] = n_leaves[left] + n_leaves[left + 1]
    first_step = offsets(n_leaves[forest.roots])

    # By node: its first leaf, its step if it splits, and the places of its subtree's boundaries.
    first_leaf, step, low, high = np.empty((4, forest.n_nodes), np.int64)
    first_leaf[forest.roots], step[forest.roots] = first_step[:-1], first_step[:-1] + 1
    low[forest.roots], high[forest.roots] = ALL, NONE
    steps, boundaries = np.zeros(first_step[-1], STEP), np.arange(first_step[-1], dtype=np.uint32)
    steps["high"] = steps["own"] = ALL  # which is right for each tree's first step
    for own, (splits, left) in enumerate(levels, ALL + 1):
        at, right = step[splits], left + 1
        steps["low"][at], steps["high"][at], steps["own"][at] = low[splits], high[splits], own
        low[left], high[left], low[right], high[right] = low[splits], own, own, high[splits]
        first_leaf[left] = first_leaf[splits]
        first_leaf[right] = boundaries[at] = first_leaf[splits] + n_leaves[left]
        step[left], step[right] = at + 1, at + n_leaves[left]

    leaves = np.empty(first_step[-1], np.uint32)
    leaves[first_leaf[forest.is_leaf]] = np.flatnonzero(forest.is_leaf)
    tests, test, missing = _tests(forest)
    at = step[forest.splits]
    steps["test"][at], steps["missing"][at] = test, missing
    n_tests = 1 + len(tests.cuts) + int(np.diff(tests.first_set).max())
    return Program(tests, steps, first_step, leaves, boundaries, ALL + 1 + len(levels), n_tests)


def _tests(forest: Forest) -> tuple[Tests, Array, Array]:
    """List the tests, and for each split its own and that of missing values that go right."""
    splits = forest.splits
    feature, is_set = forest.feature[splits].astype(np.int64), forest.is_set[splits]
    features, place = np.unique(feature, return_inverse=True)
    set_sizes = forest.set_sizes[splits[is_set]]
    level, level_place = forest.set_levels.astype(float), np.repeat(place[is_set], set_sizes)

    # All the cuts that are wanted, as pairs of a feature's place and a value.
    wanted = [
        (np.arange(len(features)), np.full(len(features), np.inf)),
        (place[~is_set], forest.threshold[splits[~is_set]]),
        (level_place, level),
        (level_place, np.nextafter(level, -np.inf)),
    ]
    places, values = map(np.concatenate, zip(*wanted, strict=True))
    values, ranks = np.unique(values, return_inverse=True)
    pairs, cut = np.unique(places * len(values) + ranks, return_inverse=True)
    ends, thresholds, levels, _ = np.split(cut + 1, np.cumsum([len(p) for p, _ in wanted[:-1]]))

    trees = forest.tree_of(splits[is_set])
    first_set = offsets(np.bincount(trees, minlength=len(forest)))
    test = np.empty(len(splits), np.int64)
    test[~is_set] = thresholds
    test[is_set] = 1 + len(pairs) + np.arange(len(trees)) - first_set[trees]
    missing = np.where(forest.missing_right[splits], ends[place], NONE)
    cuts, first_cut = values[pairs % max(1, len(values))], np.append(0, ends)
    tests = Tests(
        cuts, features, first_cut, first_set, offsets(set_sizes), levels, ends[place[is_set]]
    )
    return tests, test, missing


class Costs:
    """Of one forest. It holds the program, once the batches so far would have paid for that."""

    def __init__(self, forest: Forest) -> None:
        self.program: Program | None = None
        self.seconds_lost = 0.0  # by walking, where the program might have been quicker
        self._n_trees, self._n_levels = len(forest), len(forest.set_levels)
        self._n_steps = (forest.n_nodes + len(forest)) // 2
        self._n_classes = max(forest.class_counts)
        depth = forest.count.sum() / max(1, forest.count[forest.roots].sum())
        self._a_walk = 4 + depth * (4.0 if forest.has_sets else 1.8)
        most_leaves = int(np.diff(forest.starts).max() + 1) // 2
        self._can_pay = max(most_leaves, len(forest)) <= LARGEST_CODE
        self._can_pay &= forest.n_out_columns <= _MOST_COLUMNS
        self._usual = VOTES if forest.one_class_a_leaf else VALUES
        self._line_width, self._n_entries = line_width(forest), len(forest.values) / self._n_steps
        self._n_tests, self._n_features = 0, 0  # the least that there can be, until they are known

    @staticmethod
    def of(forest: Forest) -> Costs:
        if "costs" not in forest.memo:
            forest.memo["costs"] = Costs(forest)
        return forest.memo["costs"]

    def saving(self, n_rows: int, wanted: int) -> float:
        """Return seconds by which the program is quicker than the walk."""
        if wanted == VALUES and self._n_steps * self._line_width > _MOST_VALUES:
            return 0.0
        a_test = 3 if self._n_tests <= _CACHED_TESTS else 16
        a_batch = 2.5 * self._n_steps + a_test * self._n_tests + 2 * self._n_levels
        a_batch += self._n_trees * (40 + 12 * self._n_classes if wanted == VOTES else 120)
        a_cell = 2 + math.log(1 + self._n_tests / max(1, self._n_features), 8)
        a_walk = self._a_walk
        if wanted == VALUES:
            a_walk += 2 * self._n_entries - 1 - self._line_width / 8
        a_row = self._n_trees * a_walk - self._n_features * a_cell
        return (n_rows * a_row - math.ceil(n_rows / BATCH) * a_batch - 3000) * 1e-9

    def program_is_due(self, n_rows: int, seconds_to_start: float) -> bool:
        """Note that so many rows are to come, and tell whether to make the program for them."""
        if self.program is not None or not self._can_pay:
            return False
        saving = max(0.0, self.saving(n_rows, self._usual))
        price = seconds_to_start + (400 * self._n_steps + 400_000) * 1e-9
        # The saving is only a hope, and a first answer must not come later for it.
        is_due = self.seconds_lost + saving / 4 > price
        self.seconds_lost += saving
        return is_due

    def make_program(self, forest: Forest) -> None:
        program = program_of(forest)
        self._n_tests, self._n_features = program.n_tests, len(program.tests.features)
        self._can_pay = program.n_tests <= _MOST_TESTS and self.saving(BATCH**2, self._usual) > 0
        self.program = program if self._can_pay else None


def quicker_program(forest: Forest, n_rows: int, wanted: int) -> Program | None:
    """Return the forest's program, if it has been made and beats the walk on so many rows."""
    costs = forest.memo.get("costs") if n_rows > FEW_ROWS else None
    if costs is None or costs.program is None or costs.saving(n_rows, wanted) <= 0:
        return None
    return costs.program
