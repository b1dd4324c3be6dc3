"""A fit on Dask collections equals a local fit on the whole table, or is refused by name."""

import os
import re
import signal
import uuid
from dataclasses import dataclass

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import ensembles as en
from ensembles import cluster
from ensembles import randomizers as rz
from ensembles.cluster import gathering, room
from ensembles.data import parts
from ensembles.model.holder import model_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*never out of bag")]

RANDOM, N = np.random.default_rng(0), 400
X = RANDOM.normal(size=(N, 4))
X = X[np.argsort(X[:, 0])]  # so that the parts are sorted by the target, and each lacks a class
numbers = X[:, 0] + X[:, 1] / 10
y = np.array(["low", "middle", "high"])[np.digitize(numbers, [-0.6, 0.6])]
SHOPS = np.array([f"s{k}" for k in RANDOM.zipf(1.3, N) % 150], object)  # many occur once or twice
FRAME = pd.DataFrame(
    {
        "a": np.where(np.arange(N) > 350, np.nan, X[:, 1]),
        "town": [None] * 100 + ["Oslo", "Bern"] * 100 + ["Graz", "Bern"] * 50,
        "shop": SHOPS,
        "size": pd.Categorical.from_codes(np.arange(N) // 150, ["s", "m", "l"], ordered=True),
        "zone": pd.Categorical(np.arange(N) // 90 * 10),
        "day": pd.Timestamp("2021-03-04", tz="Asia/Tokyo") + pd.to_timedelta(X[:, 2], "D"),
        "price": [f"{value:.1f}" for value in X[:, 3]],
        "code": ["7", "12"] * 199 + ["x1", "x1"],  # only the last part shows that these are names
    }
)


def in_parts(array, size=130):
    return da.from_array(array, chunks=size)


def assert_same(remote, local):
    assert remote.fingerprint() == local.fingerprint()
    ours, theirs = model_of(remote), model_of(local)
    assert ours.schema == theirs.schema and ours.provenance.digests == theirs.provenance.digests
    assert_array_equal(ours.forest.impurity, theirs.forest.impurity)
    assert_array_equal(ours.provenance.oob_values, theirs.provenance.oob_values)
    assert ours.provenance.oob_score == theirs.provenance.oob_score


def forest(kind=en.RandomForestClassifier, size=8, **options):
    return kind(size, **{"max_samples": 60, "oob_score": True, "random_state": 0} | options)


@pytest.mark.parametrize("groups", [None, np.arange(N) % 120])
def test_parquet_files_that_lack_classes_and_categories(client, tmp_path, groups):
    for k, rows in enumerate([slice(100), slice(0), slice(100, 280), slice(280, N)]):
        FRAME.assign(y=y)[rows].to_parquet(tmp_path / f"{k}.parquet", index=False)
    table = dd.read_parquet(tmp_path).astype({"size": FRAME["size"].dtype})
    features, whole = table.drop(columns="y"), table.drop(columns="y").compute(scheduler="sync")
    options = {"max_samples": 200, "categorical_features": ["town", "shop", "zone", "code"]}
    options["honest"] = groups is not None
    remote = cluster.fit(forest(**options), features, table["y"], client, groups=groups)
    local = forest(**options).fit(whole, y, groups=groups)
    assert_same(remote, local)
    assert model_of(remote).schema.with_other and remote.classes_.tolist() == sorted(set(y))
    assert remote.fingerprint() != forest(**options, category_dropout=0).fit(whole, y).fingerprint()
    assert_array_equal(remote.oob_votes(whole).codes, local.oob_votes(whole).codes)
    answer = cluster.predict(remote, features, client, "predict_proba")
    assert_array_equal(answer, local.predict_proba(whole))


def test_a_frame_whose_kinds_of_column_are_found(client):
    table = dd.from_pandas(FRAME, npartitions=4)
    remote = cluster.fit(forest(en.RandomForestRegressor), table, numbers, client)
    assert_same(remote, forest(en.RandomForestRegressor).fit(FRAME, numbers))


@pytest.mark.parametrize(
    ("estimator", "target", "weights"),
    [
        (forest(honest=True), y, None),
        (forest(class_weight="balanced", voting="hard"), y, np.arange(N) % 3),
        (forest(class_weight="balanced", weighted_draws=False, max_depth=3), y, RANDOM.random(N)),
        (forest(en.RandomForestRegressor, criterion="poisson"), 1.0 * (np.arange(N) > 396), None),
        (forest(en.BaggingRegressor, None, n_estimators=4, bootstrap=False), X[:, :2], None),
    ],
)
def test_arrays_whose_chunks_do_not_line_up(client, estimator, target, weights):
    local = type(estimator)(**estimator.get_params(deep=False)).fit(X, target, weights)
    given = None if weights is None else in_parts(weights, 170)
    table = da.from_array(X, chunks=(150, 3))
    assert_same(cluster.fit(estimator, table, in_parts(target, 210), client, given), local)


def test_a_wide_table_that_is_mostly_zero(client):
    wide = np.tile(X, 15) * (np.random.default_rng(0).random((N, 60)) < 0.05)
    assert_same(cluster.fit(forest(), in_parts(wide), y, client), forest().fit(wide, y))


def test_an_isolation_forest_with_missing_values(client):
    def make():
        return en.IsolationForest(6, max_samples=50, contamination=0.1, random_state=0)

    holed = np.where(X > 1, np.nan, X)
    remote, local = cluster.fit(make(), in_parts(holed), None, client), make().fit(holed)
    assert_same(remote, local)
    assert remote.offset_ == local.offset_
    assert_array_equal(cluster.predict(remote, in_parts(holed), client), local.predict(holed))


def test_a_learner_of_another_kind_and_a_warm_start(client):
    def make(size):
        inner = en.ExtraTreesClassifier(2)
        return en.BaggingClassifier(inner, size, max_samples=50, max_features=3, random_state=0)

    remote = make(2).fit(X, y).set_params(n_estimators=5, warm_start=True)
    cluster.fit(remote, in_parts(X), in_parts(y), client)
    assert remote.fingerprint() == make(5).fit(X, y).fingerprint()
    with pytest.raises(ValueError, match="but X changed"):
        cluster.fit(remote, in_parts(X[::-1]), y, client)


@pytest.fixture
def little_room(monkeypatch):
    """As if each worker had a megabyte."""
    monkeypatch.setattr(room, "_free_bytes", lambda limit: 2**18)


def test_a_sample_that_is_too_large_is_refused_with_one_that_fits(client, little_room, monkeypatch):
    passes, steps = [], gathering._steps
    monkeypatch.setattr(gathering, "_steps", lambda *given: passes.append(1) or steps(*given))
    for estimator in forest(max_samples=None), en.ExtraTreesClassifier():
        with pytest.raises(ValueError, match="sample of 400 rows is too large") as refusal:
            cluster.fit(estimator, in_parts(X), y, client)
    assert not passes
    advised = int(re.search(r"max_samples=(\d+)", str(refusal.value))[1])
    remote = cluster.fit(forest(size=24, max_samples=advised), in_parts(X), y, client)
    assert_same(remote, forest(size=24, max_samples=advised).fit(X, y))
    assert len(passes) > 1


def _read(block, folder, client_pid, fatal):
    """Stands for reading a file. The worker that makes the `fatal` reading of the first dies."""
    assert os.getpid() != client_pid
    if block[0, 0] == X[0, 0]:
        (folder / uuid.uuid4().hex).touch()
        if len(list(folder.iterdir())) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
    return block


def test_a_worker_that_dies_while_rows_are_gathered_changes_nothing(client, tmp_path):
    table = in_parts(X).map_blocks(_read, tmp_path, os.getpid(), 3, meta=X[:0])
    before = set(client.nthreads())
    assert_same(cluster.fit(forest(), table, y, client), forest().fit(X, y))
    assert len(before - set(client.nthreads())) == 1
    client.wait_for_workers(2, timeout=60)


@dataclass
class NearestRows:
    source = "rows"

    def draw(self, stream, data):
        return np.argsort(data.X[:, 0])[:10]


class OwnGrower(en.PlainGrower):
    pass


def _shuffled(block):
    return np.random.default_rng().permutation(block)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"estimator": forest(calibrate=True)}, "calibrate=True.* cannot work"),
        ({"estimator": forest(grower=OwnGrower)}, "grower.* cannot work"),
        ({"estimator": en.RotationForestClassifier(2)}, "rotation.* cannot work"),
        ({"estimator": en.EnsembleClassifier(None, [NearestRows()])}, "reads X cannot work"),
        ({"estimator": en.EnsembleClassifier(None, [rz.KeyedRows(1e-9)])}, "raise max_samples"),
        ({"estimator": en.ExtraTreesClassifier(2, oob_score=True)}, "no row is out of bag"),
        (
            {"estimator": en.BaggingClassifier(forest()), "X": dd.from_pandas(FRAME, 2)},
            "reads a frame",
        ),
        ({"X": in_parts(X).map_blocks(sparse.csr_array)}, "sparse X cannot work"),
        ({"X": in_parts(X).map_blocks(_shuffled, meta=X[:0])}, "other rows each time"),
        ({"X": in_parts(np.where(X > 2, np.inf, X))}, "infinite value"),
        ({"X": in_parts(X)[:0]}, "none of its parts has a row"),
        ({"X": in_parts(X[:, 0])}, "table of rows by features"),
        ({"y": in_parts(y[1:])}, "each of the 400 rows of X, not 399"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_the_estimator(client, change, words):
    call = {"estimator": forest(), "X": in_parts(X), "y": y} | change
    with pytest.raises(ValueError, match=words):
        cluster.fit(**call, client=client)
    assert not call["estimator"].__sklearn_is_fitted__()


def test_a_column_that_names_the_rows_is_not_brought_to_the_client(client, monkeypatch):
    monkeypatch.setattr(parts, "_MOST_LEVELS", 300)
    table = dd.from_pandas(FRAME[["a"]].assign(id=[f"row {k}" for k in range(N)]), 4)
    with pytest.raises(ValueError, match="'id' of X has more than 300 different texts"):
        cluster.fit(forest(), table, y, client)
