"""Run a recipe's randomizers for one member or for a block of them, and check what comes out."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import engine
from ..base.arrays import Array
from ..base.checks import LIMIT
from ..base.parallel import slices
from ..forest.rotations import Rotation
from ..theta import BY_HAND, SOURCES, MemberTheta, Stream
from ..theta.members import MemberThetas
from .base import Data, Draws, Randomizer
from .dropout import DropCategories
from .halves import Halves
from .labels import SwitchLabels
from .rotation import drawn_entries
from .samples import (
    AllColumnsBut,
    Columns,
    GroupRows,
    KeyedRows,
    Rows,
    WeightedBootstrap,
    WeightedRows,
)

PARTS = (*BY_HAND, "weights", "dropped", "leaf_rows")  # the fields of Draws

# `draw_block` serves these. Most draw for many members at once when their stream has many keys.
_IN_BLOCKS = (
    Rows,
    KeyedRows,
    WeightedRows,
    WeightedBootstrap,
    Columns,
    AllColumnsBut,
    SwitchLabels,
    DropCategories,
    Halves,
)
_DRAWS_AT_ONCE = 2**20


class BlockDraws(NamedTuple):
    """The draws of some members, with a leading axis for the members; None where not drawn."""

    counts: Array | None = None  # how often each row was drawn
    columns: Array | None = None
    labels: Array | None = None
    n_axes: int | None = None  # of the rotation
    weights: Array | None = None  # (members, rows), which multiply sample_weight
    dropped: Any = None  # an array of cells for each member
    fills: Array | None = None  # whether each row is among `leaf_rows`


def check_randomizers(randomizers: Any) -> None:
    if not isinstance(randomizers, list | tuple):
        raise TypeError(f"randomizers must be a list, such as [Rows()], not {randomizers!r}")
    sources = set()
    for randomizer in randomizers:
        source = getattr(randomizer, "source", None)
        is_instance = not isinstance(randomizer, type)
        if not (is_instance and isinstance(source, str) and source and hasattr(randomizer, "draw")):
            raise TypeError(
                f"{randomizer!r} is no randomizer: that is an object, such as Rows(), with a name "
                "in `source` and a method `draw(stream, data)`"
            )
        if source in sources or source in SOURCES[len(BY_HAND) :]:
            raise ValueError(f"the source {source!r} is taken: give each randomizer its own")
        sources.add(source)


def draw_member(
    randomizers: Sequence[Randomizer],
    theta: MemberTheta,
    data: Data,
    by_hand: dict[str, Array],
    wanted: Collection[str] = PARTS,
) -> Draws:
    """Return the `wanted` draws of one member. Those given `by_hand` replace a randomizer's.

    A rotation that one of our randomizers draws comes as a `Rotation`, and not as a matrix.
    """
    halves = next((r for r in randomizers if isinstance(r, Halves)), None)
    if "leaf_rows" in wanted and halves is not None:  # they divide the bag, so they come last
        others = [r for r in randomizers if r is not halves]
        bag = draw_member(others, theta, data, by_hand, {*wanted, "rows"})
        leaf_rows = halves.draw(theta.stream(halves.source), data, bag.rows).leaf_rows
        return replace(bag, leaf_rows=leaf_rows)
    parts: dict[str, Any] = {}
    rows_may_be_empty = any(isinstance(r, KeyedRows) for r in randomizers)
    for randomizer in randomizers:
        source = randomizer.source
        if source in BY_HAND and (source in by_hand or source not in wanted):
            continue
        if randomizer is halves or (type(randomizer) is DropCategories and "dropped" not in wanted):
            continue
        stream = theta.stream(source)
        drawn: Any = drawn_entries(randomizer, stream, data) or randomizer.draw(stream, data)
        if not isinstance(drawn, Draws):
            if source not in BY_HAND or drawn is None:
                raise TypeError(
                    f"{type(randomizer).__name__}.draw must say what it drew, as in Draws(rows=...)"
                )
            drawn = Draws(**{source: drawn})
        for part, values in vars(drawn).items():
            is_taken = part in parts or part == "leaf_rows"
            if values is not None and (is_taken or (source in BY_HAND and part != source)):
                raise ValueError(
                    f"{type(randomizer).__name__} may not draw {part}: another randomizer does, "
                    "or its source is named for another draw"
                )
            if values is not None:
                parts[part] = values
    parts |= by_hand
    for part in wanted:
        if isinstance(parts.get(part), Rotation):
            continue
        if part in parts and not (part == "rows" and rows_may_be_empty and not len(parts[part])):
            parts[part] = _checked(part, parts[part], theta, data)
    if "columns" in parts and _is_oblong(parts.get("rotation")):
        raise ValueError(
            "drawn columns cannot go with a rotation that is not square: leave them out, and let "
            "the rotation have fewer columns"
        )
    return Draws(**{part: parts[part] for part in wanted if part in parts})


def _is_oblong(rotation: Any) -> bool:
    if isinstance(rotation, Rotation):
        return rotation.width is not None
    return len(set(np.shape(rotation))) > 1


def check_repeatable(randomizers: Sequence[Randomizer], theta: MemberTheta, data: Data) -> None:
    """Refuse randomness from outside θ. Draws are made again, so it would give wrong bags."""
    for randomizer in randomizers:
        if _is_ours(randomizer):
            continue
        first, second = (vars(draw_member([randomizer], theta, data, {})) for _ in range(2))
        if not all(np.array_equal(first[part], second[part]) for part in first):
            raise ValueError(
                f"{type(randomizer).__name__}.draw gave two different draws for one θ: take all "
                "random numbers from `stream`, and keep no state between calls"
            )


def _is_ours(randomizer: Randomizer) -> bool:
    return type(randomizer).__module__.startswith(f"{__package__}.")


def may_read_groups(randomizers: Sequence[Randomizer]) -> bool:
    return any(type(r) in (GroupRows, Halves) or not _is_ours(r) for r in randomizers)


def splitter_of_groups(randomizers: Sequence[Randomizer]) -> str | None:
    """Give the name of a randomizer of ours among these that draws single rows, if there is one."""
    for randomizer in randomizers:
        if _is_ours(randomizer) and randomizer.source == "rows":
            return None if type(randomizer) is GroupRows else type(randomizer).__name__
    return None


def draws_in_blocks(randomizers: Sequence[Randomizer], thetas: MemberThetas) -> bool:
    """Tell whether `draw_block` serves these members."""
    return all(type(r) in _IN_BLOCKS for r in randomizers) and not thetas.sources_by_hand()


def draw_block(randomizers: Sequence[Randomizer], thetas: MemberThetas, data: Data) -> BlockDraws:
    """Return what `draw_member` gives for each member, without a Python call for each."""
    parts: dict[str, Any] = {}
    for randomizer in randomizers:
        keys = thetas.keys(randomizer.source)
        if isinstance(randomizer, Rows) and randomizer.replace:
            size = randomizer._count(data.n_rows)
            parts["counts"] = engine.count_bootstraps(keys, size, data.n_rows)
        elif isinstance(randomizer, Rows) and 16 * randomizer._count(data.n_rows) < data.n_rows:
            size = randomizer._count(data.n_rows)
            parts["counts"] = engine.count_subsamples(keys, size, data.n_rows)
        elif isinstance(randomizer, KeyedRows):
            parts["counts"] = randomizer.counts(Stream(keys), data)
        elif isinstance(randomizer, Rows | WeightedRows):
            parts["counts"] = _count_samples(randomizer, keys, data)
        elif isinstance(randomizer, WeightedBootstrap):
            bags = (randomizer.draw(Stream(key), data) for key in keys)
            counts = [np.bincount(bag, minlength=data.n_rows) for bag in bags]
            parts["counts"] = np.array(counts, np.uint32)
        elif isinstance(randomizer, Halves):  # which follows the randomizer of the rows
            counts = parts.get("counts", np.ones((len(keys), data.n_rows), bool))
            parts["fills"] = randomizer.fills(Stream(keys), data, counts)
        elif isinstance(randomizer, DropCategories):
            dropped = [randomizer.draw(Stream(key), data).dropped for key in keys]
            parts["dropped"] = dropped if data.many_levels else None
        else:
            parts[randomizer.source] = randomizer.draw(Stream(keys), data)
    return BlockDraws(**parts)


def _count_samples(sampler: Rows | WeightedRows, keys: Array, data: Data) -> Array:
    """Count each member's sample. One may be far larger than the data, so few are held at once."""
    counts = np.empty((len(keys), data.n_rows), np.uint32)
    cells = max(sampler._count(data.n_rows), data.n_rows)
    for some in slices(len(keys), max(1, _DRAWS_AT_ONCE // cells)):
        samples = sampler.draw(Stream(keys[some]), data)
        places = samples + data.n_rows * np.arange(len(samples))[:, None]
        drawn = np.bincount(places.ravel(), minlength=len(samples) * data.n_rows)
        counts[some] = drawn.reshape(len(samples), data.n_rows)
    return counts


def as_block(draws: Draws, n_rows: int, n_axes: int | None = None) -> BlockDraws:
    """Return one member's draws as a block of one."""
    counts = (
        None if draws.rows is None else np.bincount(draws.rows, minlength=n_rows).astype(np.uint32)
    )
    fills = None if draws.leaf_rows is None else np.bincount(draws.leaf_rows, minlength=n_rows) > 0
    parts = counts, draws.columns, draws.labels, None, draws.weights, draws.dropped, fills
    if n_axes is None and draws.rotation is not None:
        n_axes = draws.rotation.shape[1]
    own: Any = (None if part is None else part[None] for part in parts)
    return BlockDraws(*own)._replace(n_axes=n_axes)


def _checked(part: str, drawn: Any, theta: MemberTheta, data: Data) -> Array:
    values = np.asarray(drawn)
    kind, counts = values.dtype.kind, data.class_counts
    like_y = (data.n_rows,) if len(counts) == 1 else (data.n_rows, len(counts))
    if part in ("rows", "columns"):
        limit = data.n_rows if part == "rows" else data.n_features
        wanted = f"one or more whole numbers from 0 to {limit - 1}"
        fits = values.ndim == 1 and kind in "iu" and _within(values, 0, limit - 1)
    elif part == "labels" and any(counts):
        last = " and ".join(str(count - 1) for count in counts)
        wanted = f"positions in the classes, from 0 to {last}, of shape {like_y}"
        fits = values.shape == like_y and kind in "biu"
        fits = fits and bool(((values >= 0) & (values < np.array(counts))).all())
    elif part == "dropped":
        columns = list(data.many_levels)
        wanted = f"pairs of a row from 0 to {data.n_rows - 1} and a column among {columns[:20]}"
        fits = bool(columns) and values.shape[1:] == (2,) and kind in "iu"
        fits = fits and bool(np.isin(values[:, 1], columns).all())
        fits = fits and (not len(values) or _within(values[:, 0], 0, data.n_rows - 1))
    elif part == "weights":
        wanted = f"a number from 0 to {LIMIT:g} for each of the {data.n_rows} rows"
        fits = values.shape == (data.n_rows,) and kind in "biuf" and _within(values, 0, LIMIT)
        values = values.astype(float) if fits else values
    else:
        shape = like_y if part == "labels" else (data.n_features, *values.shape[-1:])
        wanted = f"numbers within ±{LIMIT:g}, of shape {shape}"
        fits = values.shape == shape and kind in "iuf" and _within(values, -LIMIT, LIMIT)
        values = values.astype(float) if fits else values
    if not fits:
        found = np.array2string(values, threshold=12, separator=", ")
        found += f" of shape {values.shape}"
        is_position = part in ("rows", "columns") or (part == "labels" and any(counts))
        if is_position and kind == "f" and values.size:
            found = f"floats such as {values.flat[0]}: convert them with .astype(int)"
        raise ValueError(f"the {part} of member {theta.index} must be {wanted}, not {found}")
    return values if values.dtype.kind == "f" else values.astype(np.int64)


def _within(values: Array, low: float, high: float) -> bool:
    return values.size > 0 and low <= values.min().item() and values.max().item() <= high
