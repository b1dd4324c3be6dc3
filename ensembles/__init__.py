"""Parallel randomized ensembles whose randomness, θ, is explicit.

Names load when they are first used, so importing this costs neither numba nor SciPy.
"""

import os
import sys
from importlib import import_module

from .base.moved import MovedModules

__version__ = "0.3.0"

_STUB = __spec__.loader.get_data(os.path.join(__path__[0], "__init__.pyi")).decode()
_IMPORTS = [line.split() for line in _STUB.splitlines() if line.startswith("from ")]
_HOME_OF = {name: home for _, home, _, name, *_ in _IMPORTS}
_SUBPACKAGES = ("cluster", "datasets", "experiments", "plot", "randomizers")

__all__ = sorted(_HOME_OF)

sys.meta_path.append(MovedModules())


def __getattr__(name: str) -> object:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOME_OF[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
