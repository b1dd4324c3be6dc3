"""What the commands write: results to standard output, notices to standard error, cells of CSV."""

from __future__ import annotations

import io
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ..base import printing
from ..base.printing import aligned, printable

# Signs alone, or a signed number, compute nothing.
_HARMLESS = re.compile(r"[-+][-+/]*|[-+]([0-9]++[.,]?[0-9]*+|[.,][0-9]+)([eE][-+]?[0-9]+)?%?")
# A formula may start the cell or, for a spreadsheet that splits on something other than commas,
# follow a semicolon, tab or line break. Text that is escaped already gets one more apostrophe, so
# that two labels never become one.
_FORMULA_START = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|["'])*+[-+=@＝＋－＠])|^(?='*+[\t\r])"""
)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s\Z|\A\Z')


def escape_what_streams_cannot_encode() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show(*lines: str) -> None:
    """Print lines of a result."""
    print(*map(printable, lines), sep="\n", flush=True)


def show_columns(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """Print rows in columns, each aligned by its "<" or ">"."""
    show(*aligned([list(map(printable, row)) for row in rows], alignments))


def show_json(value: Any) -> None:
    """Print valid JSON, in which a number that is not finite is null."""
    print(json.dumps(printing.as_json(value), indent=2, allow_nan=False), flush=True)


def show_report(report: Any, as_json: bool = False) -> None:
    """Print a result of the library's, as it prints itself or as JSON."""
    if as_json:
        show_json(report.to_dict())
    else:
        show(*repr(report).split("\n"))


def notice(*messages: object) -> None:
    """Tell the user something that is no part of the result, a line a message."""
    for message in messages if sys.stderr is not None else ():
        print(printable(message), file=sys.stderr, flush=True)


def complain(message: str) -> None:
    """Print the message with which a failed command ends."""
    with suppress(OSError):
        notice("ensembles: " + " ".join(message.splitlines()))


def warning_printer() -> Callable[..., None]:
    """Return a `warnings.showwarning` that gives each distinct warning once, as a plain notice."""
    seen = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := " ".join(str(message).split())) not in seen:
            seen.add(text)
            notice(f"warning: {text}")

    return show_warning


def let_go_of_dead_streams() -> None:
    """Discard output that cannot be written, or Python would try again at exit and complain."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def text_cell(text: str) -> str:
    if not _HARMLESS.fullmatch(text):
        text = _FORMULA_START.sub("'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def number_cells(values: Any) -> list[str]:
    """Write numbers with every digit."""
    return list(map(repr, values.tolist()))
