"""Members as data: lists of them, joined ensembles, and differences between two fits."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles import concatenate, diff
from ensembles.model.holder import model_of, with_model
from ensembles.model.members import TreeMembers
from tests.estimators.kinds import CLASSIFIERS, ENSEMBLES, answers, data, each, make

pytestmark = pytest.mark.filterwarnings("error")
X, Y = data()


def copies(model, folder):
    en.save(model, folder / "m.npz")
    return model, en.load(folder / "m.npz"), pickle.loads(pickle.dumps(model))


@each(ENSEMBLES)
def test_a_list_of_members_is_the_fit_of_their_thetas(kind):
    X, y = data(kind)
    whole = make(kind).fit(X, y)
    part = whole[[5, 0, -1]]
    refit = make(
        kind, 3, theta=[whole[t].theta_ for t in (5, 0, 6)] if "neigh" not in kind else part.theta
    )
    assert part.fingerprint() == refit.fit(X, y).fingerprint()
    assert whole[np.arange(7) % 3 == 0].fingerprint() == whole[::3].fingerprint()
    again = concatenate([whole[:2], whole[[2]], whole[3:]])
    assert again.fingerprint() == whole.fingerprint() and again.theta_ == whole.theta_


def test_bad_lists_are_refused_and_repeats_warned_of():
    forest = make("forest").fit(X, Y)
    for members, error in [
        ([], ValueError),
        ([7], IndexError),
        ([True], IndexError),
        ([0.5], TypeError),
        ([[0]], TypeError),
        ("0", TypeError),
        (1.0, TypeError),
    ]:
        with pytest.raises(error, match="member"):
            forest[members]
    with pytest.warns(UserWarning, match="1 of the 3 members share a theta") as caught:
        forest[[1, 2, 1]]
    with pytest.warns(UserWarning, match="3 of the 10 members share a theta") as more:
        concatenate([forest, make("forest", 3).fit(X, Y)])
    assert caught[0].filename == more[0].filename == __file__


def test_two_seeds_of_one_fit_join_into_a_model_like_any_other(tmp_path):
    a, b = (make("forest", 4, random_state=seed).fit(X, Y) for seed in (1, 2))
    for both in copies(concatenate([a, b]), tmp_path):
        assert_allclose(both.predict_proba(X), (a.predict_proba(X) + b.predict_proba(X)) / 2)
        assert_array_equal(both.oob_votes(X).codes[4:], b.oob_votes(X).codes)
        assert str(both[5].explain(X, Y)) == str(b[1].explain(X, Y))
        assert both.fingerprint() == both.fit(X, Y).fingerprint()


@pytest.mark.parametrize(
    "other",
    [
        lambda: make("forest", random_state=1).fit(X[:40], Y[:40]),
        lambda: make("forest", random_state=1).fit(X, Y, np.arange(60)),
        lambda: make("extra trees", random_state=1).fit(X, Y),
        lambda: make("rotation", random_state=1).fit(X, Y),
    ],
)
def test_unlike_fits_predict_together_but_have_no_common_draws(other, tmp_path):
    a, b = make("forest").fit(X, Y), other()
    for both in copies(concatenate([a, b]), tmp_path):
        assert_allclose(both.predict_proba(X), (a.predict_proba(X) + b.predict_proba(X)) / 2)
        assert_array_equal(answers(both[7:], X), answers(b, X))
        assert_array_equal(both.estimators_[8].predict(X), b[1].predict(X))
        for ask in (
            lambda both=both: both.oob_votes(X),
            lambda both=both: both[8].explain(X, Y),
            lambda both=both: both[8].draws,
            lambda both=both: concatenate([both[:2], both[2:]]).bag_counts(),
            lambda both=both: both[:].set_params(warm_start=True).fit(X, Y),
        ):
            with pytest.raises(ValueError, match="joined from fits with unlike"):
                ask()


def test_what_cannot_be_joined_is_refused_with_the_reason():
    def forest(X=X, y=Y, kind="forest", **params):
        return make(kind, random_state=1, **params).fit(X, y)

    colours = [{"colour": list(letters) * 30} for letters in ("ab", "bc")]
    for a, b, words in [
        (forest(), forest(X[:, :3]), "columns differ"),
        (forest({"a": X[:, 0]}), forest({"b": X[:, 0]}), "columns differ"),
        (*map(forest, colours), "'colour' has other categories"),
        (forest(), forest(y=Y + 1), "classes differ"),
        (forest(), forest(kind="neighbours"), "only one of them consists of our trees"),
        (forest(), forest(kind="forest regressor"), "their own kind"),
        (forest(), forest(voting="hard"), "vote differently"),
        (forest(kind="rotation"), forest(X + 1, kind="rotation"), "fitted on the same X"),
    ]:
        with pytest.raises(ValueError, match=words):
            concatenate([a, b])
    for parts in [], forest(), [forest()[0]]:
        with pytest.raises(TypeError, match="a list of our fitted ensembles"):
            concatenate(parts)


@each(CLASSIFIERS, ENSEMBLES)
def test_member_probabilities_are_those_of_each_member(kind):
    model = make(kind, voting="soft").fit(np.round(X), Y)
    assert_array_equal(model.member_probabilities(X), [one.predict_proba(X) for one in model])


def test_member_probabilities_of_one_of_several_outputs():
    model = make("forest", max_depth=2).fit(X, np.c_[Y, Y % 2])
    expected = [one.predict_proba(X)[1] for one in model]
    assert_array_equal(model.member_probabilities(X, output=1), expected)


def described_nodes(tree, node=0, path=""):
    nodes = tree.tree_
    if nodes.children_left[node] < 0:
        return {path: nodes.value[node].tolist()}
    own = nodes.feature[node], nodes.threshold[node], nodes.missing_go_to_left[node]
    left = described_nodes(tree, nodes.children_left[node], path + "L")
    return {path: own} | left | described_nodes(tree, nodes.children_right[node], path + "R")


@each(["forest", "forest regressor"])
def test_diff_finds_the_first_node_that_a_plain_search_finds(kind):
    X, y = data(kind)
    a, b = (make(kind, 30).fit(X, target) for target in (y, np.r_[y[:-1], 2 - y[-1] // 2 * 2]))
    b = concatenate([b[:25], make(kind, 30, max_depth=2).fit(X, y)[25:]])
    expected = []
    for one, other in zip(map(described_nodes, a), map(described_nodes, b), strict=True):
        differing = [path for path in one if one[path] != other.get(path)]
        expected.append(min(differing, key=lambda path: (len(path), path), default=None))
    found = diff(a, b)
    assert list(found.paths) == expected and len(set(expected)) > 3
    assert found.same.tolist() == [
        one.fingerprint() == two.fingerprint() for one, two in zip(a, b, strict=True)
    ]
    assert repr(found).startswith(f"{(~found.same).sum()} of 30 members differ")


def test_diff_sees_sets_of_categories():
    def stump(levels):
        tree = en.DecisionTreeRegressor(max_depth=1).fit({"shop": list("abcd")}, [0, 0, 1, 1])
        model = model_of(tree)
        nodes = model.forest.nodes.copy()
        nodes["threshold"][0] = np.nan
        forest = replace(model.forest, nodes=nodes).with_sets([2], np.array(levels))
        return with_model(tree, replace(model, members=TreeMembers(forest)))

    assert diff(stump([0, 2]), stump([0, 2])).paths == (None,)
    assert diff(stump([0, 2]), stump([0, 3])).paths == ("",)


def test_diff_matches_names_and_sees_rotations_and_foreign_members():
    a, b = ({name: X[:, "ab".index(name)] for name in names} for names in ("ab", "ba"))
    assert diff(*(make("tree", max_depth=1).fit(table, Y) for table in (a, b))).same.all()
    for kind in "rotation", "neighbours":
        model = make(kind, 3).fit(X, Y)
        assert diff(model, model[[0, 2, 1]]).paths == (None, "", "")
    with pytest.raises(ValueError, match=r"have 3 and 2: take \[:2\]"):
        diff(model, model[:2])
