"""Compile and run exports, and make the rows on which they could go wrong."""

import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from ensembles.exports.inputs import numeric_categories
from ensembles.exports.running import run_export
from ensembles.forest.rotations import rotate
from ensembles.forest.walker import find_leaves
from ensembles.model.holder import model_of, on_numbers

STRICT = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror"]
# Outside strict C99, gcc fuses multiplications and additions wherever the processor can.
FUSING = ["gcc", "-std=gnu99", "-O2", "-march=native", "-ffp-contract=fast"]


def needs(*programs):
    absent = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(absent), reason=f"needs {' and '.join(absent)}")


needs_gcc = needs("gcc")


def run_c(folder, source, compiler=STRICT, given=b""):
    """What the program writes. It is linked with no library but C's own, for its input."""
    (folder / "main.c").write_text(source)
    built = subprocess.run([*compiler, "main.c", "-o", "main"], cwd=folder, capture_output=True)
    assert built.returncode == 0, built.stderr.decode()
    return subprocess.run(folder / "main", input=given, capture_output=True, check=True).stdout


_ONLY_NUMPY = """
import pickle, runpy, sys, warnings

class OnlyNumPy:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in {"numpy", *sys.stdlib_module_names}:
            raise ModuleNotFoundError(name)

assert not {"ensembles", "stats", "scipy", "numba"} & set(sys.modules)
sys.meta_path.insert(0, OnlyNumPy())
import numpy
warnings.simplefilter("error")
results = {}
for name, (path, X) in pickle.load(sys.stdin.buffer).items():
    module = runpy.run_path(path)
    offered = {"predict", "predict_proba", "vote_counts", "difficult"} & set(module)
    results[name] = {function: module[function](X) for function in offered}
pickle.dump(results, sys.stdout.buffer)
"""


def run_python(jobs):
    """For each name's (path, X), what every function returns where only NumPy can be imported."""
    command = [sys.executable, "-I", "-c", _ONLY_NUMPY]
    done = subprocess.run(command, input=pickle.dumps(jobs), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def run_node(folder, script, given=None):
    """What the script, a module that has `given` as a constant, leaves in `result`."""
    source = f"""import {{ json }} from "node:stream/consumers";
        const given = await json(process.stdin);
        let result;
        {script}
        console.log(JSON.stringify(result));
    """
    (folder / "main.mjs").write_text(source)
    done = subprocess.run(
        ["node", "main.mjs"], cwd=folder, input=json.dumps(given).encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def coded(estimator, X):
    return np.array(estimator._model.schema.read(X, "the test"), float)


def _beside_doubles(edges):
    return edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)


def hard_rows(estimator, X, beside=_beside_doubles):
    """The training rows; and for each split, a row that reaches it with the value that it reads
    at, just below and just above the threshold, and missing."""
    model, X = estimator._model, coded(estimator, X)
    trees, rows = model.members.forest, [X, np.full((1, X.shape[1]), np.nan)]
    rows += [np.full((1, X.shape[1]), sign * sys.float_info.max) for sign in (-1, 1)]
    for t, (tree, seen) in enumerate(zip(trees, model.members.inputs(X), strict=True)):
        rotation, splits = model.members.rotations.of(t), tree.splits
        visitor = np.zeros(tree.n_nodes, int)
        visitor[find_leaves(tree, seen)[0]] = np.arange(len(X))
        for node in splits[::-1]:
            visitor[node] = visitor[tree.left(node)]
        base, features = X[visitor[splits]], tree.feature[splits]
        edges = np.maximum(np.nan_to_num(tree.threshold[splits]), -1e308)
        edges[tree.is_set[splits]] = [tree.levels(node)[-1] for node in splits[tree.is_set[splits]]]
        if rotation is not None and len(splits):
            features, edges = _rotated_edges(model, rotation, base, features, edges)
        for value in *beside(edges), np.nan:
            rows.append(base.copy())
            rows[-1][np.arange(len(splits)), features] = value
    rows, sets = np.concatenate(rows), list(model.schema.set_columns)
    rows[:, sets] = np.round(rows[:, sets].clip(-1, 1000))  # a code is a whole number
    return rows


def _rotated_edges(model, rotation, base, axes, thresholds):
    """Bisect the feature that moves each axis most for the very float at which the split turns."""
    matrix, each = rotation.matrix(base.shape[1]), np.arange(len(base))
    features = np.abs(matrix[:, axes]).argmax(axis=0)
    left = -1e3 * np.sign(matrix[features, axes])
    right, rows = -left, base.copy()
    for _ in range(90):
        rows[each, features] = middle = (left + right) / 2
        goes_right = (
            rotate(model.members.rotations.scaling.apply(rows), rotation)[each, axes] > thresholds
        )
        left, right = np.where(goes_right, left, middle), np.where(goes_right, middle, right)
    return features, left


def answers_of(exported, X):
    """What a written file answers in its own runtime, laid out as by `run_export`."""
    coded = exported._tables.model.schema.read(X, "the model")
    return run_export(exported.path, exported._tables, exported._columns(X), np.array(coded, float))


TARGETS = [
    pytest.param("m.h", marks=needs_gcc),
    pytest.param("m.mjs", marks=needs("node")),
    "m.py",
    "m.onnx",
]


def taking_numbers(estimator):
    """The model for the rows of C and ONNX: codes, but categories that are numbers as they are."""
    has_numbers = numeric_categories(model_of(estimator).schema)
    return estimator if has_numbers else on_numbers(estimator)
