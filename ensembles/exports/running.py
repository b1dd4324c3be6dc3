"""Run an exported file on rows, with the compiler or runtime that its users would have."""

from __future__ import annotations

import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..data.cells import is_missing
from .inputs import as_passed, plain_label
from .source import c_type, filled, prefix_of
from .tables import FlatForest


def run_export(path: Path, tables: FlatForest, X: dict[str, Array], coded: Array) -> Array:
    """Give each row's predicted number, or the index of its class and then the shares.

    An interval's two ends follow the number. An isolation forest's path length follows its
    prediction. `X` has the columns as they are written, and `coded` as the members see them.
    """
    match path.suffix.lower():
        case ".h":
            answers = _run_c(path, tables, as_passed(coded, tables.model.schema))
        case ".py":
            answers = _run_python(
                path, X if tables.model.schema.names else dict(enumerate(X.values()))
            )
        case ".mjs":
            answers = _run_node(path, tables, X, coded)
        case _:
            answers = _run_onnx(path, as_passed(coded, tables.model.schema))
    return answers.astype(np.float64).reshape(len(coded), -1)


def _output_of(command: list[Any], given: bytes = b"") -> bytes:
    done = subprocess.run(command, input=given, capture_output=True)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()[-500:]
        raise ValueError(f"{Path(command[0]).name} failed on the export: {said}")
    return done.stdout


def _compiler() -> list[str]:
    named = os.environ.get("CC", "")
    if sys.platform == "win32":  # where a backslash parts folders, and escapes nothing
        chosen = [word.strip('"') for word in shlex.split(named, posix=False)]
    else:
        chosen = shlex.split(named)
    if named and shutil.which(named):  # a path with spaces, and no quotes
        chosen = [named]
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    tried = f"{chosen[0]}, which CC names" if chosen else "cc, gcc or clang"
    raise ValueError(f"to check a header takes a C compiler: install {tried}")


def _run_c(path: Path, tables: FlatForest, coded: Array) -> Array:
    command, prefix = _compiler(), prefix_of(path.stem)
    if tables.input.kind != "f" and np.isnan(coded).any():
        if tables.missing_numbers:  # the header defines it
            spare = int(tables.missing_numbers[0])
        else:
            spare = _spare_value(tables, coded)
            command.append(f"-D{prefix.upper()}_MISSING={spare}")
        coded = np.where(np.isnan(coded), spare, coded)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copyfile(path, folder / "exported.h")  # not every file name can be included
        source = filled("c", ["check.c"], p=prefix, P=prefix.upper(), input=c_type(tables.input))
        (folder / "check.c").write_bytes(source)
        _output_of([*command, folder / "check.c", "-o", folder / "check.exe"])
        text = "\n".join(map(repr, coded.ravel().tolist()))
        return np.array(_output_of([folder / "check.exe"], text.encode()).split(), np.float64)


def _spare_value(tables: FlatForest, coded: Array) -> int:
    """Return a value of the input's type that no row holds and that is no category's code."""
    limits, schema = np.iinfo(tables.input), tables.model.schema
    n_codes = max([2, *map(schema.n_levels, schema.categories)])
    taken = {*coded[~np.isnan(coded)].tolist(), *range(n_codes)}
    for value in range(limits.max, limits.min - 1, -1):
        if value not in taken:
            return value
    raise ValueError(
        f"the rows leave no value of {tables.input} to stand for a missing one: "
        "export for a wider input"
    )


def _run_python(path: Path, X: Any) -> Array:
    module = runpy.run_path(str(path))
    predicted = module["predict"](X)
    if "path_length" in module:
        return np.column_stack([predicted, module["path_length"](X)])
    if "predict_interval" in module:
        return np.column_stack([predicted, *module["predict_interval"](X)])
    if "CLASSES" not in module:
        return predicted
    index = {label: k for k, label in enumerate(module["CLASSES"].tolist())}
    indices = [index[label] for label in predicted.tolist()]
    return np.column_stack([indices, module["predict_proba"](X)])


def _run_node(path: Path, tables: FlatForest, X: dict[str, Array], coded: Array) -> Array:
    if shutil.which("node") is None:
        raise ValueError("to check a JavaScript module takes node: install Node.js")
    schema, columns = tables.model.schema, []
    for j, (column, written) in enumerate(zip(coded.T.tolist(), X.values(), strict=True)):
        cells = [None if np.isnan(cell) else cell for cell in column]
        if schema.kind(j) == "text":
            cells = [None if is_missing(cell) else plain_label(cell) for cell in written.tolist()]
        elif j in schema.categories:
            labels = [plain_label(category) for category in schema.categories[j]]
            others = written[coded[:, j] == len(labels)].tolist()
            labels += map(plain_label, others[:1])  # any one of them will do
            cells = [None if code is None else labels[int(code)] for code in cells]
        elif (kind := schema.times.get(j)) in ("date", "time"):
            cells = [None if cell is None else _iso_text(cell, kind) + "Z" for cell in cells]
        columns.append(cells)
    script = filled("javascript", ["check.mjs"]).decode()
    command = ["node", "--input-type=module", "-e", script, path.resolve().as_uri()]
    rows = json.dumps(list(zip(*columns, strict=True)))
    return np.array(json.loads(_output_of(command, rows.encode())), np.float64)


def _iso_text(seconds: float, kind: str) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return (moment if kind == "date" else moment.time()).isoformat()


def _run_onnx(path: Path, coded: Array) -> Array:
    try:
        import onnxruntime
    except ImportError as error:
        raise ImportError(
            "to check an ONNX file takes ONNX Runtime: pip install onnxruntime"
        ) from error
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs() if output.name != "score_samples"]
    return np.column_stack(session.run(names, {"X": coded}))
