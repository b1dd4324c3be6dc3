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
