"""Python in a browser, where an index has 32 bits and there is no numba and no thread.

`.ci/install-pyodide FOLDER` fetches it, and the variable PYODIDE names that folder.
"""

import json
import math
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import ensembles as en
import stats
from ensembles import experiments
from tests.exports.programs import needs
from tests.platforms import stand_ins, tour

HERE = Path(__file__).parent
PYODIDE = os.environ.get("PYODIDE", "")
needs_pyodide = pytest.mark.skipif(not PYODIDE, reason="needs Pyodide, in the folder PYODIDE")

START = """
import numpy
from tests.platforms import stand_ins
assert numpy.dtype(numpy.intp).itemsize == 4
stand_ins.install()
"""


def in_pyodide(code):
    """The lines that the code prints. Meanwhile we answer its calls of SciPy."""
    command = ["node", HERE / "pyodide.mjs", os.path.abspath(PYODIDE), START + code]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    lines = []
    with subprocess.Popen(command, encoding="utf-8", bufsize=1, **pipes) as process:
        for line in process.stdout:
            if line.startswith(stand_ins.MARK):
                process.stdin.write(stand_ins.answer_to(line))
            elif line.strip():
                lines.append(line)
    assert process.returncode == 0, "".join(lines)[-6000:]
    return lines


def is_same(here, there):
    """The two have libraries of their own for logarithms and the like."""
    if isinstance(here, list) and isinstance(there, list):
        return len(here) == len(there) and all(map(is_same, here, there))
    if isinstance(here, float) and isinstance(there, float):
        return repr(here) == repr(there) or math.isclose(here, there, rel_tol=1e-9, abs_tol=1e-12)
    return here == there


@pytest.mark.slow
@needs("node")
@needs_pyodide
def test_all_that_is_public_answers_as_it_does_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    here = tour.outcomes()
    code = "import json; from tests.platforms import tour; print(json.dumps(tour.outcomes()))"
    there = json.loads(in_pyodide(code)[-1])
    compared = [name for name in here if there[name] != ["lacks", "scipy.sparse"]]
    for name in compared:
        if name.startswith("Rotat") and here[name][0] == there[name][0] == "gave":
            there[name] = here[name]  # eigenvectors differ between machines
    differences = {
        name: f"{here[name]!s:.200} here, and {there[name]!s:.200} there"
        for name in compared
        if not is_same(here[name], there[name])
    }
    assert not differences, json.dumps(differences, indent=1)
    assert len(compared) > 0.9 * len(here) > 2000
    answered = {name.partition(": ")[2] for name in here if here[name][0] == "gave"}
    assert {"strata", "bins", "members"} <= answered
    missed = tour.functions_of(en, stats, experiments).keys() - answered
    assert not missed, "tour.py lacks an argument that these need"


@pytest.mark.slow
@needs("node")
@needs_pyodide
def test_released_seeds_files_and_pickles_give_their_pinned_answers():
    options = ["-q", "--tb=short", "--capture=sys", "--noconftest", "-p", "tests.platforms.inside"]
    options += ["-p", "no:cacheprovider", "-p", "no:faulthandler", "-m", "not slow"]
    code = f"import pytest; assert pytest.main({[*options, '/project/tests/release']}) == 0"
    assert int(re.search(r"(\d+) passed", in_pyodide(code)[-1])[1]) > 350


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32", "emscripten"])
def test_numba_is_required_wherever_it_exists(platform):
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    numba = next(one for one in map(Requirement, project["dependencies"]) if one.name == "numba")
    assert numba.marker.evaluate({"sys_platform": platform}) == (platform != "emscripten")
