"""Fits and predictions on two real worker processes equal local ones, whatever befalls a worker."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles
from ensembles import Theta, cluster, datasets
from ensembles.cluster import predicting, workers
from ensembles.engine import ranking
from ensembles.randomizers import GroupRows
from tests.cluster.helpers import gated, two_workers, until, when_both_wait

pytestmark = pytest.mark.slow

X, y = datasets.load_sonar()
numbers = X[:, 0] + X[:, 10]


@pytest.mark.parametrize(
    ("make", "target"),
    [
        (lambda: ensembles.RandomForestClassifier(50, random_state=1), y),
        (lambda: ensembles.ExtraTreesRegressor(9, theta=Theta(2).freeze("ties")), numbers),
        (lambda: ensembles.RotationForestClassifier(5, random_state=3), y),
        (lambda: ensembles.ClassSwitchingClassifier(3, theta=Theta(4)[5:8]), y),
        (lambda: ensembles.RandomTreesEmbedding(7, random_state=5), None),
        (lambda: ensembles.DecisionTreeClassifier(random_state=6), y),
    ],
)
def test_the_fingerprint_equals_a_local_fit(client, make, target):
    estimator = make()
    assert cluster.fit(estimator, X, target, client) is estimator
    assert estimator.fingerprint() == make().fit(X, target).fingerprint()


def test_a_random_foreign_learner_is_seeded_as_at_home(client):
    # Not at the top, where every restarted worker would have to import it.
    from sklearn.linear_model import SGDRegressor

    def make():
        return ensembles.BaggingRegressor(SGDRegressor(), max_features=0.5, random_state=0)

    remote = cluster.fit(make(), X, numbers, client)
    local = make().fit(X, numbers)
    assert remote.fingerprint() == local.fingerprint()
    # Its matrix product rounds by the size of the block.
    assert_allclose(cluster.predict(remote, X, client), local.predict(X), rtol=1e-12)


def test_weights_groups_warm_start_and_out_of_bag(client, monkeypatch):
    monkeypatch.setattr(workers, "_BYTES_A_PARCEL", 40_000)  # the data comes in three pieces
    given = {"sample_weight": np.arange(len(X)) % 3, "groups": np.arange(len(X)) // 4}

    def make(size, **more):
        return ensembles.EnsembleClassifier(None, [GroupRows()], size, random_state=0, **more)

    remote = make(5, warm_start=True).fit(X, y, **given).set_params(n_estimators=40, oob_score=True)
    local = make(40, oob_score=True).fit(X, y, **given)
    for _ in range(2):  # the second time there is nothing to add
        cluster.fit(remote, X, y, client, **given)
        assert remote.fingerprint() == local.fingerprint()
        assert remote.oob_score_ == local.oob_score_


def _count_rankings():
    original, ranking.rankings = ranking.ranked, 0

    def counted(table, *arguments):
        ranking.rankings += len(table) > 1  # a worker's first fit loads the kernels on one row
        return original(table, *arguments)

    ranking.ranked = counted


def test_each_worker_ranks_the_data_once(client):
    client.run(_count_rankings)
    cluster.fit(ensembles.RandomForestClassifier(200), X, y, client)
    assert list(client.run(lambda: ranking.rankings).values()) == [1, 1]


def test_predictions_equal_local_ones(client, monkeypatch):
    monkeypatch.setattr(predicting, "_BYTES_A_TASK", 48)  # more tasks than may be under way at once
    frame = {"a": X[:, 10], "b": X[:, 20], "kind": np.where(X[:, 30] > 0.5, "high", "low")}
    forest = ensembles.RandomForestClassifier(20, n_jobs=2, random_state=0).fit(frame, y)
    assert_array_equal(cluster.predict(forest, frame, client), forest.predict(frame))
    monkeypatch.undo()
    for method in "predict_proba", "vote_counts":
        answer = cluster.predict(forest, frame, client, method)
        assert_array_equal(answer, getattr(forest, method)(frame), strict=True)
    assert forest.n_jobs == 2
    assert list(forest.feature_names_in_) == list(frame)

    forest.fit(X, np.c_[X[:, 0] > 0.02, np.arange(len(X)) % 3])
    tables = cluster.predict(forest, X, client, "predict_proba")
    for remote, local in zip(tables, forest.predict_proba(X), strict=True):
        assert_array_equal(remote, local)
    counts = cluster.predict(forest, X, client, "vote_counts", output=1)
    assert_array_equal(counts, forest.vote_counts(X, 1))


def test_an_error_on_a_worker_leaves_the_old_model(client):
    forest = ensembles.RandomForestClassifier(30, random_state=0).fit(X, y)
    before = forest.fingerprint()
    forest.set_params(theta=Theta(0).replace(17, rows=[len(X)]))
    with pytest.raises(ValueError, match="rows of member 17"):
        cluster.fit(forest, X, y, client)
    assert forest.fingerprint() == before


def test_ctrl_c_cancels_the_tasks_and_leaves_the_old_model(client, tmp_path):
    forest = gated(tmp_path, 2).fit(X, y)
    before, stopped = forest.fingerprint(), threading.Event()

    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        stopped.wait(60)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        watcher = when_both_wait(tmp_path, interrupt)
        with pytest.raises(KeyboardInterrupt):
            cluster.fit(forest.set_params(n_estimators=20_000), X, y, client)
    finally:
        stopped.set()
        signal.signal(signal.SIGINT, handler)
    watcher.join()
    assert forest.fingerprint() == before
    until(lambda: not any(client.run(lambda dask_worker: dask_worker.active_threads).values()))
    assert sum(path.stat().st_size for path in tmp_path.glob("draws-*")) < 2000


@pytest.mark.parametrize("n_killed", [1, 2])
def test_killing_workers_in_the_middle_of_a_fit_changes_nothing(client, tmp_path, n_killed):
    """With both killed, no worker that was first given the data is left."""
    killed = []

    def kill(waiting):
        for pid in waiting[:n_killed]:
            os.kill(pid, signal.SIGKILL)
            killed.append(pid)

    watcher = when_both_wait(tmp_path, kill)
    remote = cluster.fit(gated(tmp_path), X, y, client)
    watcher.join()
    assert len(killed) == n_killed
    assert sum(path.stat().st_size for path in tmp_path.glob("draws-*")) > 40  # work was redone
    assert remote.fingerprint() == gated(tmp_path).fit(X, y).fingerprint()
    client.wait_for_workers(2, timeout=60)
    assert not set(killed) & set(client.run(os.getpid).values())


def _die_at_parcel(number, dask_worker):
    receive, counter = dask_worker.handlers["plugin-add"], itertools.count(1)

    async def receive_or_die(plugin, name):
        if next(counter) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return await receive(plugin=plugin, name=name)

    dask_worker.handlers["plugin-add"] = receive_or_die


def test_workers_that_die_in_turn_while_the_data_is_sent_change_nothing(client):
    doomed = sorted(client.nthreads())
    for number, worker in enumerate(doomed, 1):
        client.run(_die_at_parcel, number, workers=[worker])
    remote = cluster.fit(ensembles.RandomForestClassifier(9, random_state=0), X, y, client)
    local = ensembles.RandomForestClassifier(9, random_state=0).fit(X, y)
    assert remote.fingerprint() == local.fingerprint()
    assert not set(doomed) & set(client.nthreads())
    client.wait_for_workers(2, timeout=60)


def test_sending_ends_if_it_keeps_failing_with_no_worker_lost(client, monkeypatch):
    monkeypatch.setattr(client, "register_plugin", send := Mock(side_effect=OSError("no route")))
    with pytest.raises(OSError, match="no route"):
        cluster.fit(ensembles.RandomForestClassifier(3), X, y, client)
    assert send.call_count == 3


def test_a_worker_that_shuts_down_hands_back_its_task(tmp_path):
    """Shutting down tears its plugins down, which cuts short the members being fitted."""

    def tear_down(dask_worker):
        [parcel] = (p for name, p in dask_worker.plugins.items() if name.startswith("ensembles"))
        parcel.teardown(dask_worker)
        dask_worker.loop.call_later(0.2, dask_worker.close)

    with two_workers() as client:  # of its own, since this worker does not come back
        leaving = sorted(client.nthreads())[:1]
        watcher = when_both_wait(tmp_path, lambda _: client.run(tear_down, workers=leaving))
        remote = cluster.fit(gated(tmp_path), X, y, client)
        watcher.join()
        until(lambda: leaving[0] not in client.nthreads())
    assert remote.fingerprint() == gated(tmp_path).fit(X, y).fingerprint()


def test_bad_input(client):
    forest = ensembles.RandomForestRegressor(3)
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        cluster.fit(forest, X, numbers, "tcp://127.0.0.1:1")
    with pytest.raises(TypeError, match="wrap another learner"):
        cluster.fit(object(), X, numbers, client)
    with pytest.raises(ValueError, match="not fitted"):
        cluster.predict(forest, X, client)
    forest.fit(X, numbers)
    with pytest.raises(ValueError, match="method must be one of"):
        cluster.predict(forest, X, client, "fit")
    with pytest.raises(ValueError, match="has no method 'predict_proba'"):
        cluster.predict(forest, X, client, "predict_proba")
    with pytest.raises(ValueError, match="output is for"):
        cluster.predict(forest, X, client, output=0)
    with pytest.raises(ValueError, match="X has 2 features"):
        cluster.predict(forest, X[:, :2], client)


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(workers, "__version__", "0.0.0")
    with pytest.raises(RuntimeError, match=r"install 0\.0\.0"):
        cluster.fit(ensembles.RandomForestClassifier(3), X, y, client)


def test_without_dask_there_is_an_install_hint():
    code = "import sys; sys.modules['distributed'] = None; import ensembles as e; "
    code += "e.cluster.fit(e.RandomForestClassifier(), [[0]], [0], None)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].endswith("pip install distributed")
