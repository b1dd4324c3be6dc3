"""The paper's protocol."""

import statistics

import numpy as np
import pytest
from scipy.stats import binomtest

from ensembles import RandomForestClassifier, RandomForestRegressor
from ensembles.datasets import make_moons
from ensembles.experiments.paper import PUBLISHED, half_splits


def test_each_split_is_fitted_on_one_half_and_scored_on_the_other():
    X, y = make_moons(41, noise=0.15)
    label_of, splits = dict(zip(X[:, 0], y, strict=True)), []

    class Watched(RandomForestClassifier):
        def fit(self, X, y):
            self.seen = X
            return super().fit(X, y)

        def votes(self, X):
            votes = super().votes(X)
            splits.append((self.seen[:, 0], X[:, 0], votes, self.theta_.seed))
            return votes

    result = half_splits(Watched(101), X, y, n_splits=12, pairs=True)
    percents = {measure: [] for measure in result.summary}
    for train, test, votes, _ in splits:
        assert len(train) == 20 and sorted([*train, *test]) == sorted(X[:, 0])
        wrong = votes.majority != [label_of[x] for x in test]
        hard = np.array([binomtest(int(k), 101).pvalue > 0.05 for k in votes.counts[:, 0]])
        for measure, flags in zip(percents, [hard, wrong[hard], wrong[~hard], wrong], strict=True):
            percents[measure] += [100 * flags.mean()] if len(flags) else []
    assert 1 < len(percents["error_difficult"]) < 12  # some splits have no difficult instance
    for measure, values in percents.items():
        expected = statistics.mean(values), statistics.stdev(values)
        assert result.summary[measure] == pytest.approx(expected)
    assert len({tuple(split[0]) for split in splits}) == len({split[3] for split in splits}) == 12

    pooled = result.error_by_margin
    assert pooled.n_instances.sum() == 12 * 21
    assert np.nansum(pooled.error * pooled.n_instances) == pytest.approx(
        sum(percents["error_total"]) * 21 / 100
    )
    assert result.factorization.joint.shape == (21, 2, 2) and len(result.error_factorizations) == 12


def test_a_split_depends_only_on_the_seed_and_its_number():
    def errors(n_splits, seed, **parameters):
        forest = RandomForestClassifier(9, **parameters)
        result = half_splits(forest, *make_moons(), n_splits=n_splits, seed=seed)
        assert not hasattr(forest, "classes_")
        return [(report.error_total, report.n_difficult) for report in result.reports]

    assert errors(2, 0) == errors(4, 0, n_jobs=2, random_state=7)[:2] != errors(2, 1)


def test_a_class_that_the_training_half_lacks_counts_as_an_error():
    X, y = np.repeat([[0.0], [1.0], [2.0]], [1, 30, 30], axis=0), ["a"] + ["b"] * 30 + ["c"] * 30
    with pytest.warns(UserWarning, match="rare class"):
        result = half_splits(RandomForestClassifier(15), X, y, n_splits=8)
    assert {round(report.error_total * 31) for report in result.reports} == {0, 1}


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_published_row_adds_up(name):
    share, difficult, rest, total = (cell.mean for cell in PUBLISHED[name].values())
    assert share / 100 * difficult + (1 - share / 100) * rest == pytest.approx(total, abs=0.12)


def test_bad_input():
    X, y = make_moons(20)
    with pytest.raises(TypeError, match="classifier"):
        half_splits(RandomForestRegressor(), X, y)
    with pytest.raises(ValueError, match="two classes"):
        half_splits(RandomForestClassifier(), X, y * 0)
    with pytest.raises(ValueError, match="n_splits"):
        half_splits(RandomForestClassifier(), X, y, n_splits=0)
