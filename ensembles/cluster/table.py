"""A Dask array or frame as a list of parts, which are read on the workers and stay there."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from ..data.cells import NoRows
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


def _unless_empty(run: Any, part: Any) -> Any:
    return run(part) if part.shape[0] else None


def on_each_part(client: Any, job: workers.Job, parts: Sequence[Any]) -> Generator[Any, None, None]:
    """Give `job.run` of each part, in order, and None for a part without rows."""
    with workers.on_every_worker(client, job) as run:
        task = partial(_unless_empty, run)
        yield from workers.computed(client, [workers.last_step(task, part) for part in parts])


def on_parts(client: Any, job: workers.Job, parts: Sequence[Any]) -> Generator[Any, None, None]:
    """Give `job.run` of each part that has rows. There must be one."""
    is_empty = True
    with closing(on_each_part(client, job, parts)) as results:
        for result in results:
            if result is not None:
                is_empty = False
                yield result
    if is_empty:
        raise NoRows("the table is empty: none of its parts has a row")
