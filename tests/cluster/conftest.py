import pytest

from tests.cluster.helpers import two_workers, until


@pytest.fixture(scope="package")
def running():
    with two_workers() as client:
        yield client


@pytest.fixture
def client(running):
    """Every test must leave the cluster empty."""
    running.wait_for_workers(2, timeout=60)
    yield running
    scheduler = running.cluster.scheduler
    assert not [name for name in scheduler.worker_plugins if name.startswith("ensembles")]
    until(lambda: not scheduler.tasks)
    held = running.run(lambda dask_worker: list(dask_worker.plugins))
    assert "ensembles" not in repr(held)
