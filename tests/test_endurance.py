"""Threads, forks, Ctrl-C, and prediction in blocks."""

import multiprocessing
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ensembles
from ensembles.base.parallel import in_order, stop_flag

pytestmark = pytest.mark.slow

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")
rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 6))
y = np.digitize(X[:, 0] * X[:, 1] + rng.normal(size=len(X)), [-1, 1])


def test_many_threads_predict_with_one_fresh_model():
    forest, twin = (
        ensembles.RandomForestClassifier(30, random_state=0, n_jobs=2, min_samples_leaf=3).fit(X, y)
        for _ in range(2)
    )

    def answers(model, start):
        rows = X[start::7]
        return model.predict_proba(rows).tobytes(), model.votes(rows).codes.tobytes()

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(answers, [forest] * 64, range(64)))
    assert found == [answers(twin, start) for start in range(64)]


def fingerprint_on_two_threads():
    return ensembles.RandomForestClassifier(40, random_state=0, n_jobs=2).fit(X, y).fingerprint()


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_did():
    expected = fingerprint_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fingerprint_on_two_threads).get(60) == expected


def test_grid_search_in_two_processes():
    selection = pytest.importorskip("sklearn.model_selection")
    forest, grid = (
        ensembles.RandomForestClassifier(5, random_state=0, n_jobs=2),
        {"max_depth": [1, 6]},
    )
    serial, parallel = (
        selection.GridSearchCV(forest, grid, cv=2, n_jobs=n).fit(X, y) for n in (1, 2)
    )
    assert parallel.best_estimator_.fingerprint() == serial.best_estimator_.fingerprint()
    assert (parallel.cv_results_["mean_test_score"] == serial.cv_results_["mean_test_score"]).all()


INTERRUPTED = """
import signal, threading, numpy as np, ensembles
signal.signal(signal.SIGINT, signal.default_int_handler)
forest = ensembles.BaggingClassifier(None, 2, bootstrap=False, n_jobs={n_jobs}, random_state=0)
before = forest.fit([[0], [1]], [0, 1]).fingerprint()
X = np.arange({n_rows})[:, None] * 1.0
try:
    print("fitting", flush=True)
    forest.set_params(n_estimators={n_trees}).fit(X, X[:, 0] % 2)
except KeyboardInterrupt:
    print(forest.fingerprint() == before, threading.active_count())
"""


@posix
@pytest.mark.parametrize(
    ("n_rows", "n_trees", "n_jobs"), [(300, 10**5, None), (600_000, 1, None), (600_000, 4, 2)]
)
def test_ctrl_c_ends_a_fit_and_keeps_the_old_model(n_rows, n_trees, n_jobs):
    # Alternating classes make a tree as deep as it has rows: one of the large ones takes an hour.
    # They are few, so that the signal comes inside the kernel and not while the fit is set up.
    script = INTERRUPTED.format(n_rows=n_rows, n_trees=n_trees, n_jobs=n_jobs)
    assert interrupted(script, 0.7) == "True 1\n"


def interrupted(script, after):
    """What the script prints when it gets Ctrl-C so many seconds into its fit."""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(after)
            child.send_signal(signal.SIGINT)
            return child.communicate(timeout=60)[0]
        finally:
            child.kill()


def test_a_failing_task_cancels_the_others():
    started, stopped = threading.Event(), []

    def task(item):
        if item == 0:
            started.wait(60)
            raise ZeroDivisionError
        started.set()
        deadline = time.monotonic() + 60
        while not stop_flag()[0] and time.monotonic() < deadline:
            time.sleep(0.001)
        stopped.append(stop_flag()[0])

    with pytest.raises(ZeroDivisionError):
        list(in_order(task, range(10), 2))
    assert stopped and all(stopped)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_predicting_allocates_little_beside_its_result(n_jobs):
    forest = ensembles.RandomForestClassifier(20, random_state=0, n_jobs=n_jobs).fit(X, y)
    rows = np.asfortranarray(np.tile(X, (300, 1)), np.float32)
    expected = np.tile(forest.predict(X.astype(np.float32)), 300)
    forest.predict(rows)  # what a model prepares once for large batches does not grow with them
    tracemalloc.start()
    found = forest.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found == expected).all()
    assert peak < found.nbytes + rows.nbytes / 10


STUCK = """
import signal, threading, numpy as np, ensembles
signal.signal(signal.SIGINT, signal.default_int_handler)
ensembles.compile_kernels()
{setup}
try:
    print("fitting", flush=True)
    model.fit(X, y)
except KeyboardInterrupt:
    print(threading.active_count())
"""
# Unless they are stopped, the first takes hours, and the root of the second many minutes.
BAGGED_FORESTS = """
X = np.arange(600_000.0)[:, None]; y = X[:, 0] % 2
forest = ensembles.RandomForestClassifier(2, bootstrap=False)
model = ensembles.BaggingClassifier(forest, 4, bootstrap=False, n_jobs=2)
"""
MANY_CLASSES = """
X = np.random.default_rng(0).random((100_000, 60)); y = np.arange(len(X)) % 50_000
model = ensembles.DecisionTreeClassifier(criterion="entropy")
"""


@posix
@pytest.mark.parametrize("setup", [BAGGED_FORESTS, MANY_CLASSES], ids=["bagged", "many classes"])
def test_ctrl_c_reaches_inner_fits_and_the_search_of_one_node(setup):
    assert interrupted(STUCK.format(setup=setup), 2) == "1\n"
