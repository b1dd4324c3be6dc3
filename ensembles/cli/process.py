"""Settings for a process that runs one command. Most of a short one's time goes to imports."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import util

_OBJECTS_BETWEEN_COLLECTIONS = 300_000  # more than all imports make, of which little is garbage
# `scipy.special` fetches every name of NumPy's, and so imports these, but never uses them.
_UNUSED_IN_NUMPY = ("f2py", "testing")


def prepare() -> None:
    """Set up a process that ends with its command."""
    os.environ.setdefault("ENSEMBLES_ENGINE", "brief")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # which spares it a last search for garbage


def put_off_unused_imports() -> None:
    """Have some parts of NumPy load only when something in them is asked for."""
    import numpy as np

    for part in _UNUSED_IN_NUMPY:
        name = f"numpy.{part}"
        spec = None if name in sys.modules else util.find_spec(name)
        if spec is None or spec.loader is None:
            continue
        spec.loader = util.LazyLoader(spec.loader)
        module = sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(np, part, module)
