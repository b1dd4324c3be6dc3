"""An explanation is true of the fitted tree, and its gains are those of a direct calculation."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles
from ensembles import Theta, datasets
from ensembles.data.training import embedding_target
from ensembles.model.holder import model_of, with_model
from ensembles.randomizers import Columns, GroupRows, Rotate, Rows, SwitchLabels


def explain(member, *arguments, **options):
    return member.explain(*arguments, **options)


def impurity(y, weights, criterion):
    """The textbook's, averaged over outputs."""
    each = []
    for column in y.reshape(len(y), -1).T:
        if criterion == "squared_error":
            deviations = column - np.average(column, weights=weights)
            each.append(np.average(deviations**2, weights=weights))
            continue
        shares = np.array([weights[column == k].sum() for k in set(column)]) / weights.sum()
        each.append(1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))
    return np.mean(each)


def assert_true_of(member, found, X, y, weights):
    """`X`, `y` and `weights` are for all rows, as the member saw them."""
    tree, criterion = member.tree_, member.criterion
    assert sorted(node.index for node in found.nodes) == list(range(tree.node_count))
    for node in found.nodes:
        at, rows = node.index, node.rows
        if node.reason == "no_weight":
            assert not weights[found.rows].any() and tree.node_count == 1
            continue
        assert len(rows) == tree.n_node_samples[at]
        assert (node.winner is None) == (tree.children_left[at] < 0)
        before = impurity(y[rows], weights[rows], criterion)
        assert node.impurity == pytest.approx(before, abs=1e-9)
        assert (node.reason == "pure") == (len(np.unique(y[rows], axis=0)) == 1)
        usable = [one for one in node.candidates if not np.isnan(one.gain)]
        for one in usable:
            x = X[rows, one.feature]
            left = np.where(np.isnan(x), one.missing_left, x <= one.threshold)
            after = sum(
                weights[side].sum() * impurity(y[side], weights[side], criterion)
                for side in (rows[left], rows[~left])
            )
            assert one.gain == pytest.approx(before - after / weights[rows].sum(), abs=1e-9)
        assert {one.feature for one in node.candidates} <= set(found.columns)
        if node.winner:
            winner = node.winner
            assert (winner.feature, winner.threshold) == (tree.feature[at], tree.threshold[at])
            assert all(one.gain <= winner.gain + 1e-9 for one in usable)
            n_best = sum(one.gain >= winner.gain - 1e-10 for one in usable)
            assert (node.reason == "gain") == (n_best == 1)


limits = st.fixed_dictionaries(
    {"splitter": st.sampled_from(["best", "random"])},
    optional={
        "max_features": st.sampled_from([1, 2, 0.7, "sqrt"]),
        "max_depth": st.integers(1, 4),
        "min_samples_split": st.sampled_from([5, 0.3]),
        "min_samples_leaf": st.sampled_from([2, 0.1]),
        "min_weight_fraction_leaf": st.just(0.113),
        "max_leaf_nodes": st.integers(2, 7),
        "min_impurity_decrease": st.just(0.0123),
    },
)
samplers = st.lists(
    st.sampled_from([Rows(), Rows(0.5, False), Rows(2), Columns(), Columns(1.0, True)]),
    unique_by=lambda randomizer: randomizer.source,
)


@settings(max_examples=120)
@given(
    st.integers(0, 10**6),
    limits,
    samplers,
    st.sampled_from(["gini", "entropy", "log_loss", "squared_error"]),
    st.sampled_from(["plain", "two outputs", "switched", "rotated", "class_weight", "balanced"]),
)
def test_every_kind_of_member_is_explained_truly(seed, limits, randomizers, criterion, twist):
    rng, is_regression = np.random.default_rng(seed), criterion == "squared_error"
    X = rng.integers([2, 5, 1000, 1], size=(30, 4)) / 7
    X[rng.random(X.shape) < 0.15 * (seed % 2) * (twist != "rotated")] = np.nan
    shape = (30, 2) if twist == "two outputs" else 30
    y = rng.normal(size=shape) if is_regression else rng.integers(3, size=shape)
    given = [None, rng.integers(3, size=30) * 2.5, rng.random(30) + 0.01][seed % 3]
    if is_regression:
        kind, tree = ensembles.EnsembleRegressor, ensembles.DecisionTreeRegressor(**limits)
    else:
        class_weight = {"class_weight": {0: 3, 1: 1, 2: 0.5}, "balanced": "balanced"}.get(twist)
        kind = ensembles.EnsembleClassifier
        tree = ensembles.DecisionTreeClassifier(
            criterion=criterion, class_weight=class_weight, **limits
        )
        randomizers = randomizers + [SwitchLabels()] * (twist == "switched")
    randomizers = randomizers + [Rotate()] * (twist == "rotated")
    member = kind(tree, randomizers, 3, random_state=seed).fit(X, y, given)[2]

    found = explain(member, X, y, given, max_depth=None)

    weights = np.ones(30) if given is None else given
    if not is_regression and twist == "class_weight":
        weights = weights * np.array([3, 1, 0.5])[y]
    if not is_regression and twist == "balanced":
        sizes = np.bincount(y[found.rows], minlength=3)
        weights = weights / np.maximum(sizes, 1)[y]
    if twist == "rotated":
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1) @ found.rotation
    assert_true_of(member, found, X, y if found.labels is None else found.labels, weights)
    if criterion == "gini" and given is None and twist not in ("class_weight", "balanced"):
        assert "rounding" not in {node.reason for node in found.nodes}


def test_a_small_tree_prints_what_can_be_worked_out_by_hand():
    X = {"size": [1, 2, 3, 4, 5, 6], "same": [0] * 6, "town": list("aababb")}
    y = ["no", "no", "no", "yes", "yes", "yes"]
    theta = Theta(0).replace(0, rows=[0, 0, 2, 3, 4, 5])
    tree = ensembles.DecisionTreeClassifier(theta=theta).fit(X, y)
    lines = [" ".join(line.split()) for line in str(explain(tree, X, y)).splitlines()]
    assert lines[1:7] == [
        "rows 6 drawn, 5 distinct: 0 (2x), 2, 3, 4, 5",
        "left out 1 of 6: 1",
        "columns all 3",
        "labels as given",
        "rotation none",
        "",
    ]
    assert lines[7] == "root: 6 rows, 50% no, gini 0.5"
    assert set(lines[8:11]) == {
        "| size <= 3.5 gain 0.5 <- winner",
        "| same cannot split",
        "| town in {'a'} gain 0.05556",  # 1/2 - 4/9
    }
    assert lines[11:] == [
        "L: 3 rows, 100% no; a leaf: it is pure",
        "R: 3 rows, 100% yes; a leaf: it is pure",
    ]


def test_candidates_come_in_the_order_in_which_they_were_drawn():
    X, y = datasets.load_sonar()

    def drawn(k):
        tree = ensembles.DecisionTreeClassifier(max_features=k, random_state=4).fit(X, y)
        return [one.feature for one in explain(tree, X, y, max_depth=0).nodes[0].candidates]

    assert drawn(20)[:5] == drawn(5) != sorted(drawn(5))
    assert drawn(1) == [int(60 * Theta(4)[0].stream("features", "").uniform())]


def test_it_says_ties_exactly_where_redrawing_that_stream_can_change_the_winner():
    X, y = datasets.make_moons(40)
    for table, reason in (X, "gain"), (X[:, [1, 1]], "ties"):
        thetas = [Theta(0).redraw("ties", seed=seed) for seed in range(12)]
        trees = [ensembles.DecisionTreeClassifier(theta=theta).fit(table, y) for theta in thetas]
        roots = [explain(tree, table, y, max_depth=0).nodes[0] for tree in trees]
        assert {root.reason for root in roots} == {reason}
        assert len({root.winner.feature for root in roots}) == 1 + (reason == "ties")
    assert "the ties stream chose" in str(explain(trees[0], table, y, max_depth=0))


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"max_depth": 1}, "max_depth"),
        ({"min_samples_split": 0.9}, "too_few_rows"),
        ({"min_weight_fraction_leaf": 0.4}, "no_split"),
        ({"min_impurity_decrease": 0.15}, "min_impurity_decrease"),
        ({"max_leaf_nodes": 2}, "max_leaf_nodes"),
        ({"max_leaf_nodes": 9, "min_impurity_decrease": 0.15}, "min_impurity_decrease"),
    ],
)
def test_a_leaf_names_the_limit_that_ended_it(limit, reason):
    X, y = datasets.make_moons(100, 0.3)
    tree = ensembles.DecisionTreeClassifier(random_state=0, **limit).fit(X, y)
    assert [node.reason for node in explain(tree, X, y).nodes] == ["gain", reason, reason]


def test_switched_labels_and_rotations_are_listed():
    X, y = datasets.load_breast_cancer()
    member = ensembles.ClassSwitchingClassifier(2, random_state=0).fit(X, y)[1]
    found = explain(member, X, y, max_depth=1)
    # An unpruned tree repeats its labels, wherever no other row looks the same.
    _, first, counts = np.unique(X, axis=0, return_index=True, return_counts=True)
    alone = first[counts == 1]
    assert set(found.switched) & set(alone) == set(alone[member.predict(X[alone]) != y[alone]])
    assert f"{round(0.3 * 683)} switched: row {found.switched[0]} " in str(found)
    assert [node.path for node in found.nodes] == ["", "L", "R"]
    assert f"and {member.tree_.node_count - 3} deeper nodes" in str(found)

    member = ensembles.RotationForestClassifier(1, random_state=0).fit(X, y)[0]
    found = explain(member, X, y)
    source = np.flatnonzero(found.rotation[:, 0])[0]
    assert f"z0 = {found.rotation[source, 0]:+.3f} x{source}" in str(found)
    assert found.nodes[0].winner.test.startswith("z")


def test_a_forest_balanced_on_the_whole_set_and_an_embedding():
    X, y = datasets.make_moons(40)
    y[:12] = 0
    forest = ensembles.RandomForestClassifier(
        2, class_weight="balanced", weighted_draws=False, random_state=0
    ).fit(X, y)
    found = explain(forest[1], X, y, max_depth=None)
    assert_true_of(forest[1], found, X, y, 1 / np.bincount(y)[y])
    member = ensembles.RandomTreesEmbedding(2, random_state=0).fit(X)[1]
    found = member.explain(X, None, max_depth=None)
    assert_true_of(member, found, X, embedding_target(40), np.ones(40))


@pytest.mark.parametrize("is_vast", [False, True])
def test_weights_at_the_limits_of_rounding(is_vast):
    # Children that weigh exactly the minimum, or weights over 300 orders of magnitude.
    for seed in range(120):
        rng = np.random.default_rng(seed)
        X, y = rng.integers([2, 5, 1000, 3], size=(12, 4)), rng.integers(3, size=12)
        weights = 10 ** rng.uniform(-300, 0, 12) if is_vast else rng.choice([0.1, 0.3, 0.7], 12)
        least = 0.0 if is_vast else [0.1, 0.25, 1 / 3, 0.5][seed % 4]
        tree = ensembles.DecisionTreeClassifier(
            max_features=1, min_weight_fraction_leaf=least, random_state=seed
        )
        found = explain(tree.fit(X, y, weights), X, y, weights, max_depth=None)
        assert_true_of(tree, found, X, y, weights)
        assert {node.reason for node in found.nodes} <= {"gain", "pure", "no_split"}


def test_a_bag_without_weight():
    X, y, weights = np.arange(4.0)[:, None], [5.0, 6, 7, 8], [0, 0, 0, 1]
    tree = ensembles.DecisionTreeRegressor(theta=Theta(0).replace(0, rows=[0, 1]))
    (root,) = explain(tree.fit(X, y, weights), X, y, weights).nodes
    assert (root.reason, root.answer, len(root.rows)) == ("no_weight", "mean 8", 0)


@pytest.mark.parametrize("height", [1e-170, 1e-9, 1e149])
def test_extreme_targets_and_close_values(height):
    X = np.column_stack([1.7e9 + np.arange(60), np.arange(60) % 2])
    y = height * (np.arange(60) >= 30)
    tree = ensembles.DecisionTreeRegressor(random_state=0).fit(X, y)
    root = explain(tree, X, y).nodes[0]
    assert (root.winner.test, root.reason) == ("x0 <= 1700000029.5", "gain")
    assert root.winner.gain == pytest.approx(height**2 / 4, rel=1e-12, abs=0)


def test_a_tree_deeper_than_the_recursion_limit():
    X, y = np.arange(1100.0)[:, None], np.arange(1100) % 2
    tree = ensembles.DecisionTreeClassifier(random_state=0).fit(X, y)
    found = pickle.loads(pickle.dumps(explain(tree, X, y, max_depth=None)))
    assert len(found.nodes) == 2199 and max(len(node.path) for node in found.nodes) == 1099
    assert max(map(len, str(found).splitlines())) <= 100


def test_the_winner_is_printed_among_many_candidates_and_names_stay_text():
    X, y = datasets.load_sonar()
    named = {f"band\x1b[2J\n{j}": column for j, column in enumerate(X.T)}
    for seed in range(3):
        tree = ensembles.DecisionTreeClassifier(random_state=seed, max_depth=1).fit(named, y)
        text = str(explain(tree, named, y))
        assert "\x1b" not in text and len(text.splitlines()) < 25
        assert rf"\n{tree.tree_.feature[0]} <=" in next(s for s in text.split("\n") if "<-" in s)


def test_other_data_is_refused():
    X, y = datasets.make_moons(30)
    weights, groups = np.arange(30.0), np.arange(30) // 3
    forest = ensembles.EnsembleClassifier(None, [GroupRows()], 2, random_state=0)
    member = forest.fit(X, y, weights, groups)[0]
    right = {"X": X, "y": y, "sample_weight": weights, "groups": groups}
    assert len(explain(member, **right).left_out) % 3 == 0
    for name, values in right.items():
        for wrong in [values[::-1]] if name == "groups" else [values[::-1], None]:  # it keeps those
            with pytest.raises(ValueError, match=name):
                explain(member, **right | {name: wrong})
    with pytest.raises(ValueError, match="leave it out"):
        explain(ensembles.DecisionTreeClassifier().fit(X, y), X, y, weights)
    with pytest.raises(ValueError, match="max_depth"):
        explain(member, **right, max_depth=-1)
    with pytest.raises(ValueError, match="not fitted"):
        explain(ensembles.DecisionTreeClassifier(), X, y)


@pytest.mark.parametrize("change", ["threshold", "feature", "missing_right"])
def test_a_tree_that_its_theta_does_not_give_is_an_error(change):
    X, y = datasets.make_moons(60)
    tree = ensembles.DecisionTreeClassifier(random_state=0).fit(X, y)
    model = model_of(tree)
    nodes, missing_right = model.forest.nodes.copy(), model.forest.missing_right.copy()
    if change == "missing_right":
        missing_right[0] ^= True
    else:
        nodes[change][0] = 1 - nodes[change][0]
    forest = replace(model.forest, nodes=nodes, missing_right=missing_right)
    edited = with_model(tree, replace(model, members=replace(model.members, forest=forest)))
    with pytest.raises(ValueError, match="differ at the node 'root'"):
        edited.explain(X, y)
