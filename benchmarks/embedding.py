"""Flash and instructions of exported forests on an emulated Cortex-M0, beside emlearn's.

Both export the same trees, with hard votes. It needs arm-none-eabi-gcc. Nothing here is timed, so
the figures do not depend on the machine.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import emlearn
import numpy as np
from cases import halves
from cortex_m0 import Chip, build
from reporting import print_table

import ensembles
import stats
from ensembles.exports.source import c_type

# input, layout, and whether the vote stops early
OURS = [
    ("int16", "table", False),
    ("int16", "code", False),
    ("int16", "table", True),
    ("int16", "code", True),
    ("uint8", "table", False),
    ("uint8", "code", False),
    ("float32", "table", False),
    ("float32", "code", False),
    ("float64", "table", False),
]


def headers(forest, folder: Path, n_features: int) -> Iterator[tuple[str, str, str, bool]]:
    """Writes each model.h in turn, and gives its title, its input, the call, and if it is early."""
    for method in "inline", "loadable":
        converted = emlearn.trees.Wrapper(forest, method, dtype="int16_t")
        converted.save(name="model", file=str(folder / "model.h"))
        yield f"emlearn, {method}", "int16", f"model_predict(x, {n_features})", False
    for kind, layout, is_early in OURS:
        ensembles.export(forest, folder / "model.h", input=kind, layout=layout, missing=False)
        call = "model_predict_early(x, 0)" if is_early else "model_predict(x)"
        yield f"`{layout}`, stopping early" if is_early else f"`{layout}`", kind, call, is_early


def compare(name: str, n_trees: int, n_leaves: int, n_rows: int, folder: Path) -> None:
    X, y, X_test, y_test = halves(name)
    forest = ensembles.RandomForestClassifier(
        n_trees, max_leaf_nodes=n_leaves, voting="hard", random_state=0
    ).fit(X, y)
    rows, rule = X_test[:n_rows], stats.stopping_rule(n_trees, len(forest.classes_))
    lines = []
    for title, kind, call, is_early in headers(forest, folder, X.shape[1]):
        source = f"""#include "model.h"
            void run(const {c_type(np.dtype(kind))} *x, int *out) {{ *out = {call}; }}
        """
        flash = build(folder, source, ["-I", emlearn.includedir])
        chip = Chip(flash, counting=True)
        predicted = chip.run(rows.astype(kind))[:, 0]
        expected = forest.predict_early(rows, rule)[0] if is_early else forest.predict(rows)
        figures = len(flash), round(chip.instructions / len(rows)), np.sum(predicted != expected)
        lines.append([title, f"`{kind}`", *(f"{figure:,}" for figure in figures)])
    error = np.mean(forest.predict(X_test) != y_test)
    print_table(
        f"{name}: {n_trees} trees of {n_leaves} leaves, test error {error:.1%}",
        ["Export", "Input", "Flash, bytes", "Instructions a row", f"Of {len(rows)} rows, differ"],
        lines,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=25)
    parser.add_argument("--leaves", type=int, default=64)
    parser.add_argument("--rows", type=int, default=200)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in "satellite", "letter":
            compare(name, args.trees, args.leaves, args.rows, Path(folder))


if __name__ == "__main__":
    main()
