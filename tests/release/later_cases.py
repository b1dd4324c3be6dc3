"""What is pinned of the format's versions from 3 on: models, files from the shell, and stores.

Each version's pins are written once, by the commit that released it, and never again:

PYTHONPATH=<a checkout of that commit>:. python -P tests/release/later_cases.py <a new folder>
"""

import gzip
import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

import ensembles as en
from ensembles import experiments
from ensembles.io.tables import read_table
from tests.release import cases
from tests.release.cases import GROUPS, N_ROWS, stream, target, weights
from tests.release.format_2_cases import sweep, table


def forest(**options):
    return en.RandomForestClassifier(7, **{"max_depth": 4, "random_state": 0} | options)


def regressor(**options):
    return en.RandomForestRegressor(7, max_depth=4, random_state=0, **options)


def compressed(estimator, y):
    return en.compress(estimator, table("numbers"), y, 2600, "float32", verbose=False)


def imported(name, y, **options):
    import sklearn.ensemble

    theirs = getattr(sklearn.ensemble, name)(n_estimators=5, random_state=0, **options)
    return en.from_sklearn(theirs.fit(table("numbers"), y))


def models():
    """By name: a fitted model, and the kind of its table."""
    from scipy.sparse import csr_array  # which reading the pins does without

    X, two, four = table("numbers"), target("two classes"), target("four classes")
    number, levels = target("number"), table("many levels")
    return {
        "costs": (forest(calibrate=True, costs={"a": 5}, oob_score=True).fit(X, four), "numbers"),
        "hard": (forest(calibrate=True, voting="hard").fit(X, two), "numbers"),
        "levels": (regressor(oob_score=True).fit(levels, number), "many levels"),
        "dates": (regressor().fit(table("dates"), number), "dates"),
        "weights": (forest(weighted_draws=True).fit(X, two, weights("fractions")), "numbers"),
        "groups": (forest().fit(X, two, groups=GROUPS), "numbers"),
        "isolation": (en.IsolationForest(5, contamination=0.1, random_state=0).fit(X), "numbers"),
        "compressed_classes": (compressed(forest(costs={1: 3}), two), "numbers"),
        "compressed_numbers": (compressed(regressor(), number), "numbers"),
        "imported": (imported("RandomForestClassifier", two, oob_score=True), "numbers"),
        "imported_bagging": (imported("BaggingRegressor", number, max_features=3), "numbers"),
        # From version 4 on.
        "intervals": (regressor(calibrate=True).fit(levels, number), "many levels"),
        "sets": (forest(calibrate=True).fit(table("dates"), two), "dates"),
        "honest": (regressor(honest=True).fit(X, number), "numbers"),
        "sparse": (forest().fit(csr_array(X * (X > 0)), two), "numbers"),
        "joined": (
            en.concatenate([forest().fit(X, two), forest(max_depth=1, random_state=1).fit(X, two)]),
            "numbers",
        ),
    }


def answers(model, kind):
    X = table(kind)
    found = {"fingerprint": model.fingerprint(), "predict": cases.contents(model.predict(X))}
    if hasattr(model, "predict_proba"):
        found["probabilities"] = model.predict_proba(X).round(12).tolist()
    if getattr(model, "calibrate", False) and hasattr(model, "predict_interval"):
        found["high"] = model.predict_interval(X, 0.7).high.round(9).tolist()
    for name in "oob_score_", "offset_", "estimators_samples_", "estimators_features_":
        if hasattr(model, name):
            found[name] = cases.contents(getattr(model, name))
    return found | {"parameters": cases.contents(model.get_params(deep=False))}


SHELL_FITS = {
    "classes": "--target kind --drop amount late --trees 25 --min-samples-leaf 3 --missing=-999",
    "costs": "--target kind --drop amount late --trees 15 --max-depth 3 --cost a=4",
    "balanced": "--target late --drop amount kind --trees 15 --balance",
    "amounts": "--target amount --drop kind late --trees 25 --max-depth 3 --missing=-999",
    "tree": "--target kind --drop amount late --method tree --max-depth 3",
    "small": "--target late --drop amount kind town --max-bytes 700 --cost TRUE=3",
}


def shell_table():
    """Seven rows in eight are for the fit. The others come after its last date."""
    X, kinds, amounts = table("categories"), target("four classes"), target("number")
    lines = ["id;day;town;size;off;kind;amount;late"]
    for row in range(N_ROWS):
        day = (np.datetime64("2021-01-13") + 3 * row).item().strftime("%d/%m/%Y")
        size = "-999" if np.isnan(X["c0"][row]) else f"{X['c0'][row]:.2f}"
        off = f"{stream(f'off {row}').integers(40)}%"
        late = "TRUE" if kinds[row] == "d" else "FALSE"
        cells = [row + 1, day, X["c4"][row] or "", size, off, kinds[row], f"{amounts[row]:.1f}"]
        lines.append(";".join(map(str, [*cells, late])).replace(".", ","))
    return lines[: 1 + N_ROWS * 7 // 8], lines


def write_shell_pins(folder):
    def run(line):
        words = [sys.executable, "-P", "-m", "ensembles", *line.split()]
        return subprocess.run(words, capture_output=True, cwd=folder)

    for name, lines in zip(("fitted.csv", "table.csv"), shell_table(), strict=True):
        (folder / name).write_text("\n".join(lines) + "\n", "utf-8")
    for name, flags in SHELL_FITS.items():
        run(f"fit fitted.csv --out shell_{name}.npz {flags}").check_returncode()
        said = run(f"predict shell_{name}.npz table.csv --interval 0.8").stdout
        said = said or run(f"predict shell_{name}.npz table.csv").stdout
        (folder / f"shell_{name}.csv").write_bytes(said)


def study(store):
    methods = {"forest": forest(), "tree": en.DecisionTreeClassifier(max_depth=2)}
    tables = {name: (table("numbers"), target(f"{name} classes")) for name in ("two", "four")}
    return experiments.study(methods, tables, splits=2, store=store)


def main(folder):
    folder.mkdir()
    write_shell_pins(folder)
    stored, known = {}, {}
    for name, (model, kind) in (fitted := models()).items():
        en.save(model, folder / f"{name}.npz")
        stored[name], known[name] = pickle.dumps(model, 4), [kind, answers(model, kind)]
    records = {
        "tree_": fitted["imported"][0][1].tree_,
        "draws": fitted["groups"][0][1].draws,
        "table": read_table(folder / "table.csv"),
        "sweep": sweep(folder / "sweep.jsonl"),
        "study": study(folder / "study.jsonl"),
    }
    stored |= {f"record {name}": pickle.dumps(record, 4) for name, record in records.items()}
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(known).encode(), mtime=0))
    (folder / "pickles.gz").write_bytes(gzip.compress(pickle.dumps(stored, 4), mtime=0))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(Path(sys.argv[1]))
