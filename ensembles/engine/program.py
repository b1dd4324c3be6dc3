"""A forest as a program on sets of rows, so that a batch of rows is answered with no walk.

Number a tree's leaves from left to right, and let *boundary* k be the set of rows that end in
leaf k or beyond. Each split stands between two leaves, and so has a boundary of its own:

    own = high | (low & goes_right)

where `low` and `high` are the boundaries at the two ends of its subtree, which its ancestors have
found. With a bit for each row, that is one instruction for hundreds of rows.

Each leaf has a *code*: its class, or its number. A row's code starts at 0, and at each boundary
that the row passes, the bits flip in which the two leaves' codes differ. The kernels in
`programs.py` make the program, and those in `row_sets.py` run it.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, aligned_zeros
from ..forest.forest import Forest, offsets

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
_SAMPLED_NODES = 1000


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
    codes: dict[int | None, Codes] = field(default_factory=dict)  # by output; None for numbers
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


def line_width(forest: Forest) -> int:
    """Count the columns of a leaf's line of values: one, or whole vectors of eight."""
    return 1 if forest.n_out_columns == 1 else 8 * math.ceil(forest.n_out_columns / 8)


def tests_of(forest: Forest, cuts: Array, n_cuts: int) -> tuple[Tests, Array, Array]:
    """List the tests, each of which asks whether one feature exceeds one value.

    Also give the test for each number of a cut or set, and each feature's test for missing values.
    """
    cut_features, thresholds = cuts[1 : n_cuts + 1, 1].astype(np.int64), cuts[1 : n_cuts + 1, 0]
    sets = np.flatnonzero(forest.is_set) if forest.has_sets else np.empty(0, np.int64)
    set_features, sizes = forest.feature[sets].astype(np.int64), np.diff(forest.set_start)[sets]
    features = np.flatnonzero(np.bincount(np.append(cut_features, set_features)))
    n_features = int(features.max(initial=-1)) + 1

    # The tests come in four runs. A category has one at its code, and one just below. Each feature
    # has one at infinity, which only a missing value passes. The last run has the trees' own cuts.
    first_level, level_features, codes = _categories(forest, sets, n_features)
    owners = np.concatenate([level_features, level_features, features, cut_features])
    ends = np.full(len(features), np.inf)
    values = np.concatenate([codes, np.nextafter(codes, -np.inf), ends, thresholds.view(float)])

    # They are numbered from 1, feature by feature, and within a feature by their values.
    order = np.argsort(values, kind="stable" if forest.has_sets else None)
    order = order[np.argsort(owners[order].astype(np.min_scalar_type(n_features)), kind="stable")]
    test = np.empty(len(order), np.int64)
    test[order] = np.arange(1, len(order) + 1)
    of_ends, of_cuts = test[2 * len(codes) :][: len(features)], test[len(test) - n_cuts :]

    # The sets of one tree at a time take the numbers after those.
    first_set = offsets(np.bincount(forest.tree_of(sets), minlength=len(forest)))
    renumbered = np.zeros(len(cuts) + int(np.diff(first_set).max()), np.uint32)
    renumbered[1 : n_cuts + 1] = of_cuts
    renumbered[len(cuts) :] = 1 + len(test) + np.arange(len(renumbered) - len(cuts))
    missing = np.zeros(n_features + 1, np.uint32)
    missing[features + 1] = of_ends
    levels = test[np.repeat(first_level[set_features], sizes) + forest.set_levels]
    of_sets = first_set, offsets(sizes), levels, missing[set_features + 1].astype(np.int64)
    return Tests(values[order], features, np.append(0, of_ends), *of_sets), renumbered, missing


def _categories(forest: Forest, sets: Array, n_features: int) -> tuple[Array, Array, Array]:
    """List the categories that sets name: each feature's first, and their features and codes."""
    n_levels = np.zeros(n_features, np.int64)
    if forest.has_sets:
        highest = forest.set_levels[forest.set_start[sets + 1] - 1]
        np.maximum.at(n_levels, forest.feature[sets].astype(np.int64), highest + 1)
    first, features = offsets(n_levels), np.repeat(np.arange(n_features), n_levels)
    return first, features, (np.arange(len(features)) - first[features]).astype(float)


def _likely_cuts(forest: Forest) -> int:
    """Estimate the number of distinct cuts, from how many come twice in a sample of the splits."""
    some = forest.nodes[:: forest.n_nodes // _SAMPLED_NODES | 1]
    cuts = np.sort((some["threshold"] + some["feature"])[some["step"] > 0])
    n_repeats = int(np.count_nonzero(~(cuts[1:] > cuts[:-1])))
    return len(cuts) ** 2 // max(1, 2 * n_repeats)


# Measured costs in nanoseconds: of walking one row, of running one batch, and of making a program.
_A_TREE_WALKED, _A_LEVEL, _A_LEVEL_WITH_SETS = 4, 1.8, 4.0
_A_CALL, _A_STEP, _A_CACHED_TEST, _A_TEST, _A_CATEGORY = 3000, 2.5, 3, 16, 2
_A_TREE_S_VOTES, _A_CLASS, _A_TREE_S_LEAVES = 40, 12, 120
_TO_MAKE, _TO_MAKE_A_STEP, _TO_MAKE_A_TEST = 300_000, 35, 80


class Costs:
    """Of one forest. It estimates what the program saves, and holds it once it is made."""

    def __init__(self, forest: Forest) -> None:
        self.program: Program | None = None
        self._has_walked = False  # a batch on which the program would have been quicker
        self._n_trees, self._n_levels = len(forest), len(forest.set_levels)
        self._n_steps = (forest.n_nodes + len(forest)) // 2
        self._n_classes = max(forest.class_counts)
        depth = forest.count.sum() / max(1, forest.count[forest.roots].sum())
        self._a_walk = _A_TREE_WALKED + depth * (
            _A_LEVEL_WITH_SETS if forest.has_sets else _A_LEVEL
        )
        most_leaves = int(np.diff(forest.starts).max() + 1) // 2
        self._can_pay = max(most_leaves, len(forest)) <= LARGEST_CODE
        self._can_pay &= forest.n_out_columns <= _MOST_COLUMNS
        self._usual = VOTES if forest.one_class_a_leaf else VALUES
        self._line_width, self._n_entries = line_width(forest), len(forest.values) / self._n_steps
        self._n_tests, self._n_features = min(_likely_cuts(forest), self._n_steps), 0  # until known

    @staticmethod
    def of(forest: Forest) -> Costs:
        if "costs" not in forest.memo:
            forest.memo["costs"] = Costs(forest)
        return forest.memo["costs"]

    def saving(self, n_rows: int, wanted: int) -> float:
        """Return the seconds by which the program is quicker than the walk."""
        if wanted == VALUES and self._n_steps * self._line_width > _MOST_VALUES:
            return 0.0
        # The program pays for each batch of rows, whatever their number.
        a_test = _A_CACHED_TEST if self._n_tests <= _CACHED_TESTS else _A_TEST
        a_tree = (
            _A_TREE_S_VOTES + _A_CLASS * self._n_classes if wanted == VOTES else _A_TREE_S_LEAVES
        )
        a_batch = _A_STEP * self._n_steps + a_test * self._n_tests + _A_CATEGORY * self._n_levels
        a_batch += self._n_trees * a_tree
        # For each row it searches each feature's tests, where the walk would go down each tree.
        a_cell = 2 + math.log(1 + self._n_tests / max(1, self._n_features), 8)
        a_walk = self._a_walk
        if wanted == VALUES:
            a_walk += 2 * self._n_entries - 1 - self._line_width / 8
        a_row = self._n_trees * a_walk - self._n_features * a_cell
        return (n_rows * a_row - math.ceil(n_rows / BATCH) * a_batch - _A_CALL) * 1e-9

    def worth_of_program(self, n_rows: int) -> float:
        """Return the seconds that making the program now would save, or 0 if it should not be.

        It is made for a first batch that repays it, and else for the second.
        """
        saving = self.saving(n_rows, self._usual) if self._can_pay and not self.program else 0.0
        price = (
            _TO_MAKE + _TO_MAKE_A_STEP * self._n_steps + _TO_MAKE_A_TEST * self._n_tests
        ) * 1e-9
        is_due = self._has_walked or saving > price
        self._has_walked |= saving > 0
        return max(0.0, saving) if is_due else 0.0

    def most_cuts(self) -> int:
        """Return how many distinct cuts a program can have, and still beat the walk."""
        most = self._n_tests + int(self.saving(BATCH, self._usual) / (_A_TEST * 1e-9))
        return min(max(most, _CACHED_TESTS), _MOST_TESTS, self._n_steps)

    def keep(self, program: Program | None) -> None:
        """Hold the program if it pays. Otherwise, none is made again."""
        self._can_pay = program is not None and program.n_tests <= _MOST_TESTS
        if program is not None:
            self._n_tests, self._n_features = program.n_tests, len(program.tests.features)
        self._can_pay = self._can_pay and self.saving(BATCH**2, self._usual) > 0
        self.program = program if self._can_pay else None


def quicker_program(forest: Forest, n_rows: int, wanted: int) -> Program | None:
    """Return the forest's program, if it has been made and beats the walk on so many rows."""
    costs = forest.memo.get("costs") if n_rows > FEW_ROWS else None
    if costs is None or costs.program is None or costs.saving(n_rows, wanted) <= 0:
        return None
    return costs.program
