"""How much flash a header's prediction takes on a Cortex-M0, in the layout "table"."""

from __future__ import annotations

from .c_answers import Header, add_ranks, add_sums
from .c_header import add_cells, add_table
from .inputs import compared_type
from .source import stored
from .tables import OF_AXES, OF_SETS, FlatForest

# Bytes of code for each part, with room to spare, from gcc 12 at -Os.
_TREES, _MISSING, _FLOATS, _SETS, _NUMBERS, _AXES = 200, 60, 80, 160, 160, 400
_WEIGHTS, _SHARES, _RANKS, _DECISION = 24, 120, 80, 500
# And of the parts of its library for floating point.
_FLOAT_CODES, _ADDING, _DIVIDING, _DOUBLES = 900, 1800, 4600, 8000


def flash_bytes(tables: FlatForest) -> int:
    """Add up the tables and the code that `model_predict` links, erring on the high side."""
    tables, header = tables.votes or tables, Header("model")
    add_cells(header, tables)
    add_table(header, tables)
    code = _reading_bytes(header, tables) + _answering_bytes(header, tables)
    has_stakes = tables.winner == "stakes" and not tables.only_counts
    if tables.n_axes or has_stakes:
        code += _DOUBLES
    elif "exact_sums.h" in header.templates:
        only_adds = tables.classes is None and tables.outliers is None
        code += _ADDING if only_adds else _DIVIDING
    return code + sum(array.nbytes + array.itemsize - 1 for array in header.arrays.values())


def _link(header: Header, tables: FlatForest, *names: str) -> None:
    header.arrays |= {name: stored(tables.arrays[name]) for name in names}


def _reading_bytes(header: Header, tables: FlatForest) -> int:
    """Count the code that finds each tree's answer, and add its tables to the header."""
    code, has_numbers = _TREES, "numbers.h" in header.templates
    if tables.missing:
        code += _MISSING
    if has_numbers:
        code += _NUMBERS
    if tables.n_sets:
        _link(header, tables, *OF_SETS)
        code += _SETS
    if tables.n_axes:
        _link(header, tables, *OF_AXES)
        code += _AXES
    if compared_type(tables.model, tables.input).kind == "f":
        code += _FLOATS + (_FLOAT_CODES if tables.n_sets or has_numbers else 0)
    return code


def _answering_bytes(header: Header, tables: FlatForest) -> int:
    """Count the code that turns those answers into one, and add its tables to the header."""
    if tables.classes is None:
        add_sums(header, tables, "answer_value")
        return 0
    if tables.only_counts and tables.winner == "stakes":
        add_ranks(header, tables)
        return _RANKS
    if tables.only_counts:
        return 0
    if tables.winner == "votes":
        _link(header, tables, "answer_vote")
        return 0
    add_sums(header, tables, "share")
    code = _WEIGHTS if tables.has_weights else _SHARES
    _link(
        header, tables, *["answer_vote"] if tables.has_weights else ["answer_start", "share_class"]
    )
    if tables.winner == "stakes":
        _link(header, tables, *{"calibration"} & tables.arrays.keys())
        code += _DECISION + 8 * len(tables.classes)
    return code
