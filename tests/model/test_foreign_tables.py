"""Base estimators and scorers get the user's own table; weights and labels are honoured."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import ensembles as en

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
y = 3 * X[:, 0]
CELLS = {"hours": X[:, 0], "b": X[:, 1], "c": X[:, 2]}
TABLES = {
    "pandas": pd.DataFrame(CELLS, index=np.arange(60) // 2),
    "polars": pl.DataFrame(CELLS),
    "arrow": pa.table(CELLS),
    "sparse": sparse.csr_array(X),
    "sparse by column": sparse.csc_matrix(X),
}


def as_array(table):
    return table.toarray() if sparse.issparse(table) else np.asarray(table)


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_, self.inner_ = X, LinearRegression().fit(as_array(X), y)
        return self

    def predict(self, X):
        assert type(X) is type(self.X_) or (sparse.issparse(X) and sparse.issparse(self.X_))
        return self.inner_.predict(as_array(X))


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("columns", [{}, {"max_features": 2}, {"bootstrap_features": True}])
def test_members_get_their_rows_and_columns_in_the_users_form(form, columns):
    table = TABLES[form]
    model, plain = (
        en.BaggingRegressor(Spy(), 16, oob_score=True, random_state=0, **columns).fit(t, y)
        for t in (table, X)
    )
    drawn = zip(model.estimators_samples_, model.estimators_features_, strict=True)
    for member, (rows, own) in zip(model.estimators_, drawn, strict=True):
        assert type(member.X_) is type(table)
        assert_array_equal(as_array(member.X_), X[np.ix_(rows, own)])
    model = pickle.loads(pickle.dumps(model))[:4]
    assert_allclose(model.oob_predictions(table).values, plain[:4].oob_predictions(X).values)
    for other in X, CELLS, *TABLES.values():
        assert_allclose(model.predict(other), plain[:4].predict(X))
    for importance in en.oob_permutation_importance, en.permutation_importance:
        expected = importance(plain[:4], X, y).importances
        assert_allclose(importance(model, table, y).importances, expected, atol=1e-9)
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        model.oob_predictions(X[::-1])
    with pytest.raises(ValueError, match="nothing is encoded"):
        model.encode(table)


def test_a_pipeline_reads_a_text_column_and_new_texts():
    texts = [f"{word} item{k}" for k in range(20) for word in ("good", "bad")]
    frame, labels = pd.DataFrame({"review": texts, "n": 1}), ["up", "down"] * 20
    words = make_pipeline(make_column_transformer((CountVectorizer(), "review")), MultinomialNB())
    model = en.BaggingClassifier(words, 4, random_state=0).fit(frame, labels)
    new = [{"n": 1, "review": "really good"}, {"n": 1, "review": "so bad"}]
    assert model.predict(new).tolist() == ["up", "down"]
    with pytest.raises(ValueError, match="another order"):
        model.predict(frame[["n", "review"]])
    in_rows = words.set_params(columntransformer__countvectorizer=CountVectorizer())
    in_rows[0].transformers = [("words", CountVectorizer(), 0)]
    model = en.BaggingClassifier(in_rows, 4, random_state=0).fit(frame.to_numpy(), labels)
    assert model.predict([["bad news", 1]]).tolist() == ["down"]


def test_a_pipeline_may_remove_infinity():
    table = np.where(X > 1, np.inf, X)
    capped = make_pipeline(FunctionTransformer(lambda X: X.clip(max=1)), LinearRegression())
    model, plain = (
        en.BaggingRegressor(learner, 3, random_state=0).fit(t, y)
        for learner, t in [(capped, table), (LinearRegression(), X.clip(max=1))]
    )
    assert_allclose(
        model.oob_predictions(table).values, plain.oob_predictions(X.clip(max=1)).values
    )


def test_what_would_refuse_a_sparse_matrix_still_gets_it_dense():
    model = en.BaggingClassifier(GaussianNB(), 3, random_state=0)
    expected = model.fit(X, y > 0).predict_proba(X)
    assert_array_equal(model.fit(TABLES["sparse"], y > 0).predict_proba(TABLES["sparse"]), expected)


def test_what_would_refuse_text_still_gets_its_codes():
    model = en.BaggingRegressor(KNeighborsRegressor(), 3, random_state=0)
    frame = pd.DataFrame({"shop": list("abc") * 20, "x": X[:, 0]})
    coded = np.c_[np.arange(60) % 3, X[:, 0]]
    assert_array_equal(model.fit(frame, y).predict(frame), model.fit(coded, y).predict(coded))


def test_our_forest_as_a_member_finds_its_categorical_features(tmp_path):
    frame = pd.DataFrame({"shop": list("abc") * 20, "x": X[:, 1]})
    inner = en.RandomForestRegressor(2, categorical_features=["shop"])
    model = en.BaggingRegressor(inner, 2, random_state=0).fit(frame, frame["shop"] == "b")
    en.save(model, tmp_path / "m.npz")
    assert en.load(tmp_path / "m.npz").predict(frame[:3]).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "learner", [KNeighborsRegressor(), make_pipeline(StandardScaler(), LinearRegression())]
)
def test_rows_are_drawn_by_weight_for_a_learner_that_takes_none(learner):
    weights = np.repeat([0.0, 1.0, 3.0], 20)
    model = en.BaggingRegressor(learner, 20, random_state=0).fit(X, y, weights)
    shares = model.bag_counts().reshape(20, 3, 20).sum(axis=(0, 2)) / 1200
    assert shares[0] == 0 and abs(shares[2] - 0.75) < 0.05  # 4 standard errors


OTHERS = {
    "dict": dict(reversed(CELLS.items())),
    "records": TABLES["polars"].to_dicts(),
    "structured": TABLES["pandas"].to_records(index=False),
    "array": X,
}


@pytest.mark.parametrize("form", TABLES | OTHERS)
def test_a_scorer_gets_the_table_as_it_was_passed(form):
    table = (TABLES | OTHERS)[form]
    model = en.RandomForestRegressor(3, random_state=0).fit(CELLS, y)

    def scorer(estimator, given, y):
        assert type(given) is type(table)
        return estimator.score(given, y)

    found = en.permutation_importance(model, table, y, scoring=scorer, n_repeats=2)
    assert_array_equal(
        found.importances, en.permutation_importance(model, X, y, n_repeats=2).importances
    )
    assert_array_equal(model.encode(table), X)


def test_rows_count_in_out_of_bag_results_by_their_weight():
    spoilt, weights = np.where(np.arange(60) < 10, -999, y), np.repeat([0, 1, 1, 1, 2, 5], 10)
    forest = en.RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, spoilt, weights)
    predicted = forest.oob_prediction_
    expected = r2_score(y, predicted, sample_weight=weights)
    assert forest.oob_score_ == pytest.approx(expected) and expected > 0.8
    forest.set_params(oob_score=r2_score).fit(X, spoilt, weights)
    assert forest.oob_score_ == pytest.approx(expected)
    forest.set_params(oob_score=lambda truth, _: len(truth)).fit(X, spoilt, weights)
    assert forest.oob_score_ == 50
    rises = en.oob_permutation_importance(forest, X, spoilt, sample_weight=weights).importances
    twin = forest.fit(X, y, weights)
    assert_allclose(
        rises, en.oob_permutation_importance(twin, X, y, sample_weight=weights).importances
    )


def test_labels_are_kept_or_refused_with_the_mend():
    with pytest.raises(TypeError, match="make them text"):
        en.Votes.from_labels([[1, "1"], [2, "a"]])
    assert en.Votes([[0, 1]], [1, "1"]).majority.tolist() == [1, "1"]
    tree, as_bytes = en.DecisionTreeClassifier(), pd.Series([b"up", b"down"] * 30)
    assert tree.fit(X, as_bytes).predict(X).tolist() == as_bytes.tolist()
    with pytest.raises(ValueError, match="the classes are like"):
        tree.score(X, np.zeros(60))
    bands = pd.cut(pd.Series(y), 3)
    for labels in bands, [b"up", 1] * 30:
        with pytest.raises(ValueError, match=r"holds (Interval|bytes and int).*astype\(str\)"):
            tree.fit(X, labels)
    assert tree.fit(X, bands.astype(str)).score(X, bands.astype(str)) == 1
