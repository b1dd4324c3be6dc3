"""Choose a node's split among its candidate features, as `trees/plain.py` does more plainly.

Candidates go eight at a time, each in a *lane* of a vector. `records.py` explains the other words.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..lanes import WIDTH, largest, load, of_rows, store
from ..random import bits_at, mix, uniform_at
from .counted_sets import search_sets
from .counting import is_small, search_large, search_small
from .entry_search import (
    close_rows,
    find_entries,
    is_quicker_by_row,
    open_rows,
    search_entries,
    search_entries_in_order,
    spread_ranks,
)
from .histogram_search import bound_candidate, is_narrowed, search_histogram
from .narrowing import slopes_in
from .ordered_search import needs_order, search_in_order
from .records import (
    BEST_EDGE,
    CUT,
    DRAW,
    SCORE,
    SIDE,
    UNSEEN,
    Counting,
    Extras,
    Growth,
    Member,
    Search,
    Summary,
)
from .tile_search import search_tile


@inner
def position(column: int, member: Member, extras: Extras | None) -> int:
    """Find where one of the member's columns has its numbers in a node's streams."""
    if extras is not None:  # noqa: SIM102 (numba drops this branch only if the test stands alone)
        if len(extras.keys):
            return extras.keys[member.columns[column]]
    return Int(column)


@inner
def next_candidate(
    key: np.uint64, i: int, order: Array, member: Member, extras: Extras | None
) -> int:
    """Pick a place in `order[i:]`: at random, or with keys that of the column that drew least."""
    if extras is not None:  # noqa: SIM102
        if len(extras.keys):
            if i == 0:
                for column in range(len(order)):
                    extras.priorities[column] = bits_at(key, position(column, member, extras))
            least = i
            for j in range(i + 1, len(order)):
                if extras.priorities[order[j]] < extras.priorities[order[least]]:
                    least = j
            return least
    return i + Int(uniform_at(key, i) * (len(order) - i))


@inner
def draw_candidates(
    key: np.uint64, first: int, end: int, growth: Growth, extras: Extras | None
) -> None:
    """Shuffle `search.order` by Fisher and Yates's method, from `first` and only up to `end`."""
    order, swaps = growth.search.order, growth.search.swaps
    for i in range(first, end):
        j = U(next_candidate(key, i, order, growth.member, extras))
        order[U(i)], order[j], swaps[U(i)] = order[j], order[U(i)], j


@inner
def undo_draws(n_drawn: int, search: Search) -> None:
    for i in range(n_drawn):
        search.order[search.swaps[i]], search.order[i] = search.swaps[i], i


@inner
def width_of(n_candidates: int) -> int:
    """Count the lanes that they take: a vector, or half of one."""
    return WIDTH if n_candidates > WIDTH // 2 else WIDTH // 2


@inner
def break_tie(
    key: np.uint64, batch: Array, top: float, growth: Growth, extras: Extras | None
) -> np.uint64:
    """Return the highest draw among the lanes at `top`. Its last bits name the lane."""
    priority = U(0)
    for lane in range(len(batch)):
        drawn = bits_at(key, position(batch[lane], growth.member, extras))
        drawn = drawn & ~U(WIDTH - 1) | U(lane)
        priority = max(priority, drawn * U(growth.search.lanes[SCORE, lane] == top))
    return priority


@inner
def choose_split(
    rows: Array,
    node: Any,
    by_rank: bool,
    summary: Summary,
    unsplit: float,
    growth: Growth,
    extras: Extras | None,
) -> tuple[float, float]:
    """Write the best split's feature into `node`, and return its score and its cut.

    The score is -inf if there is no split. The cut is the threshold or, if the search goes
    `by_rank` and the feature needs no order, the highest rank that goes left.
    """
    data, member, controls, sums, search, _ = growth
    order, lanes, n_columns = search.order, search.lanes, len(member.columns)
    features_key = mix(member.keys[0] ^ node["path"])
    thresholds_key = mix(member.keys[1] ^ node["path"])
    ties_key = mix(member.keys[2] ^ node["path"])
    best, cut, best_priority, n_drawn = -np.inf, 0.0, U(0), 0
    slopes = slopes_in(len(rows), sums, summary) if by_rank else (0.0, 0.0)
    is_shuffled = controls.max_features < n_columns  # or all are tried, and their order is idle

    # Beyond max_features, candidates are drawn only while none can split.
    while n_drawn < n_columns and (n_drawn < controls.max_features or best == -np.inf):
        first, is_extra = n_drawn, n_drawn >= controls.max_features
        n_drawn = min(first + WIDTH, n_columns if is_extra else controls.max_features)
        if is_shuffled:
            draw_candidates(features_key, first, n_drawn, growth, extras)
        batch = order[first:n_drawn]

        top, n_scored = -np.inf, 0
        is_tiled = not by_rank
        if extras is not None:
            is_tiled = False
            if not by_rank:
                for lane in range(len(batch)):
                    is_tiled |= not needs_order(member.columns[batch[lane]], controls, extras)
        if is_tiled:
            if controls.random_thresholds:
                for lane in range(len(batch)):
                    lanes[DRAW, lane] = uniform_at(
                        thresholds_key, position(batch[lane], member, extras)
                    )
            features = of_rows(member.columns, batch, 0)
            search_tile(
                data.X, rows, features, width_of(len(batch)), controls, sums, summary, search
            )
        # All candidates are bounded first, so that the best edge of any spares the others a look.
        best_edge = 0.0
        for lane in range(len(batch) if by_rank else 0):
            feature = member.columns[batch[lane]]
            if is_narrowed(feature, slopes, data) and not needs_order(feature, controls, extras):
                bound_candidate(data, feature, lane, rows, slopes, unsplit, sums, summary, search)
                best_edge = 0.0 if is_extra else max(best_edge, lanes[BEST_EDGE, lane])
        for lane in range(len(batch)):
            feature = member.columns[batch[lane]]
            if needs_order(feature, controls, extras):
                if extras is not None:
                    uniform = uniform_at(thresholds_key, position(batch[lane], member, extras))
                    score, threshold, side, extras.hints[lane] = search_in_order(
                        feature, rows, uniform, summary, growth, extras
                    )
                    lanes[SCORE, lane], lanes[CUT, lane], lanes[SIDE, lane] = score, threshold, side
            elif by_rank:
                to_beat = max(best_edge, (max(best, top) - unsplit) * summary.weight)
                can_narrow = is_narrowed(feature, slopes, data)
                found = search_histogram(
                    data, feature, lane, rows, can_narrow, to_beat, sums, summary, search
                )
                lanes[SCORE, lane], lanes[CUT, lane], lanes[SIDE, lane] = found
            top, n_scored = max(top, lanes[SCORE, lane]), lane + 1
            if (is_extra and top > -np.inf) or search.stop[0]:
                break

        search.lane_in_tile[0] = -1
        if search.stop[0]:
            break
        if top >= best:
            priority = break_tie(ties_key, batch[:n_scored], top, growth, extras)
            if top > best or priority > best_priority:
                best, best_priority, winner = top, priority, priority & U(WIDTH - 1)
                node["feature"] = member.columns[batch[winner]]
                cut, node["missing_side"] = lanes[CUT, winner], lanes[SIDE, winner]
                if is_tiled and not controls.has_missing:
                    search.lane_in_tile[0] = winner
                if extras is not None:
                    extras.hints[WIDTH] = extras.hints[winner]

    if is_shuffled:
        undo_draws(n_drawn, search)
    return best, cut


@inner
def choose_by_entries(
    rows: Array,
    node: Any,
    _: bool,
    summary: Summary,
    _unsplit: float,
    growth: Growth,
    extras: Extras | None,
) -> tuple[float, float]:
    """Do the same with `entry_search.py`. The rows' ranks in the winner are left in `search.keys`.

    Most candidates have no entry in the node, so they go one at a time.
    """
    data, member, controls, _sums, search, _queues = growth
    n_columns, max_features = len(member.columns), controls.max_features
    features_key = mix(member.keys[0] ^ node["path"])
    thresholds_key = mix(member.keys[1] ^ node["path"])
    ties_key = mix(member.keys[2] ^ node["path"])
    best, cut, best_priority, n_tried, n_drawn = -np.inf, 0.0, U(0), 0, 0
    if max_features < n_columns:
        n_drawn = max_features
        draw_candidates(features_key, 0, n_drawn, growth, extras)
    chained = search.order[: max_features if is_quicker_by_row(rows, max_features, data) else 0]
    open_rows(rows, chained, member.columns, data)

    while n_tried < n_columns and (n_tried < max_features or best == -np.inf):
        if n_tried == n_drawn and max_features < n_columns:
            n_drawn = min(n_drawn + WIDTH, n_columns)
            draw_candidates(features_key, n_tried, n_drawn, growth, extras)
        column, n_tried = search.order[U(n_tried)], n_tried + 1
        feature = member.columns[column]
        n_found = find_entries(feature, data)
        if n_found == 0:
            continue
        uniform = uniform_at(thresholds_key, position(column, member, extras))
        score, threshold, side = -np.inf, 0.0, UNSEEN
        if not needs_order(feature, controls, extras):
            found = search_entries(feature, n_found, len(rows), uniform, best, summary, growth)
            score, threshold, side = found
        elif extras is not None:
            score, threshold, side = search_entries_in_order(
                feature, n_found, rows, uniform, summary, growth, extras
            )
        if search.stop[0]:
            break
        if score >= best and score > -np.inf:
            priority = bits_at(ties_key, position(column, member, extras))
            if score > best or priority > best_priority:
                best, best_priority, cut = score, priority, threshold
                node["feature"], node["missing_side"] = feature, side

    if best > -np.inf:
        n_found = find_entries(node["feature"], data)
        spread_ranks(node["feature"], n_found, data, search.keys[: len(rows)])
    close_rows(rows, chained, member.columns, data)
    undo_draws(n_drawn, search)
    return best, cut


@inner
def put_sets_last(batch: Array, member: Member, extras: Extras | None) -> int:
    """Return how many candidates are not split by sets. A batch's order decides nothing."""
    if extras is None:
        return len(batch)
    n_numbers = 0
    for lane in range(len(batch)):
        column = batch[lane]
        batch[lane], batch[U(n_numbers)] = batch[U(n_numbers)], column
        n_numbers += not extras.categorical[member.columns[column]]
    return n_numbers


@inner
def choose_by_counts(
    items: Array,
    node: Any,
    summary: Summary,
    unsplit: float,
    growth: Growth,
    counting: Counting,
    extras: Extras | None,
) -> tuple[float, float]:
    """Do the same with the search of `counting.py`, for the fits that it serves."""
    _, member, controls, _, search, _ = growth
    lanes, n_columns = search.lanes, len(member.columns)
    features_key, ties_key = mix(member.keys[0] ^ node["path"]), mix(member.keys[2] ^ node["path"])
    best, cut, best_priority, n_drawn = -np.inf, 0.0, U(0), 0
    while n_drawn < n_columns and (n_drawn < controls.max_features or best == -np.inf):
        first, n_drawn = n_drawn, max(n_drawn + 1, min(n_drawn + WIDTH, controls.max_features))
        draw_candidates(features_key, first, n_drawn, growth, None)
        batch = search.order[first:n_drawn]
        n_numbers = put_sets_last(batch, member, extras)
        width = width_of(n_numbers)
        for lane in range(WIDTH):  # spare lanes repeat the last candidate, or the lower half
            own = max(0, min(lane & (width - 1), n_numbers - 1))
            counting.features[lane] = member.columns[batch[U(own)]]
        to_beat = best
        if extras is not None:  # sets go first, since a high score spares the other search work
            for lane in range(n_numbers, len(batch)):
                score = search_sets(
                    member.columns[batch[lane]], items, lane, summary, growth, counting, extras
                )
                counting.set_scores[lane], to_beat = score, max(to_beat, score)
        if n_numbers == 0:
            store(lanes, SCORE, 0, -np.inf)
        elif is_small(items, summary):
            search_small(items, width, summary, growth, counting)
        else:
            search_large(items, n_numbers, to_beat - unsplit, summary, growth, counting)
        for lane in range(n_numbers, len(batch)):
            lanes[SCORE, lane] = counting.set_scores[lane]
        top = largest(load(lanes, SCORE, 0))
        if top >= best and top > -np.inf:
            priority = break_tie(ties_key, batch, top, growth, None)
            if top > best or priority > best_priority:
                best, best_priority, winner = top, priority, priority & U(WIDTH - 1)
                node["feature"], cut = member.columns[batch[winner]], lanes[CUT, winner]
                counting.lane_sets[WIDTH] = counting.lane_sets[winner]
        if search.stop[0]:
            break
    undo_draws(n_drawn, search)
    node["missing_side"] = UNSEEN
    return best, cut
