"""When a forest's program is worth making, and when it is quicker than the walk."""

from __future__ import annotations

import math

import numpy as np

from ..forest.forest import Forest
from .program import BATCH, LARGEST_CODE, Program, line_width

LEAVES, VOTES, VALUES = range(3)  # what is asked for
FEW_ROWS = 16  # for which no program is quicker
_MOST_TESTS = 2**17  # 8 MB
_MOST_VALUES = 2**23  # 64 MB
_MOST_COLUMNS = 2**10
_CACHED_TESTS = 2**14
_SAMPLED_NODES = 1000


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
