"""Run a forest's program (`engine/program.py`) on 512 rows at a time, with a bit for each row.

Each entry point returns False, with its output unfinished, if it meets an infinite value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....base.arrays import Array
from ...program import ALL, BATCH, NONE, Codes, Tests, Workspace
from ..compiling import Int, U, entry, inner
from ..lanes import WIDTH, Bits, count_of, load, store
from ..words import flip_where
from .walkers import inspect


@inner
def get(sets: Array, number: int) -> Bits:
    return load(sets, 0, Int(number) * WIDTH)


@inner
def put(sets: Array, number: int, rows: Bits) -> None:
    store(sets, 0, Int(number) * WIDTH, rows)


@inner
def find_places(cuts: Array, values: Array, places: Array, pivots: Array) -> None:
    """Do `np.searchsorted(cuts, values)`, with 0 for NaN. Each round compares eight cuts."""
    stride = 1
    while WIDTH * stride < len(cuts):
        stride *= WIDTH
    for i in range(len(values)):
        places[i] = 0
    while stride:
        n_pivots = (len(cuts) - 1) // stride
        for j in range(n_pivots):
            pivots[0, j] = cuts[U((j + 1) * stride - 1)]
        store(pivots, 0, n_pivots, np.inf)
        for i in range(len(values)):
            first = U(places[i]) * U(WIDTH)
            places[i] = first + count_of(load(pivots, 0, first) < values[i])
        stride >>= 3


@inner
def fill_tests(
    cells: Array, n_rows: int, any_missing: bool, tests: Tests, workspace: Workspace
) -> None:
    """Find, for each cut, the rows that lie above it."""
    table, values, n_features = workspace.tests, workspace.values[:n_rows], len(cells) // n_rows
    no_rows = get(workspace.stack, NONE)
    for j in range(len(tests.features)):
        first, end, feature = tests.first_cut[j], tests.first_cut[j + 1], tests.features[j]
        for i in range(n_rows):
            values[i] = cells[U(i * n_features + feature)]
        find_places(tests.cuts[first:end], values, workspace.places, workspace.pivots)
        if any_missing:
            for i in range(n_rows):
                workspace.places[i] += (end - first) * (values[i] != values[i])

        # A row joins the highest cut below it. Those with none spoil set `first` for a while.
        kept = get(table, first)
        for test in range(first + 1, end + 1):
            put(table, test, no_rows)
        own = table[0, first * WIDTH :]
        for i in range(n_rows):
            own[U(workspace.places[i]) * U(WIDTH) + U(i >> 6)] |= U(1) << U(i & 63)
        put(table, first, kept)
        above = no_rows
        for back in range(1, end - first):
            above = above | get(table, end - back)
            put(table, end - back, above)


@inner
def fill_category_tests(tree: int, tests: Tests, workspace: Workspace) -> None:
    """Find, for each of the tree's sets of categories, the rows that have another category."""
    table, first_set = workspace.tests, tests.first_set[tree]
    for number in range(first_set, tests.first_set[tree + 1]):
        others = get(workspace.stack, ALL) ^ get(table, tests.missing[number])
        for i in range(U(tests.first_level[number]), U(tests.first_level[number + 1])):
            others = others ^ get(table, tests.levels[i] - 1) ^ get(table, tests.levels[i])
        put(table, 1 + len(tests.cuts) + number - first_set, others)


@inner
def run_steps(steps: Array, flips: Array, any_missing: bool, workspace: Workspace) -> None:
    tests, stack, flipped = workspace.tests, workspace.stack, workspace.flipped
    for i in range(len(steps)):
        step, flip = steps[i], flips[i]
        goes_right = get(tests, step["test"])
        if any_missing:
            goes_right = goes_right | get(tests, step["missing"])
        beyond = get(stack, step["high"]) | (get(stack, step["low"]) & goes_right)
        put(stack, step["own"], beyond)
        put(flipped, flip, get(flipped, flip) ^ beyond)


@inner
def read_codes(patterns: Array, n_rows: int, workspace: Workspace) -> None:
    n_words = (n_rows + 63) >> 6
    for word in range(n_words):
        for i in range(64):
            workspace.codes[U(64 * word + i)] = 0
    for j in range(len(patterns)):
        pattern = patterns[j]
        if pattern:
            for word in range(n_words):
                flip_where(
                    workspace.codes, 64 * word, workspace.flipped[0, U(j * WIDTH + word)], pattern
                )
        put(workspace.flipped, j, get(workspace.stack, NONE))


def _entry_for(name: str, use_codes: Callable[..., None]) -> Callable[..., bool]:
    """An entry point that has `use_codes` take the codes of each tree, in order, for each batch.

    It is told the tree's first step, which is also the place of its first leaf.
    """

    def run(
        program: tuple[Tests, Array, Array, Codes],
        answers: Any,
        cells: Array,
        n_rows: int,
        workspace: Workspace,
        out: Array,
    ) -> bool:
        (tests, steps, first_step, codes), n_features = program, len(cells) // n_rows
        for b in range((n_rows + BATCH - 1) // BATCH):
            start, size = b * BATCH, min(BATCH, n_rows - b * BATCH)
            values = cells[start * n_features : (start + size) * n_features]
            any_missing, any_infinite = inspect(values)
            if any_infinite:
                return False
            fill_tests(values, size, any_missing, tests, workspace)
            for tree in range(len(first_step) - 1):
                first, end = first_step[tree], first_step[tree + 1]
                fill_category_tests(tree, tests, workspace)
                run_steps(steps[first:end], codes.flips[first:end], any_missing, workspace)
                read_codes(codes.patterns, size, workspace)
                use_codes(first, tree, start, size, workspace, answers, out)
        return True

    return entry(run, name)


@inner
def count_votes(
    _: int, tree: int, start: int, size: int, workspace: Workspace, n_trees: int, out: Array
) -> None:
    """The codes are classes. All rows' votes are counted side by side, and handed over last."""
    counts, n_classes = workspace.counts, out.shape[1]
    for k in range(1, n_classes):  # class 0 gets the votes that are left
        for i in range((size + 63) >> 6 << 6):
            counts[k, i] += workspace.codes[i] == np.uint16(k)
    if tree == n_trees - 1:
        for i in range(size):
            n_left = n_trees
            for k in range(1, n_classes):
                out[U(start + i), k] += counts[k, i]
                n_left -= counts[k, i]
            out[U(start + i), 0] += n_left
        for k in range(n_classes):
            for i in range(BATCH):
                counts[k, i] = 0


@inner
def add_rows(
    first: int,
    tree: int,
    start: int,
    size: int,
    workspace: Workspace,
    answers: tuple[Array, Array, int],
    out: Array,
) -> None:
    """Add each row's line of `Program.values`. Line 0 is all zeros, which change no bit."""
    (values, skip, n_trees), sums, lines = answers, workspace.sums, workspace.places
    n_out_columns, width = out.shape[1], values.shape[1]
    if tree == 0:
        for i in range(size):
            for k in range(n_out_columns):
                sums[i, k] = out[U(start + i), k]
    for i in range(size):
        lines[i] = 1 + first + workspace.codes[i]
    if len(skip):
        for i in range(size):
            lines[i] *= not skip[tree, U(start + i)]

    if width == 1:
        for i in range(size):
            sums[i, 0] += values[lines[i], 0]
    else:
        for i in range(size):
            for k in range(width >> 3):
                at = k * WIDTH
                store(sums, i, at, load(sums, i, at) + load(values, lines[i], at))
    if tree == n_trees - 1:
        for i in range(size):
            for k in range(n_out_columns):
                out[U(start + i), k] = sums[i, k]


@inner
def write_leaves(
    first: int, tree: int, start: int, size: int, workspace: Workspace, leaves: Array, out: Array
) -> None:
    for i in range(size):
        out[tree, U(start + i)] = leaves[U(first + workspace.codes[i])]


find_leaves = _entry_for("find_leaves_by_sets", write_leaves)
add_votes = _entry_for("add_votes_by_sets", count_votes)
add_values = _entry_for("add_values_by_sets", add_rows)
