import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from ensembles.cli import main


def _no_constant(name):
    raise AssertionError(f"{name} is not JSON")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=_no_constant)

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def refusal(self):
        """The message of a command that ended as bad input should."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self.err
        assert self.err.startswith("ensembles: error: ")
        return self.err


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder: words split at spaces, then any further arguments."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        status = main([*words.split(), *more])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(run):
    def write(name, /, header=True, **columns):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
            csv.writer(file).writerows([list(columns)] * header + list(rows))

    return write


@pytest.fixture
def data(write):
    """Writes classes.csv and numbers.csv, whose targets depend on `signal` alone."""
    random = np.random.RandomState(0)
    X = {
        "noise": random.normal(size=80).round(3),
        "signal": random.normal(size=80).round(3),
        "colour": random.choice(["red", "green", "blue"], 80),
    }
    blurred = X["signal"] + 0.3 * random.normal(size=80)
    labels = np.where(blurred > 0, "yes", "no")
    write("classes.csv", **X, label=labels)
    write("numbers.csv", **X, amount=blurred)
    return X, labels, blurred
