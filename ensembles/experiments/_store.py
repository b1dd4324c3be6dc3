"""The file in which a sweep or a study keeps its results as they come, so that it can resume.

It is JSON lines. The first has digests that tell the experiment from others, and under "about"
what it was, for people. Each other line holds the values of one fit, in the order of the fits.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from .. import __version__
from ..base import checks
from ..base.arrays import Array
from ..base.atomic import atomic_write, check_writable
from ._grid import without_address

_FORMAT, _FIRST_FORMAT = "ensembles.sweep 2", "ensembles.sweep 1"
# The first format hashed these with the library's defaults and insides, which have changed since.
_NOT_IN_FIRST_FORMAT = ("X", "ids", "the estimator's parameters", "grid")
_ROUNDS_IN_THEIR_PLACE = 8
_LONGEST_HEADER = 2**24


class Store:
    """`experiment` has a text for each thing that decides the results, by the user's name for it.

    `shape` is that of one fit's values. `n_rounds_to_check` says how many stored results of each
    method must be fitted again, to tell that nothing else has changed.
    """

    def __init__(
        self, path: Any, experiment: dict[str, str], shape: tuple[int, int], about: dict[str, Any]
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"store must be the path of a file, not {path!r}")
        check_writable(path)
        self.path, self._shape = Path(path), shape
        self._header: dict[str, Any] = {
            "format": _FORMAT,
            "about": {"versions": _versions(), **about},
            "experiment": {name: _digest([text]) for name, text in experiment.items()},
        }
        self.results: list[Array] = []
        self.n_rounds_to_check = 1
        if self.path.is_file() and self.path.stat().st_size:
            self._read()

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"the store {self.path} {cause}: give another path, or delete that file")

    @contextmanager
    def appending(self) -> Iterator[Callable[[Array], object]]:
        """Give a function that adds a result. Any line that an interruption tore is dropped."""
        with atomic_write(self.path) as file:
            file.write(json.dumps(self._header) + "\n")
            file.writelines(map(_line, self.results))
        with open(self.path, "a", buffering=1, encoding="utf-8", newline="") as lines:
            yield lambda values: lines.write(_line(values))

    def _read(self) -> None:
        try:
            header, lines = contents(self.path)
            wanted, stored = self._header["experiment"], header["experiment"]
            if header["format"] == _FIRST_FORMAT:
                wanted = {name: wanted[name] for name in wanted if name not in _NOT_IN_FIRST_FORMAT}
                self.n_rounds_to_check = _ROUNDS_IN_THEIR_PLACE
            if changed := [name for name in wanted if stored.get(name) != wanted[name]]:
                raise ValueError(f"is of another experiment, which differs in {', '.join(changed)}")
            self.results = results_in(lines, self._shape)
        except ValueError as error:
            raise self.refusal(str(error)) from None


def contents(path: Any) -> tuple[dict[str, Any], list[bytes]]:
    """Return a store's first line, and the others that are whole."""
    with open(path, "rb") as file:
        try:
            header = json.loads(file.readline(_LONGEST_HEADER))
        except (ValueError, RecursionError):
            header = None
        is_ours = isinstance(header, dict) and header.get("format") in (_FORMAT, _FIRST_FORMAT)
        if not is_ours or not isinstance(header.get("experiment"), dict):
            raise ValueError("was not written by a sweep or a study")
        return header, [line for line in file if line.endswith(b"\n")]


def results_in(lines: list[bytes], shape: tuple[int, int]) -> list[Array]:
    results = []
    for number, line in enumerate(lines, 2):
        try:
            values = np.array(json.loads(line), float)
        except (ValueError, TypeError, OverflowError, RecursionError):
            values = np.empty(0)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"is damaged in line {number}")
        results.append(values)
    return results


def settings_of(estimator: Any) -> dict[str, Any]:
    """Describe an estimator for people: its class, its library's version and its parameters."""
    package = sys.modules.get(type(estimator).__module__.partition(".")[0])
    given = estimator.get_params() if hasattr(estimator, "get_params") else {}
    parameters = {name: without_address(repr(value))[:500] for name, value in given.items()}
    version = str(getattr(package, "__version__", "unknown"))
    return {"class": type(estimator).__name__, "version": version, "parameters": parameters}


def rule_of(splits: Any) -> str:
    if checks.is_integer(splits):
        return f"{splits} random splits, each testing on a quarter of the rows or groups"
    return (
        without_address(repr(splits))[:500] if hasattr(splits, "get_n_splits") else "given by hand"
    )


def _versions() -> dict[str, str]:
    versions = {"ensembles": __version__, "numpy": np.__version__, "scipy": scipy.__version__}
    return versions | {"python": sys.version.split()[0]}


def _line(values: Array) -> str:
    return json.dumps(values.tolist()) + "\n"


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(list(texts)).encode()).hexdigest()[:16]
