"""The two decorators that compile kernels, and the disk cache behind them.

Kernels allocate nothing, so they run without reference counting (`_nrt`), and without the GIL.
We use neither `parallel=True`, whose thread pools break under fork or under threads, nor
`fastmath`, which loses NaN and reorders sums. With NUMBA_DISABLE_JIT=1 all is plain Python.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]

INTERPRETED = bool(numba.config.DISABLE_JIT)
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def inner(function: Function) -> Function:
    """For a function that only kernels call. It is inlined, so small functions cost nothing."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def entry(function: Function) -> Function:
    """For a kernel that Python calls. It is compiled at its first call, and kept on disk."""
    if INTERPRETED:
        return np.errstate(all="ignore")(function)
    kernel = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # With no writable folder numba raises, and each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        cache = FunctionCache(function)
        cache._cache_file = _CheckedFiles(Path(cache.cache_path), function.__name__)
        kernel._cache = cache
    return cast(Function, kernel)


def read_only(array: Array) -> Array:
    """A view that cannot be written. Users' arrays come either way, and each way would compile."""
    view = array.view()
    view.setflags(False)
    return view


@functools.cache
def _build() -> str:
    """A digest of everything that decides the machine code, the processor aside."""
    digest = hashlib.sha256()
    for source in [
        *sorted(Path(__file__).parent.glob("*.py")),
        Path(__file__).parent / "../theta.py",
    ]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("ensembles: compiling for this machine, once (a few seconds)", file=sys.stderr)


class _CheckedFiles:
    """Stands in for numba's index and data files, with one self-checking file for each kernel.

    numba's own files go stale when a callee in another module changes, raise or crash when they
    are damaged, and share an index that two compiling processes can tear.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        tools = numba.__version__, np.__version__, sys.version, numba.config.BOUNDSCHECK
        variant = hashlib.sha256(repr((signature, processor, tools)).encode()).hexdigest()[:16]
        return self.folder / f"{self.name}.{_build()}.{variant}.kernel"

    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError):
            content = self._path(key).read_bytes()
            if hashlib.sha256(content[32:]).digest() == content[:32]:
                return pickle.loads(content[32:])
        _announce_compiling()
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content = serialize.dumps(compiled)
        draft = self.folder / f"{self.name}.{_build()}.{uuid.uuid4().hex}.draft"
        with contextlib.suppress(OSError):  # a full disk costs only the next start-up
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                os.replace(draft, self._path(key))
            finally:
                draft.unlink(missing_ok=True)
            for path in self.folder.glob(f"{self.name}.*.kernel"):
                if _build() not in path.name:
                    path.unlink()

    def flush(self) -> None:
        for path in self.folder.glob(f"{self.name}.*.kernel"):
            path.unlink(missing_ok=True)
