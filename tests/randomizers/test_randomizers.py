"""Our randomizers against their definitions, and users' own against the checks."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom

import ensembles as en
from ensembles import Theta
from ensembles.data.training import Task, Training
from ensembles.randomizers import (
    BalancedRows,
    Columns,
    Draws,
    GroupRows,
    Rotate,
    Rows,
    StratifiedRows,
    SwitchLabels,
)
from ensembles.randomizers.drawing import as_block, draw_block, draw_member
from ensembles.theta.members import MemberThetas
from tests.estimators.kinds import NearestNeighbour, data

X, Y = data(n=100, d=7)[0], np.repeat([0, 1, 2], [50, 30, 20])


def draws(randomizer, n=20, X=X, y=Y, groups=None, task="classifier"):
    seen = Training.of(Task(task), X, y, None, groups).data
    return [randomizer.draw(member.stream(randomizer.source), seen) for member in Theta(0)[:n]]


def margin(n):
    """Hoeffding's bound on a mean of n shares, at a false-alarm rate of 1e-9 a comparison."""
    return np.sqrt(np.log(2e9) / (2 * n))


@given(
    st.builds(Rows, st.sampled_from([1, 7, 0.5, 1.0]), st.booleans()),
    st.builds(Columns, st.sampled_from([1, 0.5, 1.0]), st.booleans()),
    st.builds(SwitchLabels, st.floats(0, 0.99), st.sampled_from(["uniform", "proportional"])),
    st.sampled_from([Theta(3), Theta(3).freeze("rows"), (Theta(1)[4], Theta(2)[0]) * 3]),
)
def test_a_block_draws_what_each_member_draws_alone(rows, columns, labels, source):
    seen, thetas = (
        Training.of(Task.CLASSES, X, Y, None, None).data,
        MemberThetas(source, range(5, 0, -2)),
    )
    block = draw_block([rows, columns, labels], thetas, seen)
    for t, theta in enumerate(thetas):
        alone = as_block(draw_member([rows, columns, labels], theta, seen, {}), len(X))
        for many, one in zip(block[:3], alone[:3], strict=True):
            assert_array_equal(many[t], one[0])


@pytest.mark.parametrize(
    ("sampler", "size", "chance"),
    [
        (Rows(), 100, 1 - 0.99**100),
        (Rows(1.5), 150, 1 - 0.99**150),
        (Rows(0.29, replace=False), 29, 0.29),
        (Columns(), 3, 3 / 7),
        (Columns(9, replace=True), 9, 1 - (6 / 7) ** 9),
    ],
)
def test_every_index_has_the_same_chance(sampler, size, chance):
    samples, n = np.array(draws(sampler, 3000)), 100 if sampler.source == "rows" else 7
    assert samples.shape == (3000, size)
    shares = np.array([(samples == index).any(axis=1).mean() for index in range(n)])
    assert np.abs(shares - chance).max() < margin(3000)
    assert sampler.replace != (np.diff(samples) > 0).all()


@pytest.mark.parametrize(
    ("sampler", "counts"),
    [
        (StratifiedRows(), [50, 30, 20]),
        (StratifiedRows(13, replace=False), [6, 4, 3]),
        (StratifiedRows(1), [1, 1, 1]),
        (BalancedRows(), [20, 20, 20]),
        (BalancedRows(0.5, replace=False), [10, 10, 10]),
        (BalancedRows(33), [33, 33, 33]),
    ],
)
def test_samples_by_class(sampler, counts):
    y = np.random.default_rng(0).permutation(Y)
    bags = draws(sampler, 600, y=y)
    assert {tuple(np.bincount(y[bag])) for bag in bags} == {tuple(counts)}
    assert len(np.unique(bags)) == 100
    assert sampler.replace or all(len(set(bag)) == len(bag) for bag in bags)


def test_groups_are_in_or_out_together():
    groups = np.random.default_rng(0).choice(list("abcdefghij"), 100)
    for bag in draws(GroupRows(), groups=groups):
        times = [set(np.bincount(bag, minlength=100)[groups == name]) for name in "abcdefghij"]
        assert {len(own) for own in times} == {1}
        assert sum(map(max, times)) == 10


def test_sampling_by_group_makes_the_out_of_bag_score_honest():
    """Labels are noise by patient. The false-alarm rate is below 1e-4 if patients are coins."""
    rng, patient = np.random.default_rng(0), np.arange(1000) // 5
    X, y = rng.normal(size=(200, 4))[patient] + rng.normal(size=(1000, 4)) / 100, patient % 2
    by_group = en.EnsembleClassifier(None, [GroupRows()], 50, oob_score=True, random_state=0)
    by_row = en.BaggingClassifier(None, 50, oob_score=True, random_state=0)
    assert abs(by_group.fit(X, y, groups=patient / 2).oob_score_ - 0.5) < 0.16
    assert by_row.fit(X, y).oob_score_ > 0.9

    in_bag = by_group.oob_votes(X, groups=patient).codes < 0
    assert_array_equal(in_bag, in_bag[:, ::5].repeat(5, axis=1))


def transitions(randomizer):
    labels = np.array(draws(randomizer, 4000))
    return np.array(
        [np.bincount(labels[:, k == Y].ravel()) / (4000 * (k == Y).sum()) for k in range(3)]
    )


def test_uniform_switching_moves_an_exact_share_to_the_other_classes_alike():
    assert {(labels != Y).sum() for labels in draws(SwitchLabels())} == {40}
    assert {(labels != Y % 2).sum() for labels in draws(SwitchLabels(), y=Y % 2)} == {30}
    matrix = transitions(SwitchLabels())
    assert_allclose(matrix, 0.2 + 0.4 * np.eye(3), atol=margin(80_000))
    assert_allclose([0.5, 0.3, 0.2] @ matrix, [0.4, 0.32, 0.28], atol=margin(400_000))


def test_proportional_switching_is_breimans_output_flipping():
    matrix = transitions(SwitchLabels(0.31 / (31 / 65), "proportional"))
    expected = [[0.75, 0.15, 0.1], [0.25, 0.65, 0.1], [0.25, 0.15, 0.6]]
    assert_allclose(matrix, expected, atol=margin(80_000))


def test_the_training_error_of_class_switching_is_a_binomial_tail():
    expected = binom.sf(5, 11, 0.3)
    assert expected == pytest.approx(0.07822479096)
    wrong = (
        en.ClassSwitchingClassifier(11 * 200, random_state=0).fit(X, Y % 2).votes(X).codes != Y % 2
    )
    assert (wrong.sum(axis=1) == 30).all()
    assert abs((wrong.reshape(200, 11, 100).sum(axis=1) > 5).mean() - expected) < margin(20_000)


def test_class_switching_takes_any_classifier():
    model = en.ClassSwitchingClassifier(5, estimator=NearestNeighbour(), random_state=0).fit(X, Y)
    assert_array_equal(model.votes(X).codes, draws(SwitchLabels(), 5))


AWKWARD = {
    "plain": X,
    "constant and collinear": np.column_stack([X[:, 0], np.ones(100), 2 * X[:, 0], np.zeros(100)]),
    "two rows": X[49:51],
    "one feature": X[:, :1],
    "missing": np.where(X > 1, np.nan, X),
    "huge": X * 1e307,
}


@pytest.mark.parametrize("case", AWKWARD)
def test_a_rotation_is_orthogonal_and_keeps_to_its_groups(case):
    table = AWKWARD[case]
    for matrix in draws(Rotate(), X=table, y=np.arange(len(table)) % 2):
        assert_allclose(matrix.T @ matrix, np.eye(len(matrix)), atol=1e-12)
        assert (matrix != 0).sum(axis=0).max() <= 3
        assert (matrix.max(axis=0) >= -matrix.min(axis=0)).all()
        assert case != "plain" or sorted((matrix != 0).sum(axis=0)) == [1, 3, 3, 3, 3, 3, 3]


def test_a_rotation_finds_the_principal_axis_whatever_the_units():
    table = np.column_stack([X[:, 0], 1000 * (X[:, 0] + X[:, 1] / 100) + 5])
    for task in "classifier", "regressor":
        for matrix in draws(Rotate(), X=table, task=task):
            assert_allclose(matrix[:, 0], np.sqrt([0.5, 0.5]), atol=0.01)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (en.EnsembleRegressor(None, [StratifiedRows()]), "needs a classifier"),
        (en.EnsembleRegressor(None, [BalancedRows()]), "needs a classifier"),
        (en.EnsembleRegressor(None, [SwitchLabels()]), "needs a classifier"),
        (en.EnsembleClassifier(None, [GroupRows()]), r"groups=\.\.\."),
        (en.EnsembleClassifier(None, [Rows(101, replace=False)]), "size of Rows"),
        (en.EnsembleClassifier(None, [Rows(replace="no")]), "replace"),
        (en.EnsembleClassifier(None, [BalancedRows(21, replace=False)]), "1 to 20"),
        (en.EnsembleClassifier(None, [Rows(), GroupRows()]), "'rows' is taken"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(X, Y)


@dataclass
class Own:
    source: str
    draw: object


def window(stream, data):
    first = stream.integers(data.n_rows - 30)
    return Draws(rows=np.arange(first, first + 30), columns=stream.permutation(data.n_features)[:2])


@pytest.mark.parametrize("learner", [None, NearestNeighbour()])
def test_a_users_randomizer_is_recorded_frozen_and_redrawn_like_ours(learner):
    def fitted(theta):
        return en.EnsembleClassifier(learner, [Own("window", window)], 8, theta=theta).fit(X, Y)

    model = fitted(Theta(0))
    firsts = [member.stream("window").integers(70) for member in Theta(0)[:8]]
    assert [bag[0] for bag in model.estimators_samples_] == firsts
    assert (model.oob_votes(X).codes < 0).argmax(axis=1).tolist() == firsts
    for member, own in zip(model, model.estimators_, strict=True):
        assert_array_equal(own.predict(X[:, member.draws.columns]), member.predict(X))
    assert {m.draws.rows[0] for m in fitted(Theta(0).freeze("window"))} == {firsts[0]}
    assert [m.draws.rows[0] for m in fitted(Theta(0).redraw("window", seed=1))] != firsts
    with pytest.raises(ValueError, match="did you mean 'window'"):
        fitted(Theta(0).freeze("widow"))


def test_a_users_randomizer_may_read_the_data():
    def smear(stream, data):
        return Draws(labels=data.y + stream.uniform(-1, 1, data.n_rows))

    model = en.EnsembleRegressor(None, [Own("smear", smear)], 3, random_state=0).fit(X, Y)
    for member, own in zip(model, model.estimators_, strict=True):
        assert_allclose(own.predict(X), member.draws_on(X, Y).labels)
        assert 0 < np.abs(own.predict(X) - Y).max() < 1


@pytest.mark.parametrize(
    ("source", "draw", "words"),
    [
        ("rows", lambda s, d: [d.n_rows], "rows of member 0"),
        ("rows", lambda s, d: [-1], "rows of member 0"),
        ("rows", lambda s, d: np.ones(d.n_rows), "not floats such as 1.0: convert them"),
        ("labels", lambda s, d: np.ones(d.n_rows), "not floats such as 1.0: convert them"),
        ("rows", lambda s, d: np.ones(d.n_rows, bool), "rows of member 0"),
        ("rows", lambda s, d: np.arange(0), "rows of member 0"),
        ("rows", lambda s, d: None, "must say what it drew"),
        ("rows", lambda s, d: Draws(columns=[0]), "may not draw columns"),
        ("rows", lambda s, d: np.random.default_rng().integers(99, size=99), "from `stream`"),
        ("columns", lambda s, d: [d.n_features], "columns of member 0"),
        ("labels", lambda s, d: d.y + 1, "labels of member 0"),
        ("labels", lambda s, d: d.y - 1, "labels of member 0"),
        ("labels", lambda s, d: d.y / 2, "labels of member 0"),
        ("labels", lambda s, d: d.y[1:], "labels of member 0"),
        ("labels", lambda s, d: d.y.fill(0), "read-only"),
        ("rotation", lambda s, d: np.full((7, 7), np.nan), "rotation of member 0"),
        ("mine", lambda s, d: [0], "must say what it drew"),
        ("ties", lambda s, d: Draws(), "is taken"),
    ],
)
@pytest.mark.parametrize("y", [Y, np.column_stack([Y, Y % 2])])
def test_a_wrong_draw_never_reaches_a_kernel(source, draw, words, y):
    with pytest.raises((ValueError, TypeError), match=words):
        en.EnsembleClassifier(None, [Own(source, draw)], 2).fit(X, y)


def test_labels_of_several_outputs_are_checked_against_each_outputs_classes():
    y = np.column_stack([Y, Y % 2])
    flipped = en.EnsembleClassifier(None, [Own("labels", lambda s, d: [2, 1] - d.y)], 1).fit(X, y)
    assert_array_equal(flipped.predict(X), [2, 1] - y)
    with pytest.raises(ValueError, match="from 0 to 2 and 1"):
        en.EnsembleClassifier(None, [Own("labels", lambda s, d: d.y[:, ::-1])], 1).fit(X, y)
