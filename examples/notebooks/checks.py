"""The checks of the notebooks' exercises.

Each tries an answer on a few cases that show typical mistakes, and then on the many in
`cases.txt`, from the smallest up. `lessons/build.py` writes those, with the solutions' results.
"""

import ast
import linecache
import traceback
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy import array

from ensembles import RandomForestClassifier, Theta, datasets


class NotYet(AssertionError):
    """An answer is missing or wrong."""

    def _render_traceback_(self):
        return [f"Not yet: {self}"]  # a notebook shows this, and not the insides of the check


def _require(holds, hint):
    if not holds:
        raise NotYet(hint)


def _shown(value):
    """Write a value as a student would type it."""
    if isinstance(value, np.ndarray) and value.size > 40:
        return f"<array of shape {value.shape}>"
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        inside = ", ".join(map(_shown, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    if isinstance(value, float):
        return f"{value:.6g}"
    return repr(value) if isinstance(value, int | str | Theta) else "..."


def _call(function, arguments):
    return f"{function.__name__}({', '.join(map(_shown, arguments))})"


def _answer(function, arguments, hint=""):
    call = _call(function, arguments)
    try:
        found = function(*arguments)
    except Exception as error:
        problem = f"{call} raised {type(error).__name__}: {error}"
        place = ""
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_globals is function.__globals__:  # the student's code, the deepest last
                code = linecache.getline(frame.f_code.co_filename, number).strip()
                place = f"In {frame.f_code.co_name}, line {number} of its cell: {code}"
        if "NoneType" in str(error):
            hint = "Something returned None. Is an exercise before this one still blank?"
        raise NotYet(f"{problem}\n{place}\n{hint}".strip()) from error
    is_blank = found is None or found is ...
    _require(not is_blank, f"{function.__name__} returns nothing. Write your code, with a return.")
    return found


def _equal(found, wanted):
    try:
        return np.shape(found) == np.shape(wanted) and np.allclose(found, wanted)
    except (TypeError, ValueError):
        return isinstance(found, str) and found == wanted


def _expect(function, arguments, wanted, hint, *mistakes):
    """Each of `mistakes` is what a typical one gives, and the hint for it."""
    call, found = _call(function, arguments), _answer(function, arguments)
    if not _equal(found, wanted):
        hint = next((own for value, own in mistakes if _equal(found, value)), hint)
        raise NotYet(f"{call} gives {_shown(found)}, and not {_shown(wanted)}.\n{hint}")


def _expect_all(name, function, hint):
    cases = ast.literal_eval(Path(__file__).with_name("cases.txt").read_text("utf-8"))
    for arguments, wanted in cases[name]:
        _expect(function, [array(a) if isinstance(a, list) else a for a in arguments], wanted, hint)
    print("Right.")


def _stream(source, member=0):
    return Theta(7)[member].stream(source)


def _draw(function, source, arguments, hint):
    """The draw from `arguments(stream)`, which must depend on the stream and on nothing else."""
    first, again, other = (
        array(_answer(function, arguments(_stream(source, member)))) for member in (0, 0, 1)
    )
    _require(_equal(first, again), "One stream gave two draws. Take all chance from the stream.")
    _require(not _equal(first, other), f"Two streams gave the same draw. {hint}")
    return first


# Class 1


def gini(function):
    hint = "Turn the counts into shares, square them, and take their sum from 1."
    purity = 0.625, "That is the chance that two rows agree. Take it from 1."
    counts = -9, "Divide the counts by the number of rows before you square them."
    _expect(function, [array([0, 0, 0, 1])], 0.375, hint, purity, counts)
    _expect(function, [array([0, 1, 2, 2])], 0.625, "There may be more than two classes.")
    _expect(function, [array([1, 1])], 0, hint)
    _expect_all("gini", function, hint)


def gain(function):
    hint = "Make a mask left = x <= threshold. Then y[left] and y[~left] are the two sides."
    x, y = array([1.0, 2, 3, 4, 5]), array([0, 0, 1, 0, 1])
    unweighted = "Weigh each side's impurity by its share of the rows."
    after = 4 / 15, "That is the impurity after the split. Take it from the impurity before."
    mistakes = (0.48 - 2 / 9, unweighted), (0.48 - 4 / 9, unweighted), after
    _expect(function, [x, y, 2.5], 16 / 75, hint, *mistakes)
    _expect(function, [x, y, 4.0], 0.18, "A row that equals the threshold goes left.")
    _expect_all("gain", function, hint)


def best_threshold(function):
    hint = "Try the midpoint of each two neighbours in np.unique(x), and keep the best."
    x, y = array([8.0, 1, 16, 2, 4, 2]), array([1, 0, 1, 0, 0, 0])
    on_a_row = 4, "Put the threshold halfway between two values."
    the_gain = 4 / 9, "Return the threshold, and not its gain."
    _expect(function, [x, y], 6, hint, on_a_row, the_gain)
    _expect(function, [array([0.0, 9, 1, 5]), array([1, 0, 0, 0])], 0.5, hint)
    _expect_all("best_threshold", function, "Try every midpoint, also the first and the last.")


def predict(function):
    hint = "While the node is a tuple, unpack it and step to its left or right tree."
    tree = (1, 0.5, "a", (0, 2.0, "b", (1, 3.0, "c", "d")))
    _expect(function, [tree, [9, 0]], "a", "Go left if row[feature] <= threshold. " + hint)
    _expect(function, [tree, [3, 4]], "d", hint)
    _expect(function, [tree, [2, 1]], "b", "A row that equals the threshold goes left.")
    _expect(function, ["a", [0, 0]], "a", "A tree may be a single leaf.")
    _expect_all("predict", function, "The left tree may be a split again, as may the right.")


def choose_size(function):
    X, y = array([[0.0], [1], [2], [3], [4], [5]]), array([0, 0, 1, 0, 1, 1])
    hint = "Use only the arguments: fit on the training rows, and score on the held-out ones."
    overfitted = 4, "The largest tree always wins on the rows that it learnt from."
    _expect(function, [(4, 2), X, y, array([[3.0]]), array([1])], 2, hint, overfitted)
    _expect_all("choose_size", function, hint)


# Class 2


def bootstrap(function):
    hint = "Ask the stream for n whole numbers below n."
    rows = _draw(function, "rows", lambda stream: (50, stream), hint)
    _require(rows.shape == (50,), f"A bootstrap sample of 50 rows has 50 draws. {hint}")
    _require(len(set(rows)) < 50, "No row came twice. Draw with replacement.")
    for n in range(1, 30):
        wanted = _stream("rows", n).integers(n, size=n)
        _expect(function, [n, _stream("rows", n)], wanted, hint)
    print("Right.")


def majority(function):
    hint = "np.bincount(column).argmax() is the winner of one column."
    votes = array([[0, 1, 1, 0], [0, 1, 0, 0], [1, 1, 1, 0]])
    by_tree = [0, 0, 1], "That is one answer for each tree. Count down the columns."
    _expect(function, [votes], [0, 1, 1, 0], hint, by_tree)
    _expect(function, [array([[2], [0], [2]])], [2], "Classes have no mean: count them. " + hint)
    _expect(function, [array([[0], [0], [1], [2], [3]])], [0], "Nor have they a median. " + hint)
    _expect_all("majority", function, hint)


def bias2_and_variance(function):
    hint = "At each x the mean fit is fits.mean(axis=0), and the variance is fits.var(axis=0)."
    fits, truth = array([[1.0, 4, 0], [3, 8, 0]]), array([1.0, 8, 1])
    error = (11 / 3, 5 / 3), "That is the whole error. Average the fits first, and then square."
    cancelled = (4 / 9, 5 / 3), "Square the bias at each x before you average, or it cancels."
    _expect(function, [fits, truth], (2, 5 / 3), hint, error, cancelled)
    _expect_all("bias2_and_variance", function, hint)


def variance_of_mean(function):
    hint = "T of the covariances are the variance, and T(T - 1) are the correlation times it."
    independent = 0.4, "That holds only without correlation. " + hint
    of_the_sum = 220, "That is the variance of the sum. Divide it by T squared."
    _expect(function, [4, 0.5, 10], 2.2, hint, independent, of_the_sum)
    _expect(function, [3, 0.2, 4], 1.2, hint)
    _expect_all("variance_of_mean", function, hint)


def out_of_bag_error(function):
    hint = "For row i, count only votes[times_drawn[:, i] == 0, i]."
    votes = array([[0, 1, 0, 1], [0, 1, 0, 1], [0, 1, 0, 1], [1, 0, 1, 1], [1, 0, 1, 0]])
    drawn = array([[1, 2, 1, 0], [2, 1, 1, 0], [1, 1, 2, 0], [0, 0, 0, 4], [0, 0, 0, 4]])
    in_bag = "Trees that drew a row must not vote on it. " + hint
    _expect(function, [votes, drawn, array([0, 1, 0, 1])], 0.75, hint, (0, in_bag))
    votes, drawn = array([[0, 1], [0, 1], [1, 1]]), np.zeros((3, 2), int)
    _expect(function, [votes, drawn, array([0, 0])], 0.5, "Judge the majority, not each tree.")
    _expect_all(
        "out_of_bag_error",
        function,
        "Take the majority of all the trees that did not draw the row.",
    )


# Class 3


def majority_is_right(function):
    hint = "Add up the chances of every k from n_voters // 2 + 1 to n_voters."
    short = 0.432, "All of them may be right too: range() stops before its end."
    too_few = 0.936, "A majority is more than half."
    _expect(function, [0.6, 3], 0.648, hint, short, too_few)
    _expect(function, [0.3, 5], 0.16308, hint)
    _expect_all("majority_is_right", function, hint)


def margin(function):
    hint = "np.delete(counts, true_class) has the other classes' votes."
    all_others = 0, "Compare with the best other class: not with all others, nor with itself."
    in_votes = 2, "Divide by the number of votes."
    _expect(function, [array([3, 5, 2]), 1], 0.2, hint, all_others, in_votes)
    _expect(function, [array([6, 3, 1]), 2], -0.5, "If the vote is wrong, the margin is negative.")
    _expect_all(
        "margin", function, "Leave out the true class alone: another may have as many votes."
    )


def p_value(function):
    hint = "With n votes, a fair coin gives k heads with the chance comb(n, k) / 2**n."
    one_side = 7 / 64, "Either class could have led, so double it."
    exactly = 12 / 64, "Count the larger leads too."
    _expect(function, [5, 1], 7 / 32, hint, one_side, exactly)
    _expect(function, [6, 0], 1 / 32, hint)
    _expect(function, [3, 3], 1, "A tie is in both tails, but no chance is above 1.")
    _expect_all("p_value", function, hint)


def both_err(function):
    hint = "On one instance both err with the chance e squared."
    averaged_first = 0.16, "They are independent on each instance. Multiply first, then average."
    _expect(function, [array([0.0, 0.2, 1.0])], 1.04 / 3, hint, averaged_first)
    _expect(function, [array([0.5, 0.5])], 0.25, hint)
    _expect_all("both_err", function, hint)


def trees_needed(function):
    hint = "Try the sizes 1, 3, 5, ... in turn, up to 999."
    _expect(function, [0.8, 0.95], 7, hint)
    _expect(function, [0.99, 0.95], 1, "One tree may be enough.")
    _answer(function, [0.2, 0.95], "Below 1/2, the likelier class has the chance 1 - p.")
    _expect(function, [0.3, 0.9], 9, "Below 1/2, the likelier class has the chance 1 - p.")
    _expect_all("trees_needed", function, hint)


# Class 4


def member_alone(function):
    hint = 'Fit to X[rows] and y[rows], with rows from theta[t].stream("rows").'
    X, y = datasets.load_sonar()
    for seed, t in (7, 2), (0, 0), (3, 5), (8, 1):
        tree, theta = _answer(function, [X[t:], y[t:], Theta(seed), t]), Theta(seed)
        _require(hasattr(tree, "tree_"), "Return the tree, after you have fitted it.")
        _require(tree.theta_ == theta[t], "Give the tree its own share of θ, theta[t].")
        _require(tree.max_features_ == 7, 'The trees of a forest have max_features="sqrt".')
        member = RandomForestClassifier(t + 1, theta=theta).fit(X[t:], y[t:])[t]
        _require(tree.fingerprint() == member.fingerprint(), f"It learnt from other rows. {hint}")
    print("Right.")


def one_bag(function):
    hint = "Look for the edit that gives all members the same draw."
    theta = _answer(function, [Theta(7)])
    _require(isinstance(theta, Theta), "Return the edited copy of theta.")
    _require(theta.seed == 7, "Edit the theta that you are given.")

    def is_shared(source):
        return len({theta[t].stream(source).uniform() for t in range(5)}) == 1

    _require(is_shared("rows"), f"The trees still draw different rows. {hint}")
    _require(not is_shared("features"), "Now all trees have the same candidates. Leave those free.")
    print("Right.")


def disagreement(function):
    hint = "For members a and b it is np.mean(votes[a] != votes[b]). Average over the pairs."
    votes = array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 2, 1]])
    with_itself = 7 / 18, "A member and itself are no pair."
    agreement = 5 / 12, "That is how often they agree."
    _expect(function, [votes], 7 / 12, hint, with_itself, agreement)
    _expect_all("disagreement", function, "Divide by the number of pairs, and not of members.")


def _data(n_rows):
    X, y = datasets.make_moons(n_rows)
    y.flags.writeable = False  # as in a fit
    return SimpleNamespace(n_rows=n_rows, n_features=2, X=X, y=y, classes=array([0, 1]))


def half(randomizer):
    hint, data = "Shuffle all rows with the stream, and keep the first half.", _data(101)
    rows = _draw(randomizer.draw, "rows", lambda stream: (stream, data), hint)
    _require(rows.shape == (50,), f"Half of 101 rows are 50. {hint}")
    _require(len(set(rows)) == 50, f"A row came twice. {hint}")
    _require(set(rows) <= set(range(101)), "Return the numbers of rows, from 0 to n_rows - 1.")
    _require(rows.max() >= 50, f"The later rows never get their turn. {hint}")
    for n in range(4, 30):
        rows = _answer(randomizer.draw, [_stream("rows", n), _data(n)])
        is_half = len(set(rows) & set(range(n))) == len(rows) == n // 2
        _require(is_half, f"Of {n} rows you drew {_shown(rows)}, and not {n // 2} different ones.")
    print("Right.")


def flip(randomizer):
    hint, data = "Draw a uniform number for each row, and flip where it is below 0.2.", _data(4000)
    labels = _draw(randomizer.draw, "labels", lambda stream: (stream, data), hint)
    _require(labels.shape == (4000,) and set(labels) <= {0, 1}, "Return 0 or 1 for each row.")
    for k in 0, 1:
        share = np.mean(labels[data.y == k] != k)
        _require(abs(share - 0.2) < 0.04, f"You flipped {share:.0%} of class {k}. {hint}")
    print("Right.")
