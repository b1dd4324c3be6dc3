"""What the formats from version 3 on stored. If one of these fails, mend the code, not the pin."""

import gzip
import json
import pickle
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ensembles as en
from ensembles.cli import main
from ensembles.exports import write_export
from tests.exports.programs import TARGETS
from tests.release import format_2_cases, later_cases
from tests.release.test_pins import includes

FOLDERS = sorted(Path(__file__).parent.glob("format_[3-9]"))
each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


@cache
def pickles(folder):
    return pickle.loads(gzip.decompress((folder / "pickles.gz").read_bytes()))


@each_format
def test_models_answer_as_they_did(folder, engine, tmp_path):
    known = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
    assert len(known) >= 12
    for name, (kind, answers) in known.items():
        for model in en.load(folder / f"{name}.npz"), pickle.loads(pickles(folder)[name]):
            en.save(model, tmp_path / "again.npz")
            for one in model, en.load(tmp_path / "again.npz"), pickle.loads(pickle.dumps(model)):
                assert includes(later_cases.answers(one, kind), answers), name


@each_format
def test_records_open_whole(folder):
    def opened(name):
        return pickle.loads(pickle.dumps(pickle.loads(pickles(folder)[name])))

    X = format_2_cases.table("numbers")
    assert opened("compressed_classes").compression_.max_bytes == 2600
    assert (opened("record tree_").apply(X) == opened("imported")[1].apply(X)).all()
    assert (opened("record draws").rows == opened("groups").estimators_samples_[1]).all()
    assert opened("record table").n_rows == len(opened("record table").columns["day"]) == 90
    assert opened("imported").oob_votes(X).codes.shape == (5, 90)
    kinds = [en.describe(opened(name)).provenance for name in ("imported", "joined", "hard")]
    assert kinds == ["imported", "joined", "grown"]


@each_format
@pytest.mark.parametrize("name", ["sweep", "study"])
def test_an_interrupted_store_resumes(folder, name, tmp_path):
    lines = (folder / f"{name}.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "store").write_text("".join(lines[:4]))
    shutil.copy(folder / f"{name}.jsonl", tmp_path / "whole")
    expected = pickle.loads(pickles(folder)[f"record {name}"]).values["error"]
    for store in "store", "store", "whole":
        assert np.array_equal(
            getattr(later_cases, name)(tmp_path / store).values["error"], expected
        )


@each_format
@pytest.mark.parametrize("name", later_cases.SHELL_FITS)
def test_the_shell_s_old_answers_are_the_model_s(folder, name, tmp_path):
    pd = pytest.importorskip("pandas")
    path, table, then = folder / f"shell_{name}.npz", folder / "table.csv", f"shell_{name}.csv"
    old = pd.read_csv(folder / then, dtype=str, keep_default_na=False)
    flags = ["--interval", "0.8"] if {"classes", "low"} & set(old) else []
    en.save(model := pickle.loads(pickle.dumps(en.load(path))), tmp_path / "again.npz")
    for file in path, tmp_path / "again.npz":
        assert main(["predict", str(file), str(table), "--out", str(tmp_path / then), *flags]) == 0
        assert (tmp_path / then).read_text("utf-8") == (folder / then).read_text("utf-8")

    X = pd.read_csv(table, sep=";")
    assert [str(one).lower() for one in model.predict(X)] == old.prediction.str.lower().tolist()
    if "low" in old:
        assert_allclose(model.predict_interval(X, 0.8).high, old.high.astype(float))
    else:
        assert_allclose(model.predict_proba(X), old.filter(like="probability").astype(float))


@pytest.mark.slow
@pytest.mark.parametrize("out", TARGETS)
@pytest.mark.parametrize("name", later_cases.SHELL_FITS)
def test_and_so_they_are_the_exports(name, out, tmp_path):
    pd = pytest.importorskip("pandas")
    model, X = en.load(FOLDERS[0] / f"shell_{name}.npz"), FOLDERS[0] / "table.csv"
    exported = write_export(model, tmp_path / out, confidence=0.8 if name == "amounts" else None)
    assert exported.check(pd.read_csv(X, sep=";")) == 90
