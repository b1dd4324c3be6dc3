"""A store takes more methods, tables, values and splits, and names what else has changed."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold

import ensembles as en
from ensembles.experiments import read_store, study, sweep
from tests.release import format_2_cases, later_cases

RANDOM = np.random.default_rng(0)
TABLES = {name: (X := RANDOM.normal(size=(60, 3)), X[:, 0] + X[:, 1] > 0) for name in "abc"}
METHODS = {
    "forest": en.RandomForestClassifier(3),
    "guess": DummyClassifier(strategy="uniform"),
    "extra": en.ExtraTreesClassifier(3),
}
X, y = TABLES["a"]
RELEASE = Path(later_cases.__file__).parent


def some(named, *names):
    return {name: named[name] for name in names}


@pytest.fixture
def sizes(monkeypatch):
    """The size of each of our forests that is fitted."""
    sizes, fit = [], en.RandomForestClassifier.fit

    def noted(self, *arguments, **options):
        sizes.append(self.n_estimators)
        return fit(self, *arguments, **options)

    for kind in en.RandomForestClassifier, en.ExtraTreesClassifier:
        monkeypatch.setattr(kind, "fit", noted)
    return sizes


def test_a_study_runs_only_what_is_new(tmp_path, sizes):
    store, n_stored = tmp_path / "s", 0
    for methods, tables, n_splits, n_checked in [
        (["forest", "guess"], "b", 2, 0),
        (["extra", "forest", "guess"], "b", 2, 1),
        (["extra", "forest", "guess"], "abc", 2, 2),
        (["guess", "forest", "extra"], "cab", 5, 2),
    ]:
        call = some(METHODS, *methods), some(TABLES, *tables)
        sizes.clear()
        fresh = study(*call, splits=n_splits).to_dict()
        n_all = len(sizes)
        sizes.clear()
        assert study(*call, splits=n_splits, store=store).to_dict() == fresh
        assert len(sizes) == n_all - n_stored + n_checked
        assert read_store(store).to_dict() == fresh
        n_stored = n_all


def test_a_sweep_runs_only_what_is_new(tmp_path, sizes):
    store = tmp_path / "s"
    for grid, n_splits, fitted in [
        ({"n_estimators": [6], "max_depth": [3]}, 2, [6] * 4),
        ({"n_estimators": [6], "max_depth": [1, 3]}, 2, [6] + [6] * 4),
        ({"max_depth": [1, 3], "n_estimators": [2, 6]}, 2, [6] * 2 + [2] * 8),
        ({"max_depth": [1, 3], "n_estimators": [2, 9, 6]}, 2, [6] * 2 + [9] * 8),
        ({"max_depth": [1, 3], "n_estimators": [2, 9, 6]}, 3, [9] * 2 + [9] * 4),
    ]:
        call = {"estimator": METHODS["forest"], "grid": grid, "splits": n_splits, "n_replicates": 2}
        fresh = sweep(X=X, y=y, **call)
        sizes.clear()
        assert sweep(X=X, y=y, **call, store=store).to_dict() == fresh.to_dict()
        assert sizes == fitted
        assert repr(read_store(store).summary()) == repr(fresh.summary())


def test_two_values_of_one_name_stay_two_arms(tmp_path):
    def depth(most):
        class Shallow(en.PlainGrower):
            def __post_init__(self):
                self.max_depth = most
                super().__post_init__()

        return Shallow

    call = METHODS["forest"], {"grower": [depth(1), depth(4)]}, X, y
    fresh = sweep(*call, splits=3).values["error"]
    assert (fresh[0] != fresh[1]).any()
    for _ in range(2):
        assert (sweep(*call, splits=3, store=tmp_path / "s").values["error"] == fresh).all()


def differences(function, call, change, store):
    content = store.read_bytes()
    with pytest.raises(ValueError, match="another experiment") as refusal:
        function(**call | change, store=store)
    assert store.read_bytes() == content
    return str(refusal.value).partition("differs in ")[2].partition(": give")[0]


def test_the_refusal_of_a_sweep_names_only_what_differs(tmp_path):
    call = {"estimator": METHODS["forest"], "grid": {"max_depth": [1, 2]}, "X": X, "y": y}
    sweep(**(call := call | {"splits": 2}), store=tmp_path / "s")
    for change, named in [
        ({"seed": 1}, "seed"),
        ({"X": X[1:], "y": y[1:]}, "X, y"),
        ({"groups": np.arange(60) // 2}, "groups"),
        ({"sample_weight": np.arange(60)}, "sample_weight"),
        ({"splits": KFold(2)}, "splits"),
        ({"splits": "oob"}, "splits"),
        ({"splits": 1}, "splits, of which it has 2"),
        ({"n_replicates": 2}, "n_replicates"),
        ({"grid": {"max_depth": [1, 3]}}, "grid, of which it has other values too"),
        ({"grid": {"max_depth": [1, 2], "max_features": [1]}}, "the keys of grid"),
        ({"estimator": en.RandomForestClassifier(4), "splits": 3}, "the estimator's parameters"),
    ]:
        assert differences(sweep, call, change, tmp_path / "s") == named
    overridden = {"estimator": en.RandomForestClassifier(3, max_depth=9)}
    assert sweep(**call | overridden, store=tmp_path / "s").to_dict() == sweep(**call).to_dict()
    with pytest.raises(ValueError, match="is that of a sweep"):
        study(METHODS, TABLES, store=tmp_path / "s")


def test_the_refusal_of_a_study_names_only_what_differs(tmp_path):
    study(**(call := {"methods": METHODS, "tables": TABLES, "splits": 2}), store=tmp_path / "s")
    for change, named in [
        ({"seed": 1}, "seed"),
        ({"tables": TABLES | {"b": (X, TABLES["b"][1]), "d": (X, y)}}, "X of the table 'b'"),
        ({"methods": METHODS | {"extra": en.ExtraTreesClassifier(4)}}, "the method 'extra'"),
        ({"tables": some(TABLES, "a", "c")}, "the names, among which it has 'b'"),
    ]:
        assert differences(study, call, change, tmp_path / "s") == named


def test_an_addition_that_fails_leaves_the_finished_study(tmp_path):
    class Failing(DummyClassifier):
        def fit(self, X, y):
            if self.constant and np.isin(X, TABLES["c"][0]).all():
                raise RuntimeError("not on this table")
            return super().fit(X, y)

    store = tmp_path / "s"
    before = study(METHODS, TABLES, splits=2, store=store).to_dict()
    with pytest.raises(RuntimeError, match="not on this table"):
        study(METHODS | {"new": Failing(constant=1)}, TABLES, splits=2, store=store)
    assert read_store(store).to_dict() == before
    assert study(METHODS, TABLES, splits=2, store=store).to_dict() == before
    assert store.read_text().count('{"new": [') == 4  # its results stay, and so it cannot change
    call = {"methods": METHODS | {"new": Failing()}, "tables": TABLES, "splits": 2}
    assert differences(study, call, {}, store) == "the method 'new'"
    call["methods"] = METHODS | {"mended": Failing()}
    assert study(**call, store=store).to_dict() == study(**call).to_dict()


def test_stores_of_the_last_format_are_read_and_grow(tmp_path, sizes):
    for name in "sweep", "study":
        shutil.copy(RELEASE / "format_3" / f"{name}.jsonl", tmp_path / name)
    assert read_store(tmp_path / "study").to_dict() == later_cases.study(None).to_dict()
    assert read_store(tmp_path / "sweep").to_dict() == format_2_cases.sweep(None).to_dict()

    X, y = later_cases.table("numbers"), later_cases.target("two classes")
    call = {"estimator": en.RandomForestClassifier(4), "X": X, "y": y}
    call |= {"grid": {"max_depth": [1, 2, 3]}, "splits": 9}
    assert differences(sweep, call, {"seed": 1}, tmp_path / "sweep") == "seed"
    assert differences(sweep, call, {"grid": {"max_depth": [1]}}, tmp_path / "sweep") == "grid"
    sizes.clear()
    grown = sweep(**call, store=tmp_path / "sweep")
    assert len(sizes) == 3 * 9 - 2 * 8 + 2 and grown.to_dict() == sweep(**call).to_dict()

    methods = {"tree": en.DecisionTreeClassifier(max_depth=2), "guess": METHODS["guess"]}
    methods["forest"] = later_cases.forest()
    tables = {name: (X, later_cases.target(f"{name} classes")) for name in ("four", "two")}
    sizes.clear()
    grown = study(methods, tables | some(TABLES, "a"), splits=3, store=tmp_path / "study")
    assert len(sizes) == 3 * 3 - 2 * 2 + 1
    assert grown.to_dict() == study(methods, tables | some(TABLES, "a"), splits=3).to_dict()


def test_an_earlier_store_with_a_line_too_many_is_refused(tmp_path):
    content = (RELEASE / "format_3" / "sweep.jsonl").read_text() + "[[0.5]]\n"
    (tmp_path / "s").write_text(content)
    with pytest.raises(ValueError, match="more results"):
        format_2_cases.sweep(tmp_path / "s")
