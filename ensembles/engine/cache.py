"""Compiled kernels on disk, one self-checking file for each. Looking for them needs no numba.

numba's own files go stale when a callee in another module changes, raise or crash when they are
damaged, and share an index that two compiling processes can tear.

A file is named `kernel.source.variant.kernel`: `source` is a digest of the code, and `variant`
names the processor, the tools and the types of the arguments.
"""

from __future__ import annotations

import hashlib
import os
import pkgutil
import sys
from contextlib import suppress
from typing import Any

from ..base.atomic import atomic_write

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_KERNELS = os.path.join(_PACKAGE, "engine", "kernels")
# Compiled too, though outside the kernels.
_SHARED_SOURCES = [("trees", "criteria"), ("base", "arithmetic"), ("engine", "program")]
_SHARED_SOURCES += [("forest", "quantiles")]


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def source_digest() -> str | None:
    """Digest the kernels' code as it is now, in a folder or a zip. Give None if that fails."""
    folders = [_KERNELS, os.path.join(_KERNELS, "grow"), os.path.join(_KERNELS, "predict")]
    modules = [(at, one.name) for at in folders for one in pkgutil.iter_modules([at])]
    contents = []
    try:
        for folder, name in modules + _SHARED_SOURCES:
            finder: Any = pkgutil.get_importer(os.path.join(_PACKAGE, folder))
            spec = finder.find_spec(name)
            contents.append(spec.loader.get_data(spec.origin))
    except (OSError, AttributeError):
        return None
    return short_digest(b"".join(contents))


SOURCE = source_digest()  # at import, since the files may change while the process runs


def folders() -> list[str]:
    """List the folders from which kernels are read. The first that allows it gets new ones."""
    own = os.path.join("ensembles", short_digest(os.fsencode(_PACKAGE)))
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [os.path.join(chosen, own)]
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    user_cache = os.environ.get(variable) or os.path.expanduser("~/.cache")
    return [os.path.join(_KERNELS, "__pycache__"), os.path.join(user_cache, own)]


def _files_of(kernel: str, folder: str) -> list[str]:
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    return [name for name in names if name.startswith(f"{kernel}.") and name.endswith(".kernel")]


def exists(kernel: str, variant: str = "") -> bool:
    """Tell whether the kernel has a file of today's source, whose variant starts so."""
    start = f"{kernel}.{SOURCE}.{variant}"
    return any(name.startswith(start) for at in folders() for name in _files_of(kernel, at))


def read(kernel: str, variant: str) -> bytes | None:
    for folder in folders():
        path = os.path.join(folder, f"{kernel}.{SOURCE}.{variant}.kernel")
        with suppress(OSError), open(path, "rb") as file:
            checksum, content = file.read(32), file.read()
            if hashlib.sha256(content).digest() == checksum:
                return content
    return None


def write(kernel: str, variant: str, content: bytes) -> None:
    """Store a kernel. If no folder takes it, the next process compiles for itself."""
    for folder in folders():
        with suppress(OSError, ValueError):
            os.makedirs(folder, exist_ok=True)
            path = os.path.join(folder, f"{kernel}.{SOURCE}.{variant}.kernel")
            with atomic_write(path, "wb") as file:
                file.write(hashlib.sha256(content).digest() + content)
            for name in _files_of(kernel, folder):
                if not name.startswith(f"{kernel}.{SOURCE}."):
                    os.unlink(os.path.join(folder, name))
            return
