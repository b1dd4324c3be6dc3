"""A loaded model is the saved one, and any other file gets our own refusal."""

import copy
import io
import os
import pickle
import tracemalloc
import zipfile
from collections import defaultdict
from datetime import date
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier as PeerForest
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

import ensembles as e
from ensembles.datasets import load_sonar
from ensembles.io.model_file import archive as model_file
from ensembles.randomizers import Columns, GroupRows, Rows
from tests.io.models import CLASSES, RECIPES, WORDS, X, assert_alike, contents, fitted


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


@pytest.fixture(scope="module")
def again(path):
    def saved_and_loaded(estimator):
        e.save(estimator, path)
        return e.load(path)

    return saved_and_loaded


@pytest.fixture(scope="module")
def good(path):
    e.save(fitted("by hand"), path)
    return path.read_bytes()


@pytest.mark.parametrize("name", RECIPES)
def test_a_loaded_model_is_identical_and_saves_to_the_same_bytes(again, path, name):
    loaded, first = again(fitted(name)), path.read_bytes()
    assert_alike(loaded, fitted(name), RECIPES[name][1])
    assert loaded.fingerprint() == fitted(name).fingerprint()
    e.save(loaded, path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", ["forest", "by hand", "listed theta", "patches", "rotation"])
def test_members_and_slices_are_saved_and_taken_alike(again, name):
    forest = fitted(name)
    loaded = again(forest)
    for part in 0, -1, slice(1, 3), slice(None, None, -2):
        assert_alike(again(forest[part]), forest[part], X)
        assert_alike(loaded[part], forest[part], X)
        assert loaded[part].theta_ == forest[part].theta_
    assert np.array_equal(again(forest[0]).draws.rows, forest[0].draws.rows)
    own = forest.estimators_[0]
    assert_alike(again(own), own, X[:, : own.n_features_in_])


def test_out_of_bag_votes_still_know_the_training_data(again):
    loaded = again(fitted("forest"))
    assert np.array_equal(loaded.oob_votes(X).codes, fitted("forest").oob_votes(X).codes)
    with pytest.raises(ValueError, match="not the data"):
        loaded.oob_votes(X[::-1])


@pytest.mark.parametrize(
    "estimator",
    [
        e.RandomForestClassifier(3, class_weight={0: np.float32(2)}, max_features=np.int8(2)),
        e.RotationForestClassifier(3, random_state=np.random.RandomState(0)),
        e.EnsembleClassifier(e.ExtraTreeClassifier(), (Rows(0.5), Columns()), 3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_loaded_model_grows_on_as_the_saved_one(again, estimator):
    grown = [
        one.set_params(warm_start=True, n_estimators=6).fit(X, CLASSES)
        for one in (again(estimator.fit(X, CLASSES)), estimator)
    ]
    assert len(grown[0]) == 6
    assert_alike(*grown, X)


def test_bags_of_groups_are_drawn_again(again):
    groups = np.arange(90) // 9
    forest = e.EnsembleClassifier(None, [GroupRows()], 2).fit(X, CLASSES, groups=groups)
    rows = again(forest)[1].draws_on(X, CLASSES, groups).rows
    assert np.array_equal(rows, forest[1].draws_on(X, CLASSES, groups).rows)


@pytest.mark.parametrize(
    "value",
    [
        *(10**30, -0.0, np.inf, np.nan, "\ud800\0é", b"\xff", Fraction(1, 3), date(2020, 2, 29)),
        *(np.uint64(2**64 - 1), np.float32(0.1), np.float16("nan"), np.True_, np.str_("a")),
        [{0: 1.5, (1, "a"): None}, {np.int16(2): (), True: {"tuple": 1}}],
        np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
        np.random.RandomState(np.random.PCG64(1)),
        *(np.random.Generator(bits(5)) for bits in (np.random.Philox, np.random.SFC64)),
        np.random.default_rng(1),
        e.Theta(2**70).freeze("mine")[3],
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_parameter_changed_after_the_fit_is_kept_with_its_type(again, value):
    tree = copy.copy(fitted("tree")).set_params(class_weight=value)
    assert contents(again(tree)) == contents(tree)


def test_any_mapping_is_saved_as_a_dict(again):
    tree = e.DecisionTreeClassifier(class_weight=defaultdict(int, {1: 3})).fit(X, CLASSES)
    assert again(tree).class_weight == {1: 3}


@pytest.mark.parametrize("kind", ["i1", "u8", "f4", ">i4", "U9", "S2", "O", "T", "M8[D]", "m8[s]"])
def test_labels_keep_their_type(again, kind):
    tree = e.DecisionTreeClassifier().fit(X, CLASSES.astype(kind))
    assert_alike(again(tree), tree, X)


def test_a_scoring_function_leaves_its_result_and_its_name(again):
    forest = e.RandomForestClassifier(40, oob_score=balanced_accuracy_score, random_state=0)
    loaded = again(again(forest.fit(X, WORDS)))
    assert loaded.oob_score_ == forest.oob_score_
    with pytest.raises(ValueError, match=r"balanced_accuracy_score.*set_params"):
        loaded.fit(X, WORDS)
    assert_alike(loaded.set_params(oob_score=balanced_accuracy_score).fit(X, WORDS), forest, X)


def test_notes_travel_with_the_model(path):
    notes, tree = {"columns": ["a", "é\0"], "target": None}, fitted("tree")
    e.save(tree, path, notes=notes)
    e.save(pickle.loads(pickle.dumps(e.load(path))), path)
    assert e.describe(e.load(path)).fit == notes and e.describe(tree).fit is None
    with pytest.raises(TypeError, match="JSON values"):
        e.save(tree, path, notes={"when": object()})


class MyRows(Rows):
    pass


class MyTree(e.DecisionTreeClassifier):
    pass


@pytest.mark.parametrize(
    ("estimator", "table", "message"),
    [
        (e.BaggingClassifier(KNeighborsClassifier()), X, "KNeighborsClassifier.*base estimator"),
        (e.BaggingClassifier(MyTree()), X, "MyTree.*base estimator"),
        (e.EnsembleClassifier(None, [MyRows()], 2), X, "MyRows.*randomizer"),
        (e.DecisionTreeClassifier(), pd.DataFrame({"a": pd.cut(X[:, 0], 3)}), "Interval.*category"),
        (MyTree(), X, "MyTree"),
        (KNeighborsClassifier(), X, "KNeighborsClassifier"),
    ],
    ids=["learner", "own learner", "randomizer", "category", "subclass", "stranger"],
)
def test_code_is_refused_and_the_old_file_stays(tmp_path, estimator, table, message):
    (tmp_path / "m").write_text("old")
    with pytest.raises(TypeError, match=f"{message}.*use pickle"):
        e.save(estimator.fit(table, CLASSES), tmp_path / "m")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_unfitted_model_and_swapped_arguments_are_refused(path):
    with pytest.raises(ValueError, match="not fitted"):
        e.save(e.RandomForestClassifier(), path)
    with pytest.raises(TypeError, match="estimator comes first"):
        e.save(path, fitted("tree"))


def test_a_file_is_at_most_a_fifth_of_the_peers_pickle(path):
    data = load_sonar()
    e.save(e.RandomForestClassifier(60, random_state=0).fit(*data), path)
    assert 5 * path.stat().st_size <= len(pickle.dumps(PeerForest(60, random_state=0).fit(*data)))


def test_the_size_follows_the_nodes_and_not_the_classes(path):
    rows = np.random.default_rng(0).random((2000, 3))
    tree = e.DecisionTreeClassifier().fit(rows, np.arange(2000) % 500)
    e.save(tree, path)
    assert path.stat().st_size < 20 * tree.tree_.node_count


def test_a_model_that_would_pass_for_a_bomb_is_not_compressed(again, path, monkeypatch):
    monkeypatch.setattr(model_file, "ALLOWANCE", 0)
    clones = e.BaggingClassifier(None, 2000, theta=e.Theta(0).freeze("rows", "ties"))
    assert_alike(again(clones.fit(X, CLASSES)), clones, X)
    with zipfile.ZipFile(path) as archive:
        assert {entry.compress_type for entry in archive.infolist()} == {zipfile.ZIP_STORED}


def archive_of(arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def arrays_of(content):
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return dict(archive)


def with_entry(content, name, entry, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as new:
        for other in set(old.namelist()) - {name}:
            new.writestr(other, old.read(other))
        new.writestr(name, entry, compression)
    return file.getvalue()


def forged(content, old, new):
    """With other text in its description, and a checksum that matches."""
    arrays = arrays_of(content)
    text = arrays["description"].tobytes()
    assert old in text
    arrays["description"] = np.frombuffer(text.replace(old, new), np.uint8)
    del arrays["checksum"]
    return archive_of(arrays | {"checksum": model_file.checksum(arrays)})


def header_of(**changes):
    file, header = io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (1,)}
    np.lib.format.write_array_header_1_0(file, header | changes)
    return file.getvalue() + bytes(8)


def test_numpy_reads_the_file_and_may_repack_it(good, path):
    path.write_bytes(archive_of(arrays_of(good)))
    assert_alike(e.load(path), fitted("by hand"), X)


def test_a_change_to_any_array_is_noticed(good, path):
    arrays = arrays_of(good)
    for name, array in arrays.items():
        content = bytearray(array.tobytes())
        content[-1] ^= 1
        changed = np.frombuffer(content, array.dtype).reshape(array.shape)
        path.write_bytes(archive_of(arrays | {name: changed}))
        with pytest.raises(ValueError, match="damaged or was altered"):
            e.load(path)


STEP = "node_step.npy"
BAD_FILES = {
    "empty": (lambda good: b"", "not a model file"),
    "pickle": (lambda good: pickle.dumps(fitted("tree")), "not a model file"),
    "other arrays": (lambda good: archive_of({"X": X}), "not a model file"),
    "truncated": (lambda good: good[:-30], "truncated"),
    "newer": (lambda good: forged(good, b'"version": 4', b'"version": 5'), "version 5.*upgrade"),
    "no version": (lambda good: forged(good, b'"version": 4', b'"version": "3"'), "version"),
    "class": (lambda good: forged(good, b"RandomForestClassifier", b"Theta"), "unknown class"),
    "parameter": (lambda good: forged(good, b'"n_jobs"', b'"predict"'), "malformed"),
    "foreign": (lambda good: forged(good, b'"soft"', b'{"foreign": 0}'), "foreign part"),
    "nested": (lambda good: forged(good, b'"soft"', b"[" * 10**5 + b"]" * 10**5), "altered"),
    "index": (lambda good: forged(good, b'"n_features": 5', b'"n_features": 1'), "wrong shape"),
    "stray": (lambda good: with_entry(good, "run.py", b""), "stray entry"),
    "objects": (lambda good: with_entry(good, STEP, header_of(descr="|O")), "no plain array"),
    "no type": (lambda good: with_entry(good, STEP, header_of(descr="<f3")), "altered"),
    "claims": (lambda good: with_entry(good, STEP, header_of(shape=(2**40,))), "size that it"),
    "bzip2": (lambda good: with_entry(good, STEP, b"", zipfile.ZIP_BZIP2), "unknown method"),
    "bomb": (lambda good: with_entry(good, STEP, bytes(2**25)), "would unpack to"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_in_little_memory(good, path, name):
    make, message = BAD_FILES[name]
    path.write_bytes(make(good))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"cannot load .*model: .*{message}"):
            e.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_only_a_regular_file_is_read(tmp_path):
    with pytest.raises(FileNotFoundError):
        e.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="folder"):
        e.load(tmp_path)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        with pytest.raises(ValueError, match="pipe"):
            e.load(tmp_path / "pipe")


@settings(max_examples=300)
@given(seed=st.integers(0, 2**32))
def test_random_damage_gives_our_error_or_the_same_model(good, path, seed):
    rng = np.random.default_rng(seed)
    at, removed, added = rng.integers(len(good)), *rng.choice([(1, 1), (4, 4), (9, 0), (10**6, 0)])
    path.write_bytes(good[:at] + rng.bytes(added) + good[at + removed :])
    try:
        loaded = e.load(path)
    except ValueError as error:
        assert str(error).startswith(f"cannot load {path}: it ")
    else:
        assert contents(loaded) == contents(fitted("by hand"))


def test_a_file_has_the_same_bytes_on_windows(tmp_path, monkeypatch):
    model = e.RandomForestClassifier(2, random_state=0).fit(*load_sonar())
    e.save(model, tmp_path / "here")
    monkeypatch.setattr(zipfile, "sys", SimpleNamespace(platform="win32"))
    assert zipfile.ZipInfo("a").create_system == 0
    e.save(model, tmp_path / "windows")
    assert (tmp_path / "windows").read_bytes() == (tmp_path / "here").read_bytes()
