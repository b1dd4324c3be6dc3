"""The checks of the notebooks' exercises.

Each tries an answer on a few cases that show typical mistakes, and then on the many in
`cases.txt`, from the smallest up. `lessons/build.py` writes those, with the solutions' results.
An answer that draws at random may use its stream in any way, and is judged by many of its draws.
"""

from types import SimpleNamespace

import numpy as np
from numpy import array

from ensembles import RandomForestClassifier, Theta, datasets
from judging import (
    N_DRAWS,
    NotYet,
    answer,
    draws,
    exercise,
    expect,
    expect_all,
    require,
    require_chance,
    require_fair,
)

# Class 1


@exercise(1)
def gini(function):
    hint = "Turn the counts into shares, square them, and take their sum from 1."
    purity = 0.625, "That is the chance that two rows agree. Take it from 1."
    counts = -9, "Divide the counts by the number of rows before you square them."
    expect(function, [array([0, 0, 0, 1])], 0.375, hint, purity, counts)
    expect(function, [array([0, 1, 2, 2])], 0.625, "There may be more than two classes.")
    expect(function, [array([1, 1])], 0, hint)
    expect_all("gini", function, hint)


@exercise(2)
def gain(function):
    hint = "Make a mask left = x <= threshold. Then y[left] and y[~left] are the two sides."
    x, y = array([1.0, 2, 3, 4, 5]), array([0, 0, 1, 0, 1])
    unweighted = "Weigh each side's impurity by its share of the rows."
    after = 4 / 15, "That is the impurity after the split. Take it from the impurity before."
    mistakes = (0.48 - 2 / 9, unweighted), (0.48 - 4 / 9, unweighted), after
    expect(function, [x, y, 2.5], 16 / 75, hint, *mistakes)
    expect(function, [x, y, 4.0], 0.18, "A row that equals the threshold goes left.")
    expect_all("gain", function, hint)


@exercise(3)
def best_threshold(function):
    hint = "Try the midpoint of each two neighbours in np.unique(x), and keep the best."
    x, y = array([8.0, 1, 16, 2, 4, 2]), array([1, 0, 1, 0, 0, 0])
    on_a_row = 4, "Put the threshold halfway between two values."
    the_gain = 4 / 9, "Return the threshold, and not its gain."
    expect(function, [x, y], 6, hint, on_a_row, the_gain)
    expect(function, [array([0.0, 9, 1, 5]), array([1, 0, 0, 0])], 0.5, hint)
    expect_all("best_threshold", function, "Try every midpoint, also the first and the last.")


@exercise(4)
def predict(function):
    hint = "While the node is a tuple, unpack it and step to its left or right tree."
    tree = (1, 0.5, "a", (0, 2.0, "b", (1, 3.0, "c", "d")))
    expect(function, [tree, array([9, 0])], "a", "Go left if row[feature] <= threshold. " + hint)
    expect(function, [tree, array([3, 4])], "d", hint)
    expect(function, [tree, array([2, 1])], "b", "A row that equals the threshold goes left.")
    expect(function, ["a", array([0, 0])], "a", "A tree may be a single leaf.")
    expect_all("predict", function, "The left tree may be a split again, as may the right.")


@exercise(5)
def choose_size(function):
    X, y = array([[0.0], [1], [2], [3], [4], [5]]), array([0, 0, 1, 0, 1, 1])
    hint = "Use only the arguments: fit on the training rows, and score on the held-out ones."
    overfitted = 4, "The largest tree always wins on the rows that it learnt from."
    expect(function, [(4, 2), X, y, array([[3.0]]), array([1])], 2, hint, overfitted)
    expect_all("choose_size", function, hint)


# Class 2


def _has_row(samples, n_rows):
    """For each sample, whether it holds each row."""
    wrong = samples[(samples < 0) | (samples >= n_rows)]
    if len(wrong):
        raise NotYet(f"You drew row {wrong[0]}, but rows are numbered from 0 to {n_rows - 1}.")
    return (samples[:, :, None] == np.arange(n_rows)).any(axis=1)


@exercise(1)
def bootstrap(function):
    hint = "Ask the stream for n whole numbers below n."

    def samples(n, n_draws=3):
        return _has_row(draws(function, "rows", lambda stream: (n, stream), n, hint, n_draws), n)

    require(not samples(50).all(), "No row came twice. Draw with replacement.")
    for n in range(1, 30):
        samples(n)
    for n in 4, 30:
        one_out, both_out = (1 - 1 / n) ** n, (1 - 2 / n) ** n
        require_fair(samples(n, N_DRAWS), 1 - one_out, 1 - 2 * one_out + both_out, "drawn", hint)


@exercise(2)
def majority(function):
    hint = "np.bincount(column).argmax() is the winner of one column."
    votes = array([[0, 1, 1, 0], [0, 1, 0, 0], [1, 1, 1, 0]])
    by_tree = [0, 0, 1], "That is one answer for each tree. Count down the columns."
    expect(function, [votes], [0, 1, 1, 0], hint, by_tree)
    expect(function, [array([[2], [0], [2]])], [2], "Classes have no mean: count them. " + hint)
    expect(function, [array([[0], [0], [1], [2], [3]])], [0], "Nor have they a median. " + hint)
    expect_all("majority", function, hint)


@exercise(3)
def bias2_and_variance(function):
    hint = "At each x the mean fit is fits.mean(axis=0), and the variance is fits.var(axis=0)."
    fits, truth = array([[1.0, 4, 0], [3, 8, 0]]), array([1.0, 8, 1])
    error = (11 / 3, 5 / 3), "That is the whole error. Average the fits first, and then square."
    cancelled = (4 / 9, 5 / 3), "Square the bias at each x before you average, or it cancels."
    expect(function, [fits, truth], (2, 5 / 3), hint, error, cancelled)
    expect_all("bias2_and_variance", function, hint)


@exercise(4)
def variance_of_mean(function):
    hint = "T of the covariances are the variance, and T(T - 1) are the correlation times it."
    independent = 0.4, "That holds only without correlation. " + hint
    of_the_sum = 220, "That is the variance of the sum. Divide it by T squared."
    expect(function, [4, 0.5, 10], 2.2, hint, independent, of_the_sum)
    expect(function, [3, 0.2, 4], 1.2, hint)
    expect_all("variance_of_mean", function, hint)


@exercise(5)
def out_of_bag_error(function):
    hint = "For row i, count only votes[times_drawn[:, i] == 0, i]."
    votes = array([[0, 1, 0, 1], [0, 1, 0, 1], [0, 1, 0, 1], [1, 0, 1, 1], [1, 0, 1, 0]])
    drawn = array([[1, 2, 1, 0], [2, 1, 1, 0], [1, 1, 2, 0], [0, 0, 0, 4], [0, 0, 0, 4]])
    in_bag = "Trees that drew a row must not vote on it. " + hint
    expect(function, [votes, drawn, array([0, 1, 0, 1])], 0.75, hint, (0, in_bag))
    votes, drawn = array([[0, 1], [0, 1], [1, 1]]), np.zeros((3, 2), int)
    expect(function, [votes, drawn, array([0, 0])], 0.5, "Judge the majority, not each tree.")
    expect_all(
        "out_of_bag_error",
        function,
        "Take the majority of all the trees that did not draw the row.",
    )


# Class 3


@exercise(1)
def majority_is_right(function):
    hint = "Add up the chances of every k from n_voters // 2 + 1 to n_voters."
    short = 0.432, "All of them may be right too: range() stops before its end."
    too_few = 0.936, "A majority is more than half."
    expect(function, [0.6, 3], 0.648, hint, short, too_few)
    expect(function, [0.3, 5], 0.16308, hint)
    expect_all("majority_is_right", function, hint)
    large = "The lesson needs up to 999 voters. comb(T, k) is exact where floats overflow."
    expect(function, [0.5, 999], 0.5, large)


@exercise(2)
def margin(function):
    hint = "np.delete(counts, true_class) has the other classes' votes."
    all_others = 0, "Compare with the best other class: not with all others, nor with itself."
    in_votes = 2, "Divide by the number of votes."
    expect(function, [array([3, 5, 2]), 1], 0.2, hint, all_others, in_votes)
    expect(function, [array([6, 3, 1]), 2], -0.5, "If the vote is wrong, the margin is negative.")
    expect_all(
        "margin", function, "Leave out the true class alone: another may have as many votes."
    )


@exercise(3)
def p_value(function):
    hint = "With n votes, a fair coin gives k heads with the chance comb(n, k) / 2**n."
    one_side = 7 / 64, "Either class could have led, so double it."
    exactly = 12 / 64, "Count the larger leads too."
    expect(function, [5, 1], 7 / 32, hint, one_side, exactly)
    expect(function, [6, 0], 1 / 32, hint)
    expect(function, [3, 3], 1, "A tie is in both tails, but no chance is above 1.")
    expect_all("p_value", function, hint)


@exercise(4)
def both_err(function):
    hint = "On one instance both err with the chance e squared."
    averaged_first = 0.16, "They are independent on each instance. Multiply first, then average."
    expect(function, [array([0.0, 0.2, 1.0])], 1.04 / 3, hint, averaged_first)
    expect(function, [array([0.5, 0.5])], 0.25, hint)
    expect_all("both_err", function, hint)


@exercise(5)
def trees_needed(function):
    hint = "Try the sizes 1, 3, 5, ... in turn, up to 999."
    expect(function, [0.8, 0.95], 7, hint)
    expect(function, [0.99, 0.95], 1, "One tree may be enough.")
    expect(function, [0.3, 0.9], 9, "Below 1/2, the likelier class has the chance 1 - p.")
    expect(function, [0.55, 0.99], 539, "A close call takes hundreds of trees. " + hint)
    expect_all("trees_needed", function, hint)


# Class 4


@exercise(1)
def member_alone(function):
    hint = "Fit to X[rows] and y[rows], with the n rows that a forest draws: "
    hint += 'theta[t].stream("rows").integers(n, size=n).'
    X, y = datasets.load_sonar()
    for seed, t in (7, 2), (0, 0), (3, 5), (8, 1):
        tree, theta = answer(function, [X[t:], y[t:], Theta(seed), t]), Theta(seed)
        require(hasattr(tree, "tree_"), "Return the tree, after you have fitted it.")
        require(tree.theta_ == theta[t], "Give the tree its own share of θ, theta[t].")
        require(tree.max_features_ == 7, 'The trees of a forest have max_features="sqrt".')
        member = RandomForestClassifier(t + 1, theta=theta).fit(X[t:], y[t:])[t]
        require(tree.fingerprint() == member.fingerprint(), f"It learnt from other rows. {hint}")


@exercise(2)
def one_bag(function):
    hint = "Look for the edit that gives all members the same draw."
    theta = answer(function, [Theta(7)])
    require(isinstance(theta, Theta), "Return the edited copy of theta.")
    require(theta.seed == 7, "Edit the theta that you are given.")

    def is_shared(source):
        return len({theta[t].stream(source).uniform() for t in range(5)}) == 1

    require(is_shared("rows"), f"The trees still draw different rows. {hint}")
    require(not is_shared("features"), "Now all trees have the same candidates. Leave those free.")


@exercise(3)
def disagreement(function):
    hint = "For members a and b it is np.mean(votes[a] != votes[b]). Average over the pairs."
    votes = array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 2, 1]])
    with_itself = 7 / 18, "A member and itself are no pair."
    agreement = 5 / 12, "That is how often they agree."
    expect(function, [votes], 7 / 12, hint, with_itself, agreement)
    expect_all("disagreement", function, "Divide by the number of pairs, and not of members.")


def _data(n_rows):
    X, y = datasets.make_moons(n_rows)
    X.flags.writeable = y.flags.writeable = False  # as in a fit
    return SimpleNamespace(n_rows=n_rows, n_features=2, X=X, y=y, classes=array([0, 1]))


@exercise(4)
def half(randomizer):
    hint = "Shuffle all rows with the stream, and keep the first half."
    require(getattr(randomizer, "source", None) == "rows", 'Keep the line source = "rows".')

    def halves(n, n_draws=3):
        data = _data(n)
        rows = draws(randomizer.draw, "rows", lambda stream: (stream, data), n // 2, hint, n_draws)
        has_row = _has_row(rows, n)
        require((has_row.sum(axis=1) == n // 2).all(), f"A row came twice. {hint}")
        return has_row

    for n in 101, *range(4, 30):
        halves(n)
    for n in 10, 31:
        one = (n // 2) / n
        require_fair(halves(n, N_DRAWS), one, one * (n // 2 - 1) / (n - 1), "drawn", hint)


@exercise(5)
def flip(randomizer):
    hint = "Draw a uniform number for each row, and flip where it is below 0.2."
    require(getattr(randomizer, "source", None) == "labels", 'Keep the line source = "labels".')

    def flips(data, n_draws=3):
        size = data.n_rows
        labels = draws(
            randomizer.draw, "labels", lambda stream: (stream, data), size, hint, n_draws
        )
        require(np.isin(labels, [0, 1]).all(), "Return 0 or 1 for each row.")
        return labels != data.y

    for n in 7, 208, 351:
        flips(_data(n))
    data = _data(100)
    is_flipped = flips(data, N_DRAWS)
    if 0.16 < is_flipped.mean() < 0.19:
        hint = f"If you draw the rows to flip with replacement, some come twice. {hint}"
    for k in 0, 1:
        own = is_flipped[:, data.y == k]
        require_chance(own.sum(), own.size, 0.2, f"A label of class {k} is flipped", hint)
    require_fair(is_flipped, 0.2, 0.2**2, "flipped", hint)


# Class 5


@exercise(1)
def rmse(function):
    hint = "Square predicted - y, take the mean, and then the root."
    squared = 25, "That is the mean squared error. Take its root."
    absolute = 4, "That is the mean absolute error. Take the mean before the root."
    summed = 50**0.5, "Take the mean of the squares, and not their sum."
    expect(function, [array([3.0, 2]), array([2.0, 9])], 5, hint, squared, absolute, summed)
    expect_all("rmse", function, hint)


@exercise(2)
def coverage(function):
    hint = "(low <= y) & (y <= high) marks the rows that are covered."
    low, high = array([0.0, 2, 4, 6, 8]), array([2.0, 4, 6, 8, 10])
    missed = 0.4, "That is the share that is not covered."
    counted = 3, "Divide by the number of rows."
    percent = 60, "Give a share from 0 to 1."
    expect(function, [low, high, array([1.0, 3, 5, 9, 7])], 0.6, hint, missed, counted, percent)
    expect(function, [low, high, array([0.0, 4, 5, 7, 9])], 1, "An interval includes both ends.")
    expect_all("coverage", function, hint)
