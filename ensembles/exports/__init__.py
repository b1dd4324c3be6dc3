"""A fitted model as a C header, a Python or JavaScript module, or an ONNX file.

`tables.py` turns a model into flat tables, and each target has a module that writes them.
`checking.py` runs a written file and compares it with the model.
"""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..base import checks
from ..base.aliases import TableLike
from ..base.atomic import atomic_write, check_writable
from ..estimators.estimator import Estimator
from ..io.tables import Table
from .c_flash import flash_bytes
from .c_header import c_header
from .checking import ExportedFile
from .inputs import INPUTS
from .intervals import widths_of
from .javascript import javascript_module
from .onnx_graph import onnx_file
from .python_module import python_module
from .tables import FlatForest

if TYPE_CHECKING:
    from ..base.our_stats import stats

_BESIDE_C = {".py": python_module, ".mjs": javascript_module, ".onnx": onnx_file}


def export(
    estimator: Estimator,
    path: str | os.PathLike[str],
    *,
    output: int | None = None,
    alpha: float = 0.05,
    rule: stats.StoppingRule | None = None,
    input: str = "float64",
    layout: str = "table",
    missing: bool = True,
    confidence: float | None = None,
    check: TableLike | Table | None = None,
    verbose: bool = False,
) -> None:
    """Write a fitted model of our trees as one file that predicts as it does.

    Parameters
    ----------
    estimator : classifier, regressor or IsolationForest
        A fitted tree, or an ensemble of our trees.
    path : path
        Its ending chooses the target. `.h` is a header for C99 and C++, whose names start with
        the file's name, as in `model_predict`. `.py` is a module that needs only NumPy, and
        `.mjs` a JavaScript module that needs nothing. `.onnx` needs the package `onnx` to write.
    output : int, optional
        Which output to export, if the model has several. Each needs a file of its own.
    alpha : float
        The level at which a classifier's vote is flagged as difficult.
    rule : stats.StoppingRule, optional
        When a header ends a vote early. By default, `stats.stopping_rule(trees, classes)`.
    input : {"float64", "float32", "int32", "int16", "uint8"}
        The type of the values that a header takes. Each value of it reaches the leaves that it
        does in the library. For integers, soft votes and regression are then added in fixed
        point, with an error of at most the header's `MODEL_MAX_ERROR`.
    layout : {"table", "code"}
        A header's trees as arrays, for the least flash, or as branches, for the least time.
    missing : bool
        False leaves out of a header all that missing values need.
    confidence : float, optional
        Gives a regressor's file `predict_interval` at this confidence. It needs `calibrate=True`.
    check : table, optional
        Rows on which to run the written file, as an `X` or a `Table`. Unless it answers as the
        model does, that is a ValueError. It needs a C compiler, Node.js or ONNX Runtime.
    verbose : bool
        Whether to print the size of the file's tables, its largest error, and the check's result.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, datasets, export
    >>> X, y = datasets.make_moons()
    >>> export(RandomForestClassifier(5).fit(X, y), "moons.py", check=X)
    """
    written = write_export(estimator, path, output, alpha, rule, input, layout, missing, confidence)
    if verbose:
        print(written, flush=True)
    if check is not None:
        rows = (check.columns, check.lines.tolist()) if isinstance(check, Table) else (check,)
        n_rows = written.check(*rows)
        if verbose:
            print(f"check: the export agrees with the model on all {n_rows:,} rows", flush=True)


def write_export(
    estimator: Estimator,
    path: str | os.PathLike[str],
    output: int | None = None,
    alpha: float = 0.05,
    rule: stats.StoppingRule | None = None,
    input: str = "float64",
    layout: str = "table",
    missing: bool = True,
    confidence: float | None = None,
) -> ExportedFile:
    if isinstance(estimator, str | os.PathLike):
        raise TypeError("the estimator comes first: call export(estimator, path)")
    check_writable(path)
    name = Path(path)
    target = name.suffix.lower()
    if target != ".h" and target not in _BESIDE_C:
        raise ValueError(
            f"cannot export to {name}: end the name in .h for C, .py for Python, "
            ".mjs for JavaScript, or .onnx"
        )
    input, missing = checks.choice("input", input, INPUTS), checks.flag("missing", missing)
    layout = checks.choice("layout", layout, ("table", "code"))
    for option, ability, is_given in [
        ("rule", "stops votes early", rule is not None),
        ("input", f"takes {input}", input != "float64"),
        ("layout", "has a choice of layouts", layout != "table"),
        ("missing", "can do without missing values", not missing),
    ]:
        if is_given and target != ".h":
            raise ValueError(f"only a C header {ability}: leave out {option}, or export to .h")

    tables = FlatForest.of(estimator, output, alpha, np.dtype(input), missing)
    if confidence is not None:
        tables = replace(tables, widths=widths_of(tables.model, confidence), confidence=confidence)
    if target == ".h":
        exported = c_header(tables, name.stem, rule, layout)
    else:
        exported = _BESIDE_C[target](tables)
    with atomic_write(path, "wb") as file:
        file.write(exported.content)
    return ExportedFile(name, exported.table_bytes, exported.max_error, layout, output or 0, tables)


def export_size(
    estimator: Estimator, input: str = "int16", missing: bool = False, *, output: int | None = None
) -> int:
    """Return the bytes of flash that the model needs as a C header, without writing one.

    It counts the tables and the code that `model_predict` links on a Cortex-M0, in the layout
    "table", and errs on the high side. For a regressor it is `model_predict_sum`, which does
    without floating point.

    Parameters
    ----------
    estimator, input, missing, output
        As for `export`. The defaults here are those for a small device, so pass the same to both.

    Returns
    -------
    int
        The number of bytes.
    """
    input, missing = checks.choice("input", input, INPUTS), checks.flag("missing", missing)
    return flash_bytes(FlatForest.of(estimator, output, 0.05, np.dtype(input), missing))
