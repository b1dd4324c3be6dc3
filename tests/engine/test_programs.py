"""A forest's program on sets of rows answers as its walkers do, and is made only when it pays."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles as en
from ensembles import engine
from ensembles.engine import calls
from ensembles.engine.costs import Costs
from ensembles.forest import walker
from tests.engines import bits


def one_by_one(forest, X):
    """(trees, rows) of leaves, by the rules as the manual states them."""

    def leaf(node, row):
        while not forest.is_leaf[node]:
            value = row[forest.feature[node]]
            if np.isnan(value):
                goes_right = forest.missing_right[node]
            elif forest.is_set[node]:
                goes_right = value not in forest.levels(node)
            else:
                goes_right = value > forest.threshold[node]
            node = forest.left(node) + goes_right
        return node

    return np.array([[leaf(int(root), row) for row in X] for root in forest.roots], np.uint32)


def answers(way, forest, X, skip):
    found = [way.find_leaves(forest, X)]
    for skipped in None, skip:
        found.append(np.full((len(X), forest.n_out_columns), 0.1))
        way.add_values(forest, X, found[-1], skipped)
    for output, n_classes in enumerate(forest.class_counts if forest.has_classes else ()):
        found.append(np.ones((len(X), n_classes)))
        way.add_votes(forest, X, output, found[-1])
    return bits(*found)


def by_program(forest, *arguments):
    program = calls.program_of(forest, forest.n_nodes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calls, "quicker_program", lambda *_: program)
        patch.setattr(calls, "_walk", None)
        answers(calls, forest, *arguments)  # the second run finds its room as the first left it
        return answers(calls, forest, *arguments)


def some_forest(rng):
    n, d = rng.choice([1, 5, 60, 400]), rng.choice([1, 3, 9])
    X = rng.integers(rng.choice([1, 2, 9, 70, 10**6], d), size=(n, d)) - 1.0
    is_set = (rng.random(d) < 0.5) & (X.max(axis=0) < 100) & (rng.random() < 0.4)
    X *= np.where(is_set, 1, rng.choice([1, 1, 1e-310, 1e300], d))
    X[rng.random(X.shape) < rng.choice([0, 0.3])] = np.nan
    shape = (n, 2) if rng.random() < 0.2 else n
    if rng.random() < 0.4:
        kind, y = en.ExtraTreesRegressor, rng.normal(size=shape)
    else:
        kind, y = en.RandomForestClassifier, rng.integers(rng.choice([2, 3, 9, 40]), size=shape)
    model = kind(int(rng.integers(1, 7)), max_depth=[None, None, 1, 4][rng.integers(4)])
    model.set_params(categorical_features=is_set, random_state=int(rng.integers(99)))
    return model.fit(X, y)._model.forest, d


def hard_rows(rng, forest, d):
    """At, below and above the thresholds and levels, with both zeros and the largest values."""
    edges = np.append(forest.threshold[np.isfinite(forest.threshold)], forest.set_levels)
    values = [edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)]
    values = np.concatenate([*values, [0.0, -0.0, 1.7e308, -1.7e308]])
    X = rng.choice(values, (rng.choice([1, 17, 63, 64, 65, 511, 512, 513, 1100]), d))
    X[rng.random(X.shape) < rng.choice([0, 0.001, 0.3])] = np.nan
    return X


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_every_way_of_predicting_gives_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    forest, d = some_forest(rng)
    X = hard_rows(rng, forest, d)
    skip = rng.random((len(forest), len(X))) < 0.6
    assert (walker.find_leaves(forest, X[:20]) == one_by_one(forest, X[:20])).all()
    expected = answers(walker, forest, X, skip)
    assert answers(calls, forest, X, skip) == expected
    assert by_program(forest, X, skip) == expected


@pytest.mark.parametrize(
    ("n_trees", "n_rows", "n_features"), [(600, 30, 4), (9, 6000, 4), (2, 300, 40), (30, 300, 900)]
)
@pytest.mark.parametrize("share_missing", [0, 0.1])
def test_walks_agree_in_many_groups_and_with_or_without_crowns(
    n_trees, n_rows, n_features, share_missing
):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 200, n_features))
    X[rng.random(X.shape) < share_missing] = np.nan
    model = en.ExtraTreesRegressor(n_trees, max_features=2, random_state=0)
    forest, X = model.fit(X[200:], rng.random(n_rows))._model.forest, X[:200]
    X[:130] = np.nan_to_num(X[:130])  # so the first missing value comes in a late batch
    skip = rng.random((n_trees, len(X))) < 0.6
    for uncounted in forest, replace(forest, count=0 * forest.count):  # whose crowns fill up
        assert answers(calls, uncounted, X, skip) == answers(walker, forest, X, skip)
    X[-1, -1] = -np.inf
    with pytest.raises(ValueError, match="infinite"):
        calls.find_leaves(forest, X)


@pytest.fixture
def fitted():
    X, y = en.datasets.load_ionosphere()
    engine.PROGRAMS.load()
    return en.RandomForestClassifier(100, random_state=0).fit(X, y), X


def program(model):
    return Costs.of(model._model.forest).program


def test_it_is_made_once_walks_have_lost_its_price_and_not_for_single_rows(fitted):
    model, X = fitted
    stored = pickle.dumps(model)
    first = np.vstack([model.predict_proba(row[None]) for row in X])
    assert program(model) is None
    for _ in range(2):
        assert (model.predict_proba(X) == first).all()
    assert program(model) is None  # so neither of the first two batches is slower than a walk
    for _ in range(20):
        assert (model.predict_proba(X) == first).all()
    assert program(model).idle_workspaces  # so it has run
    assert pickle.dumps(model) == stored


def test_one_large_batch_pays_for_it_and_threads_share_it(fitted):
    model, X = fitted
    counts = model.vote_counts(X)
    found = model.set_params(n_jobs=2).vote_counts(np.tile(X, (100, 1)))
    assert program(model).idle_workspaces
    assert (found == np.tile(counts, (100, 1))).all()


def test_cuts_that_never_repeat_make_it_too_dear_for_a_few_small_batches():
    engine.PROGRAMS.load()
    X, y = en.datasets.load_sonar()
    model = en.ExtraTreesClassifier(1000, random_state=0).fit(X[::2], y[::2])
    X = np.tile(X, (2, 1))
    first = model.vote_counts(X)
    is_made = []
    for _ in range(30):
        assert (model.vote_counts(X) == first).all()
        is_made.append(program(model) is not None)
    assert not any(is_made[:3]) and is_made[-1]


def test_an_infinite_value_is_refused_and_spoils_nothing(fitted):
    model, X = fitted
    X = np.tile(X, (100, 1))
    expected, bad = model.vote_counts(X), X.copy()
    bad[700, 1] = np.inf  # a constant column, which no tree reads
    with pytest.raises(ValueError, match="infinite"):
        model.vote_counts(bad)
    assert (model.vote_counts(X) == expected).all()


def test_huge_trees_go_on_walking():
    rng = np.random.default_rng(0)
    X = rng.random((30_000, 4))
    model = en.ExtraTreesRegressor(2, random_state=0).fit(X, rng.random(len(X)))
    for _ in range(20):
        model.predict(X)
    assert program(model) is None
