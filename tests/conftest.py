"""Settings for the whole suite: which engine runs, and property tests that are seeded."""

import os
import random

import pytest
from hypothesis import HealthCheck, settings

from ensembles.engine.choice import ROUTINES
from ensembles.engine.growing import GROWING, GROWING_BY_COUNTS
from ensembles.theta import theta

# Left to itself the library would run small tests in NumPy, and the kernels would go untested.
os.environ.setdefault("ENSEMBLES_ENGINE", "numba")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,  # an example may have to wait for a kernel to compile
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Up front, so that no test finds the note on compiling in its output."""
    if os.environ["ENSEMBLES_ENGINE"] == "numba":
        for job in GROWING, GROWING_BY_COUNTS, *ROUTINES:
            job.load()


@pytest.fixture(autouse=True)
def repeatable_entropy(request, monkeypatch):
    """Fits without a seed still differ from each other, but a test goes the same way every time."""
    seeds = random.Random(request.node.nodeid)
    monkeypatch.setattr(theta, "_entropy", lambda: seeds.getrandbits(53))


@pytest.fixture(params=["numpy", "numba"])
def engine(request, monkeypatch):
    """Runs a test on each engine."""
    monkeypatch.setenv("ENSEMBLES_ENGINE", request.param)
    return request.param
