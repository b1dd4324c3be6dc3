"""From a file, a gzip file or a stream to text, within the limits on size."""

import codecs
import gzip
import io
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from . import limits
from .cells import normalized

Source = str | os.PathLike[str] | IO[bytes]

_CHUNK = 1 << 18
_SPOOL_IN_MEMORY = 16 << 20
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
]
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"BZh91AY": "a bzip2 file",
    b"\xfd7zXZ": "an xz file",
    b"\x28\xb5\x2f\xfd": "a Zstandard file",
    b"\x1f\x8b": "packed with gzip twice",
    **dict.fromkeys([b'{"', b"[{", b"{\n", b"[\n"], "JSON"),
    **dict.fromkeys([b"<?xml", b"<html", b"<!DOCTYPE", b"<!doctype"], "XML or a web page"),
    b"%PDF-": "a PDF file",
}


class Text:
    """A table's text, handed out in whole lines that each end in a line feed."""

    def __init__(self, file: IO[bytes], encoding: str, n_lines: int) -> None:
        self.encoding = encoding
        self.n_lines = n_lines
        self.next_line = 1
        self._stream = io.TextIOWrapper(file, encoding)
        self._returned = ""

    def read(self, size: int) -> tuple[int, str]:
        """The next line's number, and about `size` characters from there (none at the end)."""
        first = self.next_line
        block, self._returned = self._returned, ""
        block += self._fresh(size, first + block.count("\n"))
        self.next_line += _count(block.encode(errors="replace"), "\n")
        return first, block

    def unread(self, block: str) -> None:
        """Take back the end of what was last read, to hand it out again."""
        self._returned = block
        self.next_line -= block.count("\n")

    def skip(self, n_lines: int) -> None:
        while self.next_line <= n_lines:
            first, block = self.read(_CHUNK)
            if not block:
                raise ValueError(f"--skip-lines {n_lines} leaves nothing of the file")
            self.unread(block.split("\n", min(n_lines + 1 - first, len(block)))[-1])

    def _fresh(self, size: int, first: int) -> str:
        block = self._stream.read(min(size, limits.MAX_LINE_LENGTH))
        block += self._stream.readline(limits.MAX_LINE_LENGTH + 1)
        if len(block) - block.rfind("\n", 0, -1) - 2 > limits.MAX_LINE_LENGTH:
            raise _too_long(first + block.count("\n", 0, -1))
        if "\0" in block:
            line = first + block.count("\n", 0, block.index("\0"))
            raise ValueError(
                f"line {line} holds a NUL character, so this is no text table; "
                "save it as CSV, or give its --encoding"
            )
        if not block.isascii():
            block = normalized("NFC", block.replace("\ufeff", "").replace("\xa0", " "))
        block = block.removesuffix("\x1a")  # the end-of-file mark of DOS
        return block if not block or block.endswith("\n") else block + "\n"


def source_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise TypeError(f"a table is a path, '-' or a binary file, not {type(source).__name__}")
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "table"


@contextmanager
def open_text(source: Source, encoding: str | None) -> Iterator[Text]:
    """Go over the bytes once for their size and encoding, then offer them as text."""
    with ExitStack() as stack:
        try:
            file, n_lines, is_ascii = _rereadable(source, stack)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ValueError(f"the gzip file is damaged or cut short ({error})") from None
        except OSError as error:
            raise ValueError(f"cannot be read: {error.strerror or error}") from None
        encoding = _settle_encoding(file, encoding, is_ascii)
        file.seek(0)
        yield Text(file, encoding, n_lines)


def _rereadable(source: Source, stack: ExitStack) -> tuple[IO[bytes], int, bool]:
    """A seekable file of unpacked bytes, its number of lines, and whether it is all ASCII."""
    file: Any = source
    regular = False
    if source == "-":
        if sys.stdin is None:
            raise ValueError("is closed")
        file = sys.stdin.buffer
    elif isinstance(source, str | os.PathLike):
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        status = os.fstat(file.fileno())
        regular = stat.S_ISREG(status.st_mode) and file.tell() == 0
        _check_size(status.st_size)
    stream = _Peeked(file)
    packed = stream.start == b"\x1f\x8b"
    chunks = _unpacked(stream) if packed else iter(lambda: stream.read(_CHUNK), b"")
    if regular and not packed:
        return file, *_survey(chunks, None)
    spool = stack.enter_context(tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY))  # noqa: SIM115
    return spool, *_survey(chunks, spool)


class _Peeked:
    """A stream whose first two bytes are known, and which counts the bytes it gives."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.start = self._unread = file.read(1) + file.read(1)
        self.count = 0

    def read(self, size: int) -> bytes:
        chunk, self._unread = self._unread[:size], self._unread[size:]
        chunk += self._file.read(size - len(chunk))
        self.count += len(chunk)
        _check_size(self.count)
        return chunk


def _unpacked(stream: Any) -> Iterator[bytes]:
    size = 0
    with gzip.GzipFile(fileobj=stream, mode="rb") as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            _check_size(size)
            if size > max(limits.GZIP_ALLOWANCE, limits.MAX_GZIP_RATIO * stream.count):
                raise ValueError(
                    f"unpacks to over {limits.MAX_GZIP_RATIO} times its size, which is the limit; "
                    "if it really is a table, unpack it first"
                )
            yield chunk


def _survey(chunks: Iterator[bytes], copy: IO[bytes] | None) -> tuple[int, bool]:
    feeds = returns = unbroken = 0
    is_ascii = True
    for index, chunk in enumerate(chunks):
        for signature, kind in _OTHER_FORMATS.items():
            if index == 0 and chunk.startswith(signature):
                raise ValueError(f"is {kind}, not a text table; unpack it or save it as CSV")
        before = feeds + returns
        feeds += _count(chunk, "\n")
        returns += _count(chunk, "\r")
        unbroken = unbroken + len(chunk) if feeds + returns == before else 0
        if unbroken > 4 * limits.MAX_LINE_LENGTH:  # a character takes up to 4 bytes
            raise _too_long(max(feeds, returns) + 1)
        if max(feeds, returns) > limits.MAX_LINES:
            raise ValueError(f"has more than {limits.MAX_LINES:,} lines, which is the limit")
        is_ascii = is_ascii and chunk.isascii()
        if copy is not None:
            copy.write(chunk)
    return max(feeds, returns), is_ascii


def _count(chunk: bytes, character: str) -> int:
    """As `bytes.count`, but several times quicker."""
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


def _settle_encoding(file: IO[bytes], given: str | None, is_ascii: bool) -> str:
    file.seek(0)
    start = file.read(4096)
    declared = given or _evident_encoding(start)
    if declared is None and is_ascii:
        return "utf-8"
    line, saw_accents = _first_undecodable(file, declared or "utf-8")
    if line is None:
        return declared or "utf-8"
    if declared is None and not saw_accents:
        if _first_undecodable(file, "cp1252")[0] is None:
            return "cp1252"
        declared = "utf-8 or cp1252"
    raise ValueError(
        f"line {line} is not {declared or 'utf-8'} text; "
        "give the file's --encoding, or save it again as CSV in UTF-8"
    )


def _evident_encoding(start: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte of each digit and delimiter.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) / 4, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _first_undecodable(file: IO[bytes], encoding: str) -> tuple[int | None, bool]:
    """The first line that is not in this encoding, and whether more than ASCII came before."""
    file.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)()
    feeds = returns = 0
    saw_accents = False
    while True:
        chunk = file.read(_CHUNK)
        failed = True
        try:
            text, failed = decoder.decode(chunk, final=not chunk), False
        except UnicodeDecodeError as error:
            text = error.object[: error.start].decode(encoding, "replace")
        except UnicodeError:
            text = ""
        feeds += text.count("\n")
        returns += text.count("\r")
        saw_accents = saw_accents or not text.isascii()
        if failed or not chunk:
            return (max(feeds, returns) + 1 if failed else None), saw_accents


def _check_size(size: int) -> None:
    if size > limits.MAX_BYTES:
        raise ValueError(f"is larger than {limits.MAX_BYTES:,} bytes, which is the limit")


def _too_long(line: int) -> ValueError:
    return ValueError(
        f"line {line} is longer than {limits.MAX_LINE_LENGTH:,} characters, which is the limit"
    )
