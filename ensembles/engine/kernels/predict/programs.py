"""Make a forest's program (`forest/program.py`): a pass up each tree, and a pass down."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ....forest.program import ALL, NONE
from ..compiling import Int, U, entry, inner
from ..random import GOLDEN

N_LEAVES, FIRST_LEAF, STEP, LOW, HIGH, OWN = range(6)  # what is noted of each node of a tree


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
        root, size, n_sets = starts[tree], starts[tree + 1] - starts[tree], 0
        nodes = links.nodes[root : root + size]
        for back in range(size):
            i = U(size - 1 - back)
            left = i + U(nodes[i]["step"])
            below = notes[left, N_LEAVES] + notes[left + U(1), N_LEAVES]
            notes[i, N_LEAVES] = below if nodes[i]["step"] else 1
        notes[0, FIRST_LEAF], notes[0, STEP] = first, first + 1
        notes[0, LOW], notes[0, HIGH], notes[0, OWN] = ALL, NONE, ALL + 1
        opening = steps[first]  # every row lies beyond the lowest boundary
        opening["test"], opening["missing"], opening["low"] = NONE, NONE, NONE
        opening["high"], opening["own"], boundaries[first] = ALL, ALL, first
        for i in range(size):
            node, own = nodes[i], notes[i]
            if not node["step"]:
                leaves[own[FIRST_LEAF]] = root + i
                continue
            left, right = notes[U(i) + U(node["step"])], notes[U(i + 1) + U(node["step"])]
            left[FIRST_LEAF], right[FIRST_LEAF] = own[FIRST_LEAF], own[FIRST_LEAF] + left[N_LEAVES]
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
