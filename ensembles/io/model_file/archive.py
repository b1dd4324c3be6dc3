"""The model file: an estimator's state in one `.npz`, as `docs/file-format.md` describes it."""

from __future__ import annotations

import hashlib
import io
import json
import math
import os
import re
import stat
import zipfile
import zlib
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ...base.arrays import Array
from ...base.atomic import atomic_write
from . import state

FORMAT = "theta-ensembles model"
# A file may unpack to this many times its size, plus the allowance. More is taken for a zip bomb.
MOST_INFLATION, ALLOWANCE = 64, 2**24

_QUICKEST_LEVEL = 1  # zlib's usual level takes three times as long, for a tenth less
_SAMPLE_BYTES = 2**15
_UNIX = 3  # in the zip format's list of systems
_BROKEN_ARCHIVE = (
    zlib.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)
# NumPy's own reader would evaluate the header as a Python literal.
_HEADER = re.compile(
    rb"\{'descr': '([<>|][biufSUmM]\d+(?:\[\w+\])?)', 'fortran_order': False, "
    rb"'shape': \(([\d, ]{0,200})\), \} *\n"
)


def write(path: str | os.PathLike[str], stored: state.State, catalogue: state.Catalogue) -> None:
    text = json.dumps({"format": FORMAT, **stored.description}, allow_nan=False)
    # Never replace a file by one that would be refused.
    state.restored(state.State(json.loads(text), stored.arrays), catalogue)
    arrays = {"description": np.frombuffer(text.encode(), np.uint8), **stored.arrays}
    arrays["checksum"] = checksum(arrays)
    with atomic_write(path, "wb") as file:
        if _is_bomb(_write_archive(file, arrays, zipfile.ZIP_DEFLATED), file.tell()):
            file.seek(0)
            file.truncate()
            _write_archive(file, arrays, zipfile.ZIP_STORED)


def read(path: str | os.PathLike[str], catalogue: state.Catalogue) -> Any:
    """Read the estimator."""
    name = os.fspath(path)
    try:
        if not stat.S_ISREG(os.stat(name).st_mode):  # opening a pipe could wait for ever
            raise ValueError("it is a folder, a pipe or a device; give a model file")
        with open(name, "rb") as file:
            arrays = _read_archive(file)
        description = _description(arrays)
        state.check_version(description.get("version"))
        try:
            return _contents(description, arrays, catalogue)
        except ValueError as error:
            raise _damaged(error) from error
    except ValueError as error:
        raise ValueError(f"cannot load {name}: {error}") from error
    except MemoryError as error:
        raise ValueError(f"cannot load {name}: it is too large for the memory here") from error


def checksum(arrays: dict[str, Array]) -> Array:
    """Hash the arrays' names, types, shapes and contents, whatever archive holds them."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {','.join(map(str, array.shape))}\n".encode())
        digest.update(array.ravel().view(np.uint8).data)  # with no copy
    return np.frombuffer(digest.digest(), np.uint8)


def _damaged(fault: Any) -> ValueError:
    return ValueError(f"it is damaged or was altered ({fault}); copy or save the model again")


def _not_a_model() -> ValueError:
    return ValueError("it is not a model file; give one that `save` or `ensembles fit` wrote")


def _is_bomb(unpacked: int, packed: int) -> bool:
    return unpacked > MOST_INFLATION * packed + ALLOWANCE


def _write_archive(file: IO[bytes], arrays: dict[str, Array], compression: int) -> int:
    """Return the unpacked size. Entries carry no time, so that equal models give equal files."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            content = io.BytesIO()
            npy.write_array(content, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.create_system = _UNIX  # by default it tells Windows from the rest
            method = compression if _shrinks(content.getbuffer()) else zipfile.ZIP_STORED
            archive.writestr(entry, content.getbuffer(), method, _QUICKEST_LEVEL)
        return sum(entry.file_size for entry in archive.infolist())


def _shrinks(content: memoryview) -> bool:
    """Tell by a sample whether deflating is worth its time. Measured numbers hardly shrink."""
    sample = content[len(content) // 2 :][:_SAMPLE_BYTES]
    if len(sample) < _SAMPLE_BYTES:
        return True
    return len(zlib.compress(sample, _QUICKEST_LEVEL)) < 0.9 * len(sample)


def _read_archive(file: IO[bytes]) -> dict[str, Array]:
    if file.read(4) != b"PK\x03\x04":
        raise _not_a_model()
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            unpacked = sum(entry.file_size for entry in entries)
            is_model = "description.npy" in archive.namelist()
            if is_model and _is_bomb(unpacked, os.fstat(file.fileno()).st_size):
                raise ValueError(f"it would unpack to {unpacked:,} bytes, more than a model does")
            arrays = {}
            for entry in entries if is_model else ():
                name = entry.filename.removesuffix(".npy")
                if name in arrays or name == entry.filename:
                    raise ValueError(f"it has the stray entry {entry.filename!r:.60}")
                arrays[name] = _read_array(archive, entry)
    except zipfile.BadZipFile as error:
        raise _damaged(f"it may be truncated: {error!s:.120}") from error
    except _BROKEN_ARCHIVE as error:
        raise _damaged(f"{error!s:.200}" or "it is truncated") from error
    return arrays


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    """Read one array. Unlike `numpy.load`, allocate by what is there, not by a header's claim."""
    name = f"{entry.filename!r:.60}"
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed by an unknown method")
    with archive.open(entry) as stream:
        content = stream.read(entry.file_size)
    start = 10 + int.from_bytes(content[8:10], "little")
    header = _HEADER.fullmatch(content[10:start]) if content[:8] == npy.magic(1, 0) else None
    if header is None:
        raise ValueError(f"{name} is no plain array")
    kind, shape = np.dtype(header[1].decode()), [int(n) for n in re.findall(rb"\d+", header[2])]
    if math.prod(shape) * kind.itemsize != len(content) - start:
        raise ValueError(f"{name} does not have the size that it declares")
    return np.frombuffer(content, kind, offset=start).reshape(shape)


def _description(arrays: dict[str, Array]) -> dict[str, Any]:
    if "description" not in arrays:
        raise _not_a_model()
    try:
        description = json.loads(arrays["description"].tobytes().decode())
    except (ValueError, RecursionError) as error:
        raise _damaged("its description is not JSON") from error
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise _not_a_model()
    return description


def _contents(
    description: dict[str, Any], arrays: dict[str, Array], catalogue: state.Catalogue
) -> Any:
    stated = arrays.pop("checksum", np.empty(0))
    if stated.tobytes() != checksum(arrays).tobytes():
        raise ValueError("its checksum does not match")
    del arrays["description"]
    if description.get("model") is None:
        raise ValueError("its description is malformed")
    return state.restored(state.State(description, arrays), catalogue)
