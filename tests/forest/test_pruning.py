"""Cost-complexity pruning, against all subtrees and against scikit-learn."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import tree as peer

import ensembles as en
from tests.trees.brute_force import loss, nodes_of

KINDS = {
    "gini": en.DecisionTreeClassifier,
    "entropy": en.DecisionTreeClassifier,
    "squared_error": en.DecisionTreeRegressor,
    "absolute_error": en.DecisionTreeRegressor,
    "poisson": en.DecisionTreeRegressor,
}


def subtrees(arrays, node=0):
    """The leaves of each tree that pruning could leave."""
    yield (node,)
    if arrays.children_left[node] >= 0:
        children = arrays.children_left[node], arrays.children_right[node]
        for left, right in itertools.product(*(subtrees(arrays, child) for child in children)):
            yield left + right


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from(list(KINDS)), st.sampled_from([None, [0]]))
def test_it_leaves_the_smallest_subtree_of_least_cost(seed, criterion, as_sets):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(6, size=(40, 3)).astype(float), rng.integers(1, 4, 40)
    X[rng.random(X.shape) < 0.1], w = np.nan, rng.choice([1, rng.uniform(0.5, 2)], 40)
    tree = KINDS[criterion](criterion=criterion, max_depth=4, categorical_features=as_sets)
    tree.set_params(random_state=seed).fit(X, y, w)
    rows = {node: rows for node, rows, _ in nodes_of(tree, X)}
    risk = {node: loss(criterion, y[some], w[some]) / w.sum() for node, some in rows.items()}
    risks = {leaves: sum(map(risk.get, leaves)) for leaves in subtrees(tree.tree_)}
    values, path = tree.tree_.value, tree.cost_complexity_pruning_path(X, y, w)

    # At an alpha of the path, its branch goes. So do all others that tie with it.
    for alpha in [*path.ccp_alphas[path.ccp_alphas > 1e-9], *rng.uniform(0, 0.05, 2)]:
        costs = {leaves: total + alpha * len(leaves) for leaves, total in risks.items()}
        least = min(costs.values())
        best = min((leaves for leaves, cost in costs.items() if cost < least + 1e-12), key=len)
        arrays = tree.set_params(ccp_alpha=alpha).fit(X, y, w).tree_
        assert tree.get_n_leaves() == len(best)
        for leaf in best:
            (own,) = set(tree.apply(X[rows[leaf]]))
            np.testing.assert_allclose(arrays.value[own], values[leaf], atol=1e-12)
        step = np.searchsorted(path.ccp_alphas, alpha + 1e-12) - 1
        assert path.impurities[step] == pytest.approx(risks[best], abs=1e-12)
    assert tree.set_params(ccp_alpha=path.ccp_alphas[-1] + 1e-9).fit(X, y, w).get_n_leaves() == 1


@pytest.mark.parametrize("criterion", KINDS)
def test_the_path_and_the_trees_are_scikit_learns(criterion):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(300, 3)).astype(np.float32), rng.uniform(0.5, 2, 300)
    y, kind = rng.gamma(np.exp(X[:, 0]) + np.abs(X[:, 1])), KINDS[criterion]
    y = np.digitize(y, [1, 2]) if kind is en.DecisionTreeClassifier else y
    options = {"criterion": criterion, "min_samples_leaf": 12}
    trees = kind(**options), getattr(peer, kind.__name__)(**options)
    ours, theirs = (tree.cost_complexity_pruning_path(X, y, w) for tree in trees)
    assert len(ours.ccp_alphas) > 10 and not hasattr(trees[0], "tree_")
    mine, others = ours.ccp_alphas > 1e-12, theirs.ccp_alphas > 1e-12  # it also splits pure nodes
    np.testing.assert_allclose(ours.ccp_alphas[mine], theirs.ccp_alphas[others])
    np.testing.assert_allclose(ours["impurities"][mine], theirs["impurities"][others])
    for alpha in (ours.ccp_alphas[1:] + ours.ccp_alphas[:-1])[::3] / 2:
        found, expected = (tree.set_params(ccp_alpha=alpha).fit(X, y, w) for tree in trees)
        np.testing.assert_allclose(found.predict(X), expected.predict(X))
        np.testing.assert_allclose(found.feature_importances_, expected.feature_importances_)


def test_a_forest_prunes_each_member_as_if_it_were_alone():
    X, y = en.datasets.load_sonar()
    forest = en.RandomForestClassifier(6, ccp_alpha=0.02, random_state=0).fit(X, y)
    full = en.RandomForestClassifier(6, random_state=0).fit(X, y)
    for t, member in enumerate(forest):
        rows = member.draws.rows
        alone = en.DecisionTreeClassifier(max_features="sqrt", ccp_alpha=0.02, theta=member.theta_)
        np.testing.assert_allclose(
            alone.fit(X[rows], y[rows]).predict_proba(X), member.predict_proba(X)
        )
        assert 1 < member.get_n_leaves() < full[t].get_n_leaves()


@pytest.mark.parametrize("alpha", [-0.1, np.nan, "0.1", None])
def test_a_bad_alpha_is_named(alpha):
    with pytest.raises((TypeError, ValueError), match="ccp_alpha"):
        en.DecisionTreeRegressor(ccp_alpha=alpha).fit([[0], [1]], [0, 1])
