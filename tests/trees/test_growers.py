"""The tuned grower equals the plain one, and both find the split that brute force finds."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles
from ensembles import PlainGrower, Theta
from ensembles.engine import tuned
from tests.engines import bits_of, on_both_engines


@st.composite
def tables(draw, sizes=(1, 2, 3, 6, 12, 24, 25, 33, 70, 200)):
    """(generator, X, whole weights), with ties, constant columns and missing cells."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.sampled_from(sizes)), draw(st.sampled_from([1, 2, 3, 8, 9, 19]))
    X = np.column_stack(
        [rng.integers(k, size=n) / 3 - 1 for k in rng.choice([1, 2, 5, 40, 10**6], d)]
    )
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0, 0.1, 0.6]))] = np.nan
    weights = rng.integers(4, size=n) if draw(st.booleans()) else np.ones(n, int)
    weights[0] = 1
    return rng, X, weights


limits = st.fixed_dictionaries(
    {"splitter": st.sampled_from(["best", "best", "random"])},
    optional={
        "max_depth": st.integers(1, 5),
        "min_samples_split": st.integers(2, 9),
        "min_samples_leaf": st.integers(1, 5),
        "min_weight_fraction_leaf": st.sampled_from([0.03, 0.2]),
        "max_leaf_nodes": st.integers(2, 25),
        "min_impurity_decrease": st.sampled_from([0.00123, 0.0234]),
    },
)


def one_hot(y):
    columns = y.reshape(len(y), -1).T
    return np.hstack([column[:, None] == np.unique(column) for column in columns]).astype(float)


def assert_same_tree(tree, root):
    arrays, pairs = tree.tree_, [(0, root)]
    while pairs:
        at, node = pairs.pop()
        assert arrays.n_node_samples[at] == len(node.rows), node.path
        assert (arrays.children_left[at] >= 0) == bool(node.children), node.path
        value = np.concatenate(
            [v[:k] for v, k in zip(arrays.value[at], arrays.n_classes, strict=True)]
        )
        np.testing.assert_allclose(value, node.value, atol=1e-12)
        if node.children:
            split = node.split
            found = arrays.feature[at], arrays.threshold[at], arrays.missing_go_to_left[at]
            assert found == (split.feature, split.threshold, split.missing_left), node.path
            sides = arrays.children_left[at], arrays.children_right[at]
            pairs += zip(sides, node.children, strict=True)


@settings(max_examples=300)
@given(tables(), limits, st.sampled_from([2, 2, 3, 12]), st.sampled_from([1, 1, 2]))
def test_gini_trees_are_equal_node_for_node(table, limits, n_classes, n_outputs):
    rng, X, weights = table
    y = rng.integers(n_classes, size=(len(X), n_outputs))
    limits |= {"max_features": int(rng.integers(X.shape[1])) + 1}
    theta = Theta(int(rng.integers(99)))[int(rng.integers(99))]
    tree = ensembles.DecisionTreeClassifier(theta=theta, **limits).fit(X, y, weights)
    root = PlainGrower(X, one_hot(y), theta, weights, n_outputs=n_outputs, **limits).grow()
    assert_same_tree(tree, root)
    shares = tree.predict_proba(X)
    np.testing.assert_array_equal(np.hstack(shares) if n_outputs > 1 else shares, root.predict(X))


@settings(max_examples=100)
@given(tables(), limits, st.sampled_from([1, 1, 3]))
def test_regression_trees_are_equal_on_whole_targets(table, limits, n_outputs):
    rng, X, weights = table
    y = rng.integers(9, size=(len(X), n_outputs))
    limits |= {"max_features": int(rng.integers(X.shape[1])) + 1}
    tree = ensembles.DecisionTreeRegressor(theta=Theta(1), **limits).fit(X, y, weights)
    plain = PlainGrower(X, y, Theta(1)[0], weights, "squared_error", n_outputs=n_outputs, **limits)
    assert_same_tree(tree, plain.grow())


@settings(max_examples=100)
@given(tables(), st.sampled_from(["gini", "entropy", "squared_error"]), st.booleans())
def test_any_weights_and_criterion_give_equal_gains(table, criterion, random):
    rng, X, _ = table
    weights, is_regression = rng.random(len(X)) + 0.01, criterion == "squared_error"
    y = rng.normal(size=len(X)) if is_regression else rng.integers(3, size=len(X))
    params = {"criterion": criterion, "splitter": "random" if random else "best", "max_features": 1}
    kind = ensembles.DecisionTreeRegressor if is_regression else ensembles.DecisionTreeClassifier
    arrays = kind(theta=Theta(2), **params).fit(X, y, weights).tree_
    plain = PlainGrower(X, y if is_regression else one_hot(y), Theta(2)[0], weights, **params)
    mass = arrays.weighted_n_node_samples * arrays.impurity
    waiting = [(0, "", np.arange(len(X)))]
    while waiting:  # the plain grower judges each node of the tuned tree
        at, path, rows = waiting.pop()
        split, left = plain.node(path, rows).split, arrays.children_left[at]
        assert (split is None) == (left < 0)
        if split:
            assert mass[at] - mass[left] - mass[left + 1] == pytest.approx(split.gain, abs=1e-9)
            x = X[rows, arrays.feature[at]]
            goes = np.where(np.isnan(x), arrays.missing_go_to_left[at], x <= arrays.threshold[at])
            waiting += [(left, path + "L", rows[goes]), (left + 1, path + "R", rows[~goes])]


def weighted_impurity(y, weights, criterion):
    total = sum(weights)
    if criterion == "squared_error":
        mean = Fraction(sum(w * v for w, v in zip(weights, y, strict=True)), total)
        return sum(w * (v - mean) ** 2 for w, v in zip(weights, y, strict=True))
    sizes = [sum(w for w, v in zip(weights, y, strict=True) if v == k) for k in set(y)]
    if criterion == "gini":
        return total - Fraction(sum(size**2 for size in sizes), total)
    return -sum(size * math.log2(size / total) for size in sizes)


@settings(max_examples=80)
@given(
    tables((2, 5, 12, 30, 45)),
    st.sampled_from(["gini", "entropy", "squared_error"]),
    st.integers(1, 3),
)
def test_both_growers_find_the_best_of_all_splits(table, criterion, min_leaf):
    rng, X, weights = table
    X, weights, y = X[:, :3], weights + 1, rng.integers(3, size=len(X))

    def cost(left):
        return sum(
            weighted_impurity(y[s].tolist(), weights[s].tolist(), criterion) for s in (left, ~left)
        )

    costs = [
        cost(left)
        for x in X.T
        for cut in {-np.inf, *x[~np.isnan(x)]}
        for left in (x <= cut, (x <= cut) | np.isnan(x))
        if min_leaf <= left.sum() <= len(x) - min_leaf
    ]
    is_regression = criterion == "squared_error"
    params = {"criterion": criterion, "min_samples_leaf": min_leaf, "max_depth": 1}
    kind = ensembles.DecisionTreeRegressor if is_regression else ensembles.DecisionTreeClassifier
    leaves = kind(random_state=0, **params).fit(X, y, weights).apply(X)
    root = PlainGrower(X, y if is_regression else one_hot(y), Theta(0)[0], weights, **params).grow()
    if not costs or len(set(y)) == 1:
        assert not leaves.any() and not root.children
    else:
        assert float(cost(leaves == 1)) == pytest.approx(float(min(costs)), abs=1e-11)
        assert float(cost(root.split.goes_left(X))) == pytest.approx(float(min(costs)), abs=1e-11)


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize(("n_classes", "min_leaf"), [(2, 1), (2, 7), (5, 1)])
def test_a_large_forest_member_equals_the_plain_tree_on_its_resample(n_classes, min_leaf, missing):
    # So many rows that small nodes have sparse ranks, which takes several rounds of binning.
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 5))
    X[:, 4] = X[:, 4].round(2)
    y = np.digitize(X[:, 0] + 0.05 * rng.normal(size=len(X)), np.linspace(-1, 1, n_classes - 1))
    X[rng.random(X.shape) < missing] = np.nan
    limits = {"max_features": 2, "min_samples_leaf": min_leaf, "max_depth": 14}
    member = ensembles.RandomForestClassifier(2, random_state=3, **limits).fit(X, y)[1]
    rows = member.draws.rows
    assert_same_tree(member, PlainGrower(X[rows], one_hot(y)[rows], member.theta, **limits).grow())


@pytest.mark.parametrize("min_leaf", [1, 20])
@pytest.mark.parametrize("seed", range(4))
def test_columns_with_one_very_common_value_among_many(seed, min_leaf):
    # That value is the lowest, one in the middle, or the highest, with good cuts close by.
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(3000, 3))
    X = np.column_stack([Z[:, 0].clip(0.5), Z[:, 1] * (abs(Z[:, 1]) > 1), Z[:, 2].clip(None, 0)])
    signal = (X[:, 0] > 0.52) * 1.0 + (X[:, 1] < 0) - (X[:, 1] > 1.02) + (X[:, 2] > -0.02)
    y = signal + 0.5 * rng.normal(size=len(X)) > 0.8
    limits = {"max_features": 2, "min_samples_leaf": min_leaf, "max_depth": 9}
    tree = ensembles.DecisionTreeClassifier(theta=Theta(seed), **limits).fit(X, y)
    assert_same_tree(tree, PlainGrower(X, one_hot(y), Theta(seed)[0], **limits).grow())


@pytest.mark.parametrize("target", ["smooth", "noise", "outliers", "steps"])
@pytest.mark.parametrize("spread", [None, 1, 300])
@pytest.mark.parametrize("limits", [{}, {"min_weight_fraction_leaf": 0.02}])
def test_no_cut_that_a_large_regression_node_rules_out_could_have_won(target, spread, limits):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(3000, 4)), rng.normal(size=3000)
    X[:, 3] = X[:, 3].clip(0.3)
    y = {
        "smooth": np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + X[:, 3] + 1e9,
        "noise": noise,
        "outliers": noise**9,
        "steps": np.floor(2 * X[:, 0]) % 2,  # several cuts, far apart, are nearly as good
    }[target]
    weights = spread and 10 ** rng.uniform(-spread, 0, len(X))
    tree = ensembles.DecisionTreeRegressor(max_depth=7, random_state=0, **limits)
    in_numpy, on_kernels = on_both_engines(lambda: bits_of(tree.fit(X, y, weights)))
    assert in_numpy == on_kernels


@pytest.mark.parametrize("n_values", [9, 2000])
def test_values_that_differ_in_their_last_bits_keep_their_order(n_values):
    rng = np.random.default_rng(0)
    steps, signs = rng.integers(n_values, size=(2000, 3)), rng.choice([-1.0, 1.0], (2000, 3))
    X = signs * (np.array([0.0, 1.0, 1e300]).view(np.int64) + steps).view(float)
    X[::50, 2] = np.nan
    tree = ensembles.DecisionTreeClassifier(max_depth=6, random_state=0)
    y = rng.integers(2, size=len(X))
    in_numpy, on_kernels = on_both_engines(lambda: bits_of(tree.fit(X, y)))
    assert in_numpy == on_kernels


def test_a_table_too_small_for_all_bins_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 3)), rng.integers(40, size=1500)
    tree = ensembles.DecisionTreeClassifier(min_samples_leaf=2, random_state=0)
    roomy = tree.fit(X, y).fingerprint()
    monkeypatch.setattr(tuned, "_TABLE_CELLS", 0)
    assert tree.fit(X, y).fingerprint() == roomy


class Misclassification(PlainGrower):
    def purity(self, side):
        return side[:, 2:].max(axis=1)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "mine"])
@pytest.mark.parametrize("weight", [None, 0.3])
def test_a_subclass_gets_its_own_purity(criterion, weight):
    # Gini prefers the first feature, which has a pure side; the second makes fewer errors.
    y, row = np.repeat([0, 1], 20), np.arange(40)
    X = np.column_stack([row < 10, np.isin(row, [*range(15), *range(20, 24)])])
    assert PlainGrower(X, one_hot(y), Theta(0)[0]).grow().split.feature == 0
    weights = None if weight is None else np.full(40, weight)
    split = Misclassification(X, one_hot(y), Theta(0)[0], weights, criterion).grow().split
    assert (split.feature, split.gain) == (1, pytest.approx(11 * (weight or 1)))


def test_the_plain_grower_knows_its_criteria():
    X, y = np.arange(6.0)[:, None], one_hot(np.array([0, 0, 1, 0, 1, 1]))
    assert PlainGrower(X, y, Theta(0)[0], criterion="log_loss").grow().impurity == 1
    with pytest.raises(ValueError, match="criterion must be one of"):
        PlainGrower(X, y, Theta(0)[0], criterion="gain").grow()
