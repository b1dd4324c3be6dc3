"""What is pinned of format version 2 (commit 7594d74): models, records, shell models and a store.

The pins were written once, and are never written again:

PYTHONPATH=<a checkout of 7594d74>:. python -P tests/release/format_2_cases.py <a new folder>
"""

import datetime
import gzip
import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

import ensembles as en
import stats
from ensembles import Theta, experiments
from ensembles import randomizers as rz
from ensembles.io.tables import TableOptions, read_table
from tests.release import cases
from tests.release.cases import GROUPS, N_ROWS, stream, target, weights


class FewestErrors(en.PlainGrower):
    """A user's own grower."""

    def purity(self, side):
        return side[..., 2:].max(axis=-1)


def table(kind):
    numbers = {f"c{j}": column for j, column in enumerate(cases.table("numbers").T)}
    if kind == "dates":
        days = np.datetime64("2020-01-01") + stream("days").integers(900, size=N_ROWS)
        hours = [datetime.time(hour) for hour in stream("hours").integers(24, size=N_ROWS)]
        return numbers | {"c1": days, "c2": hours, "c3": days - days[0]}
    if kind == "many levels":
        codes = stream("codes").integers(60, size=N_ROWS)
        return numbers | {"c1": [f"k{code}" for code in codes], "c3": codes.astype(str)}
    return cases.table(kind)


def forest(**options):
    return en.RandomForestClassifier(3, random_state=0, **options)


def regressor(**options):
    return en.RandomForestRegressor(3, random_state=0, **options)


def own(randomizer):
    return en.EnsembleClassifier(None, [randomizer], 3, random_state=0)


def models():
    """By name: the estimator, the kind of its table, and the other arguments of its fit."""
    sets = {"categorical_features": "from_dtype"}
    weighted = {"sample_weight": weights("fractions")}
    edited = Theta(0).replace(1, path="L", feature=2, threshold=0.0)
    redrawn = Theta(0).redraw("features", members=[1], path="L", seed=1)
    return {
        "text in order": (forest(), "many levels", {}),
        "bagged text": (en.BaggingClassifier(n_estimators=3, random_state=0), "categories", {}),
        "bagged numbers": (en.BaggingClassifier(n_estimators=3, random_state=0), "numbers", {}),
        "sets": (forest(oob_score=True, **sets), "many levels", {}),
        "random sets": (en.ExtraTreesClassifier(3, random_state=0, **sets), "categories", {}),
        "monotonic": (regressor(monotonic_cst=[1, 0, 0, -1, 0]), "numbers", {}),
        "pruned": (forest(ccp_alpha=0.02), "missing", {}),
        "poisson": (regressor(criterion="poisson"), "numbers", {}),
        "friedman": (regressor(criterion="friedman_mse"), "numbers", {}),
        "medians": (regressor(criterion="absolute_error"), "missing", {}),
        "sample weights": (forest(min_samples_leaf=3), "numbers", weighted),
        "class weights": (forest(class_weight={0: 1, 1: 4}, max_depth=3), "numbers", {}),
        "weighted draws": (forest(weighted_draws=True, min_samples_leaf=3), "numbers", weighted),
        "weighted rows": (own(rz.WeightedRows()), "numbers", weighted),
        "ignored groups": (forest(), "numbers", {"groups": GROUPS}),
        "keyed rows": (own(rz.KeyedRows()), "numbers", {"ids": 7 * np.arange(N_ROWS)}),
        "keyed candidates": (forest(candidates="keyed"), "categories", {}),
        "own grower": (forest(grower=FewestErrors, max_depth=3), "numbers", {}),
        "split by hand": (forest(theta=edited), "numbers", {}),
        "redrawn branch": (forest(theta=redrawn), "numbers", {}),
        "dates": (regressor(), "dates", {}),
        "isolation": (en.IsolationForest(3, contamination=0.1, random_state=0), "categories", {}),
    }


def target_of(model):
    return target("number" if type(model).__name__.endswith("Regressor") else "two classes")


def queries(kind):
    """The training rows. Where there is text, some of it is new, or is spelled otherwise."""
    X = table(kind)
    if kind == "categories":
        X["c4"] = np.array(["OSLO", "Wien", *X["c4"][2:]], object)
    return X


def answers(model, kind):
    X = queries(kind)
    said = model.score_samples(X) if hasattr(model, "offset_") else cases.answers(model, X)
    found = {
        "fingerprint": model.fingerprint(),
        "answers": np.asarray(said).round(12).tolist(),
        "rows": model[1].draws.rows.tolist(),
        "parameters": cases.contents(model.get_params(deep=False) | {"grower": None}),
    }
    if getattr(model, "oob_score", False):
        found["out of bag"] = model.oob_votes(table(kind)).codes.tolist()
    return found


def sweep(store):
    estimator, grid = en.RandomForestClassifier(4), {"max_depth": [1, 3]}
    X, y = table("numbers"), target("two classes")
    return experiments.sweep(estimator, grid, X, y, splits=8, store=store)


def records():
    """One of each result that version 1 did not have, by name."""
    X, y, numbers = table("numbers"), target("two classes"), target("number")
    voters = en.RandomForestClassifier(15, max_depth=2, random_state=0).fit(X, y)
    means = en.RandomForestRegressor(15, max_depth=2, random_state=0).fit(X, numbers)
    votes, predictions = voters.votes(X[:9]), means.predictions(X[:9])
    with_sets = forest(categorical_features="from_dtype").fit(table("categories"), y)
    set_rule = stats.set_rule(voters.oob_votes(X), y)
    interval_rule = stats.interval_rule(means.oob_predictions(X), numbers)
    small = en.RandomForestClassifier(5, max_depth=2)
    return {
        "tree_": with_sets[0].tree_,
        "tree_ of dates": regressor().fit(table("dates"), numbers)[0].tree_,
        "explanation": with_sets[0].explain(table("categories"), y),
        "predictions": predictions,
        "randomizers": [rz.KeyedRows(0.5), rz.WeightedRows(0.5), rz.Draws(weights=np.ones(2))],
        "edited theta": Theta(0).replace(1, path="L", feature="a", threshold=0.5),
        "plain tree": en.PlainGrower(X, np.eye(2)[y], Theta(0)[0], max_depth=2).grow(),
        "pruning path": en.DecisionTreeClassifier(max_depth=3, random_state=0)
        .fit(X, y)
        .cost_complexity_pruning_path(X, y),
        "diff": en.diff(voters[:3], forest().fit(X, y)),
        "contributions": en.contributions(voters, X[:3]),
        "impurity importances": en.oob_impurity_importance(voters, X, y),
        "permutation importances": en.permutation_importance(voters, X, y),
        "sweep": sweep(None),
        "sweep summary": sweep(None).summary(),
        "feature_influence": experiments.feature_influence(small, X, y, X[:3]),
        "set_rule": set_rule,
        "set_rule by class": stats.set_rule(voters.oob_votes(X), y, by_class=True, method="oob"),
        "sets": set_rule.apply(votes),
        "interval_rule": interval_rule,
        "intervals": interval_rule.apply(predictions),
        "mean_interval": stats.mean_interval(predictions),
        "sampling_error": stats.sampling_error(predictions, means.bag_counts()),
        "strength": stats.strength(voters.oob_votes(X), y),
        "diversity": stats.diversity(voters.oob_votes(X), y),
        "votes for rules": votes,
        "table options": TableOptions(keep=["a"]),
    }


SHELL_FITS = {
    "classes": "--target kind --drop amount --trees 25 --max-depth 3 --missing=-999",
    "amounts": "--target amount --drop kind --trees 25 --max-depth 3 --categories sets",
}


def shell_table():
    X, days = table("categories"), table("dates")["c1"]
    lines = ["day;town;size;kind;amount"]
    for row, (kind, amount) in enumerate(
        zip(target("four classes"), target("number"), strict=True)
    ):
        size = "-999" if np.isnan(X["c0"][row]) else f"{X['c0'][row]:.2f}"
        lines.append(f"{days[row]};{X['c4'][row] or ''};{size};{kind};{amount:.1f}")
    return "\n".join(lines).replace(".", ",") + "\n"


def write_shell_pins(folder):
    def run(line):
        words = [sys.executable, "-P", "-m", "ensembles", *line.split()]
        return subprocess.run(words, capture_output=True, check=True, cwd=folder).stdout

    (folder / "table.csv").write_text(shell_table(), "utf-8")
    for name, flags in SHELL_FITS.items():
        run(f"fit table.csv --out shell_{name}.npz {flags}")
        said = run(f"predict shell_{name}.npz table.csv --interval 0.8")
        (folder / f"shell_{name}.csv").write_bytes(said)


def main(folder):
    folder.mkdir()
    stored, known = {}, {}
    for name, (estimator, kind, options) in models().items():
        model = estimator.fit(table(kind), target_of(estimator), **options)
        en.save(model, folder / f"{name.replace(' ', '_')}.npz")
        stored[name], known[name] = {"pickle": pickle.dumps(model, 4)}, answers(model, kind)
    write_shell_pins(folder)
    for name, record in (records() | {"table": read_table(folder / "table.csv")}).items():
        stored[f"record {name}"] = {"pickle": pickle.dumps(record, 4)}
        stored[f"record {name}"]["contents"] = cases.contents(record)
    sweep(folder / "sweep.jsonl")
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(known).encode(), mtime=0))
    (folder / "pickles.gz").write_bytes(gzip.compress(pickle.dumps(stored, 4), mtime=0))


if __name__ == "__main__":
    from tests.release import format_2_cases  # so that pickles name the grower by this module

    with warnings.catch_warnings(action="ignore"):
        format_2_cases.main(Path(sys.argv[1]))
