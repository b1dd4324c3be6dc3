"""Our package `stats`, also where a user's own file has taken that short name."""

from __future__ import annotations

import os
import sys
from importlib import import_module, machinery, util
from types import ModuleType
from typing import TYPE_CHECKING

_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_OTHER_NAME = "ensembles_stats"


def _load() -> ModuleType:
    """Import the package that lies beside `ensembles`. A file that hides it is not run."""
    ours = machinery.PathFinder.find_spec("stats", [_ROOT])
    found = getattr(sys.modules.get("stats"), "__spec__", None) or util.find_spec("stats")
    if ours is None or (found is not None and _place(found) == _place(ours)):
        return import_module("stats")
    folders = ours.submodule_search_locations
    spec = util.spec_from_file_location(
        _OTHER_NAME, ours.origin, submodule_search_locations=folders
    )
    assert spec is not None and spec.loader is not None
    module = sys.modules[_OTHER_NAME] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _place(spec: machinery.ModuleSpec) -> str:
    return os.path.realpath(spec.origin or "")


if TYPE_CHECKING:
    import stats
else:
    stats = _load()

__all__ = ["stats"]
