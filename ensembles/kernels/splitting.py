"""Choose a node's split among its candidate features, and divide its rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from .compiling import Array, inner
from .histogram_search import search_histogram
from .lanes import WIDTH
from .random import bits_at, mix, uniform_at
from .records import CUT, DRAW, RIGHT, SCORE, SIDE, UNSEEN, Member, Search, Settings, Summary, Tally
from .tile_search import SMALL_NODE, search_tile


@inner
def choose_split(
    member: Member,
    rows: Array,
    node: Any,
    settings: Settings,
    tally: Tally,
    summary: Summary,
    search: Search,
) -> float:
    """Write the best split into `node` and return its score, or -inf if there is none.

    For now the node's threshold is the *cut*: the highest value that goes left.
    """
    order, lanes, n_columns = search.order, search.lanes, len(member.columns)
    features_key = mix(member.features_key ^ node["path"])
    ties_key = mix(member.ties_key ^ node["path"])
    side_by_side = settings.random_thresholds or len(rows) <= SMALL_NODE
    best, best_priority, n_drawn = -np.inf, np.uint64(0), 0

    # Beyond max_features, candidates are drawn only while none can split.
    while n_drawn < n_columns and (n_drawn < settings.max_features or best == -np.inf):
        first = n_drawn
        wanted = settings.max_features if first < settings.max_features else n_columns
        n_drawn = min(first + (WIDTH if side_by_side else 1), wanted)
        for i in range(first, n_drawn):  # a Fisher-Yates shuffle, only as far as it is needed
            j = search.swaps[i] = np.uint32(i + int(uniform_at(features_key, i) * (n_columns - i)))
            order[i], order[j] = order[j], order[i]

        if side_by_side:
            for lane in range(WIDTH):
                search.features[lane] = member.columns[order[min(first + lane, n_drawn - 1)]]
            if settings.random_thresholds:
                thresholds_key = mix(member.thresholds_key ^ node["path"])
                for i in range(first, n_drawn):
                    lanes[DRAW, i - first] = uniform_at(thresholds_key, np.int64(order[i]))
            search_tile(member.X, rows, settings, tally, summary, search)
        else:
            feature = member.columns[order[first]]
            found = search_histogram(member, feature, rows, best, tally, summary, search)
            lanes[SCORE, 0], lanes[CUT, 0], lanes[SIDE, 0] = found

        winner = -1
        for lane in range(n_drawn - first):
            score, priority = lanes[SCORE, lane], bits_at(ties_key, np.int64(order[first + lane]))
            wins = (score > best) | ((score == best) & (priority > best_priority))
            wins &= (first < settings.max_features) | (best == -np.inf)
            winner = lane if wins else winner
            best_priority = priority if wins else best_priority
            best = score if wins else best
        if winner >= 0:
            node["feature"] = member.columns[order[first + winner]]
            node["threshold"], node["missing_side"] = lanes[CUT, winner], lanes[SIDE, winner]

    for i in range(n_drawn):
        order[search.swaps[i]], order[i] = search.swaps[i], i
    return best


@inner
def divide_rows(X: Array, rows: Array, spare_rows: Array, node: Any, centre_cut: bool) -> int:
    """Move the rows that go left to the front, keeping their order, and return their number.

    It also settles the node's threshold, and notes if no row had a missing value.
    """
    feature, cut, missing_right = node["feature"], node["threshold"], node["missing_side"] == RIGHT
    n_left, n_right, next_value, any_missing = np.uint64(0), np.uint64(0), np.inf, False
    for i in range(len(rows)):
        # Writing to both sides and advancing one avoids a branch that cannot be predicted.
        row = rows[n_left] = spare_rows[n_right] = rows[i]
        value = X[row, feature]
        goes_right = np.uint64((value > cut) | ((value != value) & missing_right))
        n_left, n_right = n_left + (np.uint64(1) - goes_right), n_right + goes_right
        above = value if value > cut else np.inf
        next_value = above if above < next_value else next_value
        any_missing |= value != value
    for j in range(n_right):
        rows[n_left + np.uint64(j)] = spare_rows[j]

    middle = cut / 2 + next_value / 2  # their sum could overflow
    # Adding zero turns -0.0 into 0.0, so that equal trees have equal bytes.
    node["threshold"] = (middle if centre_cut and cut <= middle < next_value else cut) + 0.0
    if not any_missing:
        node["missing_side"] = UNSEEN
    return int(np.int64(n_left))
