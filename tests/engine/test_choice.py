"""Which engine runs: NumPy for a small job, the kernels once they pay, NumPy if they break."""

import signal
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import ensembles
from ensembles import datasets, engine
from ensembles.engine import growing
from tests.engines import bits_of
from tests.estimators.kinds import KINDS, answers, data, make
from tests.processes import finish, output_of, start

pytestmark = pytest.mark.slow

ROOT = Path(ensembles.__file__).parents[1]
SMALL_JOB = """
import sys, ensembles
X, y = ensembles.datasets.load_sonar()
forest = ensembles.RandomForestClassifier(10, random_state=0, oob_score=False).fit(X, y)
ensembles.save(forest, sys.argv[0] + "model.npz")
print(forest.fingerprint(), ensembles.load(sys.argv[0] + "model.npz").score(X, y))
print(*(name for name in ("numba", "scipy") if sys.modules.get(name)))
"""
BRIEF_JOB = """
import sys, numpy, ensembles
tree = ensembles.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
for n_rows in 20, 10**6:
    tree.predict(numpy.zeros((n_rows, 1)))
    print("numba" in sys.modules)
"""
WITHOUT = "import sys\nsys.modules['numba'] = sys.modules['scipy'] = None\n"
BROKEN = "import numba.core.compiler\ndel numba.core.compiler.Flags\n"
EAGER = "import ensembles.engine\nensembles.engine.choice.Job.accepted_wait = 1e9\n"


@pytest.fixture(scope="module")
def expected():
    X, y = datasets.load_sonar()
    forest = ensembles.RandomForestClassifier(10, random_state=0).fit(X, y)
    return [forest.fingerprint(), str(forest.score(X, y))]


def test_a_small_job_with_no_kernels_on_disk_imports_neither_numba_nor_scipy(install, expected):
    assert output_of(start(SMALL_JOB, install)) == (expected, "")


def test_kernels_on_disk_are_used_at_once():
    report = "print(ensembles.engine.growing.GROWING_BY_COUNTS.is_loaded)"
    fit = "import ensembles\nensembles.DecisionTreeClassifier().fit([[0], [1]], [0, 1])\n"
    compile_all = "from ensembles.cli import main\nraise SystemExit(main(['compile']))"
    assert "compiled" in finish(start(compile_all, ROOT))
    assert output_of(start(fit + report, ROOT)) == (["True"], "")
    assert finish(start(fit + report, ROOT, ENSEMBLES_ENGINE="numpy")) == ["False"]


def test_a_brief_process_imports_numba_only_for_work_that_repays_it():
    ensembles.compile_kernels()
    assert finish(start(BRIEF_JOB, ROOT, ENSEMBLES_ENGINE="brief")) == ["False", "True"]


def test_every_estimator_works_without_numba_or_scipy():
    script = """
from tests.estimators.kinds import *
for kind in KINDS:
    X, y = data(kind)
    model = make(kind).fit(X, y)
    print((model.apply(X) if kind == "embedding" else answers(model, X)).sum().item())
"""
    printed, errors = output_of(start(WITHOUT + EAGER + script, ROOT))
    assert errors == ""
    for kind, found in zip(KINDS, printed, strict=True):
        X, y = data(kind)
        model = make(kind).fit(X, y)
        assert float(found) == (model.apply(X) if kind == "embedding" else answers(model, X)).sum()


def test_a_numba_that_breaks_the_kernels_warns_once(install, expected):
    printed, errors = output_of(start(BROKEN + EAGER + SMALL_JOB, install))
    assert printed[:2] == expected and errors.count("Going on in NumPy") == 1


@pytest.mark.parametrize(
    ("fault", "cause"), [(BROKEN, "with this numba"), (WITHOUT, "pip install")]
)
def test_it_is_an_error_if_the_kernels_were_demanded(install, fault, cause):
    process = start(fault + SMALL_JOB, install, ENSEMBLES_ENGINE="numba")
    assert cause in process.communicate(timeout=300)[1].splitlines()[-1] and process.returncode


def test_an_unknown_engine_is_refused(monkeypatch):
    monkeypatch.setenv("ENSEMBLES_ENGINE", "fast")
    with pytest.raises(ValueError, match="ENSEMBLES_ENGINE must be one of"):
        make("tree").fit(*data())


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_the_engine_may_change_between_trees(monkeypatch, n_jobs):
    X, y = data(n=300)
    forest = make("forest", 9, n_jobs=n_jobs)
    unbroken = bits_of(forest.fit(X, y))

    # A clock that ticks a second whenever it is read: after some trees, compiling would pay.
    ticks, trees = iter(range(10**6)), []
    job = engine.Job(["absent"], 3.5, lambda: None)
    grow = ensembles.PlainGrower.grow
    monkeypatch.setenv("ENSEMBLES_ENGINE", "auto")
    monkeypatch.setattr(growing, "GROWING_BY_COUNTS", job)
    monkeypatch.setattr(engine.choice, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    monkeypatch.setattr(engine.Job, "accepted_wait", 0.0)
    monkeypatch.setattr(ensembles.PlainGrower, "grow", lambda *a: trees.append(1) or grow(*a))
    assert bits_of(forest.fit(X, y)) == unbroken
    assert job.is_loaded and len(trees) == 4


def test_a_large_job_is_foreseen(monkeypatch):
    job = engine.Job(["absent"], 0.001, lambda: None)
    monkeypatch.setenv("ENSEMBLES_ENGINE", "auto")
    monkeypatch.setattr(growing, "GROWING_BY_COUNTS", job)
    monkeypatch.setattr(engine.Job, "accepted_wait", 0.0)
    monkeypatch.delattr(ensembles.PlainGrower, "grow")
    make("forest", 500).fit(*data())
    assert job.is_loaded


def test_numpy_starts_no_thread(monkeypatch):
    monkeypatch.setenv("ENSEMBLES_ENGINE", "numpy")
    monkeypatch.delattr(threading.Thread, "start")
    X, y = data(n=9000)
    forest = make("forest", 40, max_depth=1, n_jobs=2, oob_score=True).fit(X, y)
    assert forest.score(X, y) > 0.4


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_does_not_wait_for_the_compiler(install):
    script = """
import signal, ensembles
signal.signal(signal.SIGINT, signal.default_int_handler)
from ensembles.cli import main
raise SystemExit(main(["compile"]))
"""
    with start(script, install) as process:
        assert "compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not list(install.rglob("grow_block*.kernel"))
