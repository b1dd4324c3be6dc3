"""A sparse X stays sparse, and gives all that its dense twin does."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

import ensembles as en
import stats
from ensembles.base.sparse import SparseTable, row_codes
from ensembles.engine import entries
from tests.engine.test_entries import criteria, mostly_zeros, problem, samplers
from tests.engine.test_equal_bits import parameters
from tests.engines import bits, bits_of, on_both_engines

FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr"]


def untidy(rng, X):
    """X in any format, with stored zeros, and some cells as the sum of two entries."""
    rows, columns = np.nonzero((X != 0) | (rng.random(X.shape) < 0.1))
    values = X[rows, columns]
    is_doubled = (values / 2 * 2 == values) & (rng.random(len(values)) < 0.3)
    values = np.where(is_doubled, values / 2, values)
    order = rng.permutation(np.append(np.arange(len(values)), np.flatnonzero(is_doubled)))
    kind = rng.choice([sparse.coo_array, sparse.coo_matrix])
    if rng.random() < 0.3:  # CSR would otherwise come sorted, and without duplicates
        order = order[np.argsort(rows[order], kind="stable")]
        starts = np.searchsorted(rows[order], np.arange(len(X) + 1))
        return sparse.csr_array((values[order], columns[order], starts), X.shape)
    table = kind((values[order], (rows[order], columns[order])), X.shape)
    return table.asformat(rng.choice(FORMATS))


@settings(max_examples=60)
@given(st.integers(0, 2**32), criteria, parameters, samplers, st.sampled_from([0.0, 1.0, 1.0]))
@pytest.mark.slow
def test_the_dense_twin_has_the_same_trees_and_answers(seed, criterion, parameters, samplers, most):
    rng = np.random.default_rng(seed)
    X = mostly_zeros(rng)[:60]
    new = rng.permuted(X, axis=0)
    model, y, w = problem(rng, X, criterion, parameters, samplers)

    def work(X, new):
        model.fit(X, y, w)
        answer = getattr(model, "predict_proba", model.predict)(new)
        return bits_of(model), bits(model.apply(new), *answer)

    expected, tables = work(X, new), (untidy(rng, X), untidy(rng, new))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(entries, "_MOST_STORED", most)  # which chooses the search
        assert on_both_engines(lambda: work(*tables)) == [expected, expected]


def words(n_rows, n_words, seed=0):
    rng = np.random.default_rng(seed)
    y, rows = rng.integers(2, size=n_rows), np.repeat(np.arange(n_rows), 12)
    columns = (rng.zipf(1.3, len(rows)) * (1 + y[rows])) % n_words
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_rows, n_words)), y


def test_several_batches_of_rows_down_any_trees(engine):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 5, (1300, 6)) * (rng.random((1300, 6)) < 0.4) * 1.0
    X[rng.random(X.shape) < 0.05] = np.nan
    y = np.nan_to_num(X[:, :3]).sum(axis=1) % 3
    for as_sets in None, [0, 1]:
        forest = en.RandomForestClassifier(5, categorical_features=as_sets, random_state=0)
        forest.fit(X[:300], y[:300])
        for ask in forest.apply, forest.predict_proba, forest.vote_counts:
            assert_array_equal(ask(sparse.csr_array(X)), ask(X))


@pytest.mark.filterwarnings("ignore:.*never out of bag")
def test_all_that_is_asked_of_a_table_too_large_to_be_dense(tmp_path):
    """Its twin has only the first columns, since the others are empty."""
    (X, y), used = words(600, 300), slice(300)
    X.resize(600, 10**6)
    twin = X[:, used].toarray()
    options = {"max_features": None, "max_depth": 3, "min_samples_leaf": 20, "random_state": 0}
    options |= {"oob_score": True, "calibrate": True}
    expected = en.RandomForestClassifier(12, **options).fit(twin, y)
    en.RandomForestClassifier(12, **options).fit(X[:, used], y)  # which loads the kernels

    tracemalloc.start()
    forest = en.RandomForestClassifier(6, warm_start=True, **options).fit(X, y)
    forest.set_params(n_estimators=12).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] * 8 / 30

    en.save(forest, tmp_path / "forest.npz")
    forest, rule = en.load(tmp_path / "forest.npz"), stats.stopping_rule(12, 2, 0.9)
    assert_array_equal(forest.oob_decision_function_, expected.oob_decision_function_)
    assert_array_equal(forest.predict_proba(X), expected.predict_proba(twin))
    assert_array_equal(forest[2:5].predict_proba(X), expected[2:5].predict_proba(twin))
    assert_array_equal(forest[:].predict_early(X, rule), expected[:].predict_early(twin, rule))
    assert forest.oob_votes(X) == expected.oob_votes(twin)
    assert_array_equal(en.proximities(forest, X).data, en.proximities(expected, twin).data)
    assert forest.feature_importances_[used] == pytest.approx(expected.feature_importances_)
    found = en.oob_impurity_importance(forest, X, y).importances[used]
    assert_array_equal(found, en.oob_impurity_importance(expected, twin, y).importances)
    rises = en.oob_permutation_importance(forest, X, y).importances_mean
    assert rises.max() > 0 and not rises[forest.feature_importances_ == 0].any()
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        forest.oob_votes(X * 2)


def test_either_twin_passes_for_the_training_data(engine):
    X, y = words(50, 300)
    for first, second in (X, X.toarray()), (X.toarray(), X):
        forest = en.RandomForestClassifier(3, warm_start=True, random_state=0).fit(first, y)
        assert forest.oob_votes(second) == forest.oob_votes(first)
        assert len(forest.set_params(n_estimators=4).fit(second, y)) == 4


@pytest.mark.parametrize(
    "model",
    [
        en.RotationForestClassifier(2, random_state=0),
        en.BaggingClassifier(GaussianNB(), 2, random_state=0),
        en.RandomForestClassifier(2, categorical_features=[1], random_state=0),
    ],
    ids=["rotation", "learner of dense rows", "categories"],
)
def test_what_needs_a_dense_table_gets_a_small_one_and_refuses_a_large_one(model):
    X, y = words(40, 9)
    expected = model.fit(X.toarray(), y).predict_proba(X.toarray())
    assert_array_equal(model.fit(X, y).predict_proba(X), expected)
    with pytest.raises(ValueError, match="needs it dense"):
        model.fit(*words(600, 10**6))


def test_bad_matrices_are_refused_and_good_ones_left_as_they_are(engine):
    X, y = words(20, 300)
    forest = en.RandomForestClassifier(2, random_state=0).fit(X, y)
    outside, infinite = X.copy(), X.copy()
    outside.indices[-1], infinite.data[0] = 300, np.inf
    for table, cause in (outside, "damaged"), (infinite, "infinite"), (X * 1j, "Complex"):
        for use in forest.predict, lambda table: forest.fit(table, y):
            with pytest.raises(ValueError, match=cause):
                use(table)
    twice = sparse.csr_array(([1.0, 0.0, 2.0], [5, 1, 5], [0, 3]), (1, 300))
    forest.predict(twice)
    assert twice.data.tolist() == [1, 0, 2] and twice.indices.tolist() == [5, 1, 5]


@given(st.integers(0, 2**32))
def test_the_table_is_indexed_as_an_array_is(seed):
    rng = np.random.default_rng(seed)
    X = mostly_zeros(rng) + 0.0
    X = X[rng.integers(len(X), size=len(X))]
    table = SparseTable.of(untidy(rng, X))
    rows, columns = rng.integers(len(X), size=4), rng.integers(X.shape[1], size=4)
    for index in np.s_[::2, rows, X[:, 0] > 0], [(rows, columns), (rows[:, None], columns)]:
        for one in index:
            assert_array_equal(np.asarray(table[one]), X[one])
    for one in np.s_[:, 0], np.s_[:, columns], np.s_[rows, 0]:
        assert_array_equal(np.asarray(table[one]), X[one])
    assert_array_equal(row_codes(table), row_codes(X))
