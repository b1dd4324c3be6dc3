"""Writing a file so that readers see either the old content or all of the new."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Open a seekable file whose content replaces ``path`` when the block ends without an error.

    ``mode`` is ``"w"`` (UTF-8, line ends as written) or ``"wb"``. An existing file keeps its
    permissions, and a symbolic link keeps pointing at it. A device or pipe, such as
    ``/dev/stdout``, cannot be replaced: it receives the content once that is complete.

    Raises ValueError where `check_writable` does, and OSError if the writing itself fails.
    """
    check_writable(path)
    name = os.fspath(path)
    text: dict[str, Any] = {"encoding": "utf-8", "newline": ""} if mode == "w" else {}
    try:
        with (_stream if _is_stream(name) else _replacement)(name, mode, **text) as file:
            yield file
    except OSError as error:  # which names the temporary file, or none
        raise (OSError(error.errno, error.strerror, name) if error.errno else error) from None


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise ValueError if ``path`` is a folder, lies in a missing folder or may not be written.

    Call it before long work whose result goes to ``path``.
    """
    name = os.fspath(path)
    if not name:
        raise ValueError("cannot write to an empty path; give a file name")
    if os.path.isdir(name) or os.path.basename(name) in ("", ".", ".."):
        raise ValueError(f"cannot write {name}: it is a folder; give a file name")
    if _is_stream(name):
        return
    target = Path(os.path.realpath(name))
    if os.path.islink(target):
        raise ValueError(f"cannot write {name}: its symbolic links form a loop")
    if not os.path.isdir(target.parent):
        raise ValueError(f"cannot write {name}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {name}: no permission to write in {target.parent}")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise ValueError(f"cannot write {name}: the file is read-only")


def _is_stream(name: str) -> bool:
    is_descriptor = os.path.abspath(name).startswith(_DESCRIPTORS)
    return is_descriptor or (os.path.exists(name) and not os.path.isfile(name))


@contextmanager
def _stream(name: str, mode: str, **text: Any) -> Iterator[IO[Any]]:
    # Appending, since the shell may have opened a file for that.
    with tempfile.TemporaryFile(f"{mode}+", **text) as spool:
        yield spool
        spool.seek(0)
        print(end="", flush=True)
        with open(name, mode.replace("w", "a"), **text) as stream:
            shutil.copyfileobj(spool, stream)


@contextmanager
def _replacement(name: str, mode: str, **text: Any) -> Iterator[IO[Any]]:
    target = Path(os.path.realpath(name))
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, mode.replace("w", "x"), **text) as file:
            # Before any content, so that a private file is never readable by others.
            with suppress(FileNotFoundError, PermissionError):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):  # a failure to tidy up must not hide the cause
            temporary.unlink()
