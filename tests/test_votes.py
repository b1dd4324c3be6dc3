"""`Votes` against brute-force counting and scikit-learn's own ensembles."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier

from ensembles.votes import Votes, code_dtype

X, Y = load_iris(return_X_y=True)
X = X + np.random.default_rng(0).normal(scale=0.7, size=X.shape)  # so that members disagree


@pytest.mark.parametrize(
    ("n_classes", "dtype"),
    [(1, "int8"), (128, "int8"), (129, "int16"), (32768, "int16"), (32769, "int32")],
)
def test_code_dtype_is_the_smallest_that_fits(n_classes, dtype):
    assert code_dtype(n_classes) == dtype
    assert Votes([[n_classes - 1, -1]], range(n_classes)).codes.tolist() == [[n_classes - 1, -1]]


@given(
    shape=st.sampled_from([(0, 3), (3, 0), (1, 1), (127, 5), (128, 5), (300, 9), (3, 8200)]),
    n_classes=st.sampled_from([1, 2, 3, 40, 41, 200]),
    lowest=st.sampled_from([-1, 0]),
    order=st.sampled_from("CF"),
)
def test_counts_equal_brute_force(shape, n_classes, lowest, order):
    codes = np.random.default_rng(0).integers(lowest, n_classes, shape)
    codes[:, :1] = n_classes - 1  # a unanimous instance would overflow a narrow sum
    counts = Votes(np.asarray(codes, order=order), range(n_classes)).counts
    assert counts.dtype == np.int64
    assert np.array_equal(counts, (codes[:, :, None] == np.arange(n_classes)).sum(axis=0))


def test_ties_and_instances_without_votes_go_to_the_first_class():
    votes = Votes([[2, 1, -1, 2], [1, 0, -1, -1]], ["z", "y", "x"])
    assert votes.majority.tolist() == ["y", "z", "z", "x"]


def test_votes_are_immutable_and_share_codes_of_the_right_type():
    codes = np.array([[0, 1], [1, 1]], np.int8)
    votes = Votes(codes, [3, 4])
    assert np.shares_memory(votes.codes, codes)
    assert codes.flags.writeable
    for copy in (votes, pickle.loads(pickle.dumps(votes))):
        assert copy == votes
        for name in ("codes", "counts", "classes"):
            with pytest.raises(ValueError, match="read-only"):
                getattr(copy, name)[0] = 0
            with pytest.raises(AttributeError):
                setattr(copy, name, codes)


def test_indexing_selects_members():
    votes = Votes([[0, 1], [1, 1], [-1, 0]], ["a", "b"])
    assert len(votes) == 3
    assert votes[:2].counts.tolist() == [[1, 1], [0, 2]]
    assert votes[-1].codes.tolist() == [[-1, 0]]
    assert votes[[2, 0]] == votes[::-2] != votes[::2]
    assert repr(votes) == "Votes(members=3, instances=2, classes=['a', 'b'])"
    with pytest.raises(TypeError, match="members only"):
        votes[:, 0]
    with pytest.raises(TypeError, match="not an array"):
        np.asarray(votes)


@pytest.mark.parametrize(
    ("codes", "classes", "message"),
    [
        ([[0, 2]], [0, 1], "between -1"),
        ([[0, -2]], [0, 1], "between -1"),
        ([[256]], [0, 1], "between -1"),
        ([[0.5]], [0, 1], "integers"),
        ([0, 1], [0, 1], "shape"),
        ([[0, 1], [0]], [0, 1], "equally many"),
        ([[0]], [], "one label or more"),
        ([[0]], [1, 1], "distinct"),
        ([[0]], [1, np.nan], "NaN"),
    ],
)
def test_bad_votes_are_refused(codes, classes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Votes(codes, classes)


def test_from_labels():
    labels = [["b", "c"], ["a", "c"]]
    assert Votes.from_labels(labels) == Votes([[1, 2], [0, 2]], ["a", "b", "c"])
    assert Votes.from_labels(labels, list("dcba")).codes.tolist() == [[2, 1], [3, 1]]
    assert Votes.from_labels([[-1, 1]]) == Votes([[0, 1]], [-1, 1])
    masked = np.ma.masked_invalid([[np.nan, 7], [np.nan, np.nan], [5, 7]])
    assert Votes.from_labels(masked) == Votes([[-1, 1], [-1, -1], [0, 1]], [5, 7])
    with pytest.raises(ValueError, match="'c', which is not in classes"):
        Votes.from_labels(labels, ["a", "b"])
    with pytest.raises(ValueError, match="NaN"):
        Votes.from_labels([[1, np.nan]])
    with pytest.raises(ValueError, match="looks like a probability"):
        Votes.from_labels([[1, 0.25]])
    assert Votes.from_labels([[1, 0.25]], [0.25, 1]).codes.tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="NaN"):
        Votes.from_labels([[np.nan]])
    with pytest.raises(TypeError, match="None"):
        Votes.from_labels([["a", None]])


@pytest.mark.parametrize("names", [["c", "a", "b"], [1, 2, 3], [2, 0, 1]])
@pytest.mark.parametrize(
    "model",
    [
        # Pure leaves, or members without probabilities: the peer's predict counts hard votes.
        ensemble.RandomForestClassifier(7, random_state=0),
        ensemble.ExtraTreesClassifier(7, random_state=0),
        ensemble.BaggingClassifier(RidgeClassifier(), 5, max_features=2, random_state=0),
        ensemble.BaggingClassifier(n_estimators=7, max_samples=15, random_state=0),
    ],
)
def test_from_estimator_gives_the_peers_majority(model, names):
    model.fit(X[::2], np.array(names)[Y[::2]])
    votes = Votes.from_estimator(model, X)
    assert len(votes) == len(model.estimators_)
    assert np.array_equal(votes.majority, model.predict(X))


def test_from_estimator_reads_boosted_members_as_labels():
    model = ensemble.AdaBoostClassifier(n_estimators=6, random_state=0).fit(X, Y + 1)
    votes = Votes.from_estimator(model, X)
    weighted = [model.estimator_weights_ @ (votes.codes == k) for k in range(3)]
    assert np.array_equal(votes.classes[np.argmax(weighted, axis=0)], model.predict(X))


@pytest.mark.filterwarnings("error")
def test_from_estimator_takes_frames_and_sparse_rows_and_checks_their_columns():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = ensemble.BaggingClassifier(n_estimators=3, max_features=2, random_state=0).fit(frame, Y)
    assert Votes.from_estimator(model, frame) == Votes.from_estimator(model, sparse.coo_array(X))
    with pytest.raises(ValueError, match="columns"):
        Votes.from_estimator(model, frame[list("dcba")])
    with pytest.raises(ValueError, match=r"\(rows, 4\)"):
        Votes.from_estimator(model, np.hstack([X, X]))


def test_from_estimator_prefers_a_votes_method():
    model = SimpleNamespace(votes=lambda X: SimpleNamespace(codes=[[1]], classes=["a", "b"]))
    assert Votes.from_estimator(model, X) == Votes([[1]], ["a", "b"])


def test_from_estimator_refuses_models_whose_members_do_not_vote():
    for model in (
        ensemble.RandomForestClassifier(),
        ensemble.RandomForestRegressor(2).fit(X, Y),
        ensemble.GradientBoostingClassifier(n_estimators=2).fit(X, Y),
        OneVsRestClassifier(RidgeClassifier()).fit(X, Y),
    ):
        with pytest.raises(TypeError, match="from_labels"):
            Votes.from_estimator(model, X)
    with pytest.raises(ValueError, match="several outputs"):
        Votes.from_estimator(ensemble.RandomForestClassifier(2).fit(X, np.c_[Y, Y]), X)


def test_importing_votes_loads_only_numpy():
    code = "import sys, ensembles.votes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"stats", "scipy", "numba", "sklearn"} & set(loaded)
