"""Member t is `learn(data, θ_t)`, and nothing else is random."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles import Theta
from ensembles.theta import SOURCES
from tests.estimators.kinds import (
    CLASSIFIERS,
    ENSEMBLES,
    KINDS,
    LONE,
    OF_TREES,
    PREDICTORS,
    answers,
    data,
    each,
    make,
    members,
)


def splits(tree, max_depth=np.inf):
    """Each split by its path."""
    arrays, found, stack = tree.tree_, {}, [(0, "")]
    while stack:
        node, path = stack.pop()
        if arrays.children_left[node] >= 0 and len(path) < max_depth:
            found[path] = arrays.feature[node], arrays.threshold[node]
            stack += [(arrays.children_left[node], path + "L")]
            stack += [(arrays.children_right[node], path + "R")]
    return found


def prints(model):
    return [member.fingerprint() for member in members(model)]


@each(ENSEMBLES)
def test_a_prefix_is_the_smaller_ensemble(kind):
    X, y = data(kind)
    large, small = make(kind, 1000 if kind == "forest" else 130), make(kind, 100)
    assert large.fit(X, y)[:100].fingerprint() == small.fit(X, y).fingerprint()
    assert_array_equal(answers(large[:100], X), answers(small, X))
    assert len(set(prints(small[:20]))) == 20


@each(ENSEMBLES)
def test_slices_keep_their_theta_and_refit_to_themselves(kind):
    X, y = data(kind)
    forest = make(kind, 9).fit(X, y)
    for some in slice(2, 5), slice(None, None, -3), slice(-1, None):
        part = forest[some]
        assert [member.theta for member in part] == list(Theta(0)[:9][some])
        assert prints(part) == prints(forest)[some]
        assert (
            part.fingerprint() == make(kind, len(part), theta=part.theta_).fit(X, y).fingerprint()
        )
    assert forest[-1].theta == forest[np.int64(8)].theta == Theta(0)[8]
    with pytest.raises(IndexError, match="no member 9"):
        forest[9]
    with pytest.raises(ValueError, match="none of the 9"):
        forest[9:]


@each(KINDS)
def test_ways_to_give_the_same_theta(kind):
    X, y = data(kind)
    unseeded = make(kind, random_state=None).fit(X, y)
    assert prints(make(kind, theta=unseeded.theta_).fit(X, y)) == prints(unseeded)
    assert unseeded.theta_ != make(kind, random_state=None).fit(X, y).theta_
    expected = prints(make(kind).fit(X, y))
    for theta in Theta(0), Theta(0)[0] if kind in LONE else list(Theta(0)[:7]):
        assert prints(make(kind, theta=theta).fit(X, y)) == expected


def test_random_state_replaces_the_seed_and_keeps_the_edits():
    X, y = data()
    forest = make("forest", theta=Theta(0).freeze("rows"), random_state=4).fit(X, y)
    assert forest.theta_ == Theta(4).freeze("rows")
    listed = [Theta(0)[5], Theta(0)[5], Theta(1)[5]]
    first, second, third = prints(make("forest", 3, theta=listed, random_state=4).fit(X, y))
    assert first == second == make("forest", random_state=4).fit(X, y)[5].fingerprint() != third


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_as_random_state_is_advanced(generator):
    X, y = data()
    forest = make("forest", random_state=generator(0))
    first, second = forest.fit(X, y).theta_, forest.fit(X, y).theta_
    assert second != first == make("forest", random_state=generator(0)).fit(X, y).theta_


@each(ENSEMBLES)
def test_threads_change_no_bit(kind):
    X, y = data(kind, n=150)
    rows = data(n=1200 if "neighbours" in kind else 5000, seed=1)[0]
    one, *others = (make(kind, 20, n_jobs=n).fit(X, y) for n in (None, 2, -1))
    for other in others:
        assert other.fingerprint() == one.fingerprint()
        assert answers(other, rows).tobytes() == answers(one, rows).tobytes()


USED = {
    "bagging": {"rows", "ties"},
    "forest": {"rows", "features", "ties"},
    "extra trees": {"features", "thresholds", "ties"},
    "switching": {"labels", "ties"},
    "rotation": {"rotation", "ties"},
    "patches": {"rows", "columns", "ties"},
    "embedding": {"features", "thresholds"},
    "neighbours": {"rows"},
}


@each(USED)
def test_a_method_uses_its_sources_and_no_others(kind):
    X, y = data()
    before = make(kind).fit(X, y).fingerprint()
    redrawn = {source: make(kind, theta=Theta(0).redraw(source, seed=1)) for source in SOURCES}
    assert {s for s, model in redrawn.items() if model.fit(X, y).fingerprint() != before} == USED[
        kind
    ]
    assert len(set(prints(make(kind, theta=Theta(0).freeze(*USED[kind])).fit(X, y)))) == 1


def with_even_chances(forest):
    if hasattr(forest, "weighted_draws"):
        forest.set_params(weighted_draws=False)
    if getattr(forest, "randomizers", ()) is None:
        forest.set_params(randomizers=[en.randomizers.Rows()])
    return forest


@each(ENSEMBLES, OF_TREES, PREDICTORS, but=["rotation"])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 3}, {"min_samples_split": 0.2}])
def test_a_member_is_its_base_learner_on_its_resample(kind, limits):
    X, y = data(kind)
    y, weights = np.round(y * 4), np.arange(60) % 3 + 1.0  # whole numbers add up in any order
    X[::7, 1] = np.nan
    forest = with_even_chances(make(kind, 4))
    if hasattr(forest, "estimator"):
        forest.estimator = make("tree" if kind in CLASSIFIERS else "tree regressor", **limits)
    else:
        forest.set_params(**limits)
    for member, own in zip(forest.fit(X, y, weights), forest.estimators_, strict=True):
        draws = member.draws_on(X, y)
        labels = y if draws.labels is None else draws.labels
        alone = type(member)(**member.get_params())
        alone.fit(X[draws.rows][:, draws.columns], labels[draws.rows], weights[draws.rows])
        assert splits(alone) == splits(own)
        assert_allclose(alone.predict(X[:, draws.columns]), member.predict(X), atol=1e-12)
        assert_allclose(own.predict(X[:, draws.columns]), member.predict(X), atol=1e-12)


def test_a_rotated_member_is_a_tree_on_the_rotated_standardized_features():
    X, y = data()
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    for member in make("rotation", 3).fit(X, y):
        alone = en.DecisionTreeClassifier(theta=member.theta).fit(Z @ member.draws.rotation, y)
        assert_array_equal(alone.tree_.feature, member.tree_.feature)
        assert_allclose(alone.tree_.threshold, member.tree_.threshold, atol=1e-12)


@each(OF_TREES, but=["bagging", "bagging regressor", "switching", "patches", "patches regressor"])
def test_max_depth_gives_the_top_of_the_full_tree(kind):
    X, y = data(kind, n=200)
    full, cut = (members(make(kind, 3, max_depth=k).fit(X, y)) for k in (None, 3))
    for whole, top in zip(full, cut, strict=True):
        assert splits(top) == splits(whole, 3) != splits(whole)


def test_the_candidates_at_a_path_stay_when_the_rows_change():
    X, y = data(n=300, d=30)
    first, second = (
        splits(make("forest", 1, max_features=1, theta=theta).fit(X, y)[0])
        for theta in (Theta(0), Theta(0).redraw("rows", seed=1))
    )
    shared = first.keys() & second.keys()
    assert len(shared) > 10
    assert all(first[path][0] == second[path][0] for path in shared)
    assert any(first[path][1] != second[path][1] for path in shared)


@each(ENSEMBLES, OF_TREES, PREDICTORS)
def test_without_weighted_draws_weights_change_no_draw(kind):
    X, y = data(kind)
    plain, weighted = (
        make(kind).fit(X, y),
        with_even_chances(make(kind)).fit(X, y, np.arange(60) % 4 / 3),
    )
    assert plain.fingerprint() != weighted.fingerprint()
    for first, second in zip(plain, weighted, strict=True):
        for part, drawn in vars(first.draws_on(X, y)).items():
            assert_array_equal(drawn, getattr(second.draws_on(X, y), part))


@each(OF_TREES, but=["rotation", "switching"])
def test_weight_0_removes_a_row_from_growing(kind):
    X, y = data(kind)
    weights, other_X, other_y = np.arange(60) % 5 > 0, X.copy(), y.copy()
    other_X[::5], other_y[::5] = 100 * X[::5], y[::5][::-1]
    assert prints(make(kind).fit(X, y, weights)) == prints(
        make(kind).fit(other_X, other_y, weights)
    )


@each(["forest", "switching", "neighbours", "rotation"])
def test_replace_changes_one_member_to_the_draws_given(kind):
    X, y = data()
    names = np.array(["a", "b", "c"])
    given = {"rows": [0, 0, 5, 9, 11], "columns": [3, 1], "labels": names[(y + 1) % 3]}
    forest = make(kind, theta=Theta(0).replace(2, **given)).fit(X, names[y])
    pairs = zip(prints(forest), prints(make(kind).fit(X, names[y])), strict=True)
    assert [t for t, (new, old) in enumerate(pairs) if new != old] == [2]
    for part, drawn in given.items():
        assert_array_equal(getattr(forest[2].draws, part), drawn)
    assert_array_equal(forest[2].predict(X[given["rows"]]), given["labels"][given["rows"]])


def test_a_rotation_by_hand_turns_a_diagonal_into_one_split():
    X = np.array([[i, j] for i in range(6) for j in range(6)])
    y, turn = X.sum(axis=1) > 5, [[1, 1], [1, -1]]
    forest = make("extra trees", 2, theta=Theta(0).replace(1, rotation=turn)).fit(X, y)
    assert forest[0].draws.rotation is None
    assert_array_equal(forest[1].draws.rotation, turn)
    assert forest.score(X, y) == 1
    assert make("tree", theta=Theta(0).replace(0, rotation=turn)).fit(X, y).get_n_leaves() == 2


def test_a_frozen_source_passes_on_the_draw_of_member_0_by_hand():
    theta = Theta(0).replace(0, rows=[1, 2, 3]).replace(1, rows=[4]).freeze("rows")
    bags = make("forest", 3, theta=theta.replace(2, rows=[7])).fit(*data()).estimators_samples_
    assert [bag.tolist() for bag in bags] == [[1, 2, 3], [1, 2, 3], [7]]


@pytest.mark.parametrize(
    ("theta", "words"),
    [
        (Theta(0).replace(1, rows=[60]), "rows of member 1 .* 0 to 59"),
        (Theta(0).replace(1, columns=[4]), "columns of member 1 .* 0 to 3"),
        (Theta(0).replace(1, labels=[0, 1]), "labels of member 1"),
        (Theta(0).replace(1, labels=[3] * 60), "not in y"),
        (Theta(0).replace(1, rotation=np.eye(3)), "rotation of member 1"),
        (Theta(0).replace(1, rotation=np.eye(4) * 1e300), "rotation of member 1"),
        (Theta(0).freeze("row"), "did you mean 'rows'"),
        (Theta(0).redraw("featurs", seed=1), "did you mean 'features'"),
        ([Theta(0)[0]], "lists 1 members, but n_estimators is 7"),
    ],
)
@each(["forest", "neighbours"])
def test_a_wrong_theta_is_refused_by_fit(kind, theta, words):
    with pytest.raises(ValueError, match=words):
        make(kind, theta=theta).fit(*data())


def test_draws_that_need_the_data_say_so_and_refuse_other_data():
    X, y = data()
    forest = make("switching").fit(X, y)
    assert_array_equal(forest[0].draws.rows, np.arange(60))
    with pytest.raises(ValueError, match=r"draws_on\(X, y\)"):
        _ = forest[0].draws.labels
    with pytest.raises(ValueError, match="X is not the data"):
        forest[0].draws_on(X[::-1], y)
    with pytest.raises(ValueError, match="y is not the data"):
        forest[0].draws_on(X, y[::-1])
    stratified = make("patches", randomizers=[en.randomizers.StratifiedRows()]).fit(X, y)
    assert not hasattr(stratified, "estimators_samples_")
    with pytest.raises(AttributeError, match=r"forest\[t\]"):
        _ = forest.draws


@each(ENSEMBLES)
@pytest.mark.parametrize("random_state", [0, None, np.random.RandomState(0)])
def test_a_warm_start_equals_a_cold_fit(kind, random_state):
    X, y = data(kind)
    warm = make(kind, 4, warm_start=True, random_state=random_state, n_jobs=2).fit(X, y)
    first = prints(warm)
    warm.set_params(n_estimators=10).fit(X, y).fit(X, y)  # the second adds nothing
    assert prints(warm)[:4] == first
    assert warm.fingerprint() == make(kind, 10, theta=warm.theta_).fit(X, y).fingerprint()
    with pytest.raises(ValueError, match=r"X.* changed"):
        warm.set_params(n_estimators=12).fit(X[::-1], y[::-1])
    assert len(warm) == 10


@pytest.mark.parametrize(
    ("params", "arguments", "words"),
    [
        ({"n_estimators": 3}, {}, r"forest\[:3\]"),
        ({"max_depth": 2}, {}, "parameters changed"),
        ({"random_state": 1}, {}, "random_state changed"),
        ({}, {"sample_weight": np.arange(60)}, "sample_weight and .* changed"),
        ({}, {"y": data()[1] + 1}, "classes changed"),
    ],
)
def test_a_warm_start_refuses_another_fit(params, arguments, words):
    X, y = data()
    forest = make("forest", warm_start=True).fit(X, y).set_params(**params)
    with pytest.raises(ValueError, match=words):
        forest.fit(**{"X": X, "y": y} | arguments)


def test_a_model_shares_no_parameter_that_can_be_edited():
    (X, y), weights = data(), {0: 2}
    forest = make("forest", class_weight=weights, weighted_draws=False, warm_start=True).fit(X, y)
    forest[0].class_weight[0] = weights[0] = 50
    assert forest[0].class_weight == {0: 2}
    with pytest.raises(ValueError, match="the parameters changed"):
        forest.set_params(n_estimators=9).fit(X, y)

    bagging = make("bagging", estimator=make("tree")).fit(X, y)
    bagging[:2].set_params(estimator__max_depth=1)
    assert bagging.estimator.max_depth is None


def test_lists_by_member_are_made_once_and_cannot_be_edited():
    forest = make("patches").fit(*data())
    for name in "estimators_samples_", "estimators_features_":
        first, second = getattr(forest, name), getattr(forest, name)
        assert first[3] is second[3] and not first[3].flags.writeable
        with pytest.raises(TypeError, match="cannot be changed"):
            first.pop()


def test_a_sample_beyond_the_limit_is_refused():
    with pytest.raises(ValueError, match="max_samples must be a count from 1 to 100000000 "):
        make("forest", max_samples=2 * 10**9).fit(*data())
