"""Release 0.1.0 (commit 1ff9b34) as it was. If one of these fails, mend the code, not the pin."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import ensembles
from tests.release import cases

FOLDER, FILES = map(Path(__file__).with_name, ("0.1.0", "format_1"))
FITS, SURFACE, FLAGS = (
    json.loads((FOLDER / f"{name}.json").read_text()) for name in ("fits", "surface", "flags")
)
PICKLES = pickle.loads(gzip.decompress((FOLDER / "pickles.gz").read_bytes()))
GRID = {name: rest for name, *rest in cases.grid()}


@pytest.mark.parametrize("name", FITS)
def test_a_seed_gives_the_released_trees_and_predictions(name, engine):
    estimator, arguments = GRID[name]
    # On numbers without weights the defaults themselves must give them.
    is_weighted = "class_weight" in name or name.endswith(("whole", "fractions"))
    if is_weighted or "categories" in name:
        estimator = cases.as_released(estimator)
    assert cases.outcome(estimator, arguments) == FITS[name]


def includes(now, then):
    """A record may have gained fields since."""
    if isinstance(then, dict):
        return all(key in now and includes(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(includes, now, then))
    return now == then


@pytest.mark.parametrize("name", PICKLES)
def test_released_pickles_open_whole(name, engine):
    stored = PICKLES[name]
    opened = pickle.loads(stored["pickle"])
    for one in opened, pickle.loads(pickle.dumps(opened)):
        assert repr(one)
        assert includes(cases.contents(one), stored["contents"])
        if "answers" in stored:
            answers = cases.answers(one, cases.table(stored["table"]))
            assert cases.digest(answers) == stored["answers"]


@pytest.mark.parametrize("name", ["categories", "rotation", "regression", "by_hand", "two_labels"])
def test_files_of_version_1_still_load(name):
    """These files are never written again: they stand for those that users have."""
    known = json.loads((FILES / "answers.json").read_text())[name]
    loaded = ensembles.load(FILES / f"{name}.npz")
    assert [type(loaded).__name__, loaded.n_estimators, loaded.theta_.to_dict()] == known["recipe"]
    assert loaded.fingerprint() == known["fingerprint"]
    assert loaded.predict(known["X"]).tolist() == known["predict"]
    assert loaded[0].draws.rows.tolist() == known["rows"]
    np.testing.assert_allclose(loaded.feature_importances_, known["importances"], rtol=1e-12)


def test_a_released_grower_still_grows_its_tree():
    root = pickle.loads(PICKLES["plain grower"]["pickle"]).grow()
    released = pickle.loads(PICKLES["plain tree"]["pickle"])
    X = cases.table("numbers")
    assert root.predict(X).tolist() == released.predict(X).tolist()


def test_released_names_take_their_released_arguments():
    surface = cases.surface()
    for name, released in SURFACE.items():
        assert name in surface
        if released is None:
            continue
        now = surface[name]
        positional = [parameter for parameter in released if "POSITIONAL" in parameter[1]]
        assert now[: len(positional)] == positional, name
        assert all(parameter in now for parameter in released), name
        added = [parameter for parameter in now if parameter not in released]
        assert all(default != "required" or "VAR" in kind for _, kind, default in added), name


def test_released_commands_take_their_released_flags():
    flags = cases.flags()
    for command, released in FLAGS.items():
        for flag, (n_values, required, choices) in released.items():
            now = flags[command][flag]
            assert now[0] == n_values and now[1] <= required and set(choices) <= set(now[2])
        added = flags[command].keys() - released.keys()
        assert not any(flags[command][flag][1] for flag in added), command
