"""Pickles give back the same estimator, carry what is not ours, and refuse an unsafe state."""

import copy
import json
import pickle
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

import ensembles as e
from ensembles.estimators import saving
from ensembles.forest.forest import BY_ENTRY, BY_NODE
from ensembles.io.model_file import state
from ensembles.randomizers import Rows
from tests.io.models import CLASSES, RECIPES, X, assert_alike, contents, fitted


def again(estimator):
    return pickle.loads(pickle.dumps(estimator))


@pytest.mark.parametrize("name", RECIPES)
def test_pickles_and_deep_copies_are_identical(name):
    for duplicate in again, copy.deepcopy:
        assert_alike(duplicate(fitted(name)), fitted(name), RECIPES[name][1])


def test_a_pickle_names_no_class_but_the_estimator_and_shares_the_state_of_a_file():
    forest = fitted("by hand")
    assert pickle.dumps(forest, 2).count(b"ensembles.") == 1
    description = forest.__getstate__()["_ensembles_state"]["description"]
    assert json.loads(json.dumps(description)) == state.stored(forest, saving.CATALOGUE).description


def test_restored_arrays_suit_the_compiled_kernels():
    members = again(fitted("rotation"))._model.members
    arrays = [getattr(members.forest, name) for name in ("starts", *BY_NODE, *BY_ENTRY)]
    rotation = members.rotations.by_member[3]
    for array in *arrays, rotation.sources, rotation.targets, rotation.values:
        assert not array.flags.writeable and array.flags.aligned and array.flags.c_contiguous


@pytest.mark.parametrize(
    "value",
    [-1, "nonsense", np.nan, np.array([1.0, 4.0]), np.empty((0, 2)), {1: [()]}, {2}, 1j, len],
    ids=repr,
)
def test_invalid_parameters_are_carried(value):
    for forest in e.BaggingRegressor(), copy.copy(fitted("strata")):
        forest.set_params(**dict.fromkeys(forest.get_params(deep=False), value))
        assert contents(again(forest)) == contents(forest)


def test_a_parameter_that_contains_itself_is_carried():
    loop = []
    loop += [loop, loop]
    carried = again(e.RandomForestClassifier(class_weight=loop)).class_weight
    assert carried[1] is carried


@dataclass
class EveryOther:
    source: str = "rows"

    def draw(self, stream, data):
        return np.arange(stream.integers(2), data.n_rows, 2)


class Named(e.RandomForestClassifier):
    __slots__ = ("slot",)

    def __init__(self, name, n_estimators=3):
        super().__init__(n_estimators)
        self.name = name


def test_a_subclass_keeps_its_attributes():
    forest = Named("oak").fit(X, CLASSES)
    forest.slot, forest.itself, forest.arrays = 5, forest, "a name that the state uses too"
    twin = again(forest)
    assert (type(twin), twin.name, twin.slot, twin.arrays) == (Named, "oak", 5, forest.arrays)
    assert twin.itself is twin
    assert twin.fingerprint() == forest.fingerprint()


class DropsItsLog(e.DecisionTreeClassifier):
    def __getstate__(self):
        return {name: value for name, value in super().__getstate__().items() if name != "log"}


class CopiesItsDict(e.DecisionTreeClassifier):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "log"}


@pytest.mark.parametrize("kind", [DropsItsLog, CopiesItsDict])
def test_a_subclass_may_edit_the_state(kind):
    tree = kind().fit(X, CLASSES)
    tree.log = lambda: "no pickle can hold this"
    assert again(tree).score(X, CLASSES) == 1
    assert not hasattr(again(tree), "log")


@given(
    st.sampled_from(["forest", "hard votes", "rotation", "regression", "best first"]),
    st.integers(0, 2**32),
)
def test_no_check_refuses_a_model_of_extreme_data(name, seed):
    rng, estimator = np.random.default_rng(seed), copy.copy(RECIPES[name][0])
    table = rng.choice([0, 1, -1, 5e-324, 1e-300, 1.7e308, -1.7e308, np.nan], (30, 3))
    y = rng.choice(
        [0, 1, 1e150, -1e150, 1 + type(estimator).__name__.endswith("Regressor") * 1e-15], 30
    )
    weights = 10 ** rng.uniform(*np.sort(rng.choice([-320, -25, 0, 289], 2)), 30)
    weights[1:] *= rng.random(29) < rng.random()
    estimator.set_params(n_estimators=3, oob_score=False, random_state=seed).fit(table, y, weights)
    assert_alike(again(estimator), estimator, table)


def test_foreign_learners_and_randomizers_are_carried_and_grow_on():
    def make(size):
        randomizers = [EveryOther(), e.randomizers.Rotate()]
        return e.EnsembleClassifier(KNeighborsClassifier(), randomizers, size, random_state=0)

    twin = again(make(2).fit(X, CLASSES)).set_params(warm_start=True, n_estimators=4)
    whole = make(4).fit(X, CLASSES)
    assert np.array_equal(twin.fit(X, CLASSES).predict_proba(X), whole.predict_proba(X))


def test_foreign_categories_are_carried():
    frame = pd.DataFrame({"band": pd.cut(X[:, 2], 4)})
    tree = e.DecisionTreeClassifier().fit(frame, CLASSES)
    assert_alike(again(tree), tree, frame)


def test_a_generator_stays_shared():
    shared = np.random.RandomState(0)
    one, other = again([e.ExtraTreeRegressor(random_state=shared) for _ in range(2)])
    assert one.random_state is other.random_state


def test_many_members_store_their_shared_draws_once():
    theta = e.Theta(0).replace(0, rows=np.arange(90))
    forest = e.EnsembleClassifier(None, [Rows()], 50, theta=theta[:50], random_state=1)
    arrays = state.stored(forest.fit(X, CLASSES), saving.CATALOGUE).arrays
    assert [name for name in arrays if "hand" in name] == ["hand_rows", "hand_rows_2"]


def unpickled(name, change):
    """The estimator from a state that `change(description, arrays)` has altered."""
    pickled = copy.deepcopy(fitted(name).__getstate__())
    change(pickled["_ensembles_state"]["description"], pickled["_ensembles_state"]["arrays"])
    estimator = object.__new__(type(fitted(name)))
    try:
        estimator.__setstate__(pickled)
    except ValueError:
        assert not vars(estimator)
        raise
    return estimator


def setting(array, index, value):
    def change(_, arrays):
        arrays[array] = arrays[array].astype(np.result_type(arrays[array], np.array(value)))
        arrays[array].flat[index] = value

    return change


def replacing(array, function):
    return lambda _, arrays: arrays.update({array: function(arrays[array])})


def declaring(**values):
    return lambda description, _: description["model"].update(values)


def _generator_past_its_end(description, arrays):
    other = state.stored(
        e.ExtraTreeClassifier(random_state=np.random.RandomState(0)), saving.CATALOGUE
    )
    text = json.dumps(other.description["parameters"]).replace('["pos", 624]', '["pos", 99999]')
    description["parameters"] = json.loads(text)
    arrays.update(other.arrays)


DAMAGE = [
    ("forest", setting("split_feature", 0, 5), "split_feature names"),
    ("forest", setting("split_feature", 0, -1), "split_feature has a value"),
    ("forest", setting("split_feature", 0, 0.5), "wrong type"),
    ("forest", setting("split_threshold", 0, np.nan), "threshold is not a number"),
    ("forest", setting("split_threshold", 0, np.inf), "threshold is infinite"),
    ("forest", setting("split_missing_right", 0, 2), "split_missing_right has a value"),
    ("forest", setting("node_step", 2, -2), "node_step has a value"),
    ("forest", setting("node_step", 2, 2**32 - 2), "node_step has a value"),
    ("forest", setting("node_step", 0, 200), "outside its tree"),
    ("forest", setting("node_step", -1, 1), "outside its tree"),
    ("forest", setting("node_step", 0, 2), "no parent, or several"),
    ("forest", setting("node_step", 0, 0), "no parent, or several"),
    ("forest", setting("tree_size", 0, 1), "do not add up"),
    ("forest", setting("node_count", 0, 0), "node_count has a value"),
    ("forest", setting("node_impurity", 0, -1.0), "node_impurity has a value"),
    ("forest", setting("entry_class", 0, 3), "entry_class has a value"),
    ("forest", setting("leaf_size", 0, 0), "leaf_size has a value"),
    ("forest", setting("leaf_size", 0, 2), "wrong shape"),
    ("forest", setting("entry_value", 0, 0.5), "do not add up to 1"),
    ("forest", replacing("classes", lambda a: a[::-1]), "not sorted"),
    ("forest", replacing("classes", lambda a: a[:2]), "entry_class has a value"),
    ("forest", replacing("classes", lambda a: np.full(3, -1, "i4").view("U1")), "not text"),
    ("forest", replacing("oob_value", lambda a: a[1:]), "wrong shape"),
    ("forest", replacing("node_step", lambda a: a.astype(object)), "no plain array"),
    ("forest", lambda _, arrays: arrays.pop("node_count"), "absent"),
    ("forest", lambda _, arrays: arrays.update(extra=np.ones(1)), "unused"),
    ("forest", lambda description, _: description.update(version=99), "newer.*upgrade"),
    ("forest", declaring(n_features=2), "split_feature names"),
    ("forest", declaring(n_features=2**32 + 5), "n_features"),
    ("forest", declaring(n_outputs=2), "do not match the outputs"),
    ("forest", declaring(feature_names=["a"]), "names"),
    ("forest", declaring(member_step=-1), "no θ"),
    ("forest", declaring(tree_parameters={"criterion": "squared_error"}), "criterion"),
    ("forest", declaring(randomizers=[{"randomizer": ["Data", {}]}]), "malformed"),
    ("listed theta", declaring(first_member=1), "no θ"),
    ("mixed leaves", replacing("entry_class", np.zeros_like), "out of order"),
    ("mixed leaves", setting("node_weight", 0, np.inf), "node_weight has a value"),
    ("two labels", setting("entry_class", 0, 4), "out of order"),
    ("regression", setting("entry_value", 0, np.nan), "entry_value has a value"),
    ("regression", declaring(n_outputs=2**31 - 1), "wrong shape"),
    ("categories", declaring(categories=[[3, ["a"]]]), "column with categories"),
    (
        "best first",
        replacing("split_threshold", lambda a: np.full(len(a), -9.0)),
        "negative threshold",
    ),
    ("rotation", setting("rotation_row", -1, 5), "rotation_row has a value"),
    ("rotation", setting("rotation_column", -1, 5), "rotation_column has a value"),
    ("rotation", setting("rotation_row", 0, 4), "out of order"),
    ("rotation", setting("rotation_value", 0, 1e200), "rotation_value has a value"),
    ("rotation", setting("scaling_spread", 0, 0), "scaling_spread has a value"),
    ("rotation", declaring(n_features=6), "wrong shape"),
    ("bagged forests", setting("columns", 0, 5), "column is out of range"),
    ("tree", _generator_past_its_end, "generator's position"),
]


@pytest.mark.parametrize(("name", "change", "message"), DAMAGE, ids=[case[2] for case in DAMAGE])
def test_an_unsafe_state_is_refused(name, change, message):
    with pytest.raises(ValueError, match=f"cannot unpickle.*{message}"):
        unpickled(name, change)


@pytest.mark.parametrize("kind", [e.RandomForestRegressor, e.DecisionTreeClassifier])
def test_members_of_another_kind_are_refused(kind):
    with pytest.raises(ValueError, match="not those of a"):
        kind().__setstate__(fitted("forest").__getstate__())


def places(plain):
    """Every (container, key) in nested JSON."""
    for key in range(len(plain)) if isinstance(plain, list) else plain:
        yield plain, key
        if isinstance(plain[key], list | dict):
            yield from places(plain[key])


ODD = [None, True, -1, 0, 1, 2, 7, 2**64, 0.5, "", "classes", [], [[]], {}, {"tuple": []}]
ODD += [{"theta": 0}, {"array": "classes"}, {"float": "nan"}, {"foreign": 0}]
FUZZED = ["mixed leaves", "categories", "best first", "by hand", "two labels", "bagged forests"]


@settings(max_examples=400)
@given(st.sampled_from(FUZZED), st.integers(0, 2**32))
def test_random_damage_gives_our_error_or_a_model_that_works(name, seed):
    rng = np.random.default_rng(seed)

    def pick(items):
        return items[rng.integers(len(items))]

    def change(description, arrays):
        key = pick([key for key, array in arrays.items() if array.dtype.kind in "uf"])
        if (way := rng.integers(4)) == 0:
            setting(key, rng.integers(arrays[key].size), pick([0, 1, 2, 3, 200]))(None, arrays)
        elif way == 1:
            arrays[key] = pick([rng.permutation, np.unique, np.atleast_2d, np.negative])(
                arrays[key]
            )
        else:
            container, key = pick(list(places(description)))
            container[key] = pick(ODD)

    try:
        estimator = unpickled(name, change)
    except ValueError as error:
        assert "cannot unpickle" in str(error)
        return
    # Parameters are carried unchecked, and a model may now be one of other data.
    estimator.set_params(**fitted(name).get_params(deep=False))
    with warnings.catch_warnings(action="error"):
        try:
            assert len(estimator.predict(RECIPES[name][1])) == len(X)
        except ValueError as error:
            assert any(words in str(error) for words in ("feature", "column", "label"))
        assert again(estimator)._model.size == len(fitted(name))
