"""Seeded arguments for each exercise. `build.py` records what the solutions make of them.

Each function takes a stream and a size, and gives None where more than one answer would be right.
"""

import numpy as np

from ensembles import DecisionTreeClassifier, Theta, datasets


def gini(stream, n):
    return [stream.integers(4, size=n)]


def gain(stream, n):
    x = stream.integers(9, size=n + 1) / 2
    return [x, stream.integers(3, size=n + 1), x[0]] if x[0] < x.max() else None


def best_threshold(stream, n):
    x, y = stream.integers(12, size=n + 1) / 2, stream.integers(3, size=n + 1)
    stumps = (DecisionTreeClassifier(max_depth=1).fit(sign * x[:, None], y) for sign in (1, -1))
    lowest, highest = (stump.tree_ for stump in stumps)  # of the thresholds that gain most
    is_clear = lowest.node_count > 1 and lowest.threshold[0] == -highest.threshold[0]
    return [x, y] if is_clear else None


def predict(stream, n):
    def tree(size):
        if size == 0:
            return "abcdefgh"[stream.integers(8)]
        left = int(stream.integers(size))
        test = int(stream.integers(3)), int(stream.integers(5))
        return *test, tree(left), tree(size - 1 - left)

    return [tree(n), stream.integers(5, size=3)]


def choose_size(stream, n):
    X, y = datasets.make_moons(30 + n, 0.4, int(stream.integers(1000)))
    X, sizes = X.round(2), tuple((2 + stream.permutation(7)[:3]).tolist())
    trees = [DecisionTreeClassifier(max_leaf_nodes=size, random_state=0) for size in sizes]
    scores = sorted(tree.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for tree in trees)
    return [sizes, X[::2], y[::2], X[1::2], y[1::2]] if scores[-1] > scores[-2] else None


def _has_winner(votes):
    counts = np.sort(np.bincount(votes, minlength=2))
    return counts[-1] > counts[-2]


def majority(stream, n):
    votes = stream.integers(4, size=(n, 1 + n % 3))
    return [votes] if all(map(_has_winner, votes.T)) else None


def bias2_and_variance(stream, n):
    return [stream.integers(9, size=(2 + n % 3, n)) / 2, stream.integers(9, size=n) / 2]


def variance_of_mean(stream, n):
    return [stream.integers(1, 9) / 2, stream.integers(11) / 10, n]


def out_of_bag_error(stream, n):
    votes = stream.integers(3, size=(n + 2, 1 + n % 3))
    times_drawn = np.maximum(0, stream.integers(-2, 3, size=votes.shape))
    judges = (own[drawn == 0] for own, drawn in zip(votes.T, times_drawn.T, strict=True))
    y = stream.integers(3, size=votes.shape[1])
    return [votes, times_drawn, y] if all(map(_has_winner, judges)) else None


def majority_is_right(stream, n):
    return [stream.integers(11) / 10, 2 * n - 1]


def margin(stream, n):
    counts = stream.integers(4, size=2 + n // 2)
    return [counts, int(stream.integers(len(counts)))] if counts.any() else None


def p_value(stream, n):
    return [2 * n, int(stream.integers(2 * n + 1))]


def both_err(stream, n):
    return [stream.integers(11, size=n) / 10]


def trees_needed(stream, n):
    p = stream.integers(1, 20) / 20
    return [p, (87 + n) / 100 + 0.003] if abs(p - 0.5) > 0.07 else None


def disagreement(stream, n):
    return [stream.integers(3, size=(n + 1, 1 + n % 3))]


def rmse(stream, n):
    return [stream.integers(9, size=n) / 2, stream.integers(9, size=n) / 2]


def coverage(stream, n):
    low = stream.integers(5, size=n) / 2
    return [low, low + stream.integers(5, size=n) / 2, stream.integers(9, size=n) / 2]


def arguments_for(name):
    """Give up to 64 lists of arguments, the smallest first. There are none if `name` draws."""
    if name not in globals():
        return []
    tries = (globals()[name](Theta(0)[k].stream(name), 1 + k // 8) for k in range(64))
    return [arguments for arguments in tries if arguments is not None]
