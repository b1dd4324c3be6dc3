"""Honest trees: one half of a member's rows chooses the splits, and the other fills the leaves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy

import ensembles as en
import stats
from tests.engines import bits_of, on_both_engines

FORESTS = {
    "squared_error": en.RandomForestRegressor,
    "poisson": en.ExtraTreesRegressor,
    "gini": en.RandomForestClassifier,
    "entropy": en.ExtraTreesClassifier,
}


def table(n_rows=90, n_towns=6):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, 2)).round(1), columns=["a", "b"])
    X = X.mask(random.random(X.shape) < 0.1)
    X["town"] = [f"t{k}" for k in random.integers(n_towns, size=n_rows)]
    return X, random.poisson(2 + (X.a > 0)).astype(float)


def honest(criterion="squared_error", **options):
    return FORESTS[criterion](3, criterion=criterion, honest=True, random_state=0, **options)


def splits_of(member):
    tree = member.tree_
    sets = [tuple(tree.left_levels(node)) for node in range(tree.node_count)]
    return tree.children_left.tolist(), tree.feature.tolist(), tree.threshold.tobytes(), sets


@pytest.mark.parametrize("criterion", FORESTS)
def test_the_targets_of_the_leaf_rows_change_no_split(criterion):
    X, y = table(n_towns=14)
    member = honest(criterion).fit(X, y)[1]
    fills = np.isin(np.arange(len(y)), member.draws.leaf_rows)
    changed = honest(criterion).fit(X, np.where(fills, y[::-1], y))[1]
    assert splits_of(changed) == splits_of(member) and member.get_n_leaves() > 5
    assert changed.fingerprint() != member.fingerprint()
    assert splits_of(honest(criterion).fit(X, np.where(fills, y, y[::-1]))[1]) != splits_of(member)


@pytest.mark.parametrize("criterion", FORESTS)
def test_each_node_describes_the_leaf_rows_that_reach_it(criterion):
    X, y = table()
    weights = np.random.default_rng(1).integers(4, size=len(y)) / 3
    for member in honest(criterion, weighted_draws=False).fit(X, y, weights):
        rows, tree = member.draws.leaf_rows, member.tree_
        rows = rows[weights[rows] > 0]
        for node, passes in enumerate(member.decision_path(X.iloc[rows]).toarray().T):
            own, w = y[rows[passes > 0]], weights[rows[passes > 0]]
            assert len(own) == tree.n_node_samples[node] > 0
            mean, shares = w @ own / w.sum(), w @ (own[:, None] == np.unique(y)) / w.sum()
            value, impurity = {
                "squared_error": (mean, w @ (own - mean) ** 2 / w.sum()),
                "poisson": (mean, w @ xlogy(own, own) / w.sum() - xlogy(mean, mean)),
                "gini": (shares, 1 - shares @ shares),
                "entropy": (shares, -xlogy(shares, shares).sum() / np.log(2)),
            }[criterion]
            assert_allclose(tree.value[node].ravel(), value, atol=1e-12)
            assert_allclose(tree.impurity[node], impurity, atol=1e-12)
            assert_allclose(tree.weighted_n_node_samples[node], w.sum())


def test_pruning_keeps_together_just_the_leaf_rows_of_one_grown_leaf():
    X, y = table()
    member = honest(bootstrap=False, max_samples=0.8).fit(X, y)[0]
    fills = member.draws.leaf_rows
    chooses = np.setdiff1d(member.draws.rows, fills)
    assert len(fills) == len(chooses) == 36
    grown = en.DecisionTreeRegressor(theta=member.theta).fit(X, y, np.isin(X.index, chooses))
    before, after = grown.apply(X.iloc[fills]), member.apply(X.iloc[fills])
    assert_array_equal(before[:, None] == before, after[:, None] == after)
    assert member.get_n_leaves() == len(set(before)) < grown.get_n_leaves()


@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize("group_size", [1, 5])
def test_copies_and_groups_stay_in_one_half(bootstrap, group_size):
    X, y = table()
    units = np.arange(len(y)) // group_size
    for member in honest(bootstrap=bootstrap).fit(X, y, groups=units if group_size > 1 else None):
        rows, fills = member.draws.rows, member.draws.leaf_rows
        assert_array_equal(rows[np.isin(units[rows], units[fills])], fills)
        assert len(set(units[fills])) == (len(set(units[rows])) + 1) // 2
        assert member.tree_.n_node_samples[0] == len(fills)


def test_engines_threads_and_sizes_agree():
    X, y = table(n_towns=14)
    in_numpy, on_kernels = on_both_engines(lambda: bits_of(honest(n_jobs=2).fit(X, y)[:1]))
    assert in_numpy == on_kernels == bits_of(honest().set_params(n_estimators=1).fit(X, y))


def test_a_bag_of_one_row_answers_that_row():
    X, y = table()
    for member in honest(max_samples=1).fit(X, y):
        assert member.predict(X[:1]) == y[member.draws.rows]


def test_the_halves_are_a_source_of_theta():
    X, y = table()
    plain, redrawn = (
        en.RandomForestRegressor(1, honest=True, theta=theta).fit(X, y)[0]
        for theta in (en.Theta(0), en.Theta(0).redraw("halves", seed=1))
    )
    assert_array_equal(plain.draws.rows, redrawn.draws.rows)
    assert set(plain.draws.leaf_rows) != set(redrawn.draws.leaf_rows)
    found = plain.explain(X, y, max_depth=None)
    assert len(found.nodes) == plain.tree_.node_count and "fill the leaves" in str(found)
    assert not set(found.nodes[0].rows) & set(found.leaf_rows)


def test_medians_are_refused():
    with pytest.raises(ValueError, match="honest leaves answer means"):
        en.RandomForestRegressor(honest=True, criterion="absolute_error").fit(*table())


def test_intervals_cover_a_flat_truth():
    """Over 12 tables the coverage has a standard error near 0.02, so 0.88 is about three below."""
    random, gaps = np.random.default_rng(0), []
    for seed in range(12):
        X, queries = random.random((200, 3)), random.random((40, 3))
        options = {"bootstrap": False, "max_samples": 0.5, "min_samples_leaf": 5}
        forest = en.RandomForestRegressor(1000, honest=True, random_state=seed, **options)
        forest.fit(X, random.normal(size=len(X)))
        found = stats.sampling_error(
            forest.predictions(queries), forest.bag_counts(), method="infinitesimal", replace=False
        )
        gaps.append(abs(found.prediction) / found.standard_error)
    assert np.mean(np.array(gaps) <= 1.96) > 0.88 > np.mean(np.array(gaps) <= 1)
