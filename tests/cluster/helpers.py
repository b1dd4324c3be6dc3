"""A cluster of two processes, and a way to catch both in the middle of a task."""

import os
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dask
from distributed import Client, LocalCluster

import ensembles
from ensembles.randomizers import Rows


@contextmanager
def two_workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        # Or a local cluster gives up a worker that is down again just 15 seconds after a death.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=2, threads_per_worker=2, scheduler_kwargs=scheduler, **options
        ) as two,
        Client(two, set_as_default=False) as client,
    ):
        yield client


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@dataclass
class Gate:
    """Bootstraps. On a worker it signs in, and from its third draw waits for the file `open`."""

    folder: Path
    source = "rows"

    def draw(self, stream, data):
        if not (self.folder / f"client-{os.getpid()}").exists():
            with open(self.folder / f"draws-{os.getpid()}", "a") as log:
                log.write(".")
            if (self.folder / f"draws-{os.getpid()}").stat().st_size > 2:
                (self.folder / f"waiting-{os.getpid()}").touch()
                until((self.folder / "open").exists)
        return Rows().draw(stream, data)


def gated(folder, size=40):
    (folder / f"client-{os.getpid()}").touch()
    return ensembles.EnsembleClassifier(None, [Gate(folder)], size, random_state=0)


def pids(folder, kind):
    return sorted(int(path.name.split("-")[1]) for path in folder.glob(f"{kind}-*"))


def when_both_wait(folder, action):
    """Act while both workers are in the middle of a task, and then let the fit go on."""

    def watch():
        try:
            until(lambda: len(pids(folder, "waiting")) == 2)
            action(pids(folder, "waiting"))
        finally:
            (folder / "open").touch()

    thread = threading.Thread(target=watch)
    thread.start()
    return thread
