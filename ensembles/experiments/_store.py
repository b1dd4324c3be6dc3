"""The file in which a sweep or a study keeps its results as they come, to resume and to grow.

It is JSON lines. The first has digests that tell the experiment from others, and under "about" and
"layout" the last call that finished, or else the first. Each other line is a `Record` of one fit,
in any order.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from .. import __version__
from ..base import checks
from ..base.arrays import Array
from ..base.atomic import atomic_write, check_writable
from ..base.wording import listed
from . import _earlier_stores
from ._experiment import Experiment, Fit, Layout
from ._grid import without_address
from ._lines import FIRST_FORMAT, FORMAT, Record, contents, digest, line_of, records_in, values_of
from ._out_of_bag import OUT_OF_BAG

_ROUNDS_WITHOUT_DIGESTS = 8


class Store:
    """`values` has what the file holds of the experiment, and NaN for what is still to be run.

    `as_it_was` makes the experiment again, with only as much as an older file says it had.
    """

    def __init__(
        self, path: Any, experiment: Experiment, as_it_was: Callable[[dict[str, Any]], Experiment]
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"store must be the path of a file, not {path!r}")
        check_writable(path)
        self.path, self._experiment, self._layout = Path(path), experiment, experiment.layout
        self._header = self._last_header = _header_of(experiment)
        self._records: list[Record] = []
        self._n_rounds_to_check = 1
        try:
            if self.path.is_file() and self.path.stat().st_size:
                self._read(as_it_was)
        except ValueError as error:
            raise self.refusal(str(error)) from None
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            raise self.refusal(f"is damaged in line 1 ({error!r:.80})") from None
        self.values = values_of(self._records, self._layout)

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"the store {self.path} {cause}: give another path, or delete that file")

    def to_check(self) -> Array:
        """Mark each arm's first stored result, which is to be fitted again and compared."""
        is_stored = ~np.isnan(np.moveaxis(self.values[..., 0], 1, 0))
        turns = is_stored.reshape(len(is_stored), -1).cumsum(axis=1).reshape(is_stored.shape)
        return np.moveaxis(is_stored & (turns <= self._n_rounds_to_check), 0, 1)

    @contextmanager
    def appending(self) -> Iterator[Callable[[Fit, Array], object]]:
        """Give a function that adds a result. Any line that an interruption tore is dropped."""
        layout, tables = self._layout, list(self._experiment.tables.values())

        def add(fit: Fit, values: Array) -> None:
            rows = tables[fit.table].digests_of_splits[fit.split]
            by_arm = dict(zip((layout.arms[arm] for arm in fit.arms), values.tolist(), strict=True))
            record = Record(layout.tables[fit.table], fit.split, fit.replicate, rows, by_arm)
            lines.write(line_of(record._asdict()))
            self._records.append(record)

        # Until it has finished, a call that adds something takes nothing from the one before.
        meanwhile = self._header | {key: self._last_header[key] for key in ("about", "layout")}
        self._write(meanwhile)
        with open(self.path, "a", buffering=1, encoding="utf-8", newline="") as lines:
            yield add
        if meanwhile != self._header:
            self._write(self._header)

    def _write(self, header: dict[str, Any]) -> None:
        with atomic_write(self.path) as file:
            file.write(line_of(header))
            file.writelines(line_of(record._asdict()) for record in self._records)

    def _read(self, as_it_was: Callable[[dict[str, Any]], Experiment]) -> None:
        stored, lines = contents(self.path)
        kind = stored.get("about", {}).get("kind", "sweep")
        if kind != self._experiment.about["kind"]:
            raise ValueError(f"is that of a {kind}")
        if stored["format"] == FORMAT:
            self._records = records_in(lines, len(stored["layout"]["metrics"]))
            changed = self._differences(stored)
        else:
            was = as_it_was(stored["about"]) if "about" in stored else self._experiment
            if not (changed := _earlier_stores.differences(stored, was)):
                self._records = _earlier_stores.records_of(lines, was)
            if stored["format"] == FIRST_FORMAT:
                self._n_rounds_to_check = _ROUNDS_WITHOUT_DIGESTS
            stored = _header_of(was)
        if changed:
            raise ValueError(f"is of another experiment, which differs in {', '.join(changed)}")
        if self._records:
            self._last_header = stored
            kept = {key: stored[key] | self._header[key] for key in ("tables", "methods")}
            self._header = self._header | kept

    def _differences(self, stored: dict[str, Any]) -> list[str]:
        """Name what this call has otherwise than the stored results had, or lacks of them."""
        header, is_study = self._header, self._experiment.is_study
        changed = _unlike(header["experiment"], stored["experiment"])
        arms = {arm for record in self._records for arm in record.values}
        methods = _unlike(header["methods"], stored["methods"])
        changed += [f"the method {name!r}" for name in methods if name in arms]

        splits: dict[str, set[tuple[int, str]]] = {}
        for record in self._records:
            splits.setdefault(record.table, set()).add((record.split, record.rows))
        has_other_splits = False
        for name, trials in self._experiment.tables.items():
            if name in splits:
                data = _unlike(header["tables"][name], stored["tables"][name])
                changed += [f"{one} of the table {name!r}" if is_study else one for one in data]
                own = trials.digests_of_splits
                # Splits follow from the seed and the data, so those would be the cause.
                if not data and "seed" not in changed:
                    has_other_splits |= any(k < len(own) and own[k] != d for k, d in splits[name])
        if has_other_splits:
            changed.append("splits")
        elif self._records and self._layout.n_splits < (n := stored["layout"]["n_splits"]):
            changed.append(f"splits, of which it has {n}")
        if self._records and "the keys of grid" not in changed:
            changed += self._lacking(Layout(**stored["layout"]))
        return changed

    def _lacking(self, stored: Layout) -> list[str]:
        arms, tables = set(self._layout.arms), set(self._layout.tables)
        names = [name for name in stored.arms if name not in arms]
        if not self._experiment.is_study:
            return ["grid, of which it has other values too"] if names else []
        names += [name for name in stored.tables if name not in tables]
        return [f"the names, among which it has {listed(names)}"] if names else []


def _unlike(wanted: dict[str, str], stored: dict[str, str]) -> list[str]:
    return [name for name in wanted if stored.get(name) != wanted[name]]


def _header_of(experiment: Experiment) -> dict[str, Any]:
    def digests(facts: dict[str, str]) -> dict[str, str]:
        return {name: digest(text) for name, text in facts.items()}

    return {
        "format": FORMAT,
        "about": {"versions": _versions(), **experiment.about},
        "layout": experiment.layout._asdict(),
        "experiment": digests(experiment.facts),
        "tables": {name: digests(trials.facts()) for name, trials in experiment.tables.items()},
        "methods": digests(experiment.arm_facts),
    }


def stored_values(path: Any) -> tuple[dict[str, Any], Array]:
    """Return what a finished store is about, and (tables, arms, splits, replicates, metrics)."""
    header, lines = contents(path)
    if header["format"] == FORMAT:
        layout = Layout(**header["layout"])
        records = records_in(lines, len(layout.metrics))
    elif "about" in header:
        layout, records = _earlier_stores.contents_of(header["about"], lines)
    else:
        raise ValueError("is older than version 0.2.0: run its sweep again, which adds to it")
    n_wanted = len(layout.tables) * len(layout.arms) * layout.n_splits * layout.n_replicates
    n_found = sum(len(record.values) for record in records)
    if n_found >= n_wanted:  # or else a damaged first line could ask for any amount of memory
        values = values_of(records, layout)
        if (n_found := int(np.isfinite(values[..., 0]).sum())) == n_wanted:
            return header["about"], values
    raise ValueError(f"has {n_found} of {n_wanted} results: run the same call to finish")


def settings_of(estimator: Any) -> dict[str, Any]:
    """Describe an estimator for people: its class, its library's version and its parameters."""
    package = sys.modules.get(type(estimator).__module__.partition(".")[0])
    given = estimator.get_params() if hasattr(estimator, "get_params") else {}
    parameters = {name: without_address(repr(value))[:500] for name, value in given.items()}
    version = str(getattr(package, "__version__", "unknown"))
    return {"class": type(estimator).__name__, "version": version, "parameters": parameters}


def rule_of(splits: Any) -> str:
    if isinstance(splits, str):
        return OUT_OF_BAG
    if checks.is_integer(splits):
        return f"{splits} random splits, each testing on a quarter of the rows or groups"
    return (
        without_address(repr(splits))[:500] if hasattr(splits, "get_n_splits") else "given by hand"
    )


def _versions() -> dict[str, str]:
    versions = {"ensembles": __version__, "numpy": np.__version__, "scipy": scipy.__version__}
    return versions | {"python": sys.version.split()[0]}
