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

from cases import GROUPS, Case
from peers import LIBRARIES
from timing import US

import ensembles

HEADINGS = "case", "nodes", "its nodes", "file, kB", "its pickle, kB", "ratio", "to deflated"


def measure(case: Case, path: Path) -> list[str]:
    libraries = LIBRARIES[US], LIBRARIES["scikit-learn"]
    ours, theirs = (library.fitted(case, *case.halves[:2]) for library in libraries)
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
