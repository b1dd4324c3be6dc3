"""The bundles that the grower's functions pass to each other."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array
from ...entries import Entries

LEFT, RIGHT, UNSEEN = range(3)  # where a split sends missing values
MAX_BUCKET = 255

# A node while its tree grows. Its rows are `rows[start:stop]`, those before `middle` going left,
# and `path` is a hash of the turns from the root, which keys its random draws.
GROWING_NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("feature", "u4"),
        ("step", "u4"),
        ("path", "u8"),
        ("weight", "f8"),
        ("impurity", "f8"),
        ("decrease", "f8"),
        ("count", "u4"),
        ("start", "u4"),
        ("stop", "u4"),
        ("depth", "u4"),
        ("middle", "u4"),
        ("missing_side", "u4"),
        ("below", "u4"),  # for `counting.py`: the rows on either side of the cut
        ("above", "u4"),
    ],
    align=True,
)

# A leaf holds an entry for each class that is in it, or for each output of a regression.
ENTRY = np.dtype([("value", "f8"), ("out_column", "u4")], align=True)


class Controls(NamedTuple):
    """The limits and choices by which a tree grows."""

    criterion: int
    n_out_columns: int
    n_first_classes: int  # of the first output
    random_thresholds: bool
    has_missing: bool
    max_features: int
    max_depth: int
    max_leaves: int  # 0 for no limit, and then the tree grows depth first
    min_split: int
    min_leaf: int
    min_weight_fraction: float
    min_decrease: float


class Ranked(NamedTuple):
    """X with each column's ranks, which are all that the search needs to know of its order."""

    X: Array  # (rows, features)
    ranks: Array  # (features, rows): 0 where missing, then 1, 2, ...; transposed for `counting.py`
    buckets: Array  # (features, rows): the ranks, squeezed into a byte
    buckets_by_row: Array  # (rows, features): the same again
    n_ranks: Array  # by feature; up to MAX_BUCKET the buckets are the ranks, and `ranks` is not set
    lone_bucket: Array  # by feature, where `ranks` is set: holds the commonest value and no other
    has_missing: Array  # by feature


class Sparse(NamedTuple):
    """What `entry_search.py` has in place of `Ranked`: the table, and scratch space."""

    entries: Entries
    place: Array  # by row: its place in the node, from 1 on; all zero between nodes
    latest: Array  # by feature: the last link of its chain, if it has one; all zero between nodes
    chain: Array  # (links, 3): an entry's PLACE in the node, its RANK, and the link EARLIER
    places: Array  # of the node's rows that have an entry of one feature
    ranks: Array  # of those entries


PLACE, RANK, EARLIER = range(3)


class Block(NamedTuple):
    """A few members. Each array but `keys` has a row a member, or one row for all."""

    keys: Array  # uint64 (members, 3): of the sources features, thresholds and ties
    classes: Array  # uint32 (members, outputs, rows): as output columns; none for regression
    targets: Array  # float64, likewise; no outputs for classification
    counts: Array  # uint32 (members, rows): how often each row was drawn
    weights: Array  # float64 (members, rows); (1, 0) if all are 1
    columns: Array  # uint32 (members, columns): the features that it may use
    by_class: Array  # uint64 (members, rows): for `counting.py`, the items without their draws


class Member(NamedTuple):
    """One member of a block."""

    classes: Array
    targets: Array
    counts: Array
    weights: Array
    columns: Array
    by_class: Array
    keys: Array


class NodeSums(NamedTuple):
    """What each row of the present node adds to which sum: see `sums.py`."""

    channel: Array  # (terms, rows of the node)
    amount: Array  # (terms, rows of the node)
    targets: Array  # (outputs, rows of the node), for regression
    total: Array  # by channel
    padded_total: Array  # (1, whole vectors): the same memory
    parts: Array  # (4, channels): room for adding up; all zero between nodes
    present: Array  # the channels in use, ascending
    centre: Array  # by output, for regression
    lane_numbers: Array  # (1, 8): 0, 1, 2, ...


class Summary(NamedTuple):
    """The present node, in the units of its sums."""

    criterion: int
    has_classes: bool
    has_one_sum: bool  # a regression whose only terms are the weight and one target
    n_outputs: int
    n_terms: int
    n_present: int
    n_channels: int  # those present, and the counts' if it is in use
    n_weight_channels: int  # the channels below this one add up to the weight
    n_drawn: float  # rows, each as often as it was drawn
    weight: float
    weight_scale: float  # a true weight times this is in the units of its sums
    target_scale: float  # the same for a regression's target; 0 if the node is pure
    min_count: float  # of a child
    min_weight: float


class Search(NamedTuple):
    """Room for the search for a split."""

    table: Array  # (channels, cuts): the sums left of each cut; all zero between searches
    tile: Array  # (2, 8 x rows): the node's values of eight candidates, row after row; and as cuts
    lane_in_tile: Array  # one number: where the tile still has the winner's values, or -1
    lanes: Array  # (6, 8): the rows from SCORE to BEST_BOUND, for eight candidates
    numbers: Array  # (1, cuts): 0, 1, 2, ...
    carried: Array  # (channels, 8): the sums left of the bins that are in the table
    order: Array  # 0, 1, 2, ... between nodes
    swaps: Array  # what was done to `order`, so that it can be undone
    corners: Array  # (lanes, 3, buckets): see `narrowing.py`
    fetched: Array  # (lanes, the node's rows): their buckets
    all_rows: Array  # 0, 1, 2, ...
    chosen: Array  # which of the node's rows need a close look
    keys: Array  # the rank of each of those
    bins: Array  # its bin
    words: Array  # a set of bins, a bit each; all zero between searches
    ones_before: Array  # by word
    stop: Array  # one bool: give up once it is set


SCORE, CUT, SIDE, DRAW, BEST_EDGE, BEST_BOUND = range(6)


class Counting(NamedTuple):
    """Scratch space for `counting.py`. Tables have eight cells for each bucket, one a candidate."""

    ends: Array  # by class of the node: the end of its run of rows
    totals: Array  # float32, likewise: its draws
    left: Array  # float64, likewise: its draws left of a cut
    features: Array  # the eight candidates
    lowest: Array  # by candidate: its lowest bucket in the node
    fetched: Array  # uint8 (8, rows): each row's bucket, from that lowest on, and perhaps coarser
    counts: Array  # int32 (classes, 8 x buckets): the histograms; all zero between searches
    sums: Array  # float32, by class of the node: the draws left of each bucket, and of one more
    by_bucket: Array  # float32 (3, 8 x buckets): the rows WEIGHT, GAIN and BOUND
    tile: Array  # float32 (2, 8 x rows): a small node's ranks, as VALUES and as CUTS
    starts: Array  # for sorting by counting
    ordered: Array
    set_scores: Array  # by candidate that is split by sets
    lane_sets: Array  # uint64: the categories that go left, for eight candidates and the winner
    node_sets: Array  # the same by node
    extras: Extras | None  # if there are sets


class Queues(NamedTuple):
    """Room for the tree's growth."""

    nodes: Array  # GROWING_NODE
    rows: Array  # every node owns a slice
    spare_rows: Array
    stack: Array  # nodes that have not been looked at
    heap: Array  # nodes with a split that waits its turn, when growing best first
    entries: Array  # of the leaves, in the order in which they were found


class Growth(NamedTuple):
    """All that the growth of one tree reads, and its scratch space."""

    data: Any  # `Ranked` or `Sparse`
    member: Member
    controls: Controls
    sums: NodeSums
    search: Search
    queues: Queues


class Grown(NamedTuple):
    """Finished trees, as `forest.forest.Forest` describes them."""

    starts: Array
    nodes: Array
    missing_right: Array
    counts: Array
    weights: Array
    impurities: Array
    first_entry: Array
    out_columns: Array
    values: Array


class Extras(NamedTuple):
    """For sets of categories, monotonic constraints, keyed draws and the absolute error.

    Fits without these pass None in its place, and then none of their code is compiled.
    """

    categorical: Array  # by feature
    directions: Array  # by feature: -1, 0 or 1
    keys: Array  # by feature: its position in a node's streams; empty if that is its place
    priorities: Array  # by a member's column: the bits that order keyed candidates
    hints: Array  # the `hint` of `number_levels`, for eight candidates and then for the winner
    values: Array  # by the node's row: its value of one feature, or its level's; -inf if missing
    groups: Array  # by the node's row: whole numbers in the order of those values
    ordered: Array  # the node's rows in that order
    group_starts: Array
    left: Array  # by channel
    codes: Codes
    levels: Levels
    medians: Medians


class Codes(NamedTuple):
    """The columns that are split as sets, as the present member sees them."""

    table: Array  # int32 (such columns, rows); -1 if missing
    place: Array  # by feature: where it is in `table`
    other: Array  # by feature: the code of "other"
    dropped: Array  # (cells, 2): the row and feature of each dropped cell, member after member
    first_dropped: Array  # by member: where its cells start


class Levels(NamedTuple):
    """The levels of one feature in the present node, numbered from 1 as they are met."""

    number: Array  # by code; all 0 between searches
    of_row: Array  # by the node's row; 0 if missing
    code: Array  # by level
    sums: Array  # (5, levels): the rows COUNT, WEIGHT, SQUARES (of weights), TOTAL and VALUE
    table: Array  # (levels, channels); a node with more levels than fit goes row by row
    order: Array
    group: Array  # by level: its place in that order, or its side
    words: Array  # a set of codes, a bit each; all zero between uses
    limits: Array  # MOST_ORDERS, MANY_LEVELS and FEW_ROWS of `trees/special.py`; min_samples_level
    keys: Array  # for random sets: each category's position in a stream, feature after feature
    first_key: Array  # by feature: where its keys start
    out_sizes: Array  # by node of `Grown`
    out_codes: Array
    n_out: Array  # one number: how many codes there are, also if they do not fit


class Medians(NamedTuple):
    """For the absolute error; otherwise without outputs."""

    target_ranks: Array  # (outputs, rows)
    place: Array  # (outputs, the node's rows): from 1 up, in the order of the targets
    amounts: Array  # (outputs, places, 3): weight, weight x target, target
    neighbours: Array  # (places, 2): the next lower and higher place that is still on this side
    losses: Array  # (2, rows + 1): of either side, by the number of rows on the left
    middles: Array  # likewise, their medians
    differ: Array  # by the number of rows on the left: whether those differ in any output
    by_node: Array  # (nodes, outputs), of the growing tree
    out: Array  # (nodes of `Grown`, outputs)
