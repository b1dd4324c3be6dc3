"""Sobol indices against exact values.

The statistical checks allow 4 standard errors, so each has a false-alarm rate under 1e-4.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import ensembles
from ensembles import Theta, datasets
from ensembles.experiments import _variance_sources, variance_sources
from ensembles.randomizers import Draws
from ensembles.theta import SOURCES

X, y = datasets.make_moons(60)
X_test = datasets.make_moons(40)[0] + 0.2


@dataclass
class Coin:
    """Draws one of two rows, or of two columns, from a source of its own."""

    source: str
    part: str

    def draw(self, stream, data):
        return Draws(**{self.part: [stream.integers(2)]})


@dataclass
class Table:
    """Predicts `outcomes[row][column]`; the cell that it is fitted on tells which were drawn."""

    outcomes: tuple

    def fit(self, X, y):
        self.cell = int(X[0, 0])

    def predict(self, X):
        return np.full(len(X), self.outcomes[self.cell])


@dataclass
class RowPair:
    """Two rows of different classes, since a bag of one class would not reach the learner."""

    source = "a"

    def draw(self, stream, data):
        return Draws(rows=2 * stream.integers(2) + np.arange(2))


def of_two_bits(kind, outcomes, n_replicates=800, seed=0):
    estimator = kind(Table(outcomes), [RowPair(), Coin("b", "columns")])
    cells = np.repeat([[0.0, 1.0], [2.0, 3.0]], 2, axis=0)
    return variance_sources(
        estimator, cells, [0, 1, 0, 1], cells[:1], n_replicates=n_replicates, seed=seed
    )


def is_near(truth, interval):
    low, high = interval
    return abs((low + high) / 2 - truth) <= high - low


@pytest.mark.parametrize(
    ("kind", "outcomes", "variance", "first", "total"),
    [
        (ensembles.EnsembleClassifier, (0, 0, 0, 1), 3 / 8, (1 / 3, 1 / 3), (2 / 3, 2 / 3)),
        (ensembles.EnsembleClassifier, (0, 1, 1, 0), 1 / 2, (0, 0), (1, 1)),
        (ensembles.EnsembleRegressor, (0, 1, 2, 3), 5 / 4, (0.8, 0.2), (0.8, 0.2)),
    ],
    ids=["a and b", "a xor b", "2a + b"],
)
@pytest.mark.slow
def test_exact_indices_of_two_fair_bits(kind, outcomes, variance, first, total):
    result = of_two_bits(kind, outcomes)
    assert is_near(variance, result.variance_interval)
    for name, own_first, own_total in zip("ab", first, total, strict=True):
        assert is_near(own_first, result.first_order_interval[name])
        assert is_near(own_total, result.total_interval[name])
        assert np.mean(result.total_interval[name]) == pytest.approx(result.total[name])
        assert np.mean(result.first_order_interval[name]) == pytest.approx(result.first_order[name])
        assert not is_near(own_total + 0.4, result.total_interval[name])
    assert result.total["learner"] == result.first_order["learner"] == 0


@pytest.mark.parametrize(
    ("estimator", "matter"),
    [
        (ensembles.RandomForestClassifier(), {"rows", "features"}),
        (ensembles.RandomForestRegressor(), {"rows"}),
        (ensembles.ExtraTreesClassifier(), {"features", "thresholds"}),
        (ensembles.ClassSwitchingClassifier(), {"labels"}),
        (ensembles.RotationForestClassifier(), {"rotation"}),
        (ensembles.BaggingClassifier(KNeighborsClassifier(1), max_features=1), {"rows", "columns"}),
        (ensembles.BaggingClassifier(DecisionTreeClassifier(max_features=1)), {"rows", "learner"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_unused_sources_give_exactly_zero(estimator, matter, monkeypatch):
    result = variance_sources(estimator, X, y, X_test, n_replicates=6)
    assert {name for name, index in result.total.items() if index > 0} - {"ties"} == matter
    for name in set(SOURCES) - matter - {"ties"}:
        assert result.total[name] == result.first_order[name] == 0
    assert not hasattr(estimator, "classes_")

    # The sources that it skips give the same 0 when they are really redrawn.
    monkeypatch.setattr(_variance_sources, "_read_by", lambda *_: set(SOURCES))
    measured = variance_sources(estimator, X, y, X_test, n_replicates=6)
    assert (measured.total, measured.first_order) == (result.total, result.first_order)


def test_a_frozen_source_is_unused():
    forest = ensembles.RandomForestClassifier(theta=Theta(3).freeze("rows", "ties"))
    result = variance_sources(forest, X, y, X_test, n_replicates=10)
    assert result.used == ("features",)
    assert (result.total["rows"], result.total["features"]) == (0, 1)
    assert result.first_order["features"] == 1


def test_the_seed_alone_decides(capsys):
    def run(seed, **settings):
        forest = ensembles.ExtraTreesRegressor(**settings)
        outputs = np.c_[y, X[:, 0]]
        return variance_sources(forest, X, outputs, X_test, n_replicates=9, seed=seed, verbose=True)

    assert run(1).total == run(1, n_jobs=2, random_state=5).total != run(2).total
    assert "variance_sources: 9/9" in capsys.readouterr().err
    assert "thresholds" in repr(run(1)).splitlines()[2]


def test_members_that_never_differ_are_explained():
    with pytest.warns(UserWarning, match="never differed"):
        result = variance_sources(ensembles.BaggingClassifier(), X, y * 0, X_test, n_replicates=3)
    assert np.isnan(result.total["rows"])
    assert result.total["labels"] == 0
    assert "nan: the members never differed" in repr(result)


def test_randomness_from_outside_theta_is_refused():
    class Wild(Table):
        def fit(self, X, y):
            self.cell, self.outcomes = 0, np.random.default_rng().random(1)

    with pytest.raises(ValueError, match="is not from theta"):
        variance_sources(ensembles.BaggingRegressor(Wild(())), X, y, X_test)


def test_bad_input():
    forest = ensembles.RandomForestClassifier()
    with pytest.raises(TypeError, match="wrap another learner"):
        variance_sources(DecisionTreeClassifier(), X, y, X_test)
    with pytest.raises(ValueError, match="n_replicates"):
        variance_sources(forest, X, y, X_test, n_replicates=1)
    with pytest.raises(ValueError, match="seed"):
        variance_sources(forest, X, y, X_test, seed=None)
    with pytest.raises(ValueError, match="X has 1 features"):
        variance_sources(forest, X, y, X_test[:, :1])
    with pytest.raises(ValueError, match="did you mean 'rows'"):
        variance_sources(forest.set_params(theta=Theta(0).freeze("row")), X, y, X_test)


def test_features_are_unused_where_a_node_tries_them_all():
    assert variance_sources(ensembles.BaggingClassifier(), X, y, X_test).used == ("rows", "ties")
    with pytest.warns(UserWarning, match="never differed"):
        result = variance_sources(ensembles.DecisionTreeClassifier(max_depth=1), X, y, X_test)
    assert result.total["features"] == result.first_order["features"] == 0


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**490])
def test_the_scale_of_the_targets_changes_no_index(scale):
    forest = ensembles.RandomForestRegressor(max_features=1)
    plain, scaled = (
        variance_sources(forest, X, X[:, 0] * s, X_test, n_replicates=6) for s in (1, scale)
    )
    assert (scaled.total, scaled.total_interval) == (plain.total, plain.total_interval)
    assert scaled.variance_interval == tuple(end * scale * scale for end in plain.variance_interval)
