"""What a fitted ensemble answers, against the same worked out from its members one by one."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import ensembles as en
import stats
from ensembles import Theta
from tests.estimators.kinds import (
    CLASSIFIERS,
    ENSEMBLES,
    OF_TREES,
    PREDICTORS,
    REGRESSORS,
    NearestNeighbour,
    col,
    data,
    each,
    make,
    members,
)


def with_mixed_leaves(kind, size=7, **params):
    model, depth = make(kind, size, **params), {"max_depth": 2}
    if hasattr(model, "estimator"):
        depth = {"estimator": model.estimator or make("tree", **depth)}
    return model.set_params(**depth)


@each(ENSEMBLES, CLASSIFIERS)
def test_soft_voting_averages_shares_and_hard_voting_counts_votes(kind):
    (X, y), new = data(), data(n=1500, seed=1)[0]
    model = with_mixed_leaves(kind, 6, voting="soft").fit(X, y * 10)
    shares = np.array([member.predict_proba(new) for member in model])
    assert_allclose(model.predict_proba(new), shares.mean(axis=0))
    assert_array_equal(model.predict(new), 10 * model.predict_proba(new).argmax(axis=1))
    assert_allclose(np.exp(model.predict_log_proba(new)), shares.mean(axis=0))

    codes = shares.argmax(axis=2)
    counts = np.eye(3, dtype=int)[codes].sum(axis=0)
    assert (np.sort(counts)[:, -2] == counts.max(axis=1)).any()  # some ties, for the first class
    assert model.votes(new).codes.dtype == np.int8
    assert_array_equal(model.votes(new).codes, codes)
    assert_array_equal(model.vote_counts(new), counts)
    assert_array_equal(model.set_params(voting="hard").predict_proba(new), counts / 6)
    assert_array_equal(model.predict(new), 10 * counts.argmax(axis=1))


@each(REGRESSORS)
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_a_regressor_averages_its_members(kind, n_outputs):
    X, new = data()[0], data(seed=1)[0]
    model = make(kind).fit(X, X[:, :n_outputs].squeeze())
    by_member = np.array([member.predict(new) for member in members(model)])
    assert by_member.shape[1:] == X[:, :n_outputs].squeeze().shape
    assert_array_equal(model.member_predictions(new), by_member)
    assert_allclose(model.predict(new), by_member.mean(axis=0), atol=1e-14)


@each(CLASSIFIERS, OF_TREES, but=["switching", "rotation"])
def test_several_outputs_keep_their_own_classes(kind):
    X, y = data()
    outputs = np.array([[["a", "b", "c"][k], int(k > 0) + 7] for k in y], object)
    model = make(kind, 61).fit(X, outputs)
    assert [classes.tolist() for classes in model.classes_] == [["a", "b", "c"], [7, 8]]
    assert_array_equal(model.predict(X), outputs)
    for k, shares in enumerate(model.predict_proba(X)):
        assert_allclose(shares, model.votes(X, output=k).counts / len(members(model)))
    outputs[:6, 1] = 9
    assert model.score(X, outputs) == 0.9
    with pytest.raises(ValueError, match="output="):
        model.votes(X)


@each(CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_predict_early_equals_the_rule_replayed_on_all_votes(kind, n_classes):
    (X, y), new = data(n_classes=n_classes), data(n=1100, seed=1)[0]
    new[::9, 0] = np.nan
    model = with_mixed_leaves(kind, 40).fit(X, y + 5)
    votes = model.votes(new)
    for method in ["anytime", "bound", "certain"] + ["polya"] * (n_classes == 2):
        rule = stats.stopping_rule(len(votes.codes), n_classes, 0.9, method)
        labels, asked = rule.apply(votes)
        assert_array_equal(model.predict_early(new, rule), (labels, asked))
        assert_array_equal(model.predict_early(new[:3], rule), (labels[:3], asked[:3]))
        assert kind not in ENSEMBLES or len(set(asked)) > 1


def test_predict_early_refuses_the_rule_of_another_ensemble():
    X, y = data()
    model = make("forest").fit(X, y)
    for rule in stats.stopping_rule(8, 3), stats.stopping_rule(7, 2):
        with pytest.raises(ValueError, match=r"stopping_rule\(7, 3\)"):
            model.predict_early(X, rule)
    with pytest.raises(TypeError, match="stopping_rule"):
        model.predict_early(X, 0.99)


@each(ENSEMBLES, OF_TREES, but=["rotation"])
def test_apply_and_decision_path_follow_the_node_arrays(kind):
    X, y = data(kind, n=30)
    X[::4, 0] = np.nan
    model = make(kind, 3).fit(X, y)
    leaves, (paths, starts) = model.apply(X), model.decision_path(X)
    for t, member in enumerate(model):
        arrays, own = member.tree_, paths[:, starts[t] : starts[t + 1]].tolil().rows
        for i, row in enumerate(X):
            path = [0]
            while arrays.children_left[node := path[-1]] >= 0:
                value = row[arrays.feature[node]]
                is_left = value <= arrays.threshold[node] or (
                    np.isnan(value) and arrays.missing_go_to_left[node]
                )
                path.append((arrays.children_left if is_left else arrays.children_right)[node])
            assert (own[i], leaves[i, t]) == (path, path[-1])


def test_an_embedding_is_the_one_hot_code_of_the_leaves():
    X = data(n=200)[0]
    model = make("embedding", max_depth=3).fit(X)
    leaves = model.apply(X).T
    expected = np.hstack([own[:, None] == np.unique(own) for own in leaves])
    assert_array_equal(model.transform(X).toarray(), expected)
    assert_array_equal(model.set_params(sparse_output=False).fit_transform(X), expected)
    assert len(set(model.get_feature_names_out())) == expected.shape[1] <= 7 * 8


def test_an_embedding_does_not_learn_the_order_of_the_rows():
    X = np.column_stack([np.arange(500), data(n=500)[0][:, 0]])
    model = make("embedding", 200, max_depth=None, max_leaf_nodes=8).fit(X)
    features = np.concatenate([tree.tree_.feature for tree in model])
    assert 0.35 < np.mean(features[features >= 0] == 0) < 0.65


def test_a_tree_as_text():
    X = {"age": [1, 2, 3, 4, 5], "fur": ["no", "no", "no", "yes", "yes"]}
    model = make("tree regressor").fit({"age": X["age"][:3]}, [1.5, 1.5, 4])
    assert model.to_text() == "age <= 2.5 or missing: 1.5 (2 rows)\nage > 2.5: 4 (1 row)"
    model = make("tree", categorical_features=None).fit(
        {"fur": X["fur"]}, ["eel", "eel", "cod", "cat", "cat"]
    )
    assert model.to_text(["coat"]).splitlines() == [
        "coat <= 'no' or missing: cod 33%, eel 67% (3 rows)",
        "coat > 'no': cat (2 rows)",
    ]


def test_balanced_weights_count_the_training_set_or_the_bag():
    X, y = data(n=90)[0], np.arange(90) < 15
    for class_weight in "balanced", "balanced_subsample":
        for tree in make("forest", class_weight=class_weight, weighted_draws=False).fit(X, y):
            rare = y[tree.draws.rows].mean()
            share = 5 * rare / (5 * rare + 1 - rare) if class_weight == "balanced" else 0.5
            assert tree.tree_.value[0, 0, 1] == pytest.approx(share)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("bootstrap_features", [False, True])
def test_a_foreign_member_is_the_learner_fitted_on_its_patch(bootstrap, bootstrap_features):
    (X, y), weights = data("tree regressor"), np.linspace(1, 2, 60)
    patches = {"bootstrap": bootstrap, "bootstrap_features": bootstrap_features}
    model = make("bagging regressor", estimator=Ridge(), max_samples=0.5, max_features=3, **patches)
    model.set_params(weighted_draws=False).fit(X, y, weights)
    expected = []
    for rows, columns in zip(model.estimators_samples_, model.estimators_features_, strict=True):
        assert (len(rows), len(columns)) == (30, 3)
        expected += [
            Ridge().fit(X[rows][:, columns], y[rows], weights[rows]).predict(X[:, columns])
        ]
    assert_allclose(model.member_predictions(X), expected)
    assert any(len(set(rows)) < 30 for rows in model.estimators_samples_) == bootstrap
    assert any(len(set(own)) < 3 for own in model.estimators_features_) == bootstrap_features
    assert not hasattr(model.estimator, "coef_")
    assert not hasattr(model, "feature_importances_")


def test_a_foreign_learner_is_seeded_from_theta():
    X, y = data()
    own = NearestNeighbour()
    own.random_state = None
    expected = [member.stream("learner").integers(2**31 - 1) for member in Theta(0)[:7]]
    for learner in ExtraTreeClassifier(random_state=1), make_pipeline(ExtraTreeClassifier()), own:
        fitted = make("bagging", estimator=learner).fit(X, y).estimators_
        assert [(m[-1] if hasattr(m, "steps") else m).random_state for m in fitted] == expected


def test_a_foreign_fingerprint_follows_the_contents_alone():
    class Local(NearestNeighbour):
        pass

    X, y = data()
    model = make("bagging", estimator=make_pipeline(ExtraTreeClassifier())).fit(X, y)
    assert pickle.loads(pickle.dumps(model)).fingerprint() == model.fingerprint()
    for learner in model.estimator, Local():
        first, same, other = (
            make("bagging", estimator=learner, random_state=seed).fit(X, y).fingerprint()
            for seed in (0, 0, 1)
        )
        assert first == same != other


def test_a_bag_of_one_class_does_not_stop_a_learner_that_needs_two():
    X, y = col(range(10)), np.arange(10) == 9
    model = make("bagging", 20, estimator=SVC(C=100)).fit(X, y)
    share = np.mean([9 in bag for bag in model.estimators_samples_])
    assert 0 < share < 1
    assert model.predict_proba([[9]])[0, 1] == pytest.approx(share)


def test_a_foreign_learner_that_cannot_serve_says_why():
    X, y = data()
    with pytest.raises(TypeError, match="must be a classifier, not Ridge"):
        en.BaggingClassifier(Ridge()).fit(X, y)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        make("neighbours", bootstrap=False).fit(X, y, np.ones(60))
    with pytest.raises(ValueError, match="several outputs"):
        make("neighbours").fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="our trees"):
        make("neighbours").fit(X, y).apply(X)


def test_a_subclass_of_our_tree_keeps_its_own_methods():
    class Contrary(en.DecisionTreeRegressor):
        def predict(self, X):
            return -super().predict(X)

    X, y = data("tree regressor")
    assert_allclose(en.BaggingRegressor(Contrary(), bootstrap=False).fit(X, y).predict(X), -y)


@each(ENSEMBLES, PREDICTORS)
def test_progress_goes_to_standard_error_when_asked(kind, capsys):
    make(kind).fit(*data(kind))
    assert capsys.readouterr() == ("", "")
    make(kind, verbose=1).fit(*data(kind))
    out, err = capsys.readouterr()
    assert not out
    assert ": 7/7 (" in err
