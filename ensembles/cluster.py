"""Fit members and predict blocks of rows on a Dask cluster. Needs the extra `dask`.

A member is a pure function of its θ and the data, so it does not matter which worker fits it, or
whether a lost task is run again.
"""

from __future__ import annotations

import pickle
import threading
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from . import __version__
from .base import checks
from .base.arrays import Array
from .base.parallel import slices, stopped_by
from .data.training import Training
from .estimators.estimator import Estimator, fit_by, training_for
from .model.holder import model_of, on_numbers, with_model
from .model.learn import learner_for, on_threads
from .model.members import Members, join
from .model.recipe import Learner, Recipe
from .theta.members import MemberThetas

try:
    import cloudpickle
    import distributed
except ImportError:
    distributed = None

__all__ = ["fit", "predict"]

Fitted = TypeVar("Fitted", bound=Estimator)

_METHODS = ("predict", "predict_proba", "predict_log_proba", "vote_counts")
_BYTES_A_PARCEL = 2**28  # one value in a Dask message must stay under 2 GiB
_BYTES_A_TASK = 2**22  # of rows to predict
_WORK_A_TASK = 2**24  # under a second, which hides the cost of scheduling
_TASKS_A_THREAD = 4
_SECONDS_TO_NOTICE = 0.2  # for the scheduler to drop a dead worker, and not to call it again
_MOST_UNEXPLAINED = 3


def fit(
    estimator: Fitted,
    X: Any,
    y: Any,
    client: Any,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
) -> Fitted:
    """Run `estimator.fit`, with the members fitted by `client`'s workers.

    The result equals a local fit's, also if workers die or join meanwhile. Each worker gets the
    data once. Out-of-bag results are computed here, on `n_jobs` threads. An error or Ctrl-C cancels
    the tasks and leaves the estimator as it was.
    """
    _check(estimator, client)
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    return fit_by(partial(_on_workers, client), estimator, training)


def predict(
    estimator: Estimator, X: Any, client: Any, method: str = "predict", *, output: int | None = None
) -> Any:
    """Run `estimator.predict(X)`, with blocks of rows answered by `client`'s workers.

    `method` may also be "predict_proba", "predict_log_proba" or "vote_counts", which takes
    `output`. Each worker gets the model once.
    """
    _check(estimator, client)
    if not hasattr(estimator, checks.choice("method", method, _METHODS)):
        raise ValueError(f"a {type(estimator).__name__} has no method {method!r}")
    if output is not None and method != "vote_counts":
        raise ValueError("output is for method='vote_counts': leave it out")
    model = model_of(estimator)
    table = model.schema.read_lazily(X, type(estimator).__name__)
    remote = with_model(estimator, replace(model, provenance=model.provenance.without_results()))
    if hasattr(remote, "n_jobs"):
        remote.n_jobs = None  # Dask has the threads
    options = {} if output is None else {"output": output}
    size = _task_size(client, len(table), _BYTES_A_TASK // (8 * model.schema.n_features))
    blocks = (table[rows] for rows in slices(len(table), size))
    with closing(_map(client, _Predicting(remote, method, options), blocks)) as answers:
        parts = list(answers)
    if isinstance(parts[0], list):  # a table for each output
        return [np.concatenate(tables) for tables in zip(*parts, strict=True)]
    return np.concatenate(parts)


def _check(estimator: Any, client: Any) -> None:
    if distributed is None:
        raise ImportError("ensembles.cluster needs Dask: pip install 'theta-ensembles[dask]'")
    if not isinstance(estimator, Estimator):
        raise TypeError(
            f"estimator must be one of this library's, not {estimator!r}: wrap another learner, "
            "as in BaggingClassifier(learner)"
        )
    if not isinstance(client, distributed.Client) or client.asynchronous:
        raise TypeError(f"client must be a synchronous distributed.Client, not {client!r}")
    if client.status in ("closing", "closed"):
        raise ValueError("client is closed: make a new distributed.Client")


def _on_workers(
    client: Any, learner: Learner, thetas: MemberThetas, n_threads: int
) -> Generator[Members, None, None]:
    if len(thetas):
        size = _task_size(client, len(thetas), _WORK_A_TASK // learner.work)
        training = replace(learner.training)  # the copy has no cached arrays
        yield from _map(
            client, _Fitting(learner.recipe, training, thetas), slices(len(thetas), size)
        )


def _n_threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


def _task_size(client: Any, n_items: int, most: int) -> int:
    return max(1, min(most, -(-n_items // (_TASKS_A_THREAD * _n_threads(client)))))


class _Fitting:
    """What all tasks of a fit share. Each worker has one copy, which its threads use at once."""

    def __init__(self, recipe: Recipe, training: Training, thetas: MemberThetas) -> None:
        self.recipe, self.training, self.thetas = recipe, training, thetas
        self.stop = np.zeros(1, bool)

    def start(self) -> None:
        self.learner = learner_for(self.recipe, self.training)

    def run(self, members: slice) -> Members:
        thetas = self.thetas.take(members)
        with stopped_by(self.stop):
            return join(on_threads(self.learner, thetas, 1), len(thetas))


class _Predicting:
    def __init__(self, estimator: Estimator, method: str, options: dict[str, Any]) -> None:
        self.estimator, self.method, self.options = estimator, method, options

    def start(self) -> None:
        self.estimator = on_numbers(self.estimator)  # the client has coded the rows

    def run(self, rows: Array) -> Any:
        return getattr(self.estimator, self.method)(rows, **self.options)


_Job = _Fitting | _Predicting


class _Parcel(object if distributed is None else distributed.WorkerPlugin):  # type: ignore[misc]
    """A piece of a pickled job; on a worker, the first piece also keeps the unpacked job.

    Scattered data is lost with the workers that hold it. A plugin is kept by the scheduler, which
    sends it once to every worker, also to one that starts later.
    """

    def __init__(self, content: bytes) -> None:
        self.content, self.removed = content, False
        self.job: _Job | None = None

    def setup(self, worker: Any) -> None:
        self.lock = threading.Lock()

    def teardown(self, worker: Any) -> None:
        self.removed = True
        if isinstance(self.job, _Fitting):
            self.job.stop[0] = True  # its results will not be used


def _run(version: str, names: list[str], item: Any) -> bytes:
    """Run one task, on a worker."""
    if version != __version__:
        raise RuntimeError(
            f"a worker has theta-ensembles {__version__}: install {version}, as on the client"
        )
    first, *_ = parcels = [distributed.get_worker().plugins[name] for name in names]
    with first.lock:
        if first.job is None:
            job = pickle.loads(b"".join(parcel.content for parcel in parcels))
            job.start()
            first.job = job
            for parcel in parcels:
                parcel.content = b""
    try:
        # Pickled here, because arrays that Dask unpacks may not be aligned as the kernels need.
        return b"" if first.removed else cloudpickle.dumps(first.job.run(item))
    finally:
        if first.removed:  # a worker that shuts down cancels its job: another must do the task
            raise distributed.Reschedule


@contextmanager
def _on_every_worker(client: Any, job: _Job) -> Iterator[list[str]]:
    """Yield the names of the job's parcels, while the workers hold them."""
    content, prefix = cloudpickle.dumps(job), f"ensembles-{uuid.uuid4().hex}"
    names: list[str] = []
    try:
        for piece in slices(len(content), _BYTES_A_PARCEL):
            names.append(f"{prefix}-{len(names)}")
            _send(client, _Parcel(content[piece]), names[-1])
        del content
        yield names
    finally:
        for name in names:
            # Neither a lost worker nor a closed client may hide the result, or the first error.
            with suppress(Exception):
                client.unregister_worker_plugin(name)


def _send(client: Any, parcel: _Parcel, name: str) -> None:
    """Send a message to all workers, and again if one of them dies just then.

    Only failures that no lost worker explains count toward giving up.
    """
    workers, n_unexplained = set(client.nthreads()), 0
    while True:
        try:
            client.register_plugin(parcel, name)
            return
        except OSError:
            time.sleep(_SECONDS_TO_NOTICE)
            before, workers = workers, set(client.nthreads())
            n_unexplained = 0 if before - workers else n_unexplained + 1
            if n_unexplained == _MOST_UNEXPLAINED:
                raise


def _map(client: Any, job: _Job, items: Iterable[Any]) -> Generator[Any, None, None]:
    """Run `map(job.run, items)` on the cluster, in order, with only so many tasks under way."""
    most = max(64, 2 * _TASKS_A_THREAD * _n_threads(client))
    waiting: deque[Any] = deque()

    def oldest() -> Any:
        result = pickle.loads(waiting[0].result())
        waiting.popleft().release()
        return result

    with _on_every_worker(client, job) as names:
        task = partial(_run, __version__, names)
        try:
            for item in items:
                waiting.append(client.submit(task, item, key=f"ensembles-{uuid.uuid4().hex}"))
                if len(waiting) >= most:
                    yield oldest()
            while waiting:
                yield oldest()
        finally:
            if waiting:
                with suppress(Exception):
                    client.cancel(list(waiting))
