"""The isolation forest, against its definition and against scikit-learn's."""

import inspect
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest, norm
from sklearn import ensemble
from sklearn.base import is_outlier_detector
from sklearn.utils.estimator_checks import check_estimator

import ensembles as en
from ensembles import IsolationForest, Theta
from ensembles.estimators import saving
from ensembles.io.model_file import state
from tests.engines import bits, bits_of, on_both_engines

X = np.random.default_rng(0).standard_t(3, size=(90, 3))
HOLED = np.where(np.random.default_rng(1).uniform(size=X.shape) < 0.15, np.nan, X)


def c(n):
    return n - 1 if n <= 2 else 2 * (math.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n


def path_length(x, sample, theta, limit, path=""):
    """The paper's tree, grown only along the way of x, from the numbers of θ."""
    if len(path) == limit or len(np.unique(sample, axis=0)) == 1:
        return len(path) + c(len(sample))
    feature = int(theta.stream("features", path).uniform() * sample.shape[1])
    low, high = sample[:, feature].min(), sample[:, feature].max()
    threshold = low + (high - low) * theta.stream("thresholds", path).at(feature)
    is_left = x[feature] <= threshold
    side = sample[(sample[:, feature] <= threshold) == is_left]
    return path_length(x, side, theta, limit, path + "RL"[int(is_left)])


@pytest.mark.parametrize("params", [{}, {"bootstrap": True}, {"max_features": 2}], ids=str)
def test_the_score_is_the_papers(params, engine):
    forest = IsolationForest(4, max_samples=20, random_state=0, **params).fit(X)
    queries, lengths = np.vstack([X[:6], [[50, -50, 50]]]), []
    for member in forest:
        rows, columns = member.draws.rows, member.draws.columns
        assert (len(rows), len(columns)) == (20, params.get("max_features", 3))
        assert (len(set(rows)) < 20) == ("bootstrap" in params)
        lengths.append(
            [path_length(x[columns], X[rows][:, columns], member.theta, 5) for x in queries]
        )
        assert_allclose(member.predict(queries), lengths[-1], rtol=1e-13)
    scores = -(2 ** (-np.mean(lengths, axis=0) / c(20)))
    assert_allclose(forest.score_samples(queries), scores, rtol=1e-13)
    assert_allclose(forest.decision_function(queries), scores + 0.5, atol=1e-13)
    assert_array_equal(forest.predict(queries), np.where(scores < -0.5, -1, 1))


@pytest.mark.parametrize("params", [{}, {"max_features": 2}], ids=str)
def test_scores_are_distributed_as_scikit_learns(params):
    """A z-test of each row's mean path length, with a false-alarm rate of 1e-3 in all. Trees on
    samples of another size are the negative control."""
    table, size = np.c_[X, np.ones(len(X))], 300  # a constant column is never split
    theirs = ensemble.IsolationForest(n_estimators=size, max_samples=32, random_state=0, **params)
    expected = -np.log2(-theirs.fit(table).score_samples(table)) * c(32)

    def largest_z(max_samples):
        ours = IsolationForest(size, max_samples=max_samples, random_state=0, **params).fit(table)
        spread = np.std([member.predict(table) for member in ours], axis=0)
        found = -np.log2(-ours.score_samples(table)) * c(max_samples)
        return np.abs((found - expected) / (spread * math.sqrt(2 / size))).max()

    assert largest_z(32) < norm.isf(1e-3 / 2 / 2 / len(X)) < largest_z(20)


@pytest.mark.filterwarnings("ignore:Estimator IsolationForest does not inherit")
def test_it_has_scikit_learns_parameters_and_passes_its_checks():
    theirs = ensemble.IsolationForest().get_params()
    assert IsolationForest().get_params() == theirs | {
        "theta": None,
        "categorical_features": "from_dtype",
    }
    assert "contamination" in inspect.getdoc(IsolationForest)
    assert is_outlier_detector(IsolationForest())
    reason = "weights set the chances of a draw, as in scikit-learn, which fails these too"
    expected = {f"check_sample_weight_equivalence_on_{f}_data": reason for f in ("dense", "sparse")}
    check_estimator(IsolationForest(5), expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("weights", [None, np.arange(90) % 3], ids=["plain", "weighted"])
def test_the_engines_and_any_number_of_threads_give_the_same_bits(weights):
    def work(n_jobs=None):
        forest = IsolationForest(
            6, contamination=0.1, max_features=2, n_jobs=n_jobs, theta=Theta(1)
        )
        forest.fit(HOLED, sample_weight=weights)
        return bits_of(forest) + bits(forest.decision_function(HOLED))

    in_numpy, on_kernels = on_both_engines(work)
    assert in_numpy == on_kernels == work(2)


def test_contamination_is_the_share_of_outliers_among_the_training_rows():
    forest = IsolationForest(20, contamination=0.1, random_state=0)
    assert (forest.fit_predict(X) == -1).sum() == 9
    assert forest[:5].offset_ == forest.offset_


@pytest.mark.parametrize("n_rows", [1, 2, 77])
def test_equal_rows_are_no_outliers(n_rows, engine):
    forest = IsolationForest(13, random_state=0).fit(np.ones((n_rows, 2)))
    assert_array_equal(forest.score_samples([[1, 1], [5, 0]]), [-0.5, -0.5])
    assert_array_equal(forest.predict([[1, 1]]), [1])


def test_weights_set_the_chance_of_being_drawn():
    weights = np.repeat([0, 1, 20], 30)
    forest = IsolationForest(30, max_samples=5, contamination=0.1, random_state=0)
    forest.fit(X, sample_weight=weights)
    never, seldom, often = np.bincount(np.concatenate(forest.estimators_samples_) // 30)
    assert never == 0 < seldom < often / 5
    assert forest.offset_ == np.percentile(forest.score_samples(X[30:]), 10)
    assert IsolationForest(2).fit(X, sample_weight=weights).max_samples_ == 60


def test_missing_values_go_to_a_random_side():
    """Also where all trees have one sample and one threshold. The false-alarm rate is 1e-3."""
    theta = Theta(0).freeze("thresholds")
    forest = IsolationForest(100, theta=theta).fit([[0.0], [1], [2], [3], [4], [np.nan]])
    n_left = sum(int(member.tree_.missing_go_to_left[0]) for member in forest)
    assert binomtest(n_left, 100).pvalue > 1e-3


@pytest.mark.parametrize("source", ["rows", "columns", "features", "thresholds", "ties", "labels"])
def test_it_uses_its_sources_and_no_others(source):
    first, second = (
        IsolationForest(3, max_samples=16, max_features=2, theta=theta).fit(X).fingerprint()
        for theta in (Theta(0), Theta(0).redraw(source, seed=1))
    )
    assert (first == second) == (source in ("ties", "labels"))


def test_slices_warm_starts_and_edits_keep_the_other_members():
    params = {"max_samples": 16, "contamination": 0.2, "random_state": 0}
    whole, small = (IsolationForest(n, warm_start=True, **params).fit(X) for n in (6, 3))
    assert_array_equal(whole[:3].score_samples(X), small.score_samples(X))
    small.set_params(n_estimators=6).fit(X)
    assert_array_equal(small.decision_function(X), whole.decision_function(X))

    theta = Theta(0).replace(5, path="", feature=1, threshold=0.0)
    edited = IsolationForest(6, theta=theta, **params).fit(X)
    assert edited[:5].fingerprint() == whole[:5].fingerprint()
    assert (edited[5].tree_.feature[0], edited[5].tree_.threshold[0]) == (1, 0)


@pytest.mark.parametrize("table", [X, HOLED], ids=["whole", "with missing values"])
def test_a_member_explains_itself_without_a_word_of_targets(table):
    member = IsolationForest(3, max_samples=8, random_state=0).fit(table)[2]
    explanation = member.explain(table, None, max_depth=None)
    assert len(explanation.nodes) == member.tree_.node_count
    assert {node.reason for node in explanation.nodes} == {"drawn", "isolated", "max_depth"}
    assert not any(word in repr(explanation) for word in ("gain", "squared_error", "as given"))
    leaf = next(node for node in explanation.nodes if node.reason == "isolated")
    assert leaf.answer == f"mean path length {len(leaf.path)}"
    assert f"path length {len(leaf.path)} (1 row)" in member.to_text()
    assert not hasattr(member, "feature_importances_")


def test_files_and_pickles_keep_the_scores_and_the_offset(tmp_path):
    frame = pd.DataFrame({"a": HOLED[:, 0], "b": np.where(X[:, 1] > 0, "up", "down")})
    forest = IsolationForest(5, contamination=0.1, random_state=0).fit(frame)
    en.save(forest, tmp_path / "forest.npz")
    for twin in en.load(tmp_path / "forest.npz"), pickle.loads(pickle.dumps(forest)):
        assert_array_equal(twin.decision_function(frame), forest.decision_function(frame))
        assert repr(twin[1].explain(frame, None)) == repr(forest[1].explain(frame, None))


@pytest.mark.parametrize("offset", [None, "low", 3.0, "absent"])
def test_a_stored_model_without_a_sound_offset_is_refused(offset):
    stored = state.stored(IsolationForest(2).fit(X), saving.CATALOGUE)
    stored.description["model"]["isolation_offset"] = offset
    if offset == "absent":
        del stored.description["model"]["isolation_offset"]
    with pytest.raises(ValueError, match=r"offset is no score|not those of a IsolationForest"):
        state.restored(stored, saving.CATALOGUE)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_samples", value) for value in (0, 1.5, "all", None)),
        *(("contamination", value) for value in (0, 0.0, 0.6, np.nan, "some", None)),
        ("max_features", 4),
        ("bootstrap", "yes"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        IsolationForest(**{name: value}).fit(X)


def test_a_sample_is_no_larger_than_the_data():
    with pytest.warns(UserWarning, match="max_samples") as caught:
        assert IsolationForest(2, max_samples=500).fit(X).max_samples_ == 90
    assert caught[0].filename == __file__
    assert IsolationForest(2).fit(np.tile(X, (3, 1))).max_samples_ == 256


def test_joined_forests_score_by_all_their_path_lengths():
    parts = [IsolationForest(3, max_samples=n, random_state=n).fit(X) for n in (8, 32)]
    joined = pickle.loads(pickle.dumps(en.concatenate(parts)))
    lengths = np.mean([member.predict(X) for part in parts for member in part], axis=0)
    assert_allclose(joined.decision_function(X), 0.5 - 2 ** (-2 * lengths / (c(8) + c(32))))
    with pytest.raises(ValueError, match="own kind"):
        en.concatenate([parts[0], en.RandomTreesEmbedding(2).fit(X)])
