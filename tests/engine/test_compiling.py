"""The disk cache: used when it is sound, and never when it is stale, damaged or absent."""

import os
import shutil
from pathlib import Path

import pytest

import ensembles
from tests.processes import finish, output_of, start

pytestmark = pytest.mark.slow

# A small kernel whose callee is in another file. It prints its result and how often it compiled.
PROBE = """
import numpy as np
from ensembles.engine.kernels.columns import digest_table
print(digest_table(np.arange(9, dtype=np.uint64))[0], sum(digest_table.stats.cache_misses.values()))
"""
ON_KERNELS = {"ENSEMBLES_ENGINE": "numba"}
FIT = """
import numpy as np, ensembles
from numba.core import event
rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4)).round(3)
X[:, 0], X[:, 1] = X[:, 0].round(), np.where(X[:, 2] > 1, np.nan, X[:, 1])
y = X[:, 0] + X[:, 3] + rng.normal(size=300)
with event.install_recorder("numba:compile") as compiles:
    for model, target, weights in [
        (ensembles.RandomForestClassifier(2), y > 0, None),
        (ensembles.DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=9), y.round(), y**2),
        (ensembles.ExtraTreesRegressor(1, min_samples_leaf=4), y, y**2),
        (ensembles.RandomForestRegressor(1, max_depth=4), y, None),
        (ensembles.ClassSwitchingClassifier(1), y > 0, None),
    ]:
        model.set_params(random_state=0).fit(X, target, weights)
        print(model.fingerprint(), repr(model.score(X, target)))
print(len(compiles.buffer))
"""


def test_the_cache_is_shared_mended_and_renewed(install):
    first, second = map(finish, [start(PROBE, install), start(PROBE, install)])  # both at once
    value = first[0]
    assert second[0] == value and "1" in (first[1], second[1])
    assert finish(start(PROBE, install)) == [value, "0"]

    (file,) = install.rglob("*.kernel")
    sound = file.read_bytes()
    for damaged in sound[:20], sound[:2000] + bytes(500) + sound[2500:]:
        file.write_bytes(damaged)
        assert finish(start(PROBE, install)) == [value, "1"]

    callee = install / "ensembles/engine/kernels/random.py"
    times = callee.stat().st_atime, callee.stat().st_mtime
    callee.write_text(callee.read_text().replace("U(31)", "U(3) " + " "))
    os.utime(callee, times)
    upgraded, compiled = finish(start(PROBE, install))
    assert upgraded != value and compiled == "1"
    assert not file.exists()


def test_no_writable_folder(install):
    # Files where the folders would be: unlike permissions, that stops root as well.
    (install / "ensembles/engine/kernels/__pycache__").touch()
    (home := install / "home").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(home))
    assert finish(start(PROBE, install, **nowhere))[1] == "1"
    assert not list(install.rglob("*.kernel"))


def test_kernels_are_read_from_a_folder_that_cannot_be_written(install):
    assert finish(start(PROBE, install))[1] == "1"
    refusing = "import os\ndef refuse(*_, **__): raise PermissionError\nos.makedirs = refuse\n"
    assert finish(start(refusing + PROBE, install))[1] == "0"


@pytest.mark.parametrize("imported", ["engine", "engine.kernels.random"])
def test_an_edit_after_the_import_never_leaves_the_wrong_code_on_disk(install, imported):
    source = install / "ensembles/engine/kernels/random.py"
    before = source.read_text()
    after = before.replace("U(31)", "U(3)")
    edit = f"import ensembles.{imported}\nopen({str(source)!r}, 'w').write({after!r})\n"
    finish(start(edit + PROBE, install))
    assert not list(install.rglob("*.kernel"))


def test_a_package_in_a_zip_compiles_once(install):
    archive = shutil.make_archive(str(install / "packed"), "zip", install, "ensembles")
    shutil.rmtree(install / "ensembles")
    runs = [finish(start(PROBE, install, PYTHONPATH=archive))[1] for _ in range(2)]
    assert runs == ["1", "0"]


def test_compiling_is_announced_in_one_line(install):
    script = PROBE + "digest_table(np.arange(9, dtype=np.uint64)[::2])"
    first, second = (output_of(start(script, install))[1] for _ in range(2))
    assert "compiling" in first and first.count("\n") == 1 and second == ""


def test_a_second_process_compiles_nothing_and_the_interpreter_agrees():
    root = Path(ensembles.__file__).parents[1]
    interpreter = start(FIT, root, NUMBA_DISABLE_JIT="1", **ON_KERNELS)
    *first, _ = finish(start(FIT, root, **ON_KERNELS))
    assert finish(start(FIT, root, **ON_KERNELS)) == [*first, "0"]
    assert finish(interpreter)[:-1] == first
