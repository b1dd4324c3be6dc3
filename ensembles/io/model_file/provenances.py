"""A model's `Provenance` as JSON values and arrays, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.arrays import Array, read_only
from ...base.checks import LARGEST
from ...model.imported_bags import Bags, Draw, SeededBags
from ...model.provenance import (
    NO_BAGS,
    Bagged,
    Grown,
    Imported,
    Joined,
    Provenance,
    Refitted,
    from_earlier_format,
)
from ...theta import MemberTheta, Theta
from ...theta.members import MemberThetas
from .arrays import ArrayStore, count, listed, require
from .values import ValueReader, ValueWriter

_DIGESTS = ("X", "y", "sample_weight", "groups")


def describe_provenance(provenance: Provenance, writer: ValueWriter) -> dict[str, Any]:
    plain: dict[str, Any] = {"provenance": provenance.name}
    if (thetas := provenance.known_thetas) is not None:
        plain["theta"] = writer.value(thetas.source, "theta")
        plain["first_member"] = thetas.numbers[0]
        plain["member_step"] = thetas.numbers.step if len(thetas) > 1 else 1
    if isinstance(provenance, Grown):
        plain["digests"] = dict(provenance.digests)
        plain["by_row"] = writer.store.put_numbers(**provenance.by_row)
    if isinstance(provenance, Imported):
        plain |= {"fit_id": provenance.fit_id, "is_weighted": provenance.is_weighted}
        plain["bags"] = _write_bags(provenance.bags, writer.store)
        plain["why_no_bags"] = provenance.why_no_bags
        plain["columns"] = _write_lists(provenance.columns, "column", writer.store)
    if isinstance(provenance, Bagged):
        plain["out_of_bag"] = None
        if provenance.oob_values is not None:
            score = writer.value(provenance.oob_score, "oob_score")
            values = writer.store.put_numbers(oob_value=provenance.oob_values.ravel())
            plain["out_of_bag"] = {"score": score, **values}
    return plain


def restore_provenance(
    plain: dict[str, Any], reader: ValueReader, size: int, n_out_columns: int
) -> Provenance:
    """Read the provenance of so many members. The sizes in `plain` have been checked."""
    name, n_rows = plain.get("provenance"), plain["n_rows"]
    if name == Refitted.name:
        return Refitted()
    if name == Joined.name:
        return Joined(_read_thetas(plain, reader, size) if "theta" in plain else None)
    results = _read_out_of_bag(plain["out_of_bag"], reader, n_rows, n_out_columns)
    if name == Imported.name:
        bags = _read_bags(plain["bags"], reader.store, size, n_rows, plain["n_features"])
        columns = plain["columns"]
        columns = columns and _read_lists(columns, reader.store, size, plain["n_features"])
        require(type(plain["fit_id"]) is str, "its fit has no name")
        is_weighted, why = plain["is_weighted"] is True, plain.get("why_no_bags")
        require(why in (list(NO_BAGS) if bags is None else [None]), "its bags are malformed")
        return Imported(plain["fit_id"], bags, columns, is_weighted, why, **results)
    require(name in (Grown.name, None), "its provenance is unknown")
    digests = {key: plain["digests"][key] for key in _DIGESTS}
    require(all(type(digest) is str for digest in digests.values()), "a digest is not text")
    by_row = _read_by_row(plain, reader, n_rows)
    grown = Grown(_read_thetas(plain, reader, size), digests, by_row=by_row, **results)
    origin = plain.get("origin", "fitted")
    require(origin in ("fitted", "compressed", "imported"), "its origin is unknown")
    return grown if name else from_earlier_format(origin, grown)


def _read_out_of_bag(plain: Any, reader: ValueReader, n_rows: int, width: int) -> dict[str, Any]:
    if plain is None:
        return {}
    values = reader.store.floats(plain["oob_value"], n_rows * width).reshape(n_rows, -1)
    score = reader.value(plain["score"])
    require(type(score) is float, "the out-of-bag score is no number")
    return {"oob_values": values, "oob_score": score}


def _write_bags(bags: Bags | None, store: ArrayStore) -> Any:
    if not isinstance(bags, SeededBags):
        return _write_lists(bags, "bag", store)
    plain: dict[str, Any] = dict(store.put_numbers(seed=bags.seeds))
    if bags.weights is not None:
        plain |= store.put_numbers(weights=bags.weights)
    for name, draw in ("rows", bags.rows), ("columns", bags.columns):
        if draw is not None:
            plain[name] = {"size": draw.size, "replace": draw.replace}
    return plain


def _read_bags(
    plain: Any, store: ArrayStore, size: int, n_rows: int, n_features: int
) -> Bags | None:
    if not isinstance(plain, dict):
        return None if plain is None else _read_lists(plain, store, size, n_rows)
    rows, weights = _read_draw(plain["rows"], n_rows), None
    columns = _read_draw(plain["columns"], n_features) if "columns" in plain else None
    if "weights" in plain:
        weights = store.within(plain["weights"], n_rows, 0, np.finfo(float).max)
        require(np.count_nonzero(weights) >= (1 if rows.replace else rows.size), "too few rows")
    return SeededBags(store.integers(plain["seed"], size, 2**32 - 1), rows, weights, columns)


def _read_draw(plain: Any, n_items: int) -> Draw:
    replaces = plain["replace"] is True
    size = count(plain["size"], "the size of a draw", 1, LARGEST if replaces else n_items)
    return Draw(n_items, size, replaces)


def _write_lists(lists: tuple[Array, ...] | None, name: str, store: ArrayStore) -> list[str] | None:
    if lists is None:
        return None
    sizes = np.array([len(one) for one in lists])
    return list(store.put_numbers(**{f"{name}_size": sizes, name: np.concatenate(lists)}).values())


def _read_lists(names: Any, store: ArrayStore, n_lists: int, limit: int) -> tuple[Array, ...]:
    """Read a list of indices below `limit` for each member."""
    size_name, name = listed(names, "a member's draws")
    ends = store.integers(size_name, n_lists, LARGEST, 1).cumsum()
    return tuple(np.split(read_only(store.integers(name, int(ends[-1]), limit - 1)), ends[:-1]))


def _read_by_row(plain: dict[str, Any], reader: ValueReader, n_rows: int) -> dict[str, Array]:
    names, by_row = plain.get("by_row", {}), {}
    if "ids" in names:
        by_row["ids"] = reader.store.integers(names["ids"], n_rows, 2**63 - 1).astype(np.uint64)
    if "weights" in names:
        by_row["weights"] = reader.store.within(names["weights"], n_rows, 0, np.finfo(float).max)
        require(by_row["weights"].any(), "no row can be drawn")
    if "groups" in names:
        by_row["groups"] = reader.store.integers(names["groups"], n_rows, n_rows - 1)
    return by_row


def _read_thetas(plain: dict[str, Any], reader: ValueReader, size: int) -> MemberThetas:
    source, last = reader.value(plain["theta"]), LARGEST
    if not isinstance(source, Theta):
        is_listed = type(source) is tuple and all(type(one) is MemberTheta for one in source)
        require(is_listed, "the members have no θ")
        last = len(source) - 1
    first = count(plain["first_member"], "first_member", 0, last)
    step = count(plain["member_step"], "member_step", -LARGEST)
    require(step and 0 <= first + (size - 1) * step <= last, "a member has no θ")
    return MemberThetas(source, range(first, first + size * step, step))
