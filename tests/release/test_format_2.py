"""What commit 7594d74 stored. If one of these fails, mend the code, not the pin."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import ensembles as en
from ensembles.cli import main
from tests.release import cases
from tests.release import format_2_cases as pinned
from tests.release.test_pins import includes

FOLDER = Path(__file__).with_name("format_2")
ANSWERS = json.loads(gzip.decompress((FOLDER / "answers.json.gz").read_bytes()))
PICKLES = pickle.loads(gzip.decompress((FOLDER / "pickles.gz").read_bytes()))
MODELS = pinned.models()


def from_file(name):
    return en.load(FOLDER / f"{name.replace(' ', '_')}.npz")


def from_pickle(name):
    return pickle.loads(PICKLES[name]["pickle"])


@pytest.mark.parametrize("opened", [from_file, from_pickle])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_it_did_and_keeps_its_parameters(name, opened, engine, tmp_path):
    model = opened(name)
    en.save(model, tmp_path / "again.npz")
    for one in model, en.load(tmp_path / "again.npz"), pickle.loads(pickle.dumps(model)):
        assert includes(pinned.answers(one, MODELS[name][1]), ANSWERS[name])


@pytest.mark.parametrize("name", [name for name in PICKLES if name.startswith("record")])
def test_a_record_opens_whole(name):
    record = from_pickle(name)
    for one in record, pickle.loads(pickle.dumps(record)):
        assert repr(one)
        assert includes(cases.contents(one), PICKLES[name]["contents"])


def test_a_pickled_tree_still_sends_rows_to_their_leaves():
    for name, kind in ("tree_", "categories"), ("tree_ of dates", "dates"):
        nodes = from_pickle(f"record {name}")
        leaves = nodes.apply(pinned.table(kind))
        assert set(leaves) == set(np.flatnonzero(nodes.children_left < 0))


def test_pickled_rules_give_the_answers_that_they_gave():
    sets = from_pickle("record set_rule").apply(from_pickle("record votes for rules"))
    assert includes(cases.contents(sets), PICKLES["record sets"]["contents"])
    intervals = from_pickle("record interval_rule").apply(from_pickle("record predictions"))
    assert includes(cases.contents(intervals), PICKLES["record intervals"]["contents"])


@pytest.mark.parametrize("name", pinned.SHELL_FITS)
def test_a_model_from_the_shell_predicts_as_it_did(name, tmp_path):
    model, table, out = FOLDER / f"shell_{name}.npz", FOLDER / "table.csv", tmp_path / "out.csv"
    assert main(["predict", str(model), str(table), "--interval", "0.8", "--out", str(out)]) == 0
    then = (FOLDER / f"shell_{name}.csv").read_text("utf-8").splitlines()
    for line, old_line in zip(out.read_text("utf-8").splitlines(), then, strict=True):
        assert (line + ",").startswith(old_line + ",")  # later columns may follow


def test_an_interrupted_store_resumes(tmp_path):
    lines = (FOLDER / "sweep.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "store").write_text("".join(lines[:6]))
    shutil.copy(FOLDER / "sweep.jsonl", tmp_path / "whole")
    expected = from_pickle("record sweep").values["error"]
    for store in "store", "store", "whole":
        assert np.array_equal(pinned.sweep(tmp_path / store).values["error"], expected)


@pytest.mark.parametrize("name", MODELS)
def test_explain_replays_the_old_trees_or_says_that_they_differ(name):
    model, (estimator, kind, options) = from_pickle(name), MODELS[name]
    data = pinned.table(kind), pinned.target_of(estimator), options.get("sample_weight")
    if name == "random sets":  # which are now drawn by the names of their categories
        with pytest.raises(ValueError, match="another version grew it"):
            for tree in model:
                tree.explain(*data, max_depth=None)
        with pytest.raises(ValueError, match="another version grew it"):
            en.experiments.row_influence(model, *data[:2], data[0], 3)
    else:
        assert len(model[1].explain(*data, max_depth=None).nodes) == model[1].tree_.node_count
