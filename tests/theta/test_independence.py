"""The paper's claim: given the training set, two members' votes on an instance are independent.

Every statistical assertion here is a Hoeffding or McDiarmid bound, with the false-alarm rate of
the whole file divided among all comparisons. Seeds are hashes of the example, so that the search
cannot steer them. Members that share their θ are the negative control.
"""

import hashlib
import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ensembles as en
import stats
from ensembles import Theta
from ensembles.randomizers import BalancedRows, Draws, KeyedRows, Project, StratifiedRows
from tests.estimators.kinds import NearestNeighbour, col

pytestmark = pytest.mark.slow

FALSE_ALARM_RATE = 1e-6
COMPARISONS = 1e6  # well above examples x instances x label pairs, with shrinking attempts


class DrawnWeights:
    """The Bayesian bootstrap."""

    source = "weights"

    def draw(self, stream, data):
        return Draws(weights=-np.log1p(-stream.uniform(size=data.n_rows)))

    def __repr__(self):  # seeds are hashes of it
        return "DrawnWeights()"


@dataclass
class Smeared:
    def draw(self, stream, data):
        columns = np.eye(len(data.classes))[data.y]
        labels = (columns + stream.normal(size=columns.shape)).argmax(axis=1)
        return Draws(labels=labels, rows=stream.choice(data.n_rows, 4, p=1.0 + data.y))

    source = "smearing"


# Each with its number of members: fewer, and so a wider bound, where a member is a Python call.
CLASSIFIERS = {
    "bagging": (en.BaggingClassifier(), 20_000),
    "random patches": (
        en.BaggingClassifier(max_samples=3, max_features=1, bootstrap=False),
        20_000,
    ),
    "random forest": (en.RandomForestClassifier(), 20_000),
    "extra trees": (en.ExtraTreesClassifier(), 20_000),
    "class switching": (en.ClassSwitchingClassifier(), 20_000),
    "rotation forest": (en.RotationForestClassifier(), 1200),
    "stratified": (en.EnsembleClassifier(randomizers=[StratifiedRows()]), 1200),
    "balanced": (en.EnsembleClassifier(randomizers=[BalancedRows()]), 1200),
    "keyed candidates": (en.RandomForestClassifier(candidates="keyed"), 10_000),
    "keyed thresholds": (en.ExtraTreesClassifier(candidates="keyed"), 10_000),
    "keyed rows": (en.EnsembleClassifier(randomizers=[KeyedRows()]), 1200),
    "drawn weights": (en.EnsembleClassifier(randomizers=[DrawnWeights()]), 1200),
    "drawn by weight": (en.RandomForestClassifier(class_weight={0: 3}), 1200),
    "groups": (en.RandomForestClassifier(), 1200),
    "groups by weight": (en.RandomForestClassifier(class_weight={0: 3}), 1200),
    "pasting by weight": (
        en.BaggingClassifier(
            en.DecisionTreeClassifier(class_weight={0: 3}), max_samples=3, bootstrap=False
        ),
        1200,
    ),
    "projections": (en.EnsembleClassifier(randomizers=[Project(2.0, 2)]), 1200),
    "smeared labels": (en.EnsembleClassifier(randomizers=[Smeared()]), 1200),
    "random sets": (en.ExtraTreesClassifier(categorical_features=[0]), 10_000),
    "bagged nearest neighbour": (en.BaggingClassifier(NearestNeighbour()), 2400),
}


IN_GROUPS = [CLASSIFIERS[name][0] for name in ("groups", "groups by weight")]


def bound(n_pairs):
    """For a statistic that one pair moves by 1 / n_pairs at most."""
    return math.sqrt(math.log(2 * COMPARISONS / FALSE_ALARM_RATE) / (2 * n_pairs))


def votes_of(model, size, X, y, queries, theta=None):
    digest = hashlib.sha256(repr((model, X, y, queries)).encode()).digest()
    theta = theta or Theta(int.from_bytes(digest[:6]))
    params = model.get_params(deep=False) | {"n_estimators": size, "theta": theta}
    if model is CLASSIFIERS["random sets"][0]:  # its first column holds categories
        X, queries = (
            np.c_[np.round(np.array(one)[:, 0]), np.array(one)[:, 1:]] for one in (X, queries)
        )
    groups = np.arange(len(y)) // 2 if model in IN_GROUPS else None
    return type(model)(**params).fit(X, y, groups=groups).votes(queries)


@st.composite
def problems(draw):
    """(X, y, queries, their labels), with ties and two or three classes."""
    n, d = draw(st.integers(4, 12)), draw(st.integers(2, 3))
    labels = st.integers(0, draw(st.integers(1, 2)))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))  # spares us tables of all zeros
    y = [0, 1, *draw(st.lists(labels, min_size=n - 2, max_size=n - 2))]
    X, queries = rng.integers(6, size=(n, d)), rng.uniform(0, 5, size=(8, d))
    return X.tolist(), y, queries.tolist(), rng.choice(y, 8)


def assert_factorizes(votes, truth):
    labels, errors = stats.factorization(votes), stats.error_factorization(votes, truth)
    limit = bound(len(votes.codes) // 2)
    assert_allclose(labels.joint.sum(axis=(1, 2)), 1)
    assert np.abs(labels.joint - labels.factorized).max() <= limit
    assert np.abs(errors.joint - errors.factorized).max() <= limit

    # Averaged over instances, they differ by the variance of the error probability. Whatever
    # moves by 1 / n_pairs for each of the two terms moves their difference by twice that.
    wrong = votes.classes[votes.codes] != truth
    first, second = wrong[::2].mean(axis=0), wrong[1::2].mean(axis=0)
    variance = np.mean(first * second) - first.mean() * second.mean()
    assert abs(errors.averaged_joint - errors.averaged_factorized - variance) <= limit


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_votes_and_errors_factorize_on_each_instance(name):
    model, size = CLASSIFIERS[name]

    @settings(max_examples=8 if size > 10_000 else 3)
    @given(problems())
    def check(problem):
        *example, truth = problem
        assert_factorizes(votes_of(model, size, *example), truth)

    check()


@settings(max_examples=4)
@given(problems(), st.sampled_from(["rows", "features"]))
def test_members_that_are_redrawn_stay_independent_of_the_others(problem, source):
    *example, truth = problem
    theta = Theta(0).redraw(source, members=range(0, 4000, 2), seed=0)
    assert_factorizes(votes_of(en.RandomForestClassifier(), 4000, *example, theta), truth)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_members_that_share_their_theta_break_the_bound(name):
    model, size = CLASSIFIERS[name]
    rng, size = np.random.default_rng(0), min(size, 2400)
    X, y, candidates = rng.normal(size=(12, 2)), np.arange(12) % 2, rng.normal(size=(200, 2))
    pilot = votes_of(model, 200, X, y, candidates, Theta(0))
    closest = candidates[[np.abs(pilot.codes.mean(axis=0) - 0.5).argmin()]]

    twins = votes_of(model, size, X, y, closest, [Theta(1)[t // 2] for t in range(size)])
    labels, errors = stats.factorization(twins), stats.error_factorization(twins, [0])
    assert np.abs(labels.joint - labels.factorized).min() > bound(size // 2)
    assert np.abs(errors.joint - errors.factorized).min() > bound(size // 2)
    with pytest.raises(AssertionError):
        assert_factorizes(twins, np.array([0]))


def exact_shares(x, y, queries):
    """π of the nearest-neighbour rule over every bootstrap sample, in exact fractions.

    On one feature without ties, a full tree is that rule: it cuts half way between classes.
    """
    counts = np.zeros((len(queries), max(y) + 1), int)
    for bag in itertools.product(range(len(x)), repeat=len(x)):
        for i, query in enumerate(queries):
            counts[i, y[min(bag, key=lambda row: abs(x[row] - query))]] += 1
    return np.array([[Fraction(int(c), len(x) ** len(x)) for c in row] for row in counts])


ON_BOOTSTRAPS = ["bagging", "random forest", "bagged nearest neighbour"]


@pytest.mark.parametrize("name", ON_BOOTSTRAPS)
def test_the_worked_example(name):
    x, y = [0, 1, 2], [0, 1, 0]
    pi = exact_shares(x, y, [1])[0, 1]
    assert (pi, pi**2) == (Fraction(19, 27), Fraction(361, 729))
    model, size = CLASSIFIERS[name]
    votes = votes_of(model, 4 * size, col(x), y, [[1]])
    assert abs(votes.codes.mean() - pi) <= bound(4 * size)
    assert abs(stats.factorization(votes).joint[0, 1, 1] - pi**2) <= bound(2 * size)


@pytest.mark.parametrize("name", ON_BOOTSTRAPS)
def test_seeded_members_match_the_enumeration_of_all_bootstraps(name):
    model, size = CLASSIFIERS[name]

    @settings(max_examples=6 if size > 10_000 else 3)
    @given(
        st.lists(st.integers(0, 9), min_size=2, max_size=5, unique=True),
        st.permutations([0, 0, 1, 1, 2]),
        st.lists(st.integers(0, 1), min_size=4, max_size=4),
    )
    def check(x, labels, truth):
        y = np.unique(labels[: len(x)], return_inverse=True)[1].tolist()
        queries, truth = [0.2, 3.2, 5.7, 8.2], np.minimum(truth, max(y))
        pi = exact_shares(x, y, queries).astype(float)
        votes, limit = votes_of(model, size, col(x), y, col(queries)), bound(size // 2)
        assert np.abs(votes.counts / size - pi).max() <= bound(size)
        assert (
            np.abs(stats.factorization(votes).joint - pi[:, :, None] * pi[:, None]).max() <= limit
        )

        error, found = 1 - pi[range(4), truth], stats.error_factorization(votes, truth)
        assert np.abs(found.joint - error**2).max() <= limit
        assert abs(found.averaged_joint - found.averaged_factorized - error.var()) <= 2 * limit

    check()


def test_averaged_errors_factorize_only_if_all_instances_are_equally_hard():
    model, size = CLASSIFIERS["bagging"]
    votes = votes_of(model, size, col([0, 9]), [0, 1], col([0, 9]))
    # A member errs on a training row just if it did not draw it, which has the chance 1/4.
    for truth, variance in ([0, 1], 0), ([0, 0], 1 / 16):
        found = stats.error_factorization(votes, truth)
        gap = found.averaged_joint - found.averaged_factorized
        assert abs(gap - variance) <= 2 * bound(size // 2)

    votes = votes_of(model, size, col([*range(9), *range(20, 29)]), [0] * 9 + [1] * 9, col([0, 28]))
    found = stats.error_factorization(votes, [0, 0])  # one is always right, one always wrong
    assert found.averaged_joint - found.averaged_factorized > 2 * bound(size // 2)
    assert found.variance == pytest.approx(1 / 4, abs=1e-3)
