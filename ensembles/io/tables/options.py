"""What a user can say about a table, and how large it may be."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_BYTES, MAX_LINE_LENGTH = 4 << 30, 16 << 20
MAX_LINES, MAX_COLUMNS, MAX_CELLS = 20_000_000, 100_000, 250_000_000

GIVE_ENCODING = "give the file's --encoding, which is usually cp1252 or utf-16, or save it in UTF-8"

SPACES = " "
DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", SPACES: "space"}

_DELIMITERS = {name: mark for mark, name in DELIMITER_NAMES.items()} | {
    "\\t": "\t",
    "spaces": SPACES,
    "whitespace": SPACES,
}
_DECIMALS = {".": ".", "point": ".", ",": ",", "comma": ","}
_LISTS = ("missing", "text", "drop", "keep", "feature")
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["delimiter", "decimal", "encoding", "sheet", "missing"], (str,)),
    **dict.fromkeys(["text", "drop", "keep", "feature", "target"], (str, int)),
    **dict.fromkeys(["header", "row_names", "day_first", "year_first"], (bool,)),
    "skip_lines": (int,),
}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. Each field mirrors a command-line flag; None means "work it out".

    A column is given by its header or by its number from 1.

    Pass it to `read_table`, `read_for_model` or `read_features`.

    Parameters
    ----------
    delimiter
        One character, or "comma", "semicolon", "tab", "bar" or "space" (runs of them).
    decimal
        "." or ",", also as "point" or "comma".
    encoding
        The name of a Python text codec; UTF-8 by default.
    header
        Whether the first row holds the column names.
    skip_lines
        How many lines stand above the table.
    missing
        The words for a missing cell. In text columns and the target they replace the usual ones, so
        ``[""]`` keeps a class called NA; in number columns they are added.
    text
        Columns to read as text whatever they look like.
    drop
        Columns to leave out.
    target
        The column to predict; the last one that is not dropped by default.
    keep
        Columns to hand over as written, in ``Table.kept``. `read_table` learns from none.
    sheet
        The name of a workbook's sheet.
    row_names
        Whether a header that is one name short lacks the first, as R writes it.
    feature
        Columns to learn from although they look like ids. This or ``drop`` answers the question
        about a column that may be an id, and predicts the target.
    day_first
        Whether 01/02/2024 is in February, or else in January.
    year_first
        Whether 23-11-20 is in 2023.
    """

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    missing: Sequence[str] | None = None
    text: Sequence[str | int] = ()
    drop: Sequence[str | int] = ()
    target: str | int | None = None
    keep: Sequence[str | int] = ()
    sheet: str | None = None
    row_names: bool | None = None
    feature: Sequence[str | int] = ()
    day_first: bool | None = None
    year_first: bool | None = None

    def __post_init__(self) -> None:
        for name, kinds in _TYPES.items():
            items = given = getattr(self, name)
            if name not in _LISTS or isinstance(given, str | int):
                items = None if given is None else (given,)
            if name in _LISTS and (items is not None or name != "missing"):
                object.__setattr__(self, name, items := tuple(items or ()))
            for item in items or ():
                if not isinstance(item, kinds) or (isinstance(item, bool) and bool not in kinds):
                    expected = " or ".join(kind.__name__ for kind in kinds)
                    raise TypeError(f"{name} takes {expected}, not {item!r}")

        if self.delimiter is not None:
            mark = _DELIMITERS.get(self.delimiter, self.delimiter)
            if len(mark) != 1 or mark.isalnum() or mark in '"\r\n\0.+-':
                raise ValueError(
                    "--delimiter must be comma, semicolon, tab, bar, space or one character "
                    f"that is no quote and no part of a number, not {self.delimiter!r}"
                )
            object.__setattr__(self, "delimiter", mark)
        if self.decimal is not None:
            if self.decimal not in _DECIMALS:
                raise ValueError(f"--decimal must be point or comma, not {self.decimal!r}")
            object.__setattr__(self, "decimal", _DECIMALS[self.decimal])
        if self.skip_lines is not None and self.skip_lines < 0:
            raise ValueError(f"--skip-lines must be at least 0, not {self.skip_lines}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding).decode(self.encoding)
            except (LookupError, ValueError):
                raise ValueError(
                    f"--encoding {self.encoding!r} is unknown; try utf-8, utf-16 or cp1252"
                ) from None


def check_shape(n_lines: int, width: int) -> None:
    if width > MAX_COLUMNS or n_lines > MAX_LINES or n_lines * width > MAX_CELLS:
        raise ValueError(
            f"has {n_lines:,} lines of {width:,} columns; the limits are {MAX_LINES:,} lines, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )
