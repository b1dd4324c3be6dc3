"""Score splits from the sums on their two sides, eight splits at a time.

A score is the fall in weighted impurity plus a constant of the node. The Gini index is the
variance of the one-hot class, so it shares its score with squared error:

    Σ left² / left weight + Σ right² / right weight        (sums over the channels)

We bring that over one denominator. Whole-number weights then give one correctly rounded
division of exact numbers, and gains that are equal in truth are equal here.
"""

from __future__ import annotations

import math

import numpy as np

from .compiling import Array, inner
from .lanes import WIDTH, Lanes, exponent, full, load, mantissa, store, where
from .records import ENTROPY, SQUARED_ERROR, Summary, Tally

ROOT_TWO, TWO_BY_LN_TWO = math.sqrt(2.0), 2.8853900817779268


@inner
def x_log_x(x: Lanes) -> Lanes:
    """x · log₂ x, and 0 at 0. A series of our own, since libraries' last bits vary by machine."""
    high = mantissa(x) > ROOT_TWO
    near_one = where(high, mantissa(x) * 0.5, mantissa(x))
    s = (near_one - 1.0) / (near_one + 1.0)
    series = full(0.0)
    for k in range(11):  # ln m = 2 (s + s³/3 + s⁵/5 + ...), and |s| < 0.172
        series = series * (s * s) + 1.0 / (21 - 2 * k)
    return x * (where(high, exponent(x) + 1.0, exponent(x)) + TWO_BY_LN_TWO * s * series)


@inner
def score_cuts(table: Array, at: int, tally: Tally, node: Summary) -> Lanes:
    """The scores of the cuts `table[:, at:at + 8]`, which are cleared; -inf where not allowed."""
    left_weight, left_sum, right_sum = full(0.0), full(0.0), full(0.0)
    for k in range(node.n_present):
        channel = tally.present[k]
        left = load(table, channel, at)
        store(table, channel, at, 0.0)
        right = tally.total[channel] - left
        if channel < node.n_weight_channels:
            left_weight = left_weight + left
        if node.criterion == ENTROPY:
            left_sum, right_sum = left_sum + x_log_x(left), right_sum + x_log_x(right)
        elif node.criterion != SQUARED_ERROR or k > 0:
            left_sum, right_sum = left_sum + left * left, right_sum + right * right
    right_weight = node.weight - left_weight

    if node.criterion == ENTROPY:
        sides = x_log_x(left_weight) + x_log_x(right_weight)
        score = (left_sum + right_sum) - sides * node.n_outputs
    else:
        score = (left_sum * right_weight + right_sum * left_weight) / (left_weight * right_weight)

    allowed = (left_weight >= node.min_weight) & (right_weight >= node.min_weight)
    if node.n_channels > node.n_present:
        count = load(table, len(table) - 1, at)
        store(table, len(table) - 1, at, 0.0)
        allowed = allowed & (count >= node.min_count) & (count <= node.n_drawn - node.min_count)
    return where(allowed, score, -np.inf)


@inner
def best_cuts(
    table: Array, cuts: Array, first: int, n_steps: int, tally: Tally, node: Summary
) -> tuple[Lanes, Lanes]:
    """For each lane, the best score over `n_steps` steps of eight, and the lowest cut with it."""
    best, best_cut = full(-np.inf), full(np.inf)
    for step in range(n_steps):
        score = score_cuts(table, first + step * WIDTH, tally, node)
        cut = load(cuts, 0, first + step * WIDTH)
        better = (score > best) | ((score == best) & (cut < best_cut))
        best, best_cut = where(better, score, best), where(better, cut, best_cut)
    return best, best_cut
