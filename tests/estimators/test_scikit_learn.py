"""Our estimators in scikit-learn's hands, and beside its own."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ensembles as en
from ensembles import Theta
from tests.estimators.kinds import CLASSIFIERS, PREDICTORS, answers, data, each, make

NAMES = [name for name in en.__all__ if name.endswith(("Classifier", "Regressor", "Embedding"))]
PEERS = {name: getattr(ensemble, name, None) or getattr(tree, name, None) for name in NAMES}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*NAMES, "bagged Ridge", "bagged tree of theirs"])
def test_check_estimator(name):
    if name in NAMES:
        model = getattr(en, name)()
        if hasattr(model, "n_estimators"):
            model.n_estimators = 51 if "Switching" in name else 5
    elif "Ridge" in name:
        model = en.BaggingRegressor(Ridge(), 3)
    else:
        model = en.BaggingClassifier(tree.DecisionTreeClassifier(), 3)
    model.set_params(random_state=0)  # one check needs some bag to hold row 0

    reason = "a weight never changes a draw, but repeating a row does: there is one more to draw"
    draws_by_row = "Tree" not in name
    expected = {
        f"check_sample_weight_equivalence_on_{form}_data": reason
        for form in ("dense", "sparse")
        if draws_by_row
    }
    results = check_estimator(model, expected_failed_checks=expected, on_skip=None)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)


@each(PREDICTORS)
def test_clone_pipeline_and_searches(kind):
    X, y = data(kind, n=120, n_classes=2)
    model = make(kind, 25, theta=Theta(3).freeze("learner"))
    assert_array_equal(answers(clone(model).fit(X, y), X), answers(model.fit(X, y), X))
    with pytest.raises(NotFittedError):
        clone(model).predict(X)

    pipeline = make_pipeline(StandardScaler(), model)
    assert cross_val_score(pipeline, X, y, cv=3, error_score="raise").mean() > 0.1
    thetas = [Theta(0), Theta(1)]
    search = GridSearchCV(model, {"theta": thetas}, cv=2, error_score="raise").fit(X, y)
    scores = [cross_val_score(clone(model).set_params(theta=t), X, y, cv=2).mean() for t in thetas]
    assert_allclose(search.cv_results_["mean_test_score"], scores)
    if kind in CLASSIFIERS:
        # From scikit-learn 1.10 the sigmoid is fitted to logits, which shares of 0 and 1 distort.
        for method, least in ("isotonic", 0.75), ("sigmoid", 0.6):
            assert CalibratedClassifierCV(model, method=method, cv=2).fit(X, y).score(X, y) > least


def test_nested_parameters():
    X, y = data(n=120)
    model = en.BaggingClassifier(en.DecisionTreeClassifier(), random_state=0)
    assert model.set_params(estimator__max_depth=2).get_params()["estimator__max_depth"] == 2
    best = GridSearchCV(model, {"estimator__max_leaf_nodes": [2, 3]}).fit(X, y).best_estimator_
    assert best[0].get_n_leaves() == best.estimator.max_leaf_nodes
    assert model.estimator.max_leaf_nodes is None
    with pytest.raises(ValueError, match="Invalid parameter 'depth'"):
        model.set_params(n_estimators=3, depth=1)
    assert model.n_estimators == 10


def test_inside_its_meta_estimators():
    X, y = data(n=200, n_classes=2)
    assert RFE(make("forest", 30)).fit(X, y).support_.tolist() == [True, True, False, False]
    ours, theirs = (
        ensemble.AdaBoostClassifier(stump(max_depth=1), n_estimators=9, random_state=0).fit(X, y)
        for stump in (en.DecisionTreeClassifier, tree.DecisionTreeClassifier)
    )
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    assert make_pipeline(make("embedding", 30), LogisticRegression()).fit(X, y).score(X, y) > 0.85
    assert "x[0] <= " in tree.export_graphviz(make("tree").fit(X, y))


def test_metadata_routing_brings_weights_and_groups():
    (X, y), weights, groups = data(), np.arange(60) % 3, np.arange(60) // 4
    model = make("patches", randomizers=[en.randomizers.GroupRows()])
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(clone(model)).fit(X, y, sample_weight=weights, groups=groups)
        assert routed.score(X, y) == model.fit(X, y, weights, groups).score(X, y)
    assert routed[-1].fingerprint() == model.fingerprint()


@pytest.mark.parametrize("name", [name for name in NAMES if PEERS[name]])
def test_defaults_are_the_same_and_the_manual_lists_what_we_lack(name):
    ours, theirs = getattr(en, name)().get_params(), PEERS[name]().get_params()
    # Bagging's max_samples was 1.0 until lately. Their sets of categories are off by default.
    shared = (ours.keys() & theirs.keys()) - {"max_samples", "categorical_features"}
    assert {key: ours[key] for key in shared} == {key: theirs[key] for key in shared}
    manual = (Path(__file__).parents[2] / "docs/scikit-learn.md").read_text(encoding="utf-8")
    assert not [key for key in theirs.keys() - ours.keys() if f"`{key}`" not in manual]


@pytest.mark.parametrize("name", NAMES)
def test_help_explains_each_parameter_in_the_order_of_the_signature(name):
    cls = getattr(en, name)
    listed = re.findall(r"^(\w+) : default .*\n    \S", inspect.getdoc(cls), re.MULTILINE)
    assert listed == list(inspect.signature(cls).parameters)
    assert repr(cls()) == f"{name}()"


def test_a_repr_shows_what_was_changed():
    model = en.BaggingRegressor(en.ExtraTreeRegressor(max_features=1), 5, theta=Theta(1))
    assert repr(model) == (
        "BaggingRegressor(estimator=ExtraTreeRegressor(max_features=1), n_estimators=5, "
        "theta=Theta(1))"
    )
    assert len(repr(make("forest", 1000, theta=Theta(0)[:1000]))) < 120


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.01, "min_samples_leaf": 5},
        {"min_weight_fraction_leaf": 0.07},
        {"min_samples_leaf": 0.06},
        {"min_samples_split": 0.3},
        {"max_depth": 3, "criterion": "entropy"},
        {"max_depth": 3, "class_weight": "balanced"},
        {"max_depth": 3, "class_weight": {0: 3, 2: 0.5}},
    ],
)
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_trees_without_ties_equal_its_trees(params, n_outputs):
    X, y = data("tree regressor", n=400)
    # Sums of these weights are exact. With others it splits pure nodes, on rounding errors.
    X, weights = X.astype(np.float32), np.random.default_rng(1).integers(512, 2048, 400) / 1024
    y = np.column_stack([y, X[:, 2] + y])[:, :n_outputs].squeeze()
    cases = [("DecisionTreeClassifier", np.digitize(y, [-1, 0.2]))]
    cases += [("DecisionTreeRegressor", y)] * params.keys().isdisjoint(
        {"criterion", "class_weight"}
    )
    if n_outputs == 2 and isinstance(params.get("class_weight"), dict):
        params = params | {"class_weight": [{0: 3, 1: 1, 2: 0.5}, {0: 1, 1: 2, 2: 1}]}
    for name, target in cases:
        ours, theirs = (
            cls(**params, random_state=0).fit(X, target, weights)
            for cls in (getattr(en, name), PEERS[name])
        )
        assert_allclose(answers(ours, X), answers(theirs, X), atol=1e-12)
        assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
        assert (ours.get_depth(), ours.get_n_leaves()) == (
            theirs.get_depth(),
            theirs.get_n_leaves(),
        )
        assert ours.score(X, theirs.predict(X)) == pytest.approx(1)
        if target.ndim == 1 or "Regressor" in name:
            assert ours.score(X, target, weights) == pytest.approx(theirs.score(X, target, weights))
        paths = [model.decision_path(X[:20]).tolil().rows for model in (ours, theirs)]
        for mine, its in zip(*paths, strict=True):
            for array in "impurity", "n_node_samples", "weighted_n_node_samples", "value":
                found, expected = (
                    getattr(ours.tree_, array)[mine],
                    getattr(theirs.tree_, array)[its],
                )
                assert_allclose(found, expected, atol=1e-9)


def test_the_figures_of_its_user_guide():
    X, y = make_blobs(n_samples=10000, n_features=10, centers=100, random_state=0)
    assert cross_val_score(make("tree"), X, y, cv=5).mean() == pytest.approx(0.98, abs=0.01)
    for kind in "forest", "extra trees":
        assert cross_val_score(make(kind, 10), X, y, cv=5).mean() >= 0.999

    X, y = make_classification(
        1000, 10, n_informative=3, n_redundant=0, shuffle=False, random_state=0
    )
    assert set(np.argsort(make("extra trees", 250).fit(X, y).feature_importances_)[-3:]) == {
        0,
        1,
        2,
    }


def test_no_optional_library_is_imported():
    script = """
import pickle, sys
import ensembles as en
X, y = {"a": [0, 1, 2, 3], "b": ["u", "v", "u", None]}, [0, 0, 1, 1]
for name in en.__all__:
    if name.endswith(("Classifier", "Regressor")):
        model = getattr(en, name)()
        assert not hasattr(model, "n_features_in_")
        en.permutation_importance(pickle.loads(pickle.dumps(model.fit(X, y))), X, y)
en.BaggingClassifier(en.RandomForestClassifier(2)).fit(X, y).predict(X)
print(*sorted({"sklearn", "pandas", "polars", "stats"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "\n"), done.stderr
