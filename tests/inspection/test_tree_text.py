"""Sets, constraints, pruning and the criteria for numbers, in `explain` and in a tree's text."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles as en
from tests.trees.brute_force import loss, split_loss

parts = st.fixed_dictionaries(
    {"criterion": st.sampled_from(["gini", "poisson", "absolute_error", "friedman_mse"])},
    optional={
        "categorical_features": st.just([0, 1]),
        "monotonic_cst": st.just([0, 0, 1]),
        "ccp_alpha": st.just(0.02),
    },
)


@settings(max_examples=50)
@given(st.integers(0, 2**32), parts, st.booleans())
def test_explain_gives_the_fitted_splits_and_their_true_gains(seed, parts, is_extra):
    rng, criterion = np.random.default_rng(seed), parts["criterion"]
    X = rng.integers([3, 6, 20], size=(30, 3)).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    y, w = rng.integers(1, 3 if criterion == "gini" else 6, 30), rng.uniform(0.5, 2, 30)
    method = "ExtraTrees" if is_extra else "RandomForest"
    kind = getattr(en, method + ("Classifier" if criterion == "gini" else "Regressor"))
    member = kind(
        2, bootstrap=True, max_features=2, random_state=seed, weighted_draws=False, **parts
    ).fit(X, y, w)[1]
    found, arrays, codes = member.explain(X, y, w, max_depth=None), member.tree_, member.encode(X)

    assert sorted(node.index for node in found.nodes) == list(range(arrays.node_count))
    for node in found.nodes:
        here, weight = (criterion, y[node.rows], w[node.rows]), w[node.rows].sum()
        assert len(node.rows) == arrays.n_node_samples[node.index]
        assert node.impurity * weight == pytest.approx(loss(*here), abs=1e-9)
        for one in (one for one in node.candidates if not np.isnan(one.gain)):
            x = codes[node.rows, one.feature]
            is_left = np.isin(x, one.levels) | (x <= one.threshold)
            after = split_loss(*here, np.where(np.isnan(x), one.missing_left, is_left))
            assert one.gain * weight == pytest.approx(loss(*here) - after, abs=1e-9)
        if node.winner:
            assert node.winner.levels == tuple(arrays.left_levels(node.index))
            assert node.winner.test in str(found)
        elif criterion != "gini":
            assert node.answer.endswith(f" {arrays.value[node.index, 0, 0]:.4g}")


FRAME = pd.DataFrame({"colour": ["red", "green", "blue", "white", "green", "green"]})


def test_a_set_is_printed_by_its_names():
    y = [1, 5, 1, 5, 5, 5]
    tree = en.DecisionTreeRegressor(min_samples_level=0).fit(FRAME, y)
    assert tree.to_text().splitlines() == [
        "colour in {'blue', 'red'}: 1 (2 rows)",
        "colour not in {'blue', 'red'} or missing: 5 (4 rows)",
    ]
    assert "colour in {'blue', 'red'}" in str(tree.explain(FRAME, y))


@pytest.mark.parametrize(
    ("options", "y", "leaves", "word"),
    [
        ({"criterion": "absolute_error", "max_depth": 1}, [0, 1, 3, 50, 51, 90], [1, 51], "median"),
        ({"ccp_alpha": 9}, [0, 1, 2, 50, 51, 52], [1, 51], "ccp_alpha"),
        ({"monotonic_cst": [1]}, [3, 2, 1, 52, 51, 50], [2, 51], "monotonic_cst"),
    ],
)
def test_leaves_are_printed_as_they_answer(options, y, leaves, word):
    X = np.arange(6)[:, None]
    tree = en.DecisionTreeRegressor(**options).fit(X, y)
    assert tree.to_text().splitlines() == [
        f"x0 <= 2.5 or missing: {leaves[0]} (3 rows)",
        f"x0 > 2.5: {leaves[1]} (3 rows)",
    ]
    assert word in str(tree.explain(X, y))


def test_explain_names_the_constrained_columns():
    X = pd.DataFrame(np.eye(3), columns=["age", "debt", "pay"])
    tree = en.DecisionTreeRegressor(monotonic_cst={"debt": -1, "pay": 1}).fit(X, [1, 0, 2])
    assert "rises     with pay\nfalls     with debt\n" in str(tree.explain(X, [1, 0, 2]))
    free = tree.set_params(monotonic_cst=None).fit(X, [1, 0, 2])
    assert "monotonic_cst" not in str(free.explain(X, [1, 0, 2]))
