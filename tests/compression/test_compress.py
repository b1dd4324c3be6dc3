"""A compressed model keeps its budget, beats plain forests, and claims no statistics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
import stats
from benchmarks.cortex_m0 import Chip, build
from ensembles.compression import building
from ensembles.compression.building import Design
from ensembles.compression.ranking import ranked
from ensembles.data.targets import Targets
from ensembles.exports import write_export
from ensembles.exports.source import c_type
from tests.exports.programs import answers_of, needs

RANDOM = np.random.default_rng(0)
ALL = RANDOM.integers(100, size=(4500, 6)).astype(float)
SUM = ALL[:, :4].sum(axis=1) + RANDOM.normal(0, 5, 4500)
X, NEW = ALL[:2500], ALL[2500:]
TARGETS = {"Classifier": np.digitize(SUM, [170, 230]), "Regressor": SUM}


@pytest.fixture(scope="module", params=TARGETS)
def task(request):
    y = TARGETS[request.param]
    forest = getattr(en, f"RandomForest{request.param}")(random_state=0)
    return en.compress(forest, X, y[:2500], 1000, verbose=False), y


def error(model, y):
    gaps = model.predict(NEW) - y[2500:]
    return np.mean(gaps**2 if y.dtype == float else gaps != 0)


@pytest.mark.slow
def test_it_beats_plain_forests_and_tells_its_error(task):
    model, y = task
    assert en.export_size(model) == model.compression_.n_bytes <= 1000
    assert model.compression_.error == pytest.approx(error(model, y), rel=0.25)
    options = {} if y.dtype == float else {"voting": "hard"}
    for n_leaves in 8, 32, 128:
        forest = type(model)(40, max_leaf_nodes=n_leaves, random_state=0, **options)
        forest.fit(X, y[:2500])
        size = max((n for n in range(1, 41) if en.export_size(forest[:n]) <= 1000), default=1)
        assert error(model, y) < 0.95 * error(forest[:size], y)


@pytest.mark.slow
def test_it_is_seeded_and_prints_what_it_tried(capsys):
    y = TARGETS["Classifier"][:60]
    first, again = (en.compress(en.DecisionTreeClassifier(), X[:60], y, 300) for _ in range(2))
    assert first.fingerprint() == again.fingerprint()
    out, err = capsys.readouterr()
    assert "of 300 bytes" in out and "plain" in out and "compress:" in err


@pytest.mark.parametrize(
    ("ending", "input"),
    [
        (".py", "float64"),
        (".onnx", "float64"),
        pytest.param(".mjs", "float64", marks=needs("node")),
        pytest.param(".h", "float32", marks=needs("gcc")),
        pytest.param(".h", "int16", marks=needs("gcc")),
    ],
)
def test_files_and_exports_give_its_very_answers(task, ending, input, tmp_path):
    model, path = task[0], tmp_path / f"m{ending}"
    en.save(pickle.loads(pickle.dumps(model)), tmp_path / "m.npz")
    exported = write_export(en.load(tmp_path / "m.npz"), path, input=input)
    answers = answers_of(exported, NEW)
    assert_array_equal(answers[:, 0], model.predict(NEW))
    if hasattr(model, "classes_"):
        assert_array_equal(answers[:, 1:], model.predict_proba(NEW))
        assert_allclose(answers[:, 1:].sum(axis=1), 1)
    assert exported.max_error == 0 and b"ifficult" not in path.read_bytes()


def test_statistics_are_refused_with_the_reason(task):
    model, y = task
    asks = [
        lambda: model.oob_score_,
        lambda: model.bag_counts,
        lambda: model[:2],
        lambda: model.theta_,
    ]
    asks += [lambda: model[0].explain(X, y[:2500]), lambda: en.concatenate([model, model])]
    if hasattr(model, "classes_"):
        rule = stats.stopping_rule(len(model), 3)
        asks += [
            lambda: model.votes(X),
            lambda: model.predict_early(X, rule),
            lambda: model.oob_votes(X),
        ]
    else:
        asks += [lambda: model.predictions(X), lambda: model.oob_predictions(X)]
    for ask in asks:
        with pytest.raises(ValueError, match="not independent"):
            ask()


def test_what_cannot_be_done_is_refused():
    forest, y = en.RandomForestClassifier(), TARGETS["Classifier"][:50]
    with pytest.raises(ValueError, match=r"the least that would do is \d+") as refusal:
        en.compress(forest, X[:50], y, 100)
    least = int(str(refusal.value).split()[-1])
    assert en.export_size(en.compress(forest, X[:50], y, least)) == least
    with pytest.raises(ValueError, match="which is no int16"):
        en.compress(forest, X[:50] / 7, y)
    with pytest.raises(ValueError, match="missing=True"):
        en.compress(forest, np.where(X[:50] > 90, np.nan, X[:50]), y)


def test_a_lone_tree_costs_what_a_forest_of_one_does():
    y, limits = TARGETS["Classifier"][:2500], {"max_leaf_nodes": 200, "random_state": 0}
    tree = en.DecisionTreeClassifier(**limits).fit(X, y)
    forest = en.RandomForestClassifier(
        1, bootstrap=False, max_features=None, voting="hard", **limits
    )
    assert en.export_size(tree) == en.export_size(forest.fit(X, y))


def kinds_of_model():
    y, table = TARGETS["Classifier"][:400], {"a": X[:400, 0], "b": X[:400, 1]}
    sets = table | {"town": np.array(list("abcdefg"))[X[:400, 2].astype(int) % 7]}
    small = {"n_estimators": 5, "max_leaf_nodes": 30, "random_state": 0}
    yield en.DecisionTreeClassifier(max_leaf_nodes=30).fit(table, y)
    for rows in table, sets:
        yield en.RandomForestClassifier(voting="hard", **small).fit(rows, y)
        yield en.RandomForestClassifier(**small).fit(rows, y)
        yield en.RandomForestRegressor(**small).fit(rows, SUM[:400])
    yield en.RandomForestClassifier(calibrate=True, costs={0: 2}, **small).fit(sets, y)
    yield en.IsolationForest(5, random_state=0).fit(table)
    yield en.RotationForestClassifier(**small).fit(table, y)


@pytest.mark.slow
@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize(
    ("input", "missing"), [("int16", False), ("int32", True), ("float32", True), ("float64", True)]
)
def test_the_size_bounds_the_linked_flash(task, input, missing, tmp_path):
    for model in task[0], *kinds_of_model():
        if isinstance(model, en.RotationForestClassifier) and "int" in input:
            continue
        en.export(model, tmp_path / "model.h", input=input, missing=missing)
        is_sum = not hasattr(model, "classes_") and not hasattr(model, "offset_")
        define = "#define MODEL_MISSING -1\n" * (missing and "int" in input)
        out, call = ("model_sum_", "model_predict_sum") if is_sum else ("int", "model_predict")
        run = f"void run(const {c_type(np.dtype(input))} *x, {out} *out) {{ *out = {call}(x); }}"
        flash = build(tmp_path, f'{define}#include "model.h"\n{run}')
        size = en.export_size(model, input, missing)
        assert len(flash) <= size <= 2 * len(flash) + 300
        if model is task[0] and not is_sum:
            assert_array_equal(
                Chip(flash).run(NEW[:50].astype(input))[:, 0], model.predict(NEW[:50])
            )


def test_rounding_a_row_to_float32_changes_no_answer():
    # The thresholds between these tenths are the other tenths, which float32 rounds up or down.
    tenths = np.arange(400) / 10
    known, y = np.tile(tenths[::2], 3)[:, None], np.tile(np.arange(200) // 3 % 2, 3)
    model = en.compress(en.RandomForestClassifier(), known, y, 3000, "float32", verbose=False)
    rows = tenths[:, None]
    assert_array_equal(model.predict(rows), model.predict(rows.astype(np.float32)))
    assert model.score(known, y) > 0.9


PLANE = X[:400, 0] + X[:400, 1] / 2


@pytest.fixture
def few_designs(monkeypatch):
    monkeypatch.setattr(building, "_LEAVES", (16,))
    monkeypatch.setattr(building, "_POOL_SIZES", (10, 20))


@pytest.mark.parametrize(("wild", "weight"), [(99_999, 1), (-1e12, 1), (1e100, 0)])
def test_one_wild_target_does_not_flatten_it(wild, weight, few_designs):
    y, weights = np.r_[wild, PLANE[1:]], np.r_[weight, np.ones(399)]
    model = en.compress(en.RandomForestRegressor(), X[:400, :2], y, 600, sample_weight=weights)
    misses = abs(model.predict(NEW[:, :2]) - (NEW[:, 0] + NEW[:, 1] / 2))
    assert np.median(misses) < 5  # the targets' mean misses by 25
    assert np.isfinite(model.compression_.error)


@needs("gcc")
def test_a_header_gives_its_very_answers_over_many_orders_of_magnitude(few_designs, tmp_path):
    y = np.where(X[:400, 1] > 90, 1e9, PLANE)
    model = en.compress(en.RandomForestRegressor(), X[:400, :2], y, 700)
    rows = NEW[NEW[:, 1] < 85, :2]
    assert np.median(abs(model.predict(rows) - (rows[:, 0] + rows[:, 1] / 2))) < 5
    exported = write_export(model, tmp_path / "m.h", input="int16", missing=False)
    assert_array_equal(answers_of(exported, NEW[:, :2])[:, 0], model.predict(NEW[:, :2]))
    assert exported.max_error == 0 and en.export_size(model) <= 700


@pytest.mark.parametrize("shift", [0, 0.3])
def test_it_predicts_within_the_range_of_the_targets(shift, few_designs):
    y = np.random.default_rng(0).poisson(np.exp(X[:300, 0] / 12 - 5)) + shift
    predicted = en.compress(en.RandomForestRegressor(), X[:300], y, 600).predict(NEW)
    assert y.min() <= predicted.min() < predicted.max() <= y.max()


def test_a_constant_target_is_predicted(few_designs):
    model = en.compress(en.RandomForestRegressor(), X[:20], np.full(20, 0.1), 400)
    assert_allclose(model.predict(NEW), 0.1)


def test_the_groups_that_choose_a_design_do_not_judge_it():
    """Each design errs on half of the groups, by a coin. So the mean's standard error is 0.008."""
    random, groups, y = np.random.default_rng(0), np.arange(200) // 10, np.zeros(200)
    targets = Targets.learn(y, 200, False)[0]

    def expected_error(units):
        answers = {Design(k, None): random.integers(2, size=(20, 1))[groups] for k in range(30)}
        return ranked(answers, y, np.ones(200), units, targets)[2]

    assert np.mean([expected_error(groups) for _ in range(200)]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([expected_error(np.arange(200)) for _ in range(20)]) < 0.4
