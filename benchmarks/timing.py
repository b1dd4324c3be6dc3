"""The clock, and races in which the libraries take turns."""

from __future__ import annotations

import ctypes
import gc
import os
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

US = "ours"
FAR_BEHIND = 1.5  # a peer that takes so many times as long as another gets no more turns
_A_TURN = 0.03  # seconds for which a short piece of work is repeated


class Result(NamedTuple):
    work: str  # a key of `targets.TARGETS`
    case: str
    seconds: dict[str, float]  # by library
    errors: dict[str, float] | None = None  # on the test rows, by library

    @property
    def peer(self) -> str:
        """The fastest."""
        return min(self.seconds.keys() - {US}, key=self.seconds.get)

    @property
    def ratio(self) -> float:
        return self.seconds[self.peer] / self.seconds[US]


def processor_time() -> float:
    """Seconds that this process and its finished children have run. Waiting does not count."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def settle_heap() -> None:
    """Finish freeing, and give the freed memory back to the system.

    glibc merges small freed blocks only when a later call needs room. After YDF, that can take
    as long as half of one of our fits, and falls on whichever library next starts a thread.
    """
    gc.collect()
    gc.freeze()  # so that the next collection has less to look through
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@dataclass
class Referee:
    """It knows what is to be timed, by which clock, and how often."""

    seed: int
    words: list[str] = field(default_factory=list)
    turns: int = 3
    clock: Callable[[], float] = time.perf_counter

    def wants(self, work: str, case: str) -> bool:
        """Tell whether the line has all parts of one of the words, such as "fit+sonar"."""
        line = f"{work}: {case}".lower()
        parts = [word.lower().split("+") for word in self.words]
        return not parts or any(all(part in line for part in own) for own in parts)

    def timed(self, job: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
        """Run the job once, and give its seconds and its result."""
        start = self.clock()
        result = job(*arguments)
        return self.clock() - start, result

    def quickest(self, job: Callable[[], Any]) -> float:
        """Run the job once, or often if it is short, and give its least time."""
        times = [self.timed(job)[0]]
        while sum(times) < _A_TURN:
            times.append(self.timed(job)[0])
        return min(times)

    def race(self, turns: dict[str, Callable[[], float]]) -> dict[str, float]:
        """Give each library's least seconds. They take turns, so a slow minute falls on all."""
        best = {name: turn() for name, turn in turns.items()}
        for _ in range(self.turns - 1):
            fastest_peer = min((best[name] for name in best if name != US), default=0)
            for name, turn in turns.items():
                if name == US or best[name] <= FAR_BEHIND * fastest_peer:
                    best[name] = min(best[name], turn())
        return best

    def contest(
        self, work: str, case: str, jobs: dict[str, Callable[[], Any]], n_calls: int = 1
    ) -> Result:
        """Race jobs that can be repeated. Each makes `n_calls`, and the time is that of one."""
        turns = {name: lambda job=job: self.quickest(job) / n_calls for name, job in jobs.items()}
        return Result(work, case, self.race(turns))
