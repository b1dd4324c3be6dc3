"""Error for a budget of flash: `compress`, beside the best plain forest and emlearn's best.

    python benchmarks/compression.py [--budgets BYTES ...] [--picture FILE] [--hard]

Half of each table, at most 6,000 rows, is learned from. The plain forests are picked by their test
error, which favours them. Flash is what arm-none-eabi-gcc links for a Cortex-M0.
`--hard` takes simulated tables with heavy tails, counts and groups in their place.
"""

import argparse
import tempfile
import time
from pathlib import Path

import emlearn
import numpy as np
from cases import halves, whole_set
from cortex_m0 import Chip, build
from reporting import print_table
from scipy.stats import gmean
from sklearn import ensemble

import ensembles

TABLES = "letter", "satellite", "digits", "ionosphere", "synthetic", "concrete", "satellite band"
LEAVES = 8, 16, 32, 64, 128, 230, 500, 1100


def whole_numbers(name):
    X, y, X_test, y_test = (part[:6000] for part in halves(name))
    scale = 1 if (X % 1 == 0).all() else 1000 if np.abs(X).max() < 30 else 10
    return (X * scale).round(), y, (X_test * scale).round(), y_test


def error(predicted, y):
    return np.mean((predicted - y) ** 2 if y.dtype.kind == "f" else predicted != y)


def linked(folder, call):
    source = f'#include "model.h"\nvoid run(const int16_t *x, int *out) {{ *out = {call}; }}'
    return build(folder, source, ["-I", emlearn.includedir])


def largest(fits, most):
    """Bisect for the most trees that fit."""
    low = 0
    while low < most:
        middle = (low + most + 1) // 2
        low, most = (middle, most) if fits(middle) else (low, middle - 1)
    return low


def plain_errors(X, y, X_test, y_test, budget):
    return [error(predicted, y_test) for predicted in plain_predictions(X, y, X_test, budget)]


def plain_predictions(X, y, X_test, budget):
    options = {} if y.dtype.kind == "f" else {"criterion": "entropy", "voting": "hard"}
    kind = ensembles.RandomForestClassifier if options else ensembles.RandomForestRegressor
    shapes = [(150, share, True) for share in ("sqrt", 0.6, None)] + [(1, None, False)]
    for n_leaves in LEAVES:
        for size, share, bootstrap in shapes:
            limits = {"max_leaf_nodes": n_leaves, "max_features": share, "bootstrap": bootstrap}
            size = min(size, 1 + budget // (2 * n_leaves))
            forest = kind(size, random_state=0, **limits, **options).fit(X, y)
            if n := largest(lambda n, all=forest: ensembles.export_size(all[:n]) <= budget, size):
                yield forest[:n].predict(X_test)


def emlearn_errors(X, y, X_test, y_test, budget, folder):
    """scikit-learn's forests in emlearn's smaller form, judged by scikit-learn's own answers."""
    options = {} if y.dtype.kind == "f" else {"criterion": "entropy"}
    kind = ensemble.RandomForestClassifier if options else ensemble.RandomForestRegressor
    for n_leaves in LEAVES:
        for share in "sqrt", 0.6:
            size = 1 + budget // (7 * n_leaves)
            forest = kind(size, max_leaf_nodes=n_leaves, max_features=share, random_state=0)
            trees = forest.set_params(**options).fit(X, y).estimators_

            def fits(n, forest=forest, trees=trees):
                forest.estimators_ = trees[:n]
                converted = emlearn.convert(forest, method="inline", dtype="int16_t")
                converted.save(name="model", file=str(folder / "model.h"))
                return len(linked(folder, f"model_predict(x, {X.shape[1]})")) <= budget

            if n := largest(fits, size):
                forest.estimators_ = trees[:n]
                yield error(forest.predict(X_test), y_test)


def compare(name, budget, folder):
    X, y, X_test, y_test = data = whole_numbers(name)
    is_number = y.dtype.kind == "f"
    kind = ensembles.RandomForestRegressor if is_number else ensembles.RandomForestClassifier
    model = ensembles.compress(kind(random_state=0), X, y, budget, verbose=False)
    ensembles.export(model, folder / "model.h", input="int16", missing=False)
    flash = linked(folder, "model_predict_sum(x)" if is_number else "model_predict(x)")
    if not is_number:
        on_chip = Chip(flash).run(X_test[:200].astype(np.int16))[:, 0]
        assert (on_chip == model.predict(X_test[:200])).all()
    ours, theirs = (
        error(model.predict(X_test), y_test),
        min(emlearn_errors(*data, budget, folder), default=np.nan),
    )
    return len(flash), model.compression_.error, ours, min(plain_errors(*data, budget)), theirs


def skewed_tables():
    """Give 2,000 rows to learn from and 20,000 to test on, since a tail's error is noisy."""
    random, n = np.random.default_rng(11), 22_000
    X = random.integers(1000, size=(n, 8)).astype(float)
    u = X / 1000
    signal = 2 * np.sin(np.pi * u[:, 0] * u[:, 1]) + 4 * (u[:, 2] - 0.5) ** 2 + 2 * u[:, 3] - 2.5
    targets = {
        "log-normal": np.exp(1.5 * signal + 0.7 * random.normal(size=n)),
        "Pareto": np.exp(signal) * (1 + random.pareto(2, n)),
        "one wild value": np.r_[99_999, 10 * signal[1:] + random.normal(size=n - 1)],
        "counts": random.poisson(np.exp(2 * signal + 1)).astype(float),
    }
    for name, y in targets.items():
        yield name, (X[:2000], y[:2000], X[2000:], y[2000:])


def compare_skewed(X, y, X_test, y_test, budget):
    """Give our errors over those of the plain forest with the least squared or median error."""
    model = ensembles.compress(ensembles.RandomForestRegressor(), X, y, budget, verbose=False)
    predicted = model.predict(X_test)
    assert y.min() <= predicted.min() and predicted.max() <= y.max()
    misses = np.abs([predicted, *plain_predictions(X, y, X_test, budget)] - y_test)
    squared, median = (misses**2).mean(axis=1), np.median(misses, axis=1)
    best = 1 + squared[1:].argmin()
    return squared[0] / squared[best], median[0] / median[best], median[0] / median[1:].min()


def errors_on_groups(seed, budget):
    """Give the error that `compress` expects from 40 groups of ten rows, and that on new groups."""
    random, groups = np.random.default_rng(seed), np.arange(10_000) // 10
    centres = random.normal(size=(1000, 5))
    X = (100 * centres[groups] + 5 * random.normal(size=(10_000, 5))).round()
    y = (centres[:, 0] + random.normal(size=1000) > 0)[groups]
    forest, options = ensembles.RandomForestClassifier(), {"groups": groups[:400], "verbose": False}
    model = ensembles.compress(forest, X[:400], y[:400], budget, **options)
    return model.compression_.error, error(model.predict(X[400:]), y[400:])


def hard_tables(budgets):
    rows = [
        [name, f"{budget:,}", *(f"{ratio:.2f}" for ratio in compare_skewed(*data, budget))]
        for name, data in skewed_tables()
        for budget in budgets
    ]
    header = ["target", "budget", "squared", "median", "median, over the least of any"]
    print_table("Error, over that of the plain forest with the least squared error", header, rows)
    expected, found = np.mean([errors_on_groups(seed, budgets[0]) for seed in range(10)], axis=0)
    print(f"\nTen tables with groups: it expects an error of {expected:.1%}, and has {found:.1%}")


def time_ratio():
    X, y = whole_set("satellite")
    start = time.process_time()
    ensembles.RandomForestClassifier(500).fit(X, y)
    middle = time.process_time()
    ensembles.compress(ensembles.RandomForestClassifier(), X, y, verbose=False)
    return (time.process_time() - middle) / (middle - start)


def draw(path):
    from matplotlib.figure import Figure

    X, y, X_test, y_test = data = whole_numbers("letter")
    budgets, forest = 2 ** np.arange(10, 16), ensembles.RandomForestClassifier(random_state=0)
    models = [ensembles.compress(forest, X, y, int(size), verbose=False) for size in budgets]
    ax = Figure((6, 3.6), layout="constrained").subplots()
    plain = [100 * min(plain_errors(*data, int(size))) for size in budgets]
    ax.plot(budgets / 1024, plain, "s--", color="#E69F00", label="the best plain forest")
    ours = [100 * error(model.predict(X_test), y_test) for model in models]
    ax.plot(budgets / 1024, ours, "o-", color="#0072B2", label="compress")
    ax.set(xscale="log", xlabel="flash, kB", ylabel="test error on letter, %", ylim=(0, None))
    ax.set_xticks(budgets / 1024, budgets // 1024)
    ax.minorticks_off()
    ax.legend(frameon=False)
    ax.figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--budgets", type=int, nargs="+", default=[2048, 8192])
    parser.add_argument("--picture", help="only draw error against bytes")
    parser.add_argument("--hard", action="store_true", help="heavy tails, counts and groups")
    arguments = parser.parse_args()
    ensembles.compile_kernels()
    if arguments.picture:
        return draw(arguments.picture)
    if arguments.hard:
        return hard_tables(arguments.budgets)
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in TABLES:
            for budget in arguments.budgets:
                flash, *errors = compare(name, budget, Path(folder))
                ratios.append(errors[1] / errors[2])
                cells = [f"{budget:,}", f"{flash:,}", *(f"{one:.3g}" for one in errors)]
                rows.append([name, *cells, f"{ratios[-1]:.2f}"])
    header = ["table", "budget", "flash", "expected", "ours", "best plain", "emlearn", "ratio"]
    print_table("Test error, or mean squared error", header, rows)
    print(f"\nRatio: geometric mean {gmean(ratios):.2f}, at worst {max(ratios):.2f}")
    print(f"Satellite to 8 kB takes {time_ratio():.0f} times a default fit of 500 trees")
    return None


if __name__ == "__main__":
    main()
