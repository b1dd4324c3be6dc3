"""The guarantees of intervals and sets, simulated with real forests.

Each test averages the coverage over independent training sets, and allows 3.1 standard errors, so
that a method which keeps its promise fails once in 1,000 seeds at most.
"""

import numpy as np
import pytest

import ensembles
import stats
from ensembles import Predictions, Votes, datasets

N_SETS, N_ROWS, N_MEMBERS = 60, 99, 150


def reaches(coverages, level):
    return np.mean(coverages) + 3.1 * np.std(coverages, ddof=1) / np.sqrt(len(coverages)) >= level


def held(intervals, y):
    return np.mean((intervals.low <= y) & (y <= intervals.high))


@pytest.fixture(scope="module")
def interval_coverages():
    found = {}
    for seed in range(N_SETS):
        X, y = datasets.make_friedman(2 * N_ROWS + 100, seed=seed, n_features=5)
        (X, X_held, X_new), (y, y_held, y_new) = (np.split(a, [N_ROWS, 2 * N_ROWS]) for a in (X, y))
        size = stats.conformal_size(N_MEMBERS, N_ROWS, seed=seed)
        forest = ensembles.RandomForestRegressor(size, random_state=seed).fit(X, y)
        oob, new = forest.oob_predictions(X), forest.predictions(X_new)
        seen = Predictions(np.where(np.isnan(oob.values), forest.predictions(X).values, np.nan))
        rules = {
            "jackknife+": stats.interval_rule(oob, y, method="jackknife+"),
            "unscaled": stats.interval_rule(oob, y, method="jackknife+", scaled=False),
            "oob": stats.interval_rule(oob, y),
            "split": stats.interval_rule(forest.predictions(X_held), y_held, method="split"),
            "in bag": stats.interval_rule(seen, y, method="jackknife+", scaled=False),
        }
        for name, rule in rules.items():
            found.setdefault(name, []).append(held(rule.apply(new), y_new))
        found.setdefault("shifted", []).append(held(rules["split"].apply(new), y_new + 3))
    return found


@pytest.mark.parametrize("name", ["jackknife+", "unscaled", "oob", "split"])
def test_intervals_cover_and_not_by_being_wide(interval_coverages, name):
    assert reaches(interval_coverages[name], 0.9 if name == "split" else 0.8)
    assert abs(np.mean(interval_coverages[name]) - 0.9) < 0.03


@pytest.mark.parametrize("name", ["in bag", "shifted"])
def test_intervals_fail_when_their_assumptions_do(interval_coverages, name):
    assert not reaches(interval_coverages[name], 0.8)


@pytest.fixture(scope="module")
def set_coverages():
    """On all new rows, and on those of a class that has a tenth of the rows."""
    found, rng = {}, np.random.default_rng(0)
    for seed in range(N_SETS):
        y = (rng.random(900) < 0.1).astype(int)
        X = rng.normal(size=(900, 4)) + 0.5 * y[:, None]
        (X, X_held, X_new), (y, y_held, y_new) = np.split(X, 3), np.split(y, 3)
        size = stats.conformal_size(N_MEMBERS, len(y), seed=seed)
        forest = ensembles.RandomForestClassifier(size, random_state=seed).fit(X, y)
        oob, new = forest.oob_votes(X), forest.votes(X_new)
        seen = Votes(np.where(oob.codes < 0, forest.votes(X).codes, -1), oob.classes)
        rules = {
            "pooled": stats.set_rule(oob, y, by_class=False),
            "jackknife+": stats.set_rule(oob, y),
            "oob": stats.set_rule(oob, y, by_class=True, method="oob"),
            "split": stats.set_rule(forest.votes(X_held), y_held, by_class=True, method="split"),
            "in bag": stats.set_rule(seen, y, by_class=False, method="oob"),
        }
        for name, rule in rules.items():
            is_held = rule.apply(new).contains[np.arange(len(y_new)), y_new]
            found.setdefault(name, []).append([is_held.mean(), is_held[y_new == 1].mean()])
    return {name: np.transpose(shares) for name, shares in found.items()}


def test_sets_cover_on_average_but_can_miss_a_minority(set_coverages):
    overall, minority = set_coverages["pooled"]
    assert reaches(overall, 0.8) and abs(overall.mean() - 0.9) < 0.03
    assert not reaches(minority, 0.8)
    assert not reaches(set_coverages["in bag"][0], 0.8)


@pytest.mark.parametrize("name", ["jackknife+", "oob", "split"])
def test_sets_by_class_cover_a_minority(set_coverages, name):
    overall, minority = set_coverages[name]
    assert reaches(minority, 0.9) and reaches(overall, 0.9) and overall.mean() < 0.95
