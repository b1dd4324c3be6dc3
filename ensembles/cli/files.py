"""What commands share in reading their inputs and guarding their outputs."""

from __future__ import annotations

import os
import stat
from argparse import Namespace
from contextlib import suppress
from dataclasses import fields
from typing import Any

import ensembles

from ..base.atomic import check_writable
from ..io.tables import Table, TableOptions, read_for_model
from . import console

# What a name's ending promises. Any other ending may hold anything.
_ENDINGS = {
    "a model": ".npz",
    "a text table": ".csv .tsv",
    "a web page": ".html .htm",
    "source code": ".h .c .py .mjs",
    "an ONNX file": ".onnx",
    "a workbook": ".xlsx .xls .ods",
    "a gzip file": ".gz",
    "a Parquet file": ".parquet",
    "JSON": ".json",
    "a picture": ".png .svg .pdf",
}


def table_options(args: Namespace) -> TableOptions:
    given = {field.name: getattr(args, field.name, None) for field in fields(TableOptions)}
    return TableOptions(**{name: value for name, value in given.items() if value is not None})


def open_predictor(args: Namespace) -> Any:
    """Load the model that `args` names, with its number of threads."""
    model = ensembles.load(args.model)
    if not hasattr(model, "predict"):
        raise ValueError(
            f"{args.model} holds a {type(model).__name__}, which predicts nothing; "
            "in Python, use ensembles.load(path).transform(X)"
        )
    return model.set_params(n_jobs=args.jobs) if hasattr(model, "n_jobs") else model


def read_rows(path: str, model: Any, args: Namespace, with_target: bool = False) -> Table:
    """Read a table for a model, and print what was understood of it."""
    table = read_for_model(path, model, table_options(args), with_target=with_target)
    console.notice(*table.notes)
    return table


def refuse_table_flags(args: Namespace) -> None:
    """Refuse flags for a table that is absent. A flag with several values may have eaten it."""
    for field in fields(TableOptions):
        if getattr(args, field.name, None) is not None:
            flag = "--" + field.name.replace("_", "-")
            raise ValueError(f"{flag} needs a TABLE; name the table before the flags")


def check_output(path: str, *inputs: str, holds: str | None = None) -> None:
    """Refuse, before any long work, a file that cannot be written or that is one of the inputs.

    Also refuse a name that promises something else than what the file `holds`.
    """
    if path == "-":
        raise ValueError("this output cannot go to standard output; give a file name")
    check_writable(path)
    for source in inputs:
        with suppress(OSError):  # a file that is absent cannot be overwritten
            read = os.fstat(0) if source == "-" else os.stat(source)
            if stat.S_ISREG(read.st_mode) and os.path.samestat(read, os.stat(path)):
                raise ValueError(f"writing {path} would overwrite the input; choose another name")
    ending = os.path.splitext(path)[1].lower()
    for kind, endings in _ENDINGS.items():
        if holds not in (None, kind) and ending in endings.split():
            usual = _ENDINGS[str(holds)].split()[0]
            raise ValueError(f"{path} would hold {holds}, not {kind}; end its name in {usual}")
