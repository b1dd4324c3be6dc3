"""Send what many tasks share to every worker once, and run those tasks.

Dask places the tasks, and runs them again if their worker dies.
"""

from __future__ import annotations

import pickle
import threading
import time
import uuid
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from .. import __version__
from ..base.parallel import slices, stopped_by
from ..estimators.estimator import Estimator

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    distributed = None

_BYTES_A_PARCEL = 2**28  # one value in a Dask message must stay under 2 GiB
_TASKS_A_THREAD = 4
_SECONDS_TO_NOTICE = 0.2  # for the scheduler to drop a dead worker, and not to call it again
_MOST_UNEXPLAINED = 3


def check_client(client: Any) -> None:
    if distributed is None:
        raise ImportError("a cluster needs Dask's distributed: pip install distributed")
    if not isinstance(client, distributed.Client) or client.asynchronous:
        raise TypeError(f"client must be a synchronous distributed.Client, not {client!r}")
    if client.status in ("closing", "closed"):
        raise ValueError("client is closed: make a new distributed.Client")


def check_estimator(estimator: Any) -> None:
    if not isinstance(estimator, Estimator):
        raise TypeError(
            f"estimator must be one of this library's, not {estimator!r}: wrap another learner, "
            "as in BaggingClassifier(learner)"
        )


def n_threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


def task_size(client: Any, n_items: int, most: int) -> int:
    """Choose how many items a task gets, so that each thread has a few tasks."""
    return max(1, min(most, -(-n_items // (_TASKS_A_THREAD * n_threads(client)))))


class Job(ABC):
    """What some tasks share. Each worker has one copy, which its threads use at once."""

    def start(self) -> None:
        """Prepare this copy, before its first task."""
        return

    @abstractmethod
    def run(self, *arguments: Any) -> Any: ...


class _Parcel(object if distributed is None else distributed.WorkerPlugin):  # type: ignore[misc]
    """A piece of a pickled job; on a worker, the first piece also keeps the unpacked job.

    Scattered data is lost with the workers that hold it. A plugin is kept by the scheduler, which
    sends it once to every worker, also to one that starts later.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.job: Job | None = None

    def setup(self, worker: Any) -> None:
        self.lock, self.is_removed = threading.Lock(), np.zeros(1, bool)

    def teardown(self, worker: Any) -> None:
        self.is_removed[0] = True  # which stops the running tasks, whose results will not be used


def _run(version: str, names: list[str], *arguments: Any) -> Any:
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
        with stopped_by(first.is_removed):
            return None if first.is_removed[0] else first.job.run(*arguments)
    finally:
        # A worker that shuts down cancels its job, and then another must do the task.
        if first.is_removed[0]:
            raise distributed.Reschedule


@contextmanager
def on_every_worker(client: Any, job: Job) -> Iterator[Callable[..., Any]]:
    """Yield a small function that stands for `job.run` in tasks, while the workers hold the job."""
    content, prefix = cloudpickle.dumps(job), _new_key()
    names: list[str] = []
    try:
        for piece in slices(len(content), _BYTES_A_PARCEL):
            names.append(f"{prefix}-{len(names)}")
            _send(client, _Parcel(content[piece]), names[-1])
        del content
        yield partial(_run, __version__, names)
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


def _new_key() -> str:
    return f"ensembles-{uuid.uuid4().hex}"


def _pickled(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Pickle a result, because arrays that Dask unpacks may not be aligned as the kernels need."""
    return cloudpickle.dumps(function(*arguments))


def _most_under_way(client: Any) -> int:
    return max(64, 2 * _TASKS_A_THREAD * n_threads(client))


@contextmanager
def _cancelling(client: Any, waiting: Iterable[Any]) -> Iterator[None]:
    """Cancel the futures that are still `waiting` when an error or Ctrl-C ends the block."""
    try:
        yield
    finally:
        if left := list(waiting):
            with suppress(Exception):
                client.cancel(left)


def _oldest(waiting: deque[Any]) -> Any:
    result = pickle.loads(waiting[0].result())
    waiting.popleft().release()
    return result


def in_order(client: Any, job: Job, items: Iterable[Any]) -> Generator[Any, None, None]:
    """Run `map(job.run, items)` on the cluster, with only so many tasks under way."""
    most = _most_under_way(client)
    waiting: deque[Any] = deque()
    with on_every_worker(client, job) as run, _cancelling(client, waiting):
        for item in items:
            waiting.append(client.submit(partial(_pickled, run), item, key=_new_key()))
            if len(waiting) >= most:
                yield _oldest(waiting)
        while waiting:
            yield _oldest(waiting)


def as_finished(
    client: Any, run: Callable[..., Any], items: Iterator[Any], keep: Callable[[Any], object]
) -> None:
    """Hand `run` of each item to `keep` as soon as it is there. A slow task holds back no other.

    After an error or Ctrl-C, what the workers have finished is still kept.
    """
    most = _TASKS_A_THREAD * n_threads(client)
    waiting: set[Any] = set()
    finished: SimpleQueue[Any] = SimpleQueue()

    def hand_over(future: Any) -> None:
        keep(pickle.loads(future.result()))
        waiting.remove(future)
        future.release()

    with _cancelling(client, waiting):
        try:
            while True:
                for item in islice(items, most - len(waiting)):
                    future = client.submit(partial(_pickled, run, item), key=_new_key())
                    waiting.add(future)
                    future.add_done_callback(finished.put)
                if not waiting:
                    return
                with suppress(Empty):  # Windows cannot interrupt an endless wait
                    hand_over(finished.get(timeout=0.2))
        finally:
            for future in [future for future in waiting if future.status == "finished"]:
                with suppress(Exception):  # which must not hide the first error
                    hand_over(future)


def step(function: Callable[..., Any], *inputs: Any) -> Any:
    """Make a task whose result other tasks take. Its `inputs` are parts of a table, or steps."""
    return dask.delayed(function, name=_new_key())(*inputs, dask_key_name=_new_key())


def last_step(function: Callable[..., Any], *inputs: Any) -> Any:
    """Make a task whose result is for the client."""
    return step(partial(_pickled, function), *inputs)


def computed(client: Any, last_steps: list[Any]) -> Generator[Any, None, None]:
    """Give the results of these tasks in order, fetching one at a time."""
    with warnings.catch_warnings():  # the tasks name the rows that they want, which may be many
        warnings.filterwarnings("ignore", "Sending large graph")
        waiting = deque(client.compute(last_steps, optimize_graph=False))
    del last_steps
    with _cancelling(client, waiting):
        while waiting:
            yield _oldest(waiting)
