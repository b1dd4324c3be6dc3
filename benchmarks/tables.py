"""Time and memory of the table reader, as ratios to numpy.loadtxt and to its array.

    python benchmarks/tables.py [--rows N] [--repeats R] [--cases NAME ...]

Each case writes the same table of 20 columns in another form. numpy.loadtxt cannot read most
of these, so it always gets the plain file with as many digits. Each reading runs in a fresh
process. Time is the least processor time of the repeats; memory is the growth of the peak
resident size, which needs Linux.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ensembles.io.tables import read_table

N_COLUMNS = 20
ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Form:
    number: str = "%.6f"
    labels: tuple[str, ...] = ()
    missing: str | None = None
    european: bool = False


WORDS = ("setosa", "versicolor", "virginica")
CASES = {
    "plain": Form(),
    "17-digits": Form(number="%.17g"),
    "whole-numbers": Form(number="%d"),
    "text-label": Form(labels=WORDS),
    "missing": Form(labels=WORDS, missing=""),
    "quoted-label-NA": Form(labels=tuple(f'"{word}"' for word in WORDS), missing="NA"),
    "decimal-comma": Form(european=True),
    "decimal-comma-missing": Form(labels=WORDS, missing="", european=True),
}


def write(path: Path, form: Form, n_rows: int) -> None:
    random = np.random.default_rng(0)
    n_numbers = N_COLUMNS - bool(form.labels)
    template = ",".join([form.number] * n_numbers + ["%s"] * bool(form.labels)) + "\n"
    marks = str.maketrans(",.", ";,") if form.european else {}
    with open(path, "w") as file:
        file.write(",".join(f"x{j}" for j in range(N_COLUMNS)).translate(marks) + "\n")
        for start in range(0, n_rows, ROWS_AT_ONCE):
            values = 10 * random.standard_normal((min(ROWS_AT_ONCE, n_rows - start), n_numbers))
            if form.missing is not None:
                values[random.random(values.shape) < 0.05] = np.nan
            rows = values.tolist()
            if form.labels:
                for row, label in zip(rows, random.choice(form.labels, len(rows)), strict=True):
                    row.append(label)
            text = "".join(template % tuple(row) for row in rows)
            file.write(text.replace("nan", form.missing or "").translate(marks))


def loadtxt(path: Path) -> int:
    return len(np.loadtxt(path, delimiter=",", skiprows=1))


def ours(path: Path) -> int:
    return read_table(path).n_rows


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(read, path: Path, n_rows: int) -> tuple[float, int]:
    before, start = peak_bytes(), time.process_time()
    if read(path) != n_rows:
        raise RuntimeError(f"{read.__name__} lost rows")
    return time.process_time() - start, peak_bytes() - before


def in_fresh_process(*arguments) -> tuple[float, int]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    n_rows = arguments.rows
    print(f"{'case':24}{'loadtxt s':>10}{'ours s':>8}{'time ratio':>12}{'memory / array':>16}")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.cases:
            form = CASES[name]
            plain = Path(folder, f"plain-{form.number[1:]}.csv")
            if not plain.exists():
                write(plain, Form(form.number), n_rows)
            path = plain
            if form != Form(form.number):
                path = Path(folder, "case.csv")
                write(path, form, n_rows)
            runs = [
                (*in_fresh_process(loadtxt, plain, n_rows), *in_fresh_process(ours, path, n_rows))
                for _ in range(arguments.repeats)
            ]
            peer, _, seconds, memory = np.min(runs, axis=0)
            ratios = f"{seconds / peer:12.2f}{memory / (8 * N_COLUMNS * n_rows):16.2f}"
            print(f"{name:24}{peer:10.2f}{seconds:8.2f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
