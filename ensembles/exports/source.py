"""What the targets share in writing: templates, lines of a readable width, and C's spellings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.checks import LIMIT
from ..data import dates, numerals
from ..data.schema import Schema
from ..data.spelling import RENAMED_BY_PANDAS
from ..data.text import MISSING_AMONG_NUMBERS, NUMBER
from .tables import FlatForest, narrowed

WIDTH = 96

# No quote, backslash, trigraph or comment mark can be made of the bytes that are left.
_TO_ESCAPE = re.compile(rb"[^A-Za-z0-9 _.,:;+=<>()-]")


class Exported(NamedTuple):
    tables: FlatForest
    content: bytes
    table_bytes: int  # what the arrays of numbers take once loaded
    max_error: float = 0.0  # of a share or a predicted number, beside the library's


def shared_values(tables: FlatForest) -> dict[str, object]:
    """Collect the values that the templates of Python and JavaScript spell alike."""
    schema = tables.model.schema
    values: dict[str, object] = {
        "method": tables.method,
        "n_features": schema.n_features,
        "n_trees": tables.model.size,
        "alpha": tables.alpha,
        "limit": LIMIT,
        "missing_numbers": json.dumps(schema.missing_numbers),
        "missing_words": json.dumps(sorted(MISSING_AMONG_NUMBERS)),
        "with_other": json.dumps(schema.with_other),
        "zoned": json.dumps(schema.zoned),
        "unzoned": json.dumps(schema.unzoned),
        "ignores_case": int(schema.ignores_case),
    }
    values |= {"winner": tables.winner, "confidence": tables.confidence}
    if tables.outliers is not None:
        values["typical_length"], values["normal_length"] = tables.outliers
    return values


def parts_of(tables: FlatForest) -> list[str]:
    """Name the templates that a module in Python or JavaScript consists of."""
    schema = tables.model.schema
    optional = {"times": schema.times, "spelling": is_spelled(schema)}
    return ["trees", *(name for name, is_needed in optional.items() if is_needed), *tables.tasks]


def is_spelled(schema: Schema) -> bool:
    return schema.spelling is not None and schema.names is not None


def spelling_values(schema: Schema) -> dict[str, Any]:
    """Give how the fit's file wrote its cells, and the library's patterns for reading those."""
    if schema.spelling is None:
        return {}
    spelling, places = schema.spelling, {name: j for j, name in enumerate(schema.all_names)}
    percentages = [places[name] for name in spelling.percentages or () if name in places]
    return {
        "file_names": list(spelling.file_names),
        "missing": sorted(spelling.own_missing_words),
        "missing_among_words": sorted(spelling.missing_among_words),
        "decimal": spelling.decimal,
        "percentages": None if spelling.percentages is None else percentages,
        "dates": {str(places[name]): day for name, day in spelling.dates.items() if name in places},
        "renamed": RENAMED_BY_PANDAS.pattern,
        "plain": NUMBER.pattern,
        "grouped": numerals.GROUPED.pattern,
        "negative": numerals.NEGATIVE.pattern,
        "no_cents": numerals.NO_CENTS.pattern,
        "any_unit": numerals.unit_pattern().pattern,
        "units": {
            str(places[name]): numerals.unit_pattern(unit).pattern
            for name, unit in spelling.units.items()
            if name in places
        },
        "typographic": list(numerals.TYPOGRAPHIC),
        "clocks": dates.CLOCKS,
        "duration": dates.DURATION.pattern,
    }


def filled(language: str, templates: Iterable[str], **values: object) -> bytes:
    """The templates in a row. It takes one pass, so a `$` in a value is never a placeholder."""
    folder = files(__package__) / "templates" / language
    text = "".join((folder / f"{name}.in").read_text("utf-8") for name in templates)
    return Template(text).substitute(values).encode("ascii")


def lines_of(items: Iterable[str], indent: int = 4) -> str:
    """Return the items, each with a comma, in indented lines."""
    margin = " " * (indent - 1)
    lines, line = [], margin
    for item in items:
        if len(line) + len(item) > WIDTH and line.strip():
            lines.append(line)
            line = margin
        line += f" {item},"
    return "\n".join([*lines, line]).rstrip()


def prefix_of(file_name: str) -> str:
    """Return a C identifier that is not reserved, whatever the name."""
    in_ascii = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in file_name)
    prefix = "_".join(re.findall("[A-Za-z0-9]+", in_ascii))
    return prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_")


def c_type(kind: np.dtype) -> str:
    return {"float64": "double", "float32": "float"}.get(kind.name, f"{kind.name}_t")


def bits_of(numbers: Any, kind: Any = np.float64) -> Any:
    """Return floats as the signed integers with the same bits."""
    floats = np.asarray(numbers, kind)
    return floats.view(f"i{floats.itemsize}")[()]


def stored(array: Array) -> Array:
    """Give an array as it lies in flash. C has no empty array."""
    array = array if array.size else np.zeros(1, array.dtype)
    return bits_of(array, array.dtype) if array.dtype.kind == "f" else narrowed(array)


def table_function(prefix: str, name: str, array: Array) -> str:
    """A function that reads one cell. The table is inside, so it goes if the function is unused."""
    kind, macro = c_type(array.dtype), prefix.upper()
    get = f"{macro}_GET_WIDE_" if array.itemsize == 8 else f"{macro}_GET_"
    # -0.0 has the bits of INT64_MIN, which has no literal.
    cells = ("INT64_MIN" if cell == -(2**63) else str(cell) for cell in array.tolist())
    return (
        f"{macro}_INLINE_ {kind} {prefix}_{name}_(size_t i)\n{{\n"
        f"    static const {kind} cells[] {macro}_FLASH_ = {{\n{lines_of(cells, 8)}\n    }};\n"
        f"    return ({kind}){get}(cells[i]);\n}}"
    )


def utf8(value: Any) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode("utf-8", "surrogatepass")


def in_comment(value: Any) -> str:
    """Quote text so that it cannot end a comment, with octal escapes."""
    return '"' + _TO_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], utf8(value)).decode() + '"'
