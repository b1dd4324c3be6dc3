"""NumPy and the kernels give the same bits, for every parameter."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles as en
import stats
from ensembles import engine
from ensembles.data import training
from ensembles.randomizers import BalancedRows, Columns, Rotate, Rows, SwitchLabels
from ensembles.theta import streams
from tests.engines import bits, bits_of, on_both_engines

parameters = st.fixed_dictionaries(
    {"splitter": st.sampled_from(["best", "best", "random"])},
    optional={
        "max_features": st.sampled_from([1, 0.5, "sqrt", "log2"]),
        "max_depth": st.integers(1, 5),
        "min_samples_split": st.sampled_from([3, 9, 0.2]),
        "min_samples_leaf": st.sampled_from([2, 5, 0.1]),
        "min_weight_fraction_leaf": st.sampled_from([0.03, 0.25, 1 / 3]),
        "max_leaf_nodes": st.integers(2, 25),
        "min_impurity_decrease": st.sampled_from([0.00123, 0.0234]),
        "ccp_alpha": st.just(0.011),
        "candidates": st.just("keyed"),
    },
)
samplers = st.lists(
    st.sampled_from([Rows(), Rows(0.5, False), Rows(3.0), Columns(), Columns(1.0, True), Rotate()]),
    unique_by=lambda randomizer: randomizer.source,
)


def table(rng):
    """With ties, constant columns, missing cells, and values of any size."""
    n, d = rng.choice([1, 2, 7, 30, 33, 90, 400]), rng.choice([1, 2, 5, 9, 19])
    X = rng.integers(rng.choice([1, 2, 5, 40, 10**6], d), size=(n, d)) / 3 - 1
    X *= rng.choice([1, 1, 1, -1e-310, 1e300], d)
    if rng.random() < 0.2:  # columns of bytes are ranked without sorting
        X = np.where(
            rng.random(d) < 0.8, rng.integers(rng.choice([2, 256, 258], d), size=(n, d)), X
        )
    X[rng.random(X.shape) < rng.choice([0, 0, 0.1, 0.6])] = np.nan
    return X


def with_extras(rng, X, randomizers, may_be_monotonic):
    """Parameters that make some columns categories, or give them a direction; or neither."""
    if any(randomizer.source == "rotation" for randomizer in randomizers):
        return {}
    extras, is_set = {}, np.zeros(X.shape[1], bool)
    if rng.random() < 0.4:
        extras["categorical_features"] = is_set = rng.random(X.shape[1]) < 0.6
    if may_be_monotonic and rng.random() < 0.3:
        extras["monotonic_cst"] = rng.integers(-1, 2, X.shape[1]) * ~is_set
    return extras


def weights(rng, n):
    whole = np.maximum(rng.integers(4, size=n), np.arange(n) == 0)
    kinds = None, None, whole, rng.choice([0.1, 0.3, 0.7], n), 10 ** rng.uniform(-300, 0, n)
    return kinds[rng.integers(len(kinds))]


@settings(max_examples=200)
@given(st.integers(0, 2**32), parameters, samplers, st.sampled_from(["gini", "entropy"]))
@pytest.mark.slow
def test_classifiers(seed, parameters, randomizers, criterion):
    rng = np.random.default_rng(seed)
    X, n_outputs = table(rng), rng.choice([1, 1, 1, 2])
    y, w = (
        rng.integers(rng.choice([2, 2, 3, 20, 70]), size=(len(X), n_outputs)),
        weights(rng, len(X)),
    )
    if n_outputs == 1 and rng.random() < 0.3:
        randomizers = [SwitchLabels()] if rng.random() < 0.5 else [BalancedRows()]
    class_weight = "balanced" if rng.random() < 0.2 else None
    parameters |= with_extras(rng, X, randomizers, n_outputs == 1 and y.max() < 2)
    tree = en.DecisionTreeClassifier(criterion=criterion, class_weight=class_weight, **parameters)
    test = rng.permuted(X, axis=0)

    def work():
        model = en.EnsembleClassifier(tree, randomizers, 3, random_state=seed)
        model.fit(X, y[:, 0] if n_outputs == 1 else y, w)
        shares = model.predict_proba(test)
        found = [model.apply(test), model.vote_counts(test, 0), model.votes(test, 0).codes]
        found += shares if n_outputs > 1 else [shares]
        return bits_of(model), bits(*found)

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels


@settings(max_examples=60)
@given(st.integers(0, 2**32), parameters, st.sampled_from([None, 0.3, 1.0, 40.0]))
def test_large_nodes_without_weights_or_missing_values(seed, parameters, size):
    """These are searched by counts, where float32 and a bound pick the cuts to look at."""
    rng = np.random.default_rng(seed)
    n, d = rng.choice([25, 64, 200, 700, 3000]), rng.choice([1, 3, 8, 11, 19])
    X = rng.integers(rng.choice([1, 2, 16, 255, 256, 300, 10**6], d), size=(n, d)) / 3
    X[rng.random(X.shape) < rng.choice([0, 0.5, 0.95])] = 1
    signal = X[:, 0].argsort().argsort() + rng.choice([0, n / 8, 9 * n]) * rng.normal(size=n)
    y = signal.argsort().argsort() * rng.choice([2, 3, 7, 40, 255]) // n
    tree = en.DecisionTreeClassifier(**parameters | {"splitter": "best", "candidates": "shuffled"})
    tree.set_params(max_depth=tree.max_depth or 6)

    def work():
        randomizers = [Rows(size)] if size else []
        return bits_of(en.EnsembleClassifier(tree, randomizers, 2, random_state=seed).fit(X, y))

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels


@settings(max_examples=40)
@given(st.integers(0, 2**32), parameters, st.sampled_from([0, 0, 5]))
@pytest.mark.slow
def test_sets_of_categories_by_counts(seed, parameters, min_samples_level):
    """Over 10 categories are dropped at random, over 32 may be noise, and over 64 are too many."""
    rng = np.random.default_rng(seed)
    n, d = rng.choice([20, 200, 1500]), rng.choice([1, 3, 11])
    sizes, is_set = rng.choice([1, 2, 7, 33, 50, 63, 64], d), rng.random(d) < 0.7
    X = np.where(is_set, (rng.random((n, d)) ** 2 * sizes).astype(int), rng.random((n, d)))
    signal = rng.normal(size=64)[X[:, 0].astype(int)] + rng.choice([0.3, 3]) * rng.normal(size=n)
    y = signal.argsort().argsort() * rng.choice([2, 3, 12]) // n
    parameters = {"max_depth": 6} | parameters | {"candidates": "shuffled"}
    parameters |= {"categorical_features": is_set, "min_samples_level": min_samples_level}
    del parameters["splitter"]

    def work():
        return bits_of(en.RandomForestClassifier(2, random_state=seed, **parameters).fit(X, y))

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels


@settings(max_examples=60)
@given(st.integers(0, 2**32), parameters)
def test_large_nodes_of_a_regression(seed, parameters):
    """Bounds on the gain pick the cuts to look at, also among outliers and light rows."""
    rng = np.random.default_rng(seed)
    n = rng.choice([300, 1000, 3000])
    X = rng.integers(rng.choice([300, 10**6]), size=(n, 3)) / 3
    noise = rng.standard_t(rng.choice([1, 30]), n).round(rng.choice([0, 17]))
    y, w = noise + rng.choice([0, 1, 1e6]) * (X[:, 0] > np.median(X[:, 0])), weights(rng, n)
    tree = en.DecisionTreeRegressor(random_state=seed, **{"max_depth": 5} | parameters)
    tree.set_params(splitter="best", candidates="shuffled")
    in_numpy, on_kernels = on_both_engines(lambda: bits_of(tree.fit(X, y, w)))
    assert in_numpy == on_kernels


@settings(max_examples=60)
@given(st.integers(0, 2**32), parameters, st.sampled_from(["gini", "entropy"]))
def test_large_nodes_of_two_classes(seed, parameters, criterion):
    """The best edge of one candidate rules out others, also beyond the first eight."""
    rng = np.random.default_rng(seed)
    n, d = rng.choice([300, 1000, 10_000]), rng.choice([1, 3, 11])
    X = rng.integers(rng.choice([1, 9, 300, 10**6], d), size=(n, d)) / 3
    X[:, -1] = X[:, 0] if rng.random() < 0.3 else X[:, -1]  # so that two candidates tie
    signal = X[:, 0].argsort().argsort() / n + rng.choice([0, 0.3, 9]) * rng.normal(size=n)
    y, w = signal > np.quantile(signal, rng.choice([0.01, 0.5])), weights(rng, n)
    tree = en.DecisionTreeClassifier(random_state=seed, **{"max_depth": 4} | parameters)
    tree.set_params(splitter="best", criterion=criterion)
    in_numpy, on_kernels = on_both_engines(lambda: bits_of(tree.fit(X, y, w)))
    assert in_numpy == on_kernels


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
@settings(max_examples=80)
@given(st.integers(0, 2**32), parameters, samplers)
@pytest.mark.slow
def test_regressors(criterion, seed, parameters, randomizers):
    rng = np.random.default_rng(seed)
    X, n_outputs = table(rng)[:150], rng.choice([1, 1, 3])
    y = rng.normal(size=(len(X), n_outputs)).round(rng.choice([0, 1, 17]))
    y, w = (y + rng.choice([0, 1e9])) * rng.choice([1, 1, 1e-200, 1e130]), weights(rng, len(X))
    if criterion == "poisson":
        y = np.abs(y) if y.any() else y + 1
    parameters |= with_extras(rng, X, randomizers, n_outputs == 1)
    test = rng.permuted(X, axis=0)

    def work():
        tree = en.DecisionTreeRegressor(criterion=criterion, **parameters)
        model = en.EnsembleRegressor(tree, randomizers, 2, random_state=seed)
        model.fit(X, y[:, 0] if n_outputs == 1 else y, w)
        return bits_of(model), bits(model.predict(test), model.member_predictions(test))

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels


@pytest.mark.parametrize(("method", "n_classes"), [("anytime", 2), ("anytime", 5), ("polya", 2)])
def test_out_of_bag_results_and_early_votes(method, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = np.digitize(X[:, 0] + rng.normal(size=200) / 3, np.linspace(-1, 1, n_classes - 1))
    rule = stats.stopping_rule(41, n_classes, 0.9, method)

    def work():
        forest = en.RandomForestClassifier(41, max_depth=3, oob_score=True, random_state=0)
        labels, asked = forest.fit(X, y).predict_early(X, rule)
        assert asked.min() < asked.max()
        return bits(forest.oob_decision_function_, labels, asked)

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels


def test_passes_that_numpy_takes_in_pieces(monkeypatch):
    monkeypatch.setattr(training, "_AT_ONCE", 7)
    monkeypatch.setattr(streams, "_AT_ONCE", 7)
    X = np.array([[0.0, -0.0, np.nan, -np.nan, 1e-320]] * 5)
    keys = np.array([0, 2**64 - 1, *range(1, 30)], np.uint64)

    def work():
        subsamples = [engine.count_subsamples(keys, size, 99).tolist() for size in (1, 2, 6, 99)]
        marks = engine.mark_below(keys[1], np.arange(40, dtype=np.uint64), keys >> 1, 0.3).tolist()
        bootstraps = engine.count_bootstraps(keys, 50, 6).tolist()
        return engine.digest_table(X), bootstraps, subsamples, marks

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels


def test_both_refuse_an_infinite_value(engine):
    forest = en.RandomForestClassifier(3, random_state=0).fit([[0], [1]], [0, 1])
    rule = stats.stopping_rule(3, 2)
    for ask in forest.predict, forest.apply, lambda X: forest.predict_early(X, rule):
        with pytest.raises(ValueError, match="infinite"):
            ask([[np.inf]])
    with pytest.raises(ValueError, match="infinite"):
        forest.fit([[0], [-np.inf]], [0, 1])


@pytest.mark.parametrize("n_rows", [2, 33, 255, 256, 600])
@pytest.mark.parametrize("last", [0.0, -0.0, 255.0, 256.0, -1.0, 0.5])
def test_ranks_leave_no_gaps_and_so_fit_the_room_of_the_kernels(n_rows, last):
    from ensembles.engine.ranking import ranked

    X = np.arange(n_rows)[:, None] * [1.0, 2, 17, 0] % 256
    X[-1, 0] = last
    found = ranked(X, any_missing=False, with_ranks=True)
    for j, column in enumerate(X.T):
        expected = np.unique(column, return_inverse=True)[1] + 1
        assert found.n_ranks[j] == expected.max()
        assert ((found.ranks if expected.max() > 255 else found.buckets)[j] == expected).all()
