"""From a file or a stream to text, within the limits on size."""

import gzip
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import IO, Any, NamedTuple

from .options import MAX_BYTES, MAX_LINE_LENGTH, MAX_LINES, TableOptions
from .rows import Blocks, Row
from .typed import PARQUET, WORKBOOK, Parquet, Sheet

Source = str | os.PathLike[str] | IO[bytes]

_CHUNK = 1 << 18
BLOCK_SIZE = 1 << 17  # characters: enough to repay a call of NumPy, and still within the cache
_IN_MEMORY = 16 << 20
_MAX_GZIP_RATIO = 200  # beyond what is kept in memory
_OTHER_FORMATS = {
    "an archive other than gzip": (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x1f\x8b"),
    "JSON": (b'{"', b"[{", b"{\n", b"[\n"),
    "XML, a web page or PDF": (b"<?xml", b"<html", b"<!DOCTYPE", b"<!doctype", b"%PDF-"),
}


class Text(NamedTuple):
    stream: IO[str]
    n_lines: int
    origin: str  # the encoding

    def line(self, number: int) -> str:
        self.stream.seek(0)
        return next(islice(self.stream, number - 1, None), "")

    def rows(self, delimiter: str, line: int) -> Iterator[tuple[list[int], list[Row]]]:
        """Yield the rows from that line on in blocks, as `Blocks.split` gives them."""
        blocks = Blocks(self.stream, delimiter, line, BLOCK_SIZE)
        return map(blocks.split, blocks)


def source_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise TypeError(f"a table is a path, '-' or a binary file, not {type(source).__name__}")
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "table"


def open_source(source: Source, options: TableOptions, stack: ExitStack) -> Text | Sheet | Parquet:
    """Open a table's file, by its first bytes, in a form that can be read many times."""
    if isinstance(source, str | os.PathLike) and source != "-" and os.path.isdir(source):
        return Parquet(os.path.abspath(source))
    file: Any = source
    try:
        if source == "-":
            if sys.stdin is None:
                raise ValueError("is closed")
            file = sys.stdin.buffer
        elif isinstance(source, str | os.PathLike):
            file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        is_regular = isinstance(source, str | os.PathLike) and os.path.isfile(source)
        file, start, n_lines = _measured(file, stack, copy=source == "-" or not is_regular)
        if start.startswith(b"\x1f\x8b"):
            most = max(_IN_MEMORY, _MAX_GZIP_RATIO * file.tell())
            file.seek(0)
            file, start, n_lines = _measured(gzip.open(file), stack, True, most)  # noqa: SIM115
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"the gzip file is damaged or cut short ({error})") from None
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror or error}") from None

    if options.sheet is not None and not start.startswith(WORKBOOK):
        raise ValueError("is no workbook; leave out --sheet")
    file.seek(0)
    if start.startswith((*WORKBOOK, PARQUET)):
        return Parquet(file) if start.startswith(PARQUET) else Sheet(file, options.sheet)
    for kind, signatures in _OTHER_FORMATS.items():
        if start.startswith(signatures):
            raise ValueError(f"is {kind}, not a text table; unpack it or save it as CSV")
    encoding = options.encoding or "utf-8"
    return Text(stack.enter_context(io.TextIOWrapper(file, encoding)), n_lines, encoding)


def _measured(
    file: Any, stack: ExitStack, copy: bool, most: int = MAX_BYTES
) -> tuple[Any, bytes, int]:
    """Go over the bytes once. Gives the file or its copy, its first bytes and number of lines."""
    spool = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
    start, size, n_lines, unbroken = b"", 0, 0, 0
    while chunk := file.read(_CHUNK):
        start += chunk[: 4096 - len(start)]
        size += len(chunk)
        if not start.startswith((*WORKBOOK, PARQUET)):
            breaks = chunk.count(b"\n") or chunk.count(b"\r")
            n_lines += breaks
            unbroken = 0 if breaks else unbroken + len(chunk)
        if size > MAX_BYTES:
            raise ValueError(f"is larger than {MAX_BYTES:,} bytes, which is the limit")
        if size > most:
            raise ValueError(f"unpacks to over {_MAX_GZIP_RATIO} times its size; unpack it first")
        if unbroken > MAX_LINE_LENGTH:
            raise ValueError(f"line {n_lines + 1} is longer than {MAX_LINE_LENGTH:,} bytes")
        if n_lines > MAX_LINES:
            raise ValueError(f"has more than {MAX_LINES:,} lines, which is the limit")
        if copy:
            spool.write(chunk)
    return spool if copy else file, start, n_lines
