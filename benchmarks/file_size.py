"""The size of a model file, as a ratio to scikit-learn's pickle of the same forest.

    python benchmarks/file_size.py [--groups forest extra other] [--data NAME ...]

Both forests have the same settings and training rows. Their draws differ, so their node counts
are printed too. The pickle is also given deflated, as the model file is.
"""

import argparse
import pickle
import tempfile
import zlib
from pathlib import Path

import sklearn.ensemble
from cases import GROUPS, Case, halves

import ensembles

METHODS = {"forest": "RandomForest", "extra": "ExtraTrees"}
HEADINGS = "case", "nodes", "its nodes", "file, kB", "its pickle, kB", "ratio", "to deflated"


def measure(case: Case, path: Path) -> list[str]:
    name = METHODS[case.method] + ("Regressor" if case.is_regression else "Classifier")
    ours, theirs = (
        getattr(library, name)(case.n_trees, max_features=case.max_features, random_state=0)
        for library in (ensembles, sklearn.ensemble)
    )
    for forest in ours, theirs:
        forest.fit(*halves(case.data)[:2])
    ensembles.save(ours, path)
    if ensembles.load(path).fingerprint() != ours.fingerprint():
        raise SystemExit(f"{case.name}: the loaded forest differs from the saved one")
    size, pickled = path.stat().st_size, pickle.dumps(theirs, 5)
    nodes = [sum(tree.tree_.node_count for tree in forest.estimators_) for forest in (ours, theirs)]
    counts = [f"{number:,}" for number in (*nodes, size // 1000, len(pickled) // 1000)]
    ratios = [f"{size / len(peer):.3f}" for peer in (pickled, zlib.compress(pickled))]
    return [case.name, *counts, *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=["forest"])
    data = sorted({case.data for cases in GROUPS.values() for case in cases})
    parser.add_argument("--data", nargs="+", choices=data, default=data, metavar="NAME")
    options = parser.parse_args()
    print(f"| {' | '.join(HEADINGS)} |\n|---|{'--:|' * (len(HEADINGS) - 1)}")
    with tempfile.TemporaryDirectory() as folder:
        for case in (case for group in options.groups for case in GROUPS[group]):
            if case.data in options.data:
                print(f"| {' | '.join(measure(case, Path(folder) / 'model.npz'))} |", flush=True)


if __name__ == "__main__":
    main()
