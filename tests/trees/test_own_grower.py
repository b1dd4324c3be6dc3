"""`grower=`: a subclass of the plain grower, with all that our own trees have."""

import pickle
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles import PlainGrower, Theta, experiments
from ensembles.trees.nodes import Split
from tests.engines import bits, bits_of, on_both_engines
from tests.estimators.kinds import data

X, y = data(n=50)


class Misclassification(PlainGrower):
    def purity(self, side):
        return side[..., 2:].max(axis=-1)  # the weight of the commonest class


class AtTheMedian(PlainGrower):
    def best_split(self, rows, feature, uniform):
        x = self.X[rows, feature]
        return Split(feature, np.median(x), score=uniform if np.median(x) < x.max() else -np.inf)


def forest(grower=Misclassification, size=6, **params):
    return en.RandomForestClassifier(size, grower=grower, random_state=0, **params)


@pytest.mark.parametrize(
    "kind", [en.RandomForestClassifier, en.ExtraTreesRegressor, en.DecisionTreeClassifier]
)
def test_the_plain_grower_gives_the_defaults_trees(kind):
    size = {} if kind is en.DecisionTreeClassifier else {"n_estimators": 3}
    weights = np.linspace(0.1, 1, len(X))
    plain, default = (
        bits_of(kind(grower=grower, random_state=0, **size).fit(X, y, weights))
        for grower in (PlainGrower, None)
    )
    assert plain == default


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_criterion_of_ones_own_decides_the_split(criterion, is_weighted):
    n_better = 0
    for seed in range(8):
        table, labels = data(n=40, seed=seed)
        weights = np.random.default_rng(seed).uniform(1, 9, 40) if is_weighted else np.ones(40)
        own, default = (
            en.DecisionTreeClassifier(
                criterion=criterion, max_depth=1, grower=grower, theta=Theta(0)
            )
            .fit(table, labels, weights)
            .score(table, labels, weights)
            for grower in (Misclassification, None)
        )
        sides = (column <= value for column in table.T for value in column)
        best = max(
            sum(np.bincount(labels, weights * part).max() for part in (left, ~left))
            for left in sides
        )
        assert own == pytest.approx(best / weights.sum())
        n_better += own > default + 1e-9
    assert n_better


def test_the_plain_grower_knows_its_criteria_by_name():
    def root(criterion, seed):
        table, labels = data(n=40, seed=seed)
        split = PlainGrower(table, np.eye(3)[labels], Theta(0)[0], None, criterion, max_depth=1)
        return split.grow().split.gain

    assert root("log_loss", 0) == root("entropy", 0) != root("gini", 0)
    with pytest.raises(ValueError, match="criterion must be one of"):
        root("twoing", 0)


def test_a_search_of_ones_own_draws_from_theta():
    def fitted(theta):
        return en.ExtraTreesClassifier(3, grower=AtTheMedian, theta=theta).fit(X, y)

    model = fitted(Theta(0))
    for member in model:
        assert member.tree_.threshold[0] == np.median(X[:, member.tree_.feature[0]])
    assert fitted(Theta(0)).fingerprint() == model.fingerprint()
    assert fitted(Theta(0).redraw("thresholds", seed=1)).fingerprint() != model.fingerprint()


def test_members_are_that_growers_trees_and_vote_in_and_out_of_bag():
    model = forest(size=20, oob_score=True, max_depth=3, n_jobs=2).fit(X, y)
    bags = model.bag_counts()
    growers = (
        Misclassification(X, np.eye(3)[y], Theta(0)[t], max_features=2, max_depth=3, counts=bag)
        for t, bag in enumerate(bags)
    )
    shares = np.array([grower.grow().predict(X) for grower in growers])
    assert_allclose(model.predict_proba(X), shares.mean(axis=0))
    assert_array_equal(model.votes(X).codes, shares.argmax(axis=2))
    assert_array_equal(model.oob_votes(X).codes, np.where(bags, -1, shares.argmax(axis=2)))
    out_of_bag = (shares * (bags == 0)[..., None]).sum(axis=0) / (bags == 0).sum(axis=0)[:, None]
    assert_allclose(model.oob_decision_function_, out_of_bag)
    root = model[0].explain(X, y).nodes[0]
    assert root.winner.gain * 50 == pytest.approx(round(root.winner.gain * 50))  # rows put right


def test_it_predicts_on_both_engines_and_exports(tmp_path):
    model = forest().fit(X, y)
    in_numpy, on_kernels = on_both_engines(lambda: bits(model.predict_proba(X + 0.1)))
    assert in_numpy == on_kernels
    en.export(model, tmp_path / "own.py")
    predict = runpy.run_path(str(tmp_path / "own.py"))["predict"]
    assert np.array_equal(predict(X + 0.1), model.predict(X + 0.1))


def test_it_runs_in_experiments(tmp_path):
    model = forest(size=3, max_depth=2)
    grid, store = {"grower": [None, PlainGrower, Misclassification]}, tmp_path / "store"
    for _ in range(2):
        result = experiments.sweep(model, grid, X, y, splits=3, store=store)
    default, plain, own = result.values["error"].tolist()
    assert default == plain != own and "Misclassification" in result.to_dict()["grower"][-1]

    sources = experiments.variance_sources(model, X, y, X, n_replicates=8)
    assert sources.total["rows"] > 0 == sources.total["thresholds"]
    effect = experiments.row_influence(model.fit(X, y), X, y, X, 0)
    assert_allclose(effect.without_rows, model.fit(X, y, np.arange(50) > 0).predict_proba(X))


def test_a_file_keeps_the_trees_and_the_growers_name_and_a_pickle_the_class(tmp_path):
    model = forest().fit(X, y)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.grower is Misclassification
    assert repr(twin[0].explain(X, y)) == repr(model[0].explain(X, y))

    en.save(model, tmp_path / "own.npz")
    en.save(en.load(tmp_path / "own.npz"), tmp_path / "again.npz")
    loaded = en.load(tmp_path / "again.npz")
    assert_array_equal(loaded.oob_votes(X).codes, model.oob_votes(X).codes)
    assert loaded[1].to_text() == model[1].to_text()
    for needs_the_code in loaded.fit, loaded[0].explain:
        with pytest.raises(TypeError, match=r"Misclassification.*set_params"):
            needs_the_code(X, y)
    assert (
        loaded.set_params(grower=Misclassification).fit(X, y).fingerprint() == model.fingerprint()
    )


def changing(**changes):
    """A grower that spoils what it finds at each node."""

    class Faulty(PlainGrower):
        def node(self, path, rows):
            node = super().node(path, rows)
            for name, value in changes.items():
                if owner := node.split if hasattr(Split(0), name) else node:
                    setattr(owner, name, value)
            return node

    return Faulty


@pytest.mark.parametrize(
    ("grower", "words"),
    [
        ("plain", "subclass"),
        (dict, "subclass"),
        (changing(threshold=99.0), "both ways"),
        (changing(feature=-1, threshold=0.0), "cannot be stored"),
        (changing(value=np.array([0.5, 0.5])), "3 finite numbers"),
        (changing(value=np.array([np.nan, 0.5, 0.5])), "3 finite numbers"),
        (changing(value=np.array([1.0, 1.0, 1.0])), "3 finite numbers"),
        (changing(impurity=np.nan), "impurity"),
        (changing(impurity=-1.0), "impurity"),
        (changing(count=0), "count"),
    ],
)
def test_a_tree_that_could_not_be_walked_or_saved_is_refused(grower, words):
    with pytest.raises((TypeError, ValueError), match=words):
        forest(grower, 1, max_depth=1).fit(X, y)


def test_a_split_that_divides_by_a_rule_of_its_own_is_refused():
    class Slanted(Split):
        def goes_left(self, X, rows=slice(None)):
            return X[rows, 0] - X[rows, 1] <= self.threshold

    class Grower(en.PlainGrower):
        def best_split(self, rows, feature, uniform):
            return Slanted(feature, 0.0, score=1.0, gain=1.0)

    points = np.random.default_rng(0).normal(size=(50, 2))
    with pytest.raises(ValueError, match="by its own rule"):
        en.DecisionTreeClassifier(grower=Grower, max_depth=1).fit(points, points[:, 0] > 0)


def test_a_growers_own_source_can_be_redrawn_and_has_its_share_of_the_variance():
    class NoisyLeaves(en.PlainGrower):
        def node(self, path, rows):
            node = super().node(path, rows)
            node.value = node.value + self.theta.stream("noise", path).uniform()
            return node

    points = np.arange(20.0)[:, None]

    def fitted(theta):
        return en.DecisionTreeRegressor(grower=NoisyLeaves, max_depth=1, theta=theta).fit(
            points, points[:, 0]
        )

    tree = fitted(en.Theta(0))
    assert fitted(en.Theta(0).redraw("noise", seed=1)).fingerprint() != tree.fingerprint()
    with pytest.raises(ValueError, match="did you mean 'noise'"):
        fitted(en.Theta(0).redraw("nose"))
    assert (
        en.experiments.variance_sources(tree, points, points[:, 0], points, n_replicates=9).total[
            "noise"
        ]
        == 1
    )
