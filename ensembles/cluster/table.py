"""A Dask array or frame as a list of parts, which are read on the workers and stay there."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import engine
from ..base.arrays import Array, as_floats
from ..base.checks import infinite_value_error
from ..data.cells import NoRows
from ..data.parts import Outline, joined_targets, outlines_of, schema_of
from ..data.schema import Schema
from ..data.targets import Targets
from ..data.training import digest_part
from ..model.samples import cannot_work_in_parts
from . import workers


def is_collection(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


def parts_of(collection: Any, name: str) -> list[Any]:
    """Return a `Delayed` for each run of rows, with all its columns."""
    if not (hasattr(collection, "ndim") and hasattr(collection, "to_delayed")):
        raise TypeError(
            f"{name} must be a Dask array, frame or series, not a {type(collection).__name__}"
        )
    if not hasattr(collection, "numblocks"):
        return list(collection.to_delayed())
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({0: "auto" if collection.size > 0 else None, 1: -1})
    return list(collection.to_delayed().ravel())


def at_hand(client: Any, values: Any) -> Any:
    """Bring a vector to the client, if it is a Dask collection."""
    return client.compute(values).result() if is_collection(values) else values


def _unless_empty(run: Any, number: int, part: Any) -> Any:
    return (number, run(part)) if part.shape[0] else None


def on_parts(
    client: Any, job: workers.Job, parts: Sequence[Any]
) -> Generator[tuple[int, Any], None, None]:
    """Give the number and `job.run` of each part that has rows, in order. There must be one."""
    is_empty = True
    with workers.on_every_worker(client, job) as run:
        steps = [
            workers.last_step(partial(_unless_empty, run, number), part)
            for number, part in enumerate(parts)
        ]
        with closing(workers.computed(client, steps)) as results:
            for result in filter(None, results):
                is_empty = False
                yield result
    if is_empty:
        raise NoRows("the table is empty: none of its parts has a row")


@dataclass
class _ReadingTargets(workers.Job):
    has_classes: bool

    def run(self, part: Any) -> tuple[Targets, Array]:
        targets, y = Targets.learn(part, part.shape[0], self.has_classes)
        if self.has_classes:
            y = y.astype(np.min_scalar_type(max(targets.class_counts)))
        return targets, y


def targets_of(client: Any, y: Any, n_rows: int, has_classes: bool) -> tuple[Targets, Array]:
    """Do `Targets.learn`. The parts of y need not end where those of X do."""
    if not is_collection(y):
        return Targets.learn(y, n_rows, has_classes)
    with closing(on_parts(client, _ReadingTargets(has_classes), parts_of(y, "y"))) as parts:
        targets, coded = joined_targets(part for _, part in parts)
    if len(coded) != n_rows:
        raise ValueError(
            f"y must have a value for each of the {n_rows} rows of X, not {len(coded)}"
        )
    return targets, coded


class Place(NamedTuple):
    """Where a part's rows are in the whole table, and once it is known, a digest of them."""

    start: int
    stop: int
    digest: int | None = None

    def rows_among(self, rows: Array) -> Array:
        """Give those of some ascending rows of the table that are here, counted from here."""
        first, last = np.searchsorted(rows, np.array([self.start, self.stop], rows.dtype))
        return rows[first:last] - self.start


def coded(schema: Schema, place: Place, part: Any) -> Array:
    """Turn a part into numbers. Dask makes it anew for each pass, and it must come out the same."""
    X = as_floats(schema.read(part, "the model")) if part.shape[0] else np.empty((0, 0))
    has_changed = place.digest is not None and place.digest != engine.digest_table(X)[0]
    if has_changed or len(X) != place.stop - place.start:
        raise ValueError(
            "a part of X has other rows each time that it is computed, as after a shuffle, or its "
            "file has changed: write X and y to files together, and fit on those"
        )
    return X


@dataclass
class _Outlining(workers.Job):
    categorical_features: Any

    def run(self, part: Any) -> tuple[int, list[Outline]]:
        if hasattr(part, "tocsr"):
            raise cannot_work_in_parts("a sparse X", "make its blocks dense")
        return part.shape[0], outlines_of(part, self.categorical_features)


@dataclass
class _Digesting(workers.Job):
    schema: Schema
    allow_infinite: bool

    def run(self, place: Place, part: Any) -> tuple[int, int, bool]:
        X = coded(self.schema, place, part)
        own, any_missing, any_infinite = engine.digest_table(X)
        if any_infinite and not self.allow_infinite:
            raise infinite_value_error()
        return own, digest_part(X, place.start), any_missing


@dataclass
class Table:
    """The X of a fit. Each pass has the workers make its parts again, unless they are persisted."""

    client: Any
    parts: list[Any]  # those with rows
    places: list[Place]
    schema: Schema

    @classmethod
    def of(cls, client: Any, X: Any, categorical_features: Any, with_other: bool) -> Table:
        """Make a first pass, to count the rows and to learn the columns."""
        every, parts, places = parts_of(X, "X"), [], list[Place]()
        with closing(on_parts(client, _Outlining(categorical_features), every)) as results:
            for number, (n_rows, own) in results:
                if not places:
                    outlines = own
                else:
                    for outline, more in zip(outlines, own, strict=True):
                        outline.add(more)
                start = places[-1].stop if places else 0
                places.append(Place(start, start + n_rows))
                parts.append(every[number])
        return cls(client, parts, places, schema_of(outlines, categorical_features, with_other))

    @property
    def n_rows(self) -> int:
        return self.places[-1].stop

    def digest(self, allow_infinite: bool) -> tuple[str, bool]:
        """Make a second pass, which gives what `table_digest` would for the whole table."""
        with closing(self.map(_Digesting(self.schema, allow_infinite))) as results:
            digests, terms, any_missing = zip(*results, strict=True)
        pairs = zip(self.places, digests, strict=True)
        self.places = [place._replace(digest=digest) for place, digest in pairs]
        return f"{sum(terms) % 2**64:016x}", any(any_missing)

    def map(self, job: workers.Job, *by_part: Sequence[Any]) -> Generator[Any, None, None]:
        """Give `job.run(place, ..., part)` of each part, with its own item of each of `by_part`."""
        with workers.on_every_worker(self.client, job) as run:
            steps = [
                workers.last_step(partial(run, *arguments), part)
                for part, *arguments in zip(self.parts, self.places, *by_part, strict=True)
            ]
            yield from workers.computed(self.client, steps)
