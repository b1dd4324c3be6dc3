"""The two decorators that compile kernels, and the disk cache behind them.

Kernels allocate nothing, so they run without reference counting (`_nrt`), and without the GIL.
We use neither `parallel=True`, whose thread pools break under fork or under threads, nor
`fastmath`, which loses NaN and reorders sums. With NUMBA_DISABLE_JIT=1 all is plain Python.
"""

from __future__ import annotations

import functools
import pickle
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from .. import cache

Function = TypeVar("Function", bound=Callable[..., Any])
# numba turns a mixture of uint64 and signed integers into floats, so kernels cast to one or the
# other. An unsigned index also spares it the check for a negative one.
U: Any = np.uint64
Int: Any = np.int64

INTERPRETED = bool(numba.config.DISABLE_JIT)


def inner(function: Function) -> Function:
    """Mark a function that only kernels call. It is inlined, so small functions cost nothing."""

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, args: Any, keywords: Any) -> Any:
            return _intermediate(function, tuple(map(types.unliteral, args))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = _intermediate(function, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, values)

    infer_global(function, types.Function(Typing))
    return function


@functools.cache
def _intermediate(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Compile as far as LLVM's intermediate code.

    `register_jitable` would optimize each function and make machine code of it, again at every
    level of calls, though only the entry point's is ever run. That doubles the wait.
    """
    library = cpu_target.target_context.codegen().create_library(function.__name__)
    library._optimize_final_module = lambda: None
    library._finalize_final_module = lambda: setattr(library, "_finalized", True)
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline, flags.nrt, flags.error_model = True, False, "numpy"
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, args, None, flags, {}, library)


def entry(function: Function, name: str | None = None) -> Function:
    """Mark a kernel that Python calls. It is compiled at its first call, and kept on disk."""
    if INTERPRETED:
        return np.errstate(all="ignore")(function)
    options = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    kernel = numba.njit(function, **options)
    kernel._cache = _DiskCache(name or function.__name__, _is_unchanged(function.__module__))
    return cast(Function, kernel)


def machine_code(kernel: Function, *example: Any) -> Function:
    """Return the kernel for arguments like these, without numba's look at each call's types.

    It still refuses an array whose items have another size, but takes the layout on trust.
    """
    kernel(*example)
    if INTERPRETED:
        return kernel
    signature = tuple(map(numba.typeof, example))
    return cast(Any, kernel).overloads[signature].entry_point


def is_on_disk(kernel: str) -> bool:
    """Tell whether it was compiled for this machine."""
    return cache.exists(kernel, _machine())


@functools.cache
def _machine() -> str:
    """Return a digest of all that decides the machine code, the source aside."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    tools = numba.__version__, np.__version__, sys.version, bool(numba.config.BOUNDSCHECK)
    return cache.short_digest(repr((processor, tools)).encode())


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None:
        message = "ensembles: compiling the kernels for this machine, once (some seconds)"
        print(message, file=sys.stderr, flush=True)


@functools.cache
def _is_unchanged(module: str) -> bool:
    """Look once for each module. If the files changed before it was read, the code is a mixture."""
    return cache.SOURCE is not None and cache.source_digest() == cache.SOURCE


class _DiskCache(NullCache):
    """What numba asks for a compiled kernel, answered from `engine/cache.py`."""

    def __init__(self, kernel: str, is_usable: bool) -> None:
        self.kernel, self.is_usable = kernel, is_usable

    def _variant(self, signature: Any) -> str:
        return _machine() + cache.short_digest(repr(signature).encode())

    def load_overload(self, signature: Any, context: Any) -> Any:
        content = cache.read(self.kernel, self._variant(signature))
        if content is None or not self.is_usable:
            _announce_compiling()
            return None
        # numba's own cache would now import all that it can compile, which takes longer than
        # loading. Kernels call none of that, since they allocate nothing.
        return compiler.CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self.is_usable:
            content = serialize.dumps(compiled._reduce())
            cache.write(self.kernel, self._variant(signature), content)
