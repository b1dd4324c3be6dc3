"""When a forest's program is worth making, and when it is quicker than the walk."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from ..forest.forest import Forest
from .program import BATCH, LARGEST_CODE, Program, line_width

LEAVES, VOTES, VALUES = range(3)  # what is asked for
FEW_ROWS = 16  # for which no program is quicker
_EARLY_BATCHES = 2
_FEWEST_ROWS, _FEWEST_WALKS = 4 * BATCH, 400_000  # of an early batch that may repay a program
_MOST_TESTS = 2**17  # 8 MB
_MOST_VALUES = 2**23  # 64 MB
_MOST_COLUMNS = 2**10
_CACHED_TESTS = 2**14
_SAMPLED_NODES = 1000


def _likely_sizes(nodes: Array) -> tuple[int, int]:
    """Estimate from a sample of the splits how many cuts and how many features the trees use.

    The fewer distinct cuts there are, the more come twice in the sample.
    """
    some = nodes[:: len(nodes) // _SAMPLED_NODES | 1]
    is_split = some["step"] > 0
    features = some["feature"][is_split]
    cuts = np.sort(some["threshold"][is_split] + features)
    n_repeats = int(np.count_nonzero(~(cuts[1:] > cuts[:-1])))
    return len(cuts) ** 2 // max(1, 2 * n_repeats), len(set(features.tolist()))


# Measured costs in nanoseconds: of walking one row, of running one batch, and of making a program.
_A_TREE_WALKED, _A_LEVEL, _A_LEVEL_WITH_SETS = 1.8, 1.0, 8.0
_LEVELS_OF_A_CROWN = 5  # which cost next to nothing, unless long sets cut the crown short
_A_CALL, _A_STEP, _A_CACHED_TEST, _A_TEST, _A_CATEGORY = 3000, 2.5, 3, 16, 2
_A_TREE_S_VOTES, _A_CLASS, _A_TREE_S_LEAVES = 40, 12, 120
_TO_MAKE, _TO_MAKE_A_STEP, _TO_MAKE_A_TEST = 300_000, 35, 80
_DEPTH_A_DOUBLING = 1.3  # of the leaves; trees are seldom balanced
_DOUBT = 2  # on another processor, a saving may be so many times smaller beside the price


class Costs:
    """Of one forest. It estimates what the program saves, and holds it once it is made."""

    def __init__(self, forest: Forest) -> None:
        self.program: Program | None = None
        self._trees = forest.starts, forest.nodes, forest.count
        self._lost = 0.0  # the seconds that the program would have saved so far
        self._n_trees, self._n_levels = len(forest), len(forest.set_levels)
        self._n_steps = (forest.n_nodes + len(forest)) // 2
        self._n_classes = max(forest.class_counts)
        has_long_sets = forest.has_sets and not len(forest.links.set_bits)
        self._a_level = _A_LEVEL_WITH_SETS if has_long_sets else _A_LEVEL
        self._free_levels = 0 if has_long_sets else _LEVELS_OF_A_CROWN
        self._can_pay = len(forest) <= LARGEST_CODE
        self._can_pay &= forest.n_out_columns <= _MOST_COLUMNS
        self._usual = VOTES if forest.one_class_a_leaf else VALUES
        self._line_width, self._n_entries = line_width(forest), len(forest.values) / self._n_steps
        # These are guesses, until `_look_at_trees`.
        self._depth = _DEPTH_A_DOUBLING * math.log2(self._n_steps / len(forest))
        self._n_tests = self._n_features = 0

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
        a_walk = _A_TREE_WALKED + max(0, self._depth - self._free_levels) * self._a_level
        if wanted == VALUES:
            a_walk += 4 * self._n_entries - 3 - self._line_width / 8
        a_row = self._n_trees * a_walk - self._n_features * a_cell
        return (n_rows * a_row - math.ceil(n_rows / BATCH) * a_batch - _A_CALL) * 1e-9

    def worth_of_program(self, n_rows: int, is_early: bool) -> float:
        """Return the seconds that making the program now would save, or 0 if it should not be.

        It is made for a batch that surely repays it. Otherwise an early batch walks, and so
        do later ones, until walking has lost as much time as the program costs.
        """
        if self.program or not self._can_pay:
            return 0.0
        if is_early and self.saving(n_rows, self._usual) < _DOUBT * self._price():
            return 0.0  # so a small batch is spared even the look
        if not self._n_tests:
            self._look_at_trees(*self._trees)
        saving = max(0.0, self.saving(n_rows, self._usual))
        self._lost += saving
        is_due = saving > _DOUBT * self._price() if is_early else self._lost > self._price()
        return saving if is_due and self._can_pay else 0.0

    def _look_at_trees(self, starts: Array, nodes: Array, count: Array) -> None:
        self._depth = int(count[: starts[1]].sum()) / max(1, int(count[0]))  # of the first tree
        self._can_pay = int(np.diff(starts).max() + 1) // 2 <= LARGEST_CODE
        n_cuts, self._n_features = _likely_sizes(nodes)
        self._n_tests = max(1, min(n_cuts, self._n_steps))

    def _price(self) -> float:
        """Return the seconds that it takes to make the program."""
        return (_TO_MAKE + _TO_MAKE_A_STEP * self._n_steps + _TO_MAKE_A_TEST * self._n_tests) * 1e-9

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


def worth_of_program(forest: Forest, n_rows: int) -> float:
    """Note a batch, and return the seconds that making the program for it would save, if any."""
    n_batches = forest.memo["batches"] = forest.memo.get("batches", 0) + 1
    is_early = n_batches <= _EARLY_BATCHES
    if is_early and (n_rows < _FEWEST_ROWS or n_rows * len(forest) < _FEWEST_WALKS):
        return 0.0  # even the estimate would be a good part of such a batch's time
    return Costs.of(forest).worth_of_program(n_rows, is_early)


def quicker_program(forest: Forest, n_rows: int, wanted: int) -> Program | None:
    """Return the forest's program, if it has been made and beats the walk on so many rows."""
    costs = forest.memo.get("costs") if n_rows > FEW_ROWS else None
    if costs is None or costs.program is None or costs.saving(n_rows, wanted) <= 0:
        return None
    return costs.program
