"""Our speed in every kind of work, as ratios to the fastest peer, worst first.

python benchmarks/speed.py                      # everything, in about four minutes
python benchmarks/speed.py quantiles fit+sonar  # the lines with "quantiles", or "fit" and "sonar"
python benchmarks/speed.py "one row" --cpu      # by processor time, on a busy machine
python benchmarks/speed.py --publish            # also write the figures into docs/speed.md
"""

from __future__ import annotations

import argparse
import random
import sys
import time
from collections.abc import Iterator

import exported
import features
import forests
import processes
import speed_tables
from peers import LIBRARIES, USUAL_PEERS, Library, installed
from threadpoolctl import threadpool_limits
from timing import Referee, Result, processor_time

import ensembles


def results(libraries: list[Library], referee: Referee) -> Iterator[Result]:
    yield from forests.results(libraries, referee)
    for contest in *features.CONTESTS, *exported.CONTESTS, *processes.CONTESTS:
        try:
            yield from (one for one in contest(referee) if referee.wants(one.work, one.case))
        except (ModuleNotFoundError, FileNotFoundError) as absent:  # a peer, cc or node
            print(f"{contest.__name__} is skipped: {absent}", file=sys.stderr)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="time only the lines that have one of these")
    add("--seed", type=int, help="of the data and the forests; by default a new one")
    add("--turns", type=int, default=3, help="the best of so many counts")
    add("--cpu", action="store_true", help="count processor time, so that threads gain nothing")
    peers = list(LIBRARIES)[1:]
    add("--peers", nargs="+", choices=peers, default=USUAL_PEERS, help="for fits and batches")
    add("--publish", action="store_true", help="rewrite the tables of docs/speed.md, and its chart")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be 1 or more")
    if options.publish and options.words:
        parser.error("--publish needs a whole run: give no words")
    return options


def main() -> None:
    options = arguments()
    seed = random.randrange(10_000) if options.seed is None else options.seed
    clock = processor_time if options.cpu else time.perf_counter
    referee, start = Referee(seed, options.words, options.turns, clock), clock()
    ensembles.compile_kernels()
    libraries, found = installed(options.peers), []
    with threadpool_limits(1, "blas"):
        for one in results(libraries, referee):
            passed = f"{clock() - start:3.0f} s"
            print(f"{passed} {one.ratio:6.2f} {one.work}: {one.case}", file=sys.stderr)
            found.append(one)
    if not found:
        raise SystemExit("nothing was timed: targets.py has the kinds of work, cases.py the cases")
    setting = speed_tables.setting(libraries, seed, options.cpu)
    speed_tables.report(found, setting)
    if options.publish:
        speed_tables.publish(found, setting)


if __name__ == "__main__":
    main()
