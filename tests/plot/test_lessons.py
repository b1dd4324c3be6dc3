"""The pictures of one tree's splits and of a vote's diversity, against independent truths."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import ensembles
from ensembles import DecisionTreeClassifier, DecisionTreeRegressor, Votes, datasets, plot
from ensembles.plot._plane import region_tint
from tests.plot.looking import assert_fit_for_a_slide, pyplot

X, y = datasets.make_moons(90, noise=0.3)
PROBES = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (300, 2))


@pytest.fixture(autouse=True)
def plt():
    with pyplot() as plt:
        yield plt


def painted(ax, points):
    """The number of the one piece that holds each point."""
    inside = np.array([path.contains_points(points) for path in ax.collections[0].get_paths()])
    assert (inside.sum(axis=0) == 1).all()
    return inside.argmax(axis=0)


def assert_paints(ax, points, codes):
    colours = ax.collections[0].get_facecolor()[painted(ax, points), :3]
    np.testing.assert_allclose(colours, region_tint(codes))


@pytest.mark.parametrize("n_splits", [1, 2, 3, 6])
def test_a_partition_is_the_tree_that_stops_after_so_many_splits(n_splits):
    ax = plot.partition(DecisionTreeClassifier(random_state=0).fit(X, y), X, y, n_splits)
    small = DecisionTreeClassifier(max_leaf_nodes=n_splits + 1, random_state=0).fit(X, y)
    assert_paints(ax, PROBES, small.predict(PROBES))
    assert list(ax.collections[-1].get_linewidth()) == [0.9] * (n_splits - 1) + [2.6]


def test_a_rotated_member_cuts_aslant():
    member = ensembles.RotationForestClassifier(1, random_state=0).fit(X, y)[0]
    ax = plot.partition(member, X, y)
    assert_paints(ax, PROBES, member.predict(PROBES))
    assert (np.ptp(ax.collections[-1].get_segments(), axis=1) > 0).all()


def test_a_regression_is_shaded_by_its_means():
    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, X[:, 0] * X[:, 1])
    ax = plot.partition(tree, X, X[:, 0] * X[:, 1])
    means = ax.collections[0].get_array()[painted(ax, PROBES)]
    np.testing.assert_allclose(means, tree.predict(PROBES))


@pytest.mark.parametrize("options", [{}], ids=["in order"])
def test_categories_take_strips_and_missing_values_none(options):
    kinds, codes = np.array(["a", "b", "c", "d", "e"]), np.arange(len(X)) % 5
    table = {"kind": kinds[codes], "size": np.where(np.arange(len(X)) < 9, np.nan, X[:, 1])}
    labels = np.where(np.isnan(table["size"]), 2, (codes % 2) ^ (X[:, 1] > 0.9))
    tree = DecisionTreeClassifier(random_state=0, **options).fit(table, labels)
    codes = np.arange(len(PROBES)) % 5
    expected = tree.predict({"kind": kinds[codes], "size": 0.5 * PROBES[:, 1]})
    ax = plot.partition(tree, table, labels)
    assert_paints(ax, np.c_[codes + 0.3, 0.5 * PROBES[:, 1]], expected)
    assert [label.get_text() for label in ax.get_xticklabels()] == list(kinds)
    for path in "", "R":
        assert_fit_for_a_slide(plot.split_gains(tree, table, labels, path)[0].figure)
    assert_fit_for_a_slide(plot.tree(tree).figure)


def test_growth_goes_from_one_split_to_the_whole_tree():
    tree = DecisionTreeClassifier(random_state=0).fit(X, y)
    panels = plot.growth(tree, X, y)
    cuts = [len(ax.collections[-1].get_segments()) for ax in panels]
    assert cuts == [int(ax.get_title().split()[0]) for ax in panels]
    assert cuts[:3] == [1, 2, 3] and cuts == sorted(set(cuts))
    assert cuts[-1] == tree.get_n_leaves() - 1
    assert_fit_for_a_slide(panels[0].figure)
    (alone,) = plot.growth(DecisionTreeClassifier().fit(X, 0 * y), X)
    assert alone.get_title() == "0 splits: the whole tree"


def impurity(Y, weights, criterion):
    mean = np.average(Y, axis=0, weights=weights)
    if criterion == "poisson":
        return np.average(Y * np.log(Y / mean), axis=0, weights=weights).sum()
    if criterion == "absolute_error":
        return np.average(np.abs(Y - Y.T), axis=0, weights=weights).min()
    if criterion == "entropy":
        return -(mean[mean > 0] * np.log2(mean[mean > 0])).sum()
    return np.average((Y - mean) ** 2, axis=0, weights=weights).sum()


@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_gains_are_those_of_trying_every_threshold(criterion):
    gappy = np.where(np.arange(X.size).reshape(X.shape) % 11 == 0, np.nan, X)
    weights, target, Y = 1 + np.arange(len(y)) % 3 / 4, y, np.eye(2)[y]
    kind = ensembles.RandomForestClassifier
    if criterion not in ("gini", "entropy"):
        kind, target = ensembles.RandomForestRegressor, 1000 * np.abs(X.sum(axis=1)) + y
        Y = target[:, None]
    options = {"criterion": criterion, "max_features": 2, "min_samples_leaf": 3, "random_state": 1}
    member = kind(1, weighted_draws=False, **options).fit(gappy, target, weights)[0]
    node = member.explain(gappy, target, weights).nodes[1]
    panels = plot.split_gains(member, gappy, target, "L", sample_weight=weights)

    def gain(left):
        sides = node.rows[left], node.rows[~left]
        if min(map(len, sides)) < 3:
            return np.nan
        mass = [
            weights[r].sum() * impurity(Y[r], weights[r], criterion) for r in (node.rows, *sides)
        ]
        return (mass[0] - mass[1] - mass[2]) / weights[node.rows].sum()

    for candidate, ax in zip(node.candidates, panels, strict=True):
        gains, values, _ = ax.patches[0].get_data()
        x = gappy[node.rows, candidate.feature]
        np.testing.assert_array_equal(values, np.unique(x[~np.isnan(x)]))
        expected = [np.fmax(gain(x <= value), gain(~(x > value))) for value in values[:-1]]
        np.testing.assert_allclose(gains, expected, rtol=1e-6, atol=1e-9)
        (mark,) = ax.lines
        assert mark.get_xydata().tolist() == [[candidate.threshold, candidate.gain]]
        assert (mark.get_marker() == "*") == (candidate is node.winner)


def test_cuts_against_a_monotonic_constraint_have_no_gain():
    x, target = np.arange(6.0)[:, None], [9, 0, 1, 2, 3, 8]
    tree = ensembles.DecisionTreeRegressor(monotonic_cst=[1]).fit(x, target)
    (ax,) = plot.split_gains(tree, x, target)
    rises = [np.mean(target[:k]) <= np.mean(target[k:]) for k in range(1, 6)]
    assert np.isfinite(ax.patches[0].get_data()[0]).tolist() == rises


def test_of_many_candidates_the_best_are_shown():
    X, y = datasets.load_sonar()
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(X, y)
    panels = plot.split_gains(stump, X, y)
    best = sorted(one.gain for one in stump.explain(X, y).nodes[0].candidates)[-12:]
    assert sorted(ax.lines[0].get_ydata()[0] for ax in panels) == best
    assert_fit_for_a_slide(panels[0].figure)


def test_kappa_and_error_of_each_pair_where_both_voted():
    X, y = datasets.make_spirals(150, noise=0.2, n_classes=3)
    votes = ensembles.RandomForestClassifier(9, random_state=0).fit(X, y).oob_votes(X)
    expected = []
    for a, b in combinations(votes.codes[:6], 2):
        both = (a >= 0) & (b >= 0)
        errors = np.mean([a[both] != y[both], b[both] != y[both]])
        expected.append([cohen_kappa_score(a[both], b[both]), errors])
    ax = plot.kappa_error(votes, y, max_members=6)
    np.testing.assert_allclose(ax.collections[0].get_offsets(), expected, atol=1e-12)
    plot.kappa_error(Votes([[0, 0], [0, 0]], [0, 1]), [0, 1], label="_$clones$", ax=ax)
    assert ax.lines[1].get_xydata().tolist() == [[1, 0.5]] and len(ax.get_legend().texts) == 2
    assert_fit_for_a_slide(ax.figure)


def test_margins_are_the_true_class_s_lead():
    votes = Votes([[0, 0, 1, -1], [0, 1, 1, -1], [0, 2, 2, -1], [1, 2, -1, -1]], ["a", "b", "c"])
    ax = plot.margins(votes, ["a", "a", "b", "a"])
    expected = [[-1, 0], [-1 / 4, 1 / 3], [1 / 3, 2 / 3], [1 / 2, 1], [1, 1]]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)
    assert_fit_for_a_slide(ax.figure)


def test_bad_input_is_refused_before_a_figure_opens(plt):
    tree = DecisionTreeClassifier(max_depth=1).fit(X, y)
    wide = DecisionTreeClassifier().fit(np.c_[X, X], y)
    votes = Votes([[0, -1], [-1, 1]], [0, 1])
    for draw, message in [
        (lambda: plot.partition(ensembles.BaggingClassifier(), X, y), "one of our trees"),
        (lambda: plot.partition(wide, np.c_[X, X], y), "two features"),
        (lambda: plot.partition(tree, X, y, -1), "n_splits"),
        (lambda: plot.growth(tree, X, y, 3), "a list"),
        (lambda: plot.split_gains(tree, X, y, "left"), "L and R"),
        (lambda: plot.split_gains(tree, X, y, "LR"), "'L' is a leaf"),
        (lambda: plot.split_gains(tree, X + 1, y), "X"),
        (lambda: plot.kappa_error(votes, [0, 1]), "same instance"),
        (lambda: plot.margins(votes, [0, 7]), "classes"),
        (lambda: plot.margins(tree, y), "must be Votes"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            draw()
    assert not plt.get_fignums()
