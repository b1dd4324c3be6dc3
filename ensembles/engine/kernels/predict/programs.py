"""Make a forest's program (`engine/program.py`): a pass up each tree, and a pass down."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ...program import ALL, NONE
from ..compiling import Int, U, entry, inner
from ..random import GOLDEN

# What is noted of each node of a tree. The column SPLITS is instead a list of the tree's splits.
N_LEAVES, FIRST_LEAF, STEP, LOW, HIGH, OWN, SPLITS = range(7)


@inner
def number_of_cut(feature: int, bits: np.uint64, table: Array, cuts: Array, n_cuts: int) -> int:
    """Find a cut's number, from 1, in a hash table. A new one gets `n_cuts + 1`."""
    mask = U(len(table) - 1)
    at = ((bits ^ bits >> U(32)) + U(feature)) * GOLDEN >> U(40) & mask
    while table[at] and (cuts[table[at], 0] != bits or cuts[table[at], 1] != feature):
        at = (at + U(1)) & mask
    if not table[at]:
        table[at], cuts[n_cuts + 1, 0], cuts[n_cuts + 1, 1] = n_cuts + 1, bits, feature
    return Int(table[at])


@inner
def count_leaves(nodes: Array, notes: Array) -> int:
    """List a tree's splits, note the leaves below each node, and return the number of splits."""
    n_splits = U(0)
    for i in range(len(nodes)):
        notes[n_splits, SPLITS], notes[i, N_LEAVES] = i, 1
        n_splits += U(nodes[i]["step"] > 0)
    for back in range(n_splits):
        i = notes[n_splits - U(1 + back), SPLITS]
        left = U(i) + U(nodes[i]["step"])
        notes[i, N_LEAVES] = notes[left, N_LEAVES] + notes[left + U(1), N_LEAVES]
    return Int(n_splits)


@entry
def lay_out(
    links: Links, bits: Array, starts: Array, notes: Array, table: Array, cuts: Array, out: tuple
) -> tuple[int, int]:
    """Fill the steps, leaves and boundaries. Return the number of cuts, and of places on the stack.

    `bits` are the nodes as words. A step's `test` is for now the number of its cut in `cuts`,
    or `len(cuts)` plus that of its set within the tree. Its `missing` is 1 plus its feature, or 0.
    If `cuts` fills up, no place is returned.
    """
    (steps, leaves, boundaries), n_cuts, n_places, first = out, 0, ALL + 1, 0
    for tree in range(len(starts) - 1):
        root, n_sets = starts[tree], 0
        nodes = links.nodes[root : starts[tree + 1]]
        n_splits = count_leaves(nodes, notes)
        leaves[first] = root
        notes[0, FIRST_LEAF], notes[0, STEP] = first, first + 1
        notes[0, LOW], notes[0, HIGH], notes[0, OWN] = ALL, NONE, ALL + 1
        opening = steps[first]  # every row lies beyond the lowest boundary
        opening["test"], opening["missing"], opening["low"] = NONE, NONE, NONE
        opening["high"], opening["own"], boundaries[first] = ALL, ALL, first
        for split in range(n_splits):
            i = Int(notes[split, SPLITS])
            node, own, child = nodes[U(i)], notes[U(i)], i + Int(nodes[U(i)]["step"])
            left, right = notes[U(child)], notes[U(child + 1)]
            left[FIRST_LEAF], right[FIRST_LEAF] = own[FIRST_LEAF], own[FIRST_LEAF] + left[N_LEAVES]
            # A child that is no leaf is written over when its own turn comes.
            leaves[left[FIRST_LEAF]], leaves[right[FIRST_LEAF]] = root + child, root + child + 1
            left[STEP], right[STEP] = own[STEP] + 1, own[STEP] + left[N_LEAVES]
            left[LOW], left[HIGH], right[LOW], right[HIGH] = own[LOW], own[OWN], own[OWN], own[HIGH]
            left[OWN] = right[OWN] = own[OWN] + 1
            step, n_places = steps[own[STEP]], max(n_places, Int(own[OWN]) + 1)
            step["low"], step["high"], step["own"] = own[LOW], own[HIGH], own[OWN]
            step["missing"] = (node["feature"] + 1) * links.missing_right[U(root + i)]
            boundaries[own[STEP]] = right[FIRST_LEAF]
            if node["threshold"] != node["threshold"]:
                step["test"], n_sets = len(cuts) + n_sets, n_sets + 1
                continue
            if n_cuts + 1 == len(cuts):
                return n_cuts, 0
            number = number_of_cut(node["feature"], bits[U(2 * (root + i))], table, cuts, n_cuts)
            step["test"], n_cuts = number, max(n_cuts, number)
        first += Int(notes[0, N_LEAVES])
        if n_cuts > max(2**13, 0.9 * first) and len(steps) > 2 * len(cuts):
            return n_cuts, 0  # hardly any cut comes twice, so the rest would not fit
    return n_cuts, n_places


@entry
def renumber(steps: Array, tests: Array, missing: Array) -> None:
    """Replace the numbers that `lay_out` gave by those of the tests."""
    for i in range(len(steps)):
        step = steps[i]
        step["test"], step["missing"] = tests[step["test"]], missing[step["missing"]]


@entry
def find_flips(
    votes: Array, leaves: Array, boundaries: Array, first_step: Array, numbers: Array, out: tuple
) -> int:
    """Fill the patterns and the flips, and return how many patterns there are.

    A leaf's code is its vote, or without `votes` its number. `numbers` is all 0, by pattern.
    """
    (patterns, flips), n_patterns = out, 0
    for tree in range(len(first_step) - 1):
        first = first_step[tree]
        for step in range(first, first_step[tree + 1]):
            beyond = Int(boundaries[U(step)])
            before = max(beyond - 1, first)
            own, other = beyond - first, before - first
            if len(votes):
                own, other = Int(votes[leaves[U(beyond)]]), Int(votes[leaves[U(before)]])
            pattern = U(own ^ other * (step > first))
            if not numbers[pattern]:
                patterns[n_patterns], n_patterns = pattern, n_patterns + 1
                numbers[pattern] = n_patterns
            flips[U(step)] = numbers[pattern] - 1
    return n_patterns
