"""Our exported files on a batch, beside those that the peers make of a like forest."""

from __future__ import annotations

import ctypes
import json
import runpy
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import targets as work
from cases import Case
from peers import LIBRARIES, onnx_predictor
from timing import US, Referee, Result

import ensembles

OURS, SCIKIT_LEARN, RUNTIME = (LIBRARIES[name] for name in (US, "scikit-learn", "ONNX Runtime"))
C_LOOP = """
#include "forest.h"
void predict_all(const double *X, int n_rows, int *out) {
    for (int i = 0; i < n_rows; i++)
        out[i] = forest_predict(X + i * FOREST_N_FEATURES);
}
"""
NODE_LOOP = """
import { predict } from "./forest.mjs";
import { readFileSync } from "node:fs";
const rows = JSON.parse(readFileSync(0, "utf8")), times = [];
for (let turn = 0; turn < 5; turn++) {
  const start = performance.now();  // processor time is counted too coarsely
  globalThis.answers = rows.map(predict);
  times.push((performance.now() - start) / 1e3);
}
console.log(Math.min(...times));
"""


def onnx_files(referee: Referee) -> Iterator[Result]:
    """Both run in ONNX Runtime. Ours takes doubles; skl2onnx's takes floats, and text as codes."""
    for data in "satellite", "two classes", "friedman", "text", "many categories":
        case = Case(data, "forest", 30, seed=referee.seed)
        kind = work.ONNX_SETS if case.text_columns else work.ONNX
        if not referee.wants(kind, data):
            continue
        X, y, X_test, _ = case.halves
        ours = OURS.fitted(case, OURS.form(case, X), y)
        with tempfile.TemporaryDirectory() as folder:
            ensembles.export(ours, path := Path(folder, "forest.onnx"))
            content = path.read_bytes()
        theirs = RUNTIME.convert(case, SCIKIT_LEARN.fitted(case, X, y))
        jobs = {US: partial(onnx_predictor(content), ours.encode(OURS.form(case, X_test)))}
        jobs["skl2onnx"] = partial(theirs, RUNTIME.form(case, X_test))
        yield referee.contest(kind, data, jobs)


def _c_header(forest: Any, X: np.ndarray, folder: str, referee: Referee) -> Callable[[], float]:
    ensembles.export(forest, Path(folder, "forest.h"))
    Path(folder, "loop.c").write_text(C_LOOP)
    command = ["cc", "-O2", "-shared", "-fPIC", "loop.c", "-o", "loop.so"]
    subprocess.run(command, cwd=folder, check=True)
    loop, out = ctypes.CDLL(str(Path(folder, "loop.so"))).predict_all, np.empty(len(X), np.intc)
    return partial(referee.quickest, lambda: loop(X.ctypes, len(X), out.ctypes))


def _python(forest: Any, X: np.ndarray, folder: str, referee: Referee) -> Callable[[], float]:
    ensembles.export(forest, path := Path(folder, "forest.py"))
    module = runpy.run_path(str(path))
    return partial(referee.quickest, partial(module["predict"], X))


def _javascript(forest: Any, X: np.ndarray, folder: str, _: Referee) -> Callable[[], float]:
    ensembles.export(forest, Path(folder, "forest.mjs"))
    command, rows = ["node", "--input-type=module", "-e", NODE_LOOP], json.dumps(X.tolist())
    return lambda: float(subprocess.check_output(command, input=rows, cwd=folder, text=True))


def source_files(referee: Referee) -> Iterator[Result]:
    """These are made to need nothing. The peer is what one would otherwise have to install."""
    case = Case("satellite", "forest", 30, seed=referee.seed)
    for target, timer in {"C": _c_header, "Python": _python, "JavaScript": _javascript}.items():
        if not referee.wants(work.EXPORTS, name := f"satellite, {target}"):
            continue
        X, y, X_test, _ = case.halves
        theirs = SCIKIT_LEARN.fitted(case, X, y)
        peers = {SCIKIT_LEARN.name: partial(theirs.predict, X_test)}
        peers[RUNTIME.name] = partial(RUNTIME.convert(case, theirs), RUNTIME.form(case, X_test))
        turns = {peer: partial(referee.quickest, job) for peer, job in peers.items()}
        with tempfile.TemporaryDirectory() as folder:
            turns[US] = timer(OURS.fitted(case, X, y), X_test, folder, referee)
            yield Result(work.EXPORTS, name, referee.race(turns))


CONTESTS = [onnx_files, source_files]
