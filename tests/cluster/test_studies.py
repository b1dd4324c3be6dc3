"""Sweeps and studies on two real worker processes equal local ones, and lose nothing."""

import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest

import ensembles as en
from ensembles.experiments import read_store, study, sweep
from tests.cluster.helpers import until

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
TABLES = {name: (X := RANDOM.normal(size=(60, 3)), X[:, 0] + X[:, 1] > 0) for name in "ab"}
X, y = TABLES["a"]
TABLES["text"] = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "p", "q")}), y
METHODS = {"forest": en.RandomForestClassifier(5, n_jobs=2), "tree": en.DecisionTreeClassifier()}


def n_records(store):
    return store.read_text().count("\n") - 1 if store.exists() else 0


@pytest.mark.parametrize("splits", [3, "oob"])
def test_a_sweep_equals_a_local_one(client, splits):
    grid = {"n_estimators": [2, 5], "max_features": [1, 2], "freeze": [(), ("features",)]}
    metrics = {"error": "error", "share": lambda model, X, y: model.predict_proba(X)[:, 0].mean()}
    options = {"splits": splits, "n_replicates": 2, "metrics": metrics}
    options |= {"sample_weight": 1 + np.arange(60) % 3, "groups": np.arange(60) // 2}
    remote = sweep(METHODS["forest"], grid, X, y, client=client, **options)
    assert remote.to_dict() == sweep(METHODS["forest"], grid, X, y, **options).to_dict()


class Noted(pd.DataFrame):
    """Notes in a file each time that it is unpickled."""

    def __reduce_ex__(self, protocol):
        return _arrive, (pd.DataFrame(self), self.attrs["log"])


def _arrive(frame, log):
    with open(log, "a") as file:
        print(os.getpid(), file=file)
    return frame


def test_a_store_grows_on_the_cluster_and_a_table_travels_once(client, tmp_path):
    noted = Noted(TABLES["text"][0])
    noted.attrs["log"] = log = tmp_path / "arrivals"
    tables, store = TABLES | {"text": (noted, y)}, tmp_path / "s"
    study(METHODS, tables, splits=2, store=store)
    grown = study(METHODS, tables, splits=30, client=client, store=store)
    assert sorted(map(int, log.read_text().split())) == sorted(client.run(os.getpid).values())
    assert grown.to_dict() == study(METHODS, tables, splits=30).to_dict()
    assert grown.to_dict() == read_store(store).to_dict() and n_records(store) == 2 * 3 * 30
    other = {"error": lambda truth, predicted: 2.0}
    with pytest.raises(ValueError, match="now gives other values"):
        study(METHODS, tables, splits=30, client=client, store=store, metrics=other)


class Stuck:
    """The error rate. The first fit to ask on a worker waits for the file `open`."""

    def __init__(self, folder):
        self.folder, self.client = folder, os.getpid()

    def __call__(self, truth, predicted):
        if os.getpid() != self.client:
            try:
                (self.folder / "stuck").symlink_to(str(os.getpid()))
            except FileExistsError:
                pass
            else:
                until((self.folder / "open").exists)
        return np.mean(truth != predicted)


def once_the_others_are_stored(folder, n_others, action):
    def watch():
        until(lambda: n_records(folder / "s") >= n_others)
        action(int(os.readlink(folder / "stuck")))

    thread = threading.Thread(target=watch)
    thread.start()
    return thread


def test_a_killed_worker_changes_nothing(client, tmp_path):
    options = {"splits": 4, "metrics": Stuck(tmp_path)}
    before = set(client.nthreads())
    watcher = once_the_others_are_stored(tmp_path, 23, lambda pid: os.kill(pid, signal.SIGKILL))
    remote = study(METHODS, TABLES, client=client, store=tmp_path / "s", **options)
    watcher.join()
    assert len(before - set(client.nthreads())) == 1 and n_records(tmp_path / "s") == 24
    assert remote.to_dict() == study(METHODS, TABLES, **options).to_dict()
    client.wait_for_workers(2, timeout=60)


def test_ctrl_c_keeps_all_that_finished_after_a_slow_fit_began(client, tmp_path):
    options = {"splits": 4, "metrics": Stuck(tmp_path)}
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        watcher = once_the_others_are_stored(
            tmp_path,
            23,
            lambda _: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT),
        )
        with pytest.raises(KeyboardInterrupt):
            study(METHODS, TABLES, client=client, store=tmp_path / "s", **options)
    finally:
        (tmp_path / "open").touch()
        watcher.join()
        signal.signal(signal.SIGINT, handler)
    assert n_records(tmp_path / "s") == 23
    resumed = study(METHODS, TABLES, client=client, store=tmp_path / "s", **options)
    assert resumed.to_dict() == study(METHODS, TABLES, **options).to_dict()
    assert n_records(tmp_path / "s") == 24


def test_an_error_names_the_method_and_the_table(client):
    with pytest.raises(ValueError, match="one finite number") as error:
        study({"tree": METHODS["tree"]}, {"a": (X, y)}, metrics=lambda a, b: np.nan, client=client)
    assert "in the method 'tree', on the table 'a'" in error.value.__notes__
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        study(METHODS, TABLES, client="local")
