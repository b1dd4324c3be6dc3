"""The one place that chooses between NumPy and the compiled kernels. Both give the same bits.

`ENSEMBLES_ENGINE` may force either. By default a job runs on its kernels if they are on disk.
Otherwise it runs in NumPy, until the work done and expected would cost more than compiling.
With "brief", even kernels on disk wait until the work would cost more than importing numba.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ..base import checks
from ..base.parallel import in_background
from ..base.sparse import SparseTable
from . import cache

# Seconds, on a laptop. They decide only when the engine changes, never a result.
_SHORT_COMPILE, _IMPORTING_NUMBA = 1.5, 0.15
_ENGINES = ("auto", "brief", "numpy", "numba")


def chosen() -> str:
    name = os.environ.get("ENSEMBLES_ENGINE") or "auto"
    if name in _ENGINES:
        return name
    return checks.choice("ENSEMBLES_ENGINE", name.strip().lower(), _ENGINES)


class Job:
    """Work that either engine can do. `warm_up` runs its `kernels` once, on a tiny example."""

    # The longest compile time accepted so far. Shorter compiles start at once.
    accepted_wait = 0.0
    numba_failed = False
    repays_numba = False  # whether some job's work would cost more than importing it

    def __init__(
        self, kernels: list[str], compile_seconds: float, warm_up: Callable[[], object]
    ) -> None:
        self.kernels, self.compile_seconds, self._warm_up = kernels, compile_seconds, warm_up
        self.is_loaded = self._has_looked = False
        self._seconds_in_numpy = 0.0

    def expect(self, seconds: float) -> None:
        """Note that NumPy would need so long for the work to come."""
        Job.repays_numba |= self._seconds_in_numpy + seconds > _IMPORTING_NUMBA
        if self._seconds_in_numpy + seconds > self.compile_seconds:
            Job.accepted_wait = max(Job.accepted_wait, self.compile_seconds)

    @contextmanager
    def in_numpy(self) -> Iterator[None]:
        """Count the time of the block as work done."""
        start = time.perf_counter()
        try:
            yield
        finally:
            self._seconds_in_numpy += time.perf_counter() - start

    def uses_kernels(self, expected: float = 0.0) -> bool:
        """Tell whether to go on with the kernels, which are then loaded."""
        engine = chosen()
        if engine == "numpy":
            return False
        if self.is_loaded:
            return True
        if engine == "numba":
            self.load()
        elif not Job.numba_failed:
            self.expect(expected)
            if engine == "auto" or Job.repays_numba:
                self._load_if_it_pays()
        return self.is_loaded

    def load(self) -> None:
        """Read the kernels from disk, or compile them."""
        with _as_numba_failure():
            if self._is_on_disk():
                self._warm_up()
            else:
                in_background(self._warm_up)
        self.is_loaded = True

    def _is_due(self) -> bool:
        return self.compile_seconds <= Job.accepted_wait

    def _load_if_it_pays(self) -> None:
        is_due = self._is_due()
        if self._has_looked and not is_due:
            return
        self._has_looked = True
        if find_spec("numba") is None or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            Job.numba_failed = True
            return
        try:
            with _as_numba_failure():
                is_due = is_due or self._is_on_disk()
            if is_due:
                self.load()
        except NumbaFailure as failure:
            if not Job.numba_failed:
                Job.numba_failed = True
                message = f"{failure}. Going on in NumPy, with the same results but more slowly"
                checks.warn(message, RuntimeWarning)

    def _is_on_disk(self) -> bool:
        if not all(map(cache.exists, self.kernels)):
            return False  # known without importing numba
        from .kernels.compiling import is_on_disk

        return all(map(is_on_disk, self.kernels))


class NumbaFailure(ImportError):
    """The kernels rest on private parts of numba, which a new version may change."""


@contextmanager
def _as_numba_failure() -> Iterator[None]:
    try:
        yield
    except (InterruptedError, MemoryError):
        raise
    except Exception as error:
        if find_spec("numba") is None:
            raise NumbaFailure("the kernels need numba: pip install numba") from error
        cause = f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
        raise NumbaFailure(
            f"the kernels do not work with this numba ({cause}): upgrade theta-ensembles, or "
            "install an older numba"
        ) from error


ROUTINES: list[Routine] = []


class Routine(Job):
    """A function in NumPy, with a compiled one of the same name in `calls.py`.

    The entry kernel behind it has that name too. `example` gives tiny arguments.
    """

    if_sparse: Routine | None = None  # takes over where the second argument is a sparse table

    def __init__(
        self, function: Callable[..., Any], example: Callable[[], tuple], suffix: str = ""
    ) -> None:
        super().__init__([function.__name__ + suffix], _SHORT_COMPILE, self._run_example)
        self._function, self._example = function, example
        ROUTINES.append(self)

    def also_sparse(self) -> Routine:
        """Give it a twin for sparse tables, which is compiled apart."""

        def example() -> tuple:
            first, table, *others = self._example()
            return first, SparseTable.of_array(table), *others

        self.if_sparse = Routine(self._function, example, "_sparse")
        return self

    def _run_example(self) -> None:
        from . import calls

        self._compiled = getattr(calls, self.kernels[0])
        self._compiled(*self._example())

    def __call__(self, *arguments: Any) -> Any:
        if self.if_sparse and type(arguments[1]) is SparseTable:
            return self.if_sparse(*arguments)
        if self.uses_kernels():
            return self._compiled(*arguments)
        with self.in_numpy():
            return self._function(*arguments)
