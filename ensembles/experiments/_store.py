"""The file in which a sweep keeps its results as they come, so that it can resume.

It is JSON lines. The first says which experiment it is, and each other holds the values of one
fit, in the order of the fits.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.atomic import atomic_write, check_writable

_FORMAT, _FIRST_FORMAT = "ensembles.sweep 2", "ensembles.sweep 1"
# The first format hashed these with the library's defaults and insides, which have changed since.
_NOT_IN_FIRST_FORMAT = ("X", "ids", "the estimator's parameters", "grid")
_ROUNDS_IN_THEIR_PLACE = 8


class Store:
    """`experiment` has a text for each thing that decides the results, by the user's name for it.

    `shape` is that of one fit's values. `n_rounds_to_check` says how many stored results of each
    method must be fitted again, to tell that nothing else has changed.
    """

    def __init__(self, path: Any, experiment: dict[str, str], shape: tuple[int, int]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"store must be the path of a file, not {path!r}")
        check_writable(path)
        self.path, self._shape = Path(path), shape
        self._header: dict[str, Any] = {
            "format": _FORMAT,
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
        with open(self.path, "rb") as file:
            try:
                header = json.loads(file.readline(2**12))
            except (ValueError, RecursionError):
                header = None
            is_ours = isinstance(header, dict) and header.get("format") in (_FORMAT, _FIRST_FORMAT)
            if not is_ours or not isinstance(stored := header.get("experiment"), dict):
                raise self.refusal("was not written by a sweep")
            wanted = self._header["experiment"]
            if header["format"] == _FIRST_FORMAT:
                wanted = {name: wanted[name] for name in wanted if name not in _NOT_IN_FIRST_FORMAT}
                self.n_rounds_to_check = _ROUNDS_IN_THEIR_PLACE
            if changed := [name for name in wanted if stored.get(name) != wanted[name]]:
                raise self.refusal(
                    f"is of another experiment, which differs in {', '.join(changed)}"
                )
            for number, line in enumerate(file, 2):
                if line.endswith(b"\n"):
                    self.results.append(self._values(line, number))

    def _values(self, line: bytes, number: int) -> Array:
        try:
            values = np.array(json.loads(line), float)
        except (ValueError, TypeError, OverflowError, RecursionError):
            values = np.empty(0)
        if values.shape != self._shape or not np.isfinite(values).all():
            raise self.refusal(f"is damaged in line {number}")
        return values


def _line(values: Array) -> str:
    return json.dumps(values.tolist()) + "\n"


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(list(texts)).encode()).hexdigest()[:16]
