"""What users of scikit-learn's trees rely on beyond `fit` and `predict`, against its results."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import ensembles as en
from tests.estimators.kinds import data, make

X, Y = data("tree regressor", n=400)
X = X.astype(np.float32).astype(float)
TARGETS = {
    "classes": np.array(["low", "mid", "high"])[np.digitize(Y, [-1, 0.2])],
    "numbers": Y,
    "two outputs": np.c_[Y, X[:, 2]],
}


def twins(target):
    """Ours and theirs, which are the same tree, since no splits tie."""
    name = "DecisionTreeClassifier" if target == "classes" else "DecisionTreeRegressor"
    params = {"max_depth": 3, "min_samples_leaf": 20, "random_state": 0}
    return [getattr(home, name)(**params).fit(X, TARGETS[target]) for home in (en, tree)]


@pytest.mark.parametrize("target", TARGETS)
def test_the_methods_of_the_node_arrays(target):
    (mine, its), rows = twins(target), X.astype(np.float32)
    ours, theirs = pickle.loads(pickle.dumps(mine.tree_)), its.tree_
    leaves, their_leaves = ours.apply(sparse.csr_array(rows)), theirs.apply(rows)
    assert_array_equal(leaves, mine.apply(X))
    assert_allclose(ours.predict(rows), theirs.predict(rows), strict=True)
    depths = ours.compute_node_depths()[leaves]
    assert_array_equal(depths, theirs.compute_node_depths()[their_leaves])
    assert_array_equal(ours.decision_path(rows).toarray().sum(axis=1), depths)
    for normalize in True, False:
        found, expected = (one.compute_feature_importances(normalize) for one in (ours, theirs))
        assert_allclose(found, expected, atol=1e-12)
    for name in "n_features", "max_n_classes", "node_count":
        assert getattr(ours, name) == getattr(theirs, name)


def test_the_node_arrays_of_a_rotated_member_take_the_users_columns():
    member = make("rotation").fit(X, TARGETS["classes"])[1]
    assert_array_equal(member.tree_.predict(X), member.predict_proba(X))


def test_input_is_checked_whatever_check_input_says():
    model = en.DecisionTreeClassifier(max_depth=2).fit(X, Y > 0, check_input=False)
    for method in model.predict, model.predict_proba, model.apply, model.decision_path:
        assert (method(X, check_input=False) != method(X)).sum() == 0
        with pytest.raises(ValueError, match="expecting 4 features"):
            method(X[:, :2], check_input=False)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 0, "spacing": 1},
        {"max_depth": 1, "decimals": 4, "show_weights": True},
        {"feature_names": np.array(list("abcd")), "class_names": list("HLM")},
    ],
)
def test_export_text_writes_what_theirs_writes(target, options):
    ours, theirs = twins(target)
    assert en.export_text(ours, **options) == tree.export_text(theirs, **options)


def axes():
    return FigureCanvasAgg(Figure()).figure.subplots()


def stump(column, y, **params):
    return en.DecisionTreeClassifier(max_depth=1, **params).fit({"it": column}, y)


DAYS = [dt.date(2020, 1, day) for day in (1, 2, 4, 5)]


@pytest.mark.parametrize(
    ("column", "params", "test"),
    [
        (list("abcd"), {"categorical_features": None}, "it <= 'b'"),
        (list("acbd") * 9, {"categorical_features": ["it"]}, ("in {'a', 'c'}", "in {'b', 'd'}")),
        (DAYS, {}, "it <= 2020-01-03"),
        ([dt.time(hour) for hour in (8, 9, 10, 11)], {}, "it <= 09:30:00"),
        ([np.nan, np.nan, 1, 1], {}, "it is missing"),
    ],
)
def test_texts_and_pictures_name_categories_and_dates(column, params, test):
    model = stump(column, [0, 0, 1, 1] * (len(column) // 4), **params)
    picture = en.plot.tree(model, ax=axes()).texts[0].get_text()
    boxes = en.plot_tree(model, ax=axes())
    for text in en.export_text(model), model.to_text(), picture, boxes[0].get_text():
        first = text.splitlines()[0].replace("≤", "<=").partition(": ")[0]
        assert first.removesuffix(" or missing").endswith(test)


def test_export_text_has_a_class_for_each_output():
    model = en.DecisionTreeClassifier().fit([[0], [1]], [["a", "x"], ["b", "x"]])
    last = en.export_text(model, show_weights=True, decimals=0).splitlines()[-1]
    assert last == "|   |--- weights: [0, 1], [1] class: b, x"


def facts_in(boxes):
    """Each box's lines of `name = value`, with numbers as numbers."""
    found = []
    for box in boxes:
        pairs = [line.split(" = ") for line in box.get_text().splitlines() if " = " in line]
        found.append(
            [(name, value.replace(".0,", ",").replace(".0]", "]")) for name, value in pairs]
        )
    return sorted([(name, value.removesuffix(".0")) for name, value in box] for box in found if box)


@pytest.mark.parametrize("target", ["classes", "numbers"])
@pytest.mark.parametrize(
    "options", [{}, {"proportion": True, "precision": 2, "impurity": False}, {"label": "root"}]
)
def test_plot_tree_shows_the_facts_that_theirs_shows(target, options):
    (ours, theirs), options = twins(target), options | {"class_names": list("HLM"), "filled": True}
    boxes = en.plot_tree(ours, ax=axes(), **options)
    assert len(boxes) == ours.tree_.node_count
    assert facts_in(boxes) == facts_in(tree.plot_tree(theirs, ax=axes(), **options))


@pytest.mark.parametrize("show", [en.export_text, en.plot_tree])
def test_what_cannot_be_shown_is_refused(show):
    model = twins("classes")[0]
    for name, value in ("feature_names", "abcd"), ("class_names", ["a"]), ("max_depth", -1):
        with pytest.raises(ValueError, match=name):
            show(model, **{name: value})
    with pytest.raises(TypeError, match=r"such as forest\[0\]"):
        show(make("forest"))


@pytest.mark.parametrize("y", [Y > 0, TARGETS["classes"]])
def test_baggings_decision_function_is_the_mean_of_its_members(y):
    model = en.BaggingClassifier(SVC(), 3, max_features=2, random_state=0)
    assert hasattr(model, "decision_function")
    members = zip(model.fit(X, y).estimators_, model.estimators_features_, strict=True)
    expected = np.mean([one.decision_function(X[:, own]) for one, own in members], axis=0)
    assert_allclose(model.decision_function(X), expected)
    if expected.ndim == 1:
        assert get_scorer("roc_auc")(model, X, y) == roc_auc_score(y, expected)


def test_bagging_has_no_decision_function_unless_every_member_can_give_one():
    assert not hasattr(en.BaggingClassifier(), "decision_function")
    assert not hasattr(en.BaggingClassifier().fit(X, Y > 0), "decision_function")
    model = en.BaggingClassifier(LogisticRegression(), max_samples=2, random_state=0).fit(X, Y > 0)
    with pytest.raises(AttributeError, match="lacks a class"):
        model.decision_function(X)
    assert get_scorer("roc_auc")(model, X, Y > 0) == roc_auc_score(
        Y > 0, model.predict_proba(X)[:, 1]
    )


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_the_embedding_gives_frames_on_request(container):
    frame = pd.DataFrame(X, np.arange(400) + 7, list("abcd"))
    model = en.RandomTreesEmbedding(2, max_depth=2, sparse_output=False, random_state=0)
    expected, names = model.fit_transform(frame), model.get_feature_names_out().tolist()
    with sklearn.config_context(transform_output=container):
        by_default = model.transform(frame)
    on_request = clone(make_pipeline(model).set_output(transform=container)).fit_transform(frame)
    for found in by_default, on_request:
        assert type(found).__module__.startswith(container) and list(found.columns) == names
        assert_array_equal(found.to_numpy(), expected)
        assert container == "polars" or found.index.equals(frame.index)
    with pytest.raises(ValueError, match="set sparse_output=False"):
        model.set_params(sparse_output=True).transform(frame)
    assert sparse.issparse(model.set_output(transform="default").transform(frame))
