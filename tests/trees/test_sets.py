"""Categories as sets, against all subsets; and the guard for levels with few rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import ensembles as en
from ensembles.engine import tuned
from ensembles.trees import special
from tests.engines import bits_of, on_both_engines
from tests.trees.brute_force import loss, nodes_of, split_loss, subsets


def table(rng, n_levels, n_rows):
    x = rng.integers(n_levels, size=n_rows).astype(float)
    x[rng.random(n_rows) < rng.choice([0, 0.15])] = np.nan
    return x, rng.uniform(0.1, 3, n_rows) if rng.random() < 0.5 else np.ones(n_rows)


def tree_for(criterion, **options):
    for_classes = criterion in ("gini", "entropy")
    kind = en.DecisionTreeClassifier if for_classes else en.DecisionTreeRegressor
    return kind(criterion=criterion, categorical_features=[0], **options)


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from(["gini", "entropy", "squared_error", "poisson"]))
def test_for_a_number_or_two_classes_every_node_takes_the_best_subset(seed, criterion):
    rng = np.random.default_rng(seed)
    x, w = table(rng, rng.integers(2, 7), 40)
    y = rng.integers(2, size=40) if criterion in ("gini", "entropy") else rng.exponential(size=40)
    tree = tree_for(criterion, min_samples_level=0).fit(x[:, None], y, w)
    for _, rows, goes_left in nodes_of(tree, x[:, None]):
        here = criterion, y[rows], w[rows]
        best = min((split_loss(*here, side) for side in subsets(x[rows])), default=loss(*here))
        found = loss(*here) if goes_left is None else split_loss(*here, goes_left)
        assert found == pytest.approx(best, abs=1e-9)


def test_for_more_classes_the_set_is_nearly_the_best():
    shares = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, w = table(rng, 7, 200)
        chances = rng.dirichlet(np.ones(5), 8)[np.nan_to_num(x, nan=7).astype(int)]
        y = rng.multinomial(1, chances).argmax(axis=1)
        stump = tree_for("gini", max_depth=1).fit(x[:, None], y, w)
        found = split_loss("gini", y, w, next(nodes_of(stump, x[:, None]))[2])
        best = min(split_loss("gini", y, w, side) for side in subsets(x))
        shares.append((loss("gini", y, w) - found) / (loss("gini", y, w) - best))
    assert min(shares) > 0.85 and np.mean(shares) > 0.98


def test_each_node_orders_the_levels_anew(engine):
    """Over all rows the levels have equal means, so no single order would do."""
    X = pd.DataFrame({"letter": list("abcd" * 2), "side": [0] * 4 + [1] * 4})
    y = [1, 0, 1, 0, 10, 11, 10, 11]
    tree = en.DecisionTreeRegressor(max_depth=2, min_samples_level=0)
    assert tree.fit(X, y).predict(X).tolist() == y


def test_a_member_learns_nothing_from_the_rows_that_it_left_out():
    rng = np.random.default_rng(0)
    X, y = rng.integers(50, size=(400, 1)), rng.normal(size=400)
    forest = en.RandomForestRegressor(1, categorical_features=[0], random_state=0)
    before, is_out = forest.fit(X, y).predict(X), forest.bag_counts()[0] == 0
    np.testing.assert_array_equal(forest.fit(X, np.where(is_out, 100 * -y, y)).predict(X), before)


@pytest.mark.parametrize("heavy", "ab")
def test_a_level_that_the_node_never_saw_joins_the_heavier_side(heavy, engine):
    X = pd.DataFrame({"letter": list("abc"), "side": [0, 0, 1]})
    y, weights = [0, 1, 100], np.where(X.letter == heavy, 2, 1)
    tree = en.DecisionTreeRegressor(categorical_features=["letter"])
    tree.set_params(theta=en.Theta(0).replace(0, path="", feature=1, threshold=0.5))
    tree.fit(X, y, weights)
    with pytest.warns(UserWarning, match="letter"):
        found = tree.predict(pd.DataFrame({"letter": ["c", "new", "new", None], "side": 0}))
    assert found.tolist() == ["ab".index(heavy)] * 4


def test_an_ordered_category_keeps_its_declared_order():
    order = ["small", "medium", "large"]
    X = pd.DataFrame({"size": pd.Categorical(order, order, ordered=True)})
    stump = en.DecisionTreeRegressor(max_depth=1, min_samples_level=0)
    assert stump.fit(X, [0, 10, 2]).predict(X).tolist() == [0, 6, 6]
    assert stump.categories_ == [order]
    X["size"] = X["size"].cat.as_unordered()
    assert stump.fit(X, [0, 10, 2]).predict(X).tolist() == [1, 10, 1]


def test_extra_trees_draw_any_set_and_ignore_the_target():
    """Levels are alike, so sets of one size are equally likely: false alarms once in 1,000."""
    X, options = np.arange(5)[:, None], {"max_depth": 1, "categorical_features": [0]}
    forest = en.ExtraTreesRegressor(600, random_state=0, **options)
    leaves = forest.fit(X, np.arange(5)).apply(X)
    np.testing.assert_array_equal(forest.fit(X, [3, 0, 9, 1, 1]).apply(X), leaves)

    def pvalue(leaves):
        masks = 2 ** np.arange(5) @ (leaves == 1)
        pairs = [mask for mask in range(32) if mask.bit_count() == 2]
        return chisquare(np.bincount(masks, minlength=32)[pairs]).pvalue

    assert pvalue(leaves) > 0.001
    assert pvalue(forest.set_params(categorical_features=None).fit(X, X[:, 0]).apply(X)) < 0.001


def with_many_levels(effect):
    """600 levels of three rows each on average, beside a number that matters."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(600, size=3600), rng.normal(size=3600)])
    y = effect * rng.normal(size=600)[X[:, 0].astype(int)] + X[:, 1] + rng.normal(size=3600)
    return X[:1800], y[:1800], X[1800:], y[1800:]


@pytest.mark.filterwarnings("ignore:.*categor")
@pytest.mark.parametrize("effect", [0, 4])
def test_rare_levels_are_used_only_if_they_differ_by_more_than_noise(effect, monkeypatch):
    X, y, X_new, y_new = with_many_levels(effect)

    def error(columns, **options):
        forest = en.RandomForestRegressor(
            20, max_depth=5, min_samples_level=0, random_state=0, **options
        )
        return np.mean((forest.fit(X[:, columns], y).predict(X_new[:, columns]) - y_new) ** 2)

    guarded, without = error([0, 1], categorical_features=[0]), error([1])
    monkeypatch.setattr(special, "FEW_ROWS", 0)
    unguarded = error([0, 1], categorical_features=[0])
    better, worse = (unguarded, without) if effect else (without, unguarded)
    assert guarded - better < (worse - better) / 5


def test_a_column_of_ids_is_never_split(engine):
    X, y = np.arange(300)[:, None], np.arange(300) % 2
    forest = en.RandomForestClassifier(3, categorical_features=[0], random_state=0).fit(X, y)
    assert [member.get_n_leaves() for member in forest] == [1, 1, 1]


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from(["gini", "entropy", "squared_error", "poisson"]))
def test_the_engines_agree_on_many_levels(seed, criterion):
    rng = np.random.default_rng(seed)
    x, w = table(rng, 70, 300)
    effects = rng.choice([0, 1, 3]) * rng.normal(size=71)[np.nan_to_num(x, nan=70).astype(int)]
    y = np.abs(effects[:, None] + rng.normal(size=(300, rng.choice([1, 2]))))
    y = np.minimum(y, rng.choice([1, 9])).astype(int) if criterion in ("gini", "entropy") else y
    tree = tree_for(criterion, max_depth=3, min_samples_leaf=rng.choice([1, 4]), random_state=0)
    y = y.squeeze()
    in_numpy, on_kernels = on_both_engines(lambda: bits_of(tree.fit(x[:, None], y, w)))
    assert in_numpy == on_kernels


def test_more_levels_than_the_table_holds_give_the_same_tree(monkeypatch):
    X, y, *_ = with_many_levels(2)
    tree = tree_for("gini", random_state=0)
    whole = bits_of(tree.fit(X, y.astype(int)))
    monkeypatch.setattr(tuned, "_TABLE_CELLS", 1000)
    assert bits_of(tree.fit(X, y.astype(int))) == whole
