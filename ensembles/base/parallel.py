"""Run tasks on threads, and show their progress.

Results come back in order, so nothing depends on the number of threads.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from .arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_running = threading.local()
_NEVER = np.zeros(1, bool)
_HAS_THREADS = sys.platform not in ("emscripten", "wasi")  # Python in a browser has none


def thread_count(n_jobs: Any) -> int:
    """Count the threads that `n_jobs` asks for: None is one, -1 all processors, -2 all but one."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, -1 for all, or None; not {n_jobs!r}")
    if int(n_jobs) > 0:
        return min(int(n_jobs), 1024)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (usable or 1) + 1 + int(n_jobs))


def stop_flag() -> Array:
    """Return one bool that turns True when the running task's result is no longer wanted.

    Only the main thread sees Ctrl-C, and a kernel does not see it at all, so they watch this.
    """
    return getattr(_running, "stop", _NEVER)


def check_stop() -> None:
    if stop_flag()[0]:
        raise InterruptedError("the work was cancelled")


@contextmanager
def stopped_by(flag: Array) -> Iterator[None]:
    """Make `flag` the `stop_flag` of this thread."""
    before, _running.stop = stop_flag(), flag
    try:
        yield
    finally:
        _running.stop = before


def in_order(
    task: Callable[[Item], Result], items: Sequence[Item], n_threads: int, is_long: bool = False
) -> Generator[Result, None, None]:
    """Run `map(task, items)` on threads, with only a few results held back at a time.

    An error or Ctrl-C raises the `stop_flag` of the running tasks. If a task `is_long`, even a
    single thread is not the caller's, so that the caller stays free to notice Ctrl-C.
    """
    is_nested = stop_flag() is not _NEVER  # then the outermost call does the stopping
    stop = stop_flag() if is_nested else np.zeros(1, bool)
    needs_no_thread = min(n_threads, len(items)) <= 1 and (is_nested or not is_long)
    if needs_no_thread or not _HAS_THREADS:
        for item in items:
            check_stop()
            yield task(item)
        return
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    def run(item: Item) -> Result:
        with stopped_by(stop):
            check_stop()
            return task(item)

    def oldest() -> Result:
        while not wait([running[0]], timeout=0.2).done:  # Windows cannot interrupt an endless wait
            pass
        return running.popleft().result()

    # A pool for each call, because a pool that is kept does not survive a fork.
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(n_threads)
    ahead = 2 * n_threads if n_threads > 1 else 1  # one thread takes turns with the caller
    try:
        for item in items:
            running.append(pool.submit(run, item))
            if len(running) >= ahead:
                yield oldest()
        while running:
            yield oldest()
    finally:
        if not is_nested:
            stop[0] = True
        pool.shutdown(cancel_futures=True)


def run_all(
    task: Callable[[Item], Result], items: Sequence[Item], n_threads: int, label: str | None = None
) -> list[Result]:
    """Run all tasks, and list their results. With a `label`, count the items or slices done."""
    results = []
    steps = [item.stop - item.start if isinstance(item, slice) else 1 for item in items]
    with (
        Progress(label or "", sum(steps), label is not None) as progress,
        closing(in_order(task, items, n_threads)) as finished,
    ):
        for result, step in zip(finished, steps, strict=True):
            results.append(result)
            progress.advance(step)
    return results


def in_background(work: Callable[[], object]) -> None:
    """Wait for work that cannot be stopped. Ctrl-C ends the waiting, and leaves it to run."""
    failures: list[BaseException] = []
    finished = threading.Event()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            failures.append(error)
        finished.set()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while not finished.wait(0.1):
        check_stop()
    thread.join()
    if failures:
        raise failures[0]


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def even_slices(stop: int, largest: int, n_threads: int) -> list[slice]:
    """Give slices of nearly one size, as many for each thread, so that the threads end together."""
    rounds = -(-stop // (largest * n_threads))
    if n_threads > 1:
        rounds = max(rounds, 2)  # a thread that falls behind can then be relieved
    count = min(stop, rounds * n_threads)
    edges = [0, *(-(-stop * k // count) for k in range(1, count + 1))]
    return [slice(*ends) for ends in pairwise(edges)]


class Progress:
    """Counts steps inside a `with` block: in place on a terminal, else in a few whole lines."""

    def __init__(self, label: str, total: int, enabled: bool = True) -> None:
        self.label, self.total, self.done = label, total, 0
        self._enabled = enabled and sys.stderr is not None
        self._in_place = self._enabled and sys.stderr.isatty()
        self._start = self._last_shown = time.monotonic()

    def __enter__(self) -> Progress:
        return self

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        pause = 0.1 if self._in_place else 5.0
        if self.done < self.total and time.monotonic() - self._last_shown >= pause:
            self._show(last=False)

    def __exit__(self, *_: object) -> None:
        self._show(last=True)

    def _show(self, last: bool) -> None:
        self._last_shown = time.monotonic()
        if self._enabled:
            line = (
                f"{self.label}: {self.done}/{self.total} ({self._last_shown - self._start:.1f} s)"
            )
            end = "" if self._in_place and not last else "\n"
            start = "\r" if self._in_place else ""
            print(start + line, end=end, file=sys.stderr, flush=True)
