"""Bags keyed by row, bags drawn by weight, and weights that are drawn."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare, poisson
from sklearn.linear_model import Ridge

import ensembles as en
from ensembles import Theta, datasets
from ensembles.data.training import Data
from ensembles.randomizers import Draws, KeyedRows, Rows, WeightedRows
from ensembles.randomizers.drawing import as_block, draw_block, draw_member
from ensembles.theta.members import MemberThetas

X, Y = datasets.load_sonar()
X, Y = X[::3, :8], Y[::3]
IDS = np.array([f"patient {i}" for i in range(len(X))])


def counts(sampler, n_members, n_rows, **given):
    data = Data(n_rows, 1, None, (0,), **given)
    return draw_block([sampler], MemberThetas(Theta(0), range(n_members)), data).counts


def test_keyed_counts_are_pinned():
    expected = [[1, 0, 0, 1, 0, 1, 0, 1, 1, 0], [0, 0, 0, 2, 4, 1, 0, 0, 1, 1]]
    assert counts(KeyedRows(), 2, 10).tolist() == expected


@pytest.mark.parametrize("size", [1e-300, 0.05, 1.0, 3.0, 100.0])
def test_a_keyed_count_is_the_poisson_quantile_of_the_rows_own_number(size):
    ids = np.random.default_rng(0).integers(2**64, size=500, dtype=np.uint64)
    numbers = [member.stream("rows").at(ids) for member in Theta(0)[:4]]
    assert_array_equal(counts(KeyedRows(size), 4, 500, ids=ids), poisson.ppf(numbers, size))


@pytest.mark.parametrize("size", [0, -1.0, 101, np.nan, "1", True, 1])
def test_a_keyed_size_is_a_mean_count(size):
    with pytest.raises(ValueError, match="a fraction of the rows"):
        en.EnsembleClassifier(None, [KeyedRows(size)]).fit(X, Y)


@pytest.mark.parametrize(
    "sampler", [KeyedRows(), KeyedRows(0.1), WeightedRows(2.0), WeightedRows(3, False)], ids=repr
)
def test_a_block_draws_what_each_member_draws_alone(sampler):
    data = Data(6, 1, None, (0,), weights=np.arange(6.0))
    alone = [as_block(draw_member([sampler], m, data, {}), 6).counts[0] for m in Theta(0)[:20]]
    assert_array_equal(counts(sampler, 20, 6, weights=np.arange(6.0)), alone)


@pytest.mark.parametrize(
    ("kind", "tree", "y"),
    [
        (en.EnsembleClassifier, en.DecisionTreeClassifier(max_features=2), Y),
        (en.EnsembleClassifier, en.DecisionTreeClassifier(min_samples_leaf=0.05), Y),
        (en.EnsembleRegressor, en.DecisionTreeRegressor(splitter="random"), X[:, 0] + X[:, 1]),
    ],
)
def test_removing_a_row_changes_only_the_members_that_held_it(kind, tree, y, engine):
    def fitted(sampler, rows):
        return kind(tree, [sampler], 12, random_state=0).fit(X[rows], y[rows], ids=IDS[rows])

    def same(sampler):
        pairs = zip(fitted(sampler, everything), fitted(sampler, shuffled), strict=True)
        return np.array([one.fingerprint() == other.fingerprint() for one, other in pairs])

    everything = np.arange(len(X))
    shuffled = np.random.default_rng(0).permutation(np.delete(everything, 5))
    held = np.array([5 in bag for bag in fitted(KeyedRows(), everything).estimators_samples_])
    kept = same(KeyedRows())
    assert 0 < held.sum() < 12 and kept[~held].all() and not kept[held].all()
    assert not same(Rows()).any()


def test_keyed_bags_may_be_empty_and_are_known_out_of_bag(tmp_path):
    model = en.EnsembleClassifier(None, [KeyedRows(0.02)], 20, random_state=0).fit(X, Y, ids=IDS)
    en.save(model, tmp_path / "model.npz")
    bags = model.estimators_samples_
    assert min(map(len, bags)) == 0 < max(map(len, bags))
    in_bag = en.load(tmp_path / "model.npz").oob_votes(X).codes < 0
    assert [np.flatnonzero(row).tolist() for row in in_bag] == [sorted({*bag}) for bag in bags]


@pytest.mark.parametrize("replace", [True, False])
def test_weighted_bags_have_the_chances_of_successive_draws(replace):
    """Pearson's test over every bag, at a false-alarm rate of 1e-6."""
    weights, n = np.array([1, 0, 2, 3, 10]), 20_000
    chances = {}
    for draws in itertools.product([0, 2, 3, 4], repeat=2):
        if replace or draws[0] != draws[1]:
            first, second = weights[list(draws)].tolist()
            chance = Fraction(first, 16) * Fraction(second, 16 if replace else 16 - first)
            bag = tuple(np.bincount(draws, minlength=5))
            chances[bag] = chances.get(bag, 0) + chance

    def pvalue(weights):
        bags = counts(WeightedRows(2, replace), n, 5, weights=weights)
        seen = [(bags == bag).all(axis=1).sum() for bag in chances]
        return chisquare(seen, [float(n * chance) for chance in chances.values()]).pvalue

    assert pvalue(weights * 1.7e307) > 1e-6 > pvalue(weights**1.2)


@pytest.mark.parametrize("replace", [True, False])
def test_equal_weights_draw_as_no_weights_do(replace):
    plain = counts(Rows(0.5, replace), 9, 30)
    for given in {}, {"weights": np.full(30, 0.1)}:
        assert_array_equal(counts(WeightedRows(0.5, replace), 9, 30, **given), plain)


def test_too_few_rows_with_weight_are_refused():
    with pytest.raises(ValueError, match="only 2 rows have weight"):
        counts(WeightedRows(3, False), 1, 4, weights=np.array([0, 1.0, 2, 0]))


class BayesianBootstrap:
    source = "dirichlet"

    def draw(self, stream, data):
        return Draws(weights=-np.log1p(-stream.uniform(size=data.n_rows)))


@pytest.mark.parametrize("learner", [en.DecisionTreeRegressor(max_depth=2), Ridge()], ids=repr)
@pytest.mark.parametrize("given", [None, 1 + np.arange(len(X)) % 3], ids=["alone", "multiplied"])
def test_drawn_weights_multiply_sample_weight(learner, given):
    y = X[:, 0] * X[:, 1]
    model = en.EnsembleRegressor(learner, [BayesianBootstrap()], 4, random_state=0).fit(X, y, given)
    for member, theta in zip(model, Theta(0)[:4], strict=True):
        drawn = -np.log1p(-theta.stream("dirichlet").uniform(size=len(X)))
        assert_array_equal(member.draws.weights, drawn)
        learner.fit(X, y, drawn * (1 if given is None else given))
        assert_allclose(member.predict(X), learner.predict(X), 1e-6)


@pytest.mark.parametrize("weights", [[1.0], -np.ones(70), np.full(70, np.nan), np.full(70, 1e200)])
def test_wrong_weights_never_reach_a_kernel(weights):
    class Wrong(BayesianBootstrap):
        def draw(self, stream, data):
            return Draws(weights=weights)

    with pytest.raises(ValueError, match=r"weights of member 0 must be|two different draws"):
        en.EnsembleClassifier(None, [Wrong()], 2).fit(X, Y)
