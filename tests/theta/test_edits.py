"""Edits of θ for single members and single nodes: they change what they name, and nothing else."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles import Theta, experiments
from tests.estimators.kinds import NearestNeighbour, data

X, y = data(n=80, d=5)
THETA = Theta(0)
BY_HAND = THETA.replace(3, path="L", feature=4, threshold=0.125)
REDRAWN = THETA.redraw("features", members=[3], path="L", seed=1)


def fitted(theta, kind=en.RandomForestClassifier, size=5, **params):
    return kind(n_estimators=size, theta=theta, **params).fit(X, y)


def splits(member, below=""):
    """(feature, threshold) by path."""
    tree, found, waiting = member.tree_, {}, [(0, "")]
    while waiting:
        node, path = waiting.pop()
        if tree.children_left[node] >= 0:
            found[path] = tree.feature[node], tree.threshold[node]
            waiting += [(tree.children_left[node], path + "L")]
            waiting += [(tree.children_right[node], path + "R")]
    return {path: split for path, split in found.items() if path.startswith(below)}


def changed(a, b):
    return [t for t in range(len(a)) if a[t].fingerprint() != b[t].fingerprint()]


@pytest.mark.parametrize("kind", [en.RandomForestClassifier, en.ExtraTreesRegressor])
@pytest.mark.parametrize("theta", [BY_HAND, REDRAWN], ids=["replace", "redraw"])
def test_an_edit_changes_one_branch_of_one_member(theta, kind, engine):
    before, after = (fitted(one, kind, max_features=2) for one in (THETA, theta))
    assert changed(before, after) == [3]
    assert splits(before[3])[""] == splits(after[3])[""]
    assert splits(before[3], "R") == splits(after[3], "R") != {}
    assert theta is REDRAWN or splits(after[3])["L"] == (4, 0.125)


def test_the_tree_grows_on_below_a_split_by_hand():
    theta = THETA.replace(0, path="", feature=4, threshold=0.0)
    target = np.sin(3 * X[:, 0]) + X[:, 1]
    tree = en.DecisionTreeRegressor(max_depth=3, theta=theta).fit(X, target)
    for side in X[:, 4] <= 0, X[:, 4] > 0:
        alone = en.DecisionTreeRegressor(max_depth=2, random_state=0).fit(X[side], target[side])
        assert_allclose(tree.predict(X[side]), alone.predict(X[side]))


def test_giving_a_node_its_own_split_changes_nothing():
    forest = fitted(THETA, max_leaf_nodes=6)
    theta = THETA
    for path, (feature, threshold) in splits(forest[2]).items():
        theta = theta.replace(2, path=path, feature=feature, threshold=threshold)
    assert splits(fitted(theta, max_leaf_nodes=6)[2]) == splits(forest[2])


def test_a_feature_may_be_named_and_counts_among_all_columns():
    frame = pd.DataFrame(X, columns=list("abcde"))
    theta = THETA.replace(0, columns=[1, 4], path="", feature="e", threshold=0.0)
    bagging = en.BaggingClassifier(n_estimators=1, theta=theta).fit(frame, y)
    assert splits(bagging[0])[""] == (4, 0)


paths = st.text("LR", max_size=3)
node_sources = st.sampled_from(["features", "thresholds", "ties"])


@given(node_sources, paths, st.integers(0, 3), node_sources, paths)
def test_a_redraw_gives_new_numbers_exactly_where_it_says(source, top, member, asked, path):
    edited = THETA.redraw(source, members=[1, 2], path=top, seed=7)
    is_new = asked == source and member in (1, 2) and path.startswith(top)
    truth = THETA.redraw(source, seed=7) if is_new else THETA
    assert (
        edited[member].stream(asked, path).uniform() == truth[member].stream(asked, path).uniform()
    )


@pytest.mark.parametrize("source", ["rows", "features"])
def test_some_members_are_redrawn_as_all_would_be(source, engine):
    some = fitted(THETA.redraw(source, members=[1, 4], seed=2))
    assert changed(some, fitted(THETA)) == [1, 4]
    assert changed(some, fitted(THETA.redraw(source, seed=2))) == [0, 2, 3]


def test_a_path_without_members_is_redrawn_in_every_tree_that_has_it():
    before = fitted(THETA, size=8)
    after = fitted(THETA.redraw("features", path="RRR", seed=2), size=8)
    having = [t for t in range(8) if splits(before[t], "RRR")]
    assert set() < set(changed(before, after)) <= set(having) < set(range(8))


def test_the_last_edit_counts_and_a_frozen_source_follows_member_0():
    assert REDRAWN.redraw("features", seed=5) == THETA.redraw("features", seed=5)
    assert REDRAWN.freeze("features") == THETA.freeze("features")
    again = BY_HAND.replace(3, path="L", feature=0, threshold=1)
    assert again == THETA.replace(3, path="L", feature=0, threshold=1.0)

    first = THETA.redraw("rows", members=[0], seed=1)
    bags = fitted(first.freeze("rows")).bag_counts()
    assert (bags == fitted(first).bag_counts()[0]).all()
    bags = fitted(THETA.freeze("rows").redraw("rows", members=[2], seed=1)).bag_counts()
    assert (bags != bags[0]).any(axis=1).tolist() == [False, False, True, False, False]


def test_a_redraw_takes_back_only_its_members_draws_by_hand():
    theta = THETA.replace(1, rows=[0, 1]).replace(2, rows=[3, 4]).redraw("rows", members=[2])
    assert fitted(theta).bag_counts().sum(axis=1).tolist() == [80, 2, 80, 80, 80]
    shared = THETA.replace(0, rows=[0, 1]).freeze("rows")
    bags = fitted(shared.redraw("rows", members=[2])).bag_counts()
    assert bags.sum(axis=1).tolist() == [2, 2, 80, 2, 2]
    with pytest.raises(ValueError, match="all members share"):
        shared.redraw("rows", members=[0])


@pytest.mark.parametrize("theta", [BY_HAND, REDRAWN], ids=["replace", "redraw"])
def test_edits_are_saved_and_explained(theta, tmp_path):
    assert Theta.from_dict(json.loads(json.dumps(theta.to_dict()))) == theta != THETA
    assert eval(repr(theta)) == theta
    forest = fitted(theta)
    en.save(forest, tmp_path / "forest.npz")
    for twin in en.load(tmp_path / "forest.npz"), pickle.loads(pickle.dumps(forest)):
        assert twin.theta_ == theta
        explanation = twin[3].explain(X, y)
        assert f"edit      {repr(theta).removeprefix('Theta(0).')}" in repr(explanation)
        assert "edit " not in repr(twin[2].explain(X, y))
        assert twin.fit(X, y).fingerprint() == forest.fingerprint()
    by_hand = [node for node in explanation.nodes if node.reason == "by_hand"]
    assert [node.winner.test for node in by_hand] == (["x4 <= 0.125"] if theta is BY_HAND else [])


@pytest.mark.parametrize("theta", [BY_HAND, REDRAWN], ids=["replace", "redraw"])
def test_an_edit_stays_with_its_member_in_slices_warm_starts_and_experiments(theta):
    forest = fitted(theta, size=8, n_jobs=2)
    for part in forest[:2], forest[2:4]:
        assert part.fingerprint() == part.fit(X, y).fingerprint()
    grown = fitted(theta, size=4, warm_start=True).set_params(n_estimators=8).fit(X, y)
    assert grown.fingerprint() == forest.fingerprint()

    row = np.flatnonzero(forest.bag_counts()[3] * (forest.bag_counts().astype(bool).sum(0) < 4))[0]
    effect = experiments.row_influence(forest, X, y, X, row)
    truth = forest.fit(X, y, np.arange(80) != row).predict_proba(X)
    assert_allclose(effect.without_rows, truth)


def by_hand(member=0, path="", feature=0, threshold=0.0):
    return THETA.replace(member, path=path, feature=feature, threshold=threshold)


@pytest.mark.parametrize(
    ("theta", "params", "words"),
    [
        (by_hand(path="L" * 30), {}, "no split there"),
        (by_hand(path="L"), {"max_depth": 1}, "no split there"),
        (by_hand(), {"ccp_alpha": 1.0}, "no split there"),
        (by_hand(threshold=99), {}, "leaves a side empty"),
        (by_hand(threshold=1.5), {"min_samples_leaf": 30}, "breaks a limit"),
        (by_hand(feature=5), {}, "theta.replace"),
        (by_hand(feature="age"), {}, "theta.replace"),
        (by_hand().replace(0, columns=[1, 2]), {}, "did not draw that column"),
        (by_hand(member=5), {}, "only 5 are fitted"),
        (THETA.redraw("rows", members=[5]), {}, "only 5 are fitted"),
        (THETA.redraw("features", members=[0], path="L" * 30), {}, "no split there"),
        (THETA.redraw("features", members=[0], path="L"), {"max_depth": 1}, "no split there"),
        (THETA.redraw("feature", members=[0]), {}, "did you mean 'features'"),
    ],
)
def test_an_edit_that_cannot_apply_is_an_error_and_the_old_fit_stays(theta, params, words):
    forest = fitted(THETA, **params)
    before = forest.fingerprint()
    with pytest.raises(ValueError, match=words):
        forest.set_params(theta=theta).fit(X, y)
    assert forest.fingerprint() == before


def test_only_our_trees_have_nodes():
    with pytest.raises(ValueError, match="only our trees have nodes"):
        fitted(by_hand(), en.BaggingClassifier, estimator=NearestNeighbour())


def test_a_split_by_hand_on_categories_is_one_that_a_file_can_hold(tmp_path):
    frame = pd.DataFrame({"size": np.array(["large", "small", None])[np.arange(80) % 3]})
    with pytest.raises(ValueError, match="codes"):
        en.DecisionTreeClassifier(theta=by_hand(threshold=-1)).fit(frame, y)
    for as_sets in None, "from_dtype":
        tree = en.DecisionTreeClassifier(theta=by_hand(), categorical_features=as_sets)
        en.save(tree.fit(frame, y), tmp_path / "tree.npz")
        assert en.load(tmp_path / "tree.npz").to_text().startswith("size <= 'large'")


def test_a_rotated_member_splits_by_an_axis_and_not_by_a_name():
    frame, kind = pd.DataFrame(X, columns=list("abcde")), en.RotationForestClassifier
    assert kind(1, theta=by_hand(feature=2)).fit(frame, y)[0].to_text().startswith("z2 <= 0")
    with pytest.raises(ValueError, match="axis"):
        kind(1, theta=by_hand(feature="c")).fit(frame, y)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: THETA.replace(0, path="L", feature=1), "all of path, feature and threshold"),
        (lambda: by_hand(path="left"), "string of L and R"),
        (lambda: by_hand(feature=-1), "feature"),
        (lambda: by_hand(threshold=np.nan), "finite number"),
        (lambda: by_hand(threshold=10**400), "finite number"),
        (lambda: THETA.redraw("rows", path="L"), "drawn at a node"),
        (lambda: THETA.redraw("rows", members=3), r"as in \[3\]"),
        (lambda: THETA.redraw("rows", members=[]), r"as in \[3\]"),
        (lambda: THETA.redraw("rows", members=[-1]), "0 or more"),
        (lambda: Theta.from_dict({"seed": 0, "splits": [[0, "L", 1]]}), "to_dict"),
        (lambda: Theta.from_dict({"seed": 0, "redrawn_in_part": [["rows", None, "L", 1]]}), "node"),
    ],
)
def test_misuse_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_freezing_nothing_changes_nothing():
    assert BY_HAND.freeze() == BY_HAND
    assert_array_equal(fitted(THETA.freeze()).predict_proba(X), fitted(THETA).predict_proba(X))
