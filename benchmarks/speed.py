"""Time and memory beside the peers, in one run. Prints Markdown tables of ratios.

python benchmarks/speed.py                  # everything, in about an hour
python benchmarks/speed.py forest           # random forests on the five cases
python benchmarks/speed.py forest --peers oneDAL --repeats 5
"""

from __future__ import annotations

import argparse
import platform
from pathlib import Path

import overheads
import scale
import starting
import throughput
from cases import GROUPS
from peers import LIBRARIES, installed

import ensembles

PARTS = [*GROUPS, "threads", "row", "isolation", "memory", "start", "scale"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--peers", nargs="+", choices=list(LIBRARIES)[1:], help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="the best of so many counts")
    parser.add_argument("--chart", type=Path, help="draw the part `forest` into this file")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")

    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    ensembles.compile_kernels()
    libraries = installed(options.peers)
    for part in options.parts or PARTS:
        if part in GROUPS:
            results = throughput.measure(GROUPS[part], libraries, 1, options.repeats)
            throughput.report(f"{part}, one thread", results)
            if part == "forest" and options.chart:
                throughput.chart(results, options.chart)
        elif part == "threads":
            throughput.threads(libraries, options.repeats)
        elif part == "scale":
            scale.report()
        else:
            measure = {
                "row": overheads.one_row,
                "isolation": overheads.isolation,
                "memory": overheads.memory,
                "start": starting.report,
            }
            measure[part](libraries, options.repeats)


if __name__ == "__main__":
    main()
