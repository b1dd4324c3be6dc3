"""Put a node's rows in order without sorting: renumber their ranks 0, 1, 2, ..., and count."""

from __future__ import annotations

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..words import between, count_ones, lowest_bit
from .records import Extras, Search


@inner
def choose_rows(buckets: Array, n_rows: int, low: int, high: int, chosen: Array) -> int:
    """List the places of the buckets from `low` to `high`, and return how many there are.

    There must be 63 more `buckets` than rows.
    """
    n_chosen = U(0)
    for word in range((n_rows + 63) >> 6):
        bits = between(buckets, 64 * word, low, high) & ~U(0) >> U(max(0, 64 * word + 64 - n_rows))
        while bits:
            chosen[n_chosen] = 64 * word + lowest_bit(bits)
            n_chosen, bits = n_chosen + U(1), bits & (bits - U(1))
    return Int(n_chosen)


@inner
def close_gaps(bins: Array, n_bins: int, words: Array, ones_before: Array) -> int:
    """Do `bins[:] = np.unique(bins, return_inverse=True)[1]`, and return how many are in use.

    Each bin in use sets a bit, and its new number is the count of set bits below that one.
    """
    for i in range(len(bins)):
        words[U(bins[i]) >> U(6)] |= U(1) << (U(bins[i]) & U(63))
    n_words, n_used = (n_bins + 63) >> 6, 0
    for word in range(n_words):
        ones_before[word] = n_used
        n_used += count_ones(words[word])
    for i in range(len(bins)):
        at, below = U(bins[i]) >> U(6), (U(1) << (U(bins[i]) & U(63))) - U(1)
        bins[i] = ones_before[at] + count_ones(words[at] & below)
    for word in range(n_words):
        words[word] = 0
    return n_used


@inner
def assign_bins(keys: Array, low: int, high: int, bins: Array, words: Array, ones: Array) -> int:
    """Give the keys bins in the same order, few of them empty. Returns how many there are."""
    # Where the keys are too sparse even for a bit each, take their leading bits first, and six
    # more bits in each round. The cost then follows the node's rows, not the column's.
    shift = 0
    while (high - low) >> shift > 128 * len(keys):
        shift += 6
    for i in range(len(keys)):
        bins[i] = (Int(keys[i]) - low) >> shift
    n_bins = ((high - low) >> shift) + 1
    if shift == 0 and n_bins <= 3 * len(keys):
        return n_bins
    while True:
        n_bins = close_gaps(bins, n_bins, words, ones)
        if shift == 0:
            return n_bins
        shift, n_bins = shift - 6, n_bins << 6
        for i in range(len(keys)):
            bins[i] = (Int(bins[i]) << 6) | ((Int(keys[i]) - low) >> shift) & 63


@inner
def order_by_group(groups: Array, n_groups: int, starts: Array, ordered: Array) -> None:
    """Do `ordered = np.argsort(groups, kind="stable")`."""
    n_rows = len(groups)
    for group in range(n_groups + 1):
        starts[group] = 0
    for i in range(n_rows):
        starts[groups[i] + 1] += 1
    for group in range(n_groups):
        starts[group + 1] += starts[group]
    for i in range(n_rows):
        ordered[starts[groups[i]]] = i
        starts[groups[i]] += 1


@inner
def order_by_rank(n_rows: int, search: Search, extras: Extras) -> None:
    """Order the rows in the same way by the ranks in `search.keys`."""
    keys = search.keys[:n_rows]
    low = high = Int(keys[0])
    for i in range(n_rows):
        low, high = min(low, Int(keys[i])), max(high, Int(keys[i]))
    n_groups = assign_bins(
        keys, low, high, extras.groups[:n_rows], search.words, search.ones_before
    )
    order_by_group(extras.groups[:n_rows], n_groups, extras.group_starts, extras.ordered)
