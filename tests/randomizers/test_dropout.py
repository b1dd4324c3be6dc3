"""Rare and new categories are "other", and members learn what to answer for it."""

import datetime
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import binom

import ensembles as en
from ensembles import experiments
from ensembles import randomizers as rz
from ensembles.compression.building import Builder, Design
from ensembles.estimators.estimator import training_for
from ensembles.exports import write_export
from tests.exports.programs import needs, needs_gcc, run_c

pytestmark = pytest.mark.filterwarnings("ignore:column .* were not seen")


def sites(n_sites=30, rows_each=8, seed=0):
    """Sites whose height tells their target, up to a part that only the site's name tells."""
    random = np.random.default_rng(seed)
    site, height = np.repeat(np.arange(n_sites), rows_each), random.normal(size=n_sites)
    X = pd.DataFrame({"site": [f"s{k}" for k in site], "height": height[site].round(2)})
    X["x"] = random.normal(size=len(X)).round(2)
    return X, (3 * height + random.normal(size=n_sites))[site] + 0.2 * random.normal(size=len(X))


def untidy():
    X, y = sites()
    X.loc[::17, "site"] = None
    X.loc[5::23, "site"] = [f"private {k}" for k in range(len(X[5::23]))]
    return X, y


def forest(n=4, **options):
    return en.RandomForestRegressor(n, **{"random_state": 0} | options)


def test_rare_and_new_share_a_code_that_is_not_the_empty_cell():
    X, y = untidy()
    model = forest().fit(X, y)
    asked = X[:4].assign(site=["s0", "private 0", "never seen", None])
    assert_array_equal(model.encode(asked)[:, 0], [0, 30, 30, np.nan])
    assert b"private" not in pickle.dumps(model)


@pytest.mark.parametrize("n_kept", [0, 12])
def test_an_empty_cell_is_learned_apart_from_rare_categories(n_kept):
    planes = [f"plane {k}" for k in [*range(n_kept), *range(60)]] + [None] * 20
    is_cancelled = [plane is None for plane in planes]
    model = en.RandomForestClassifier(10, random_state=0).fit({"plane": planes}, is_cancelled)
    assert_array_equal(model.predict_proba({"plane": [None, "new", "plane 59"]})[:, 1], [1, 0, 0])


@pytest.mark.parametrize(
    "model",
    [
        forest(categorical_features=None),
        en.IsolationForest(3),
        en.EnsembleRegressor(randomizers=[rz.Project(), rz.DropCategories()], n_estimators=2),
    ],
)
def test_codes_that_are_no_sets_for_a_target_have_no_other(model):
    X, y = sites()
    assert np.isnan(model.fit(X, y).encode(X[:1].assign(site="new"))[0, 0])


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize("kind", ["DecisionTree", "ExtraTree"])
def test_a_member_is_the_tree_of_the_table_that_it_saw(engine, kind, monkeypatch):
    monkeypatch.setenv("ENSEMBLES_ENGINE", engine)
    X, y = untidy()
    X["site"] = X.site.where(~X.site.str.startswith("private", na=False))
    tree = getattr(en, f"{kind}Regressor")(max_depth=5)
    model = en.BaggingRegressor(tree, 3, bootstrap=False, random_state=0, n_jobs=2).fit(X, y)
    for member in model:
        rows, columns = member.draws.dropped.T
        assert len(rows) and not columns.any()
        seen = X.copy()
        rows = rows[X.site.notna().to_numpy()[rows]]
        seen.loc[rows, "site"] = [f"only once {row}" for row in rows]
        alone = tree.set_params(theta=member.theta).fit(seen, y)
        assert alone.fingerprint() == member.fingerprint()


def test_the_share_of_dropped_cells_is_the_rate():
    """A right rate fails with a chance of 1e-6."""
    X, y = sites()
    model = forest(40, max_depth=1, category_dropout=0.2).fit(X, y)
    n_dropped = sum(len(member.draws.dropped) for member in model)
    low, high = binom.interval(1 - 1e-6, 40 * len(X), 0.2)
    assert low <= n_dropped <= high
    assert n_dropped > binom.interval(1 - 1e-6, 40 * len(X), 0.1)[1]


def test_the_source_is_frozen_redrawn_and_explained_like_any_other():
    X, y = sites()
    theta = en.Theta(0)
    plain, frozen, redrawn = (
        forest(2, theta=one, random_state=None).fit(X, y)
        for one in (theta, theta.freeze("dropout"), theta.redraw("dropout", seed=1))
    )
    assert_array_equal(frozen[0].draws.dropped, frozen[1].draws.dropped)
    assert not np.array_equal(plain[0].draws.dropped, plain[1].draws.dropped)
    assert not np.array_equal(plain[0].draws.dropped, redrawn[0].draws.dropped)
    assert_array_equal(plain.bag_counts(), redrawn.bag_counts())
    assert "dropout   <other> in" in str(plain[0].explain(X, y, max_depth=None))
    assert "<other>" in plain[0].to_text()
    assert "dropout" in str(experiments.variance_sources(forest(), X, y, X[:5], n_replicates=8))


def test_a_cell_is_drawn_by_its_row_id_and_column_name():
    X, y = sites()
    ids, order = np.arange(len(X)), np.random.default_rng(0).permutation(len(X))
    first = forest(1).fit(X, y, ids=ids)[0].draws.dropped
    moved = forest(1).fit(X.iloc[order, ::-1], y[order], ids=ids[order])[0].draws.dropped
    assert set(order[moved[:, 0]]) == set(first[:, 0]) and set(moved[:, 1]) == {2}


def test_dropout_lowers_the_error_on_new_categories():
    X, y = sites(80, 30)
    errors = [
        np.mean((forest(30, **options).fit(X[:1200], y[:1200]).predict(X[1200:]) - y[1200:]) ** 2)
        for options in ({}, {"category_dropout": 0}, {"categorical_features": None})
    ]
    assert errors[0] < 0.5 * errors[1] and errors[0] < 1.1 * errors[2]


def test_refitted_leaves_keep_an_answer_for_new_categories(monkeypatch):
    X, y = sites(80, 15)

    def error():
        training = training_for(forest(), X[:600], y[:600], None, None)
        builder = Builder(forest(), training, 0, 6000, "float32", False)
        model = builder.built(training, Design(8, 0.8, 0.3), is_final=False)
        return np.mean((model.means(training.schema.read(X[600:], ""))[:, 0] - y[600:]) ** 2)

    with_dropout = error()
    monkeypatch.setattr(Builder, "_to_refit_on", lambda _, __, training: training.X)
    assert with_dropout < 0.9 * error()


def test_out_of_bag_a_group_that_is_a_category_is_a_new_one():
    X, y = sites()
    model = forest(30, oob_score=True).fit(X, y, groups=X.site)
    answers = np.array([member.predict(X.assign(site="new")) for member in model])
    expected = np.average(answers, axis=0, weights=model.bag_counts() == 0)
    np.testing.assert_allclose(model.oob_prediction_, expected)


def test_only_a_wholly_new_column_is_warned_of():
    X, y = sites()
    model = forest().fit(X, y)
    with pytest.warns(UserWarning, match='20 of 20 values.* taken as "other"'):
        model.predict(X[:20].assign(site="new"))
    with warnings.catch_warnings(action="error"):
        model.predict(X[:20].assign(site=["s0"] + ["new"] * 19))
        model.predict(X[:1].assign(site="new"))


def test_cells_of_a_randomizer_are_checked():
    class Anywhere:
        source = "anywhere"

        def draw(self, stream, data):
            return rz.Draws(dropped=np.array([[0, 1]]))

    with pytest.raises(ValueError, match=r"a column among \[0\]"):
        en.EnsembleRegressor(randomizers=[Anywhere()]).fit(*sites())


def test_intervals_and_the_report_hold_on_new_categories():
    """The 150 new sites are the units, so a share of 0.9 falls under 0.78 with a chance of 1e-3."""
    X, y = sites(300, 6)
    X = X.drop(columns="height")
    model = forest(40, calibrate=True).fit(X[:900], y[:900])
    found, known = model.predict_interval(X[900:]), model.predict_interval(X[:900])
    assert np.mean((found.low <= y[900:]) & (y[900:] <= found.high)) > 0.78
    # The width that serves known categories would not do.
    assert np.mean(abs(found.prediction - y[900:]) <= np.median(known.high - known.low) / 2) < 0.6

    report = en.assess(model, X[:900], y[:900])
    error = np.sqrt(np.mean((found.prediction - y[900:]) ** 2))
    assert report.to_dict()["new_categories"]["column"] == "site"
    assert report.to_dict()["new_categories"]["rmse"] == pytest.approx(error, rel=0.2)
    assert report.to_dict()["rmse"] < error / 2 and "New category" in str(report)


def test_a_column_that_tells_nothing_costs_no_refits():
    X, _ = sites()
    y = (X.x > 0).to_numpy() * 1.0 + 0.1 * (np.arange(len(X)) % 2)
    assert en.assess(forest(10, max_depth=1).fit(X, y), X, y).new_categories is None


@pytest.mark.parametrize(
    "suffix",
    ["py", pytest.param("mjs", marks=needs("node")), pytest.param("h", marks=needs_gcc), "onnx"],
)
def test_exports_tell_new_from_empty(suffix, tmp_path):
    X, y = untidy()
    X["zone"] = pd.Categorical(np.where(X.site.isna(), np.nan, np.arange(len(X)) // 16))
    X["note"] = [None if value > 1 else f"note {row}" for row, value in enumerate(y)]
    days = [datetime.date(2020, 1, 1 + row // 16) for row in range(len(X))]
    X["day"] = pd.Categorical(days)
    model = forest(calibrate=True, max_features=2).fit(X, y)
    asked = X[:60].assign(
        site=["new", None, "s1"] * 20,
        zone=[77.0, 3.0, None, 15.0] * 15,
        day=pd.Categorical([days[0], datetime.date(1999, 1, 1)] * 30),
    )
    widths = np.ptp([(found := model.predict_interval(asked, 0.8)).low, found.high], axis=0)
    assert len(set(widths[::3].round(9))) < len(set(widths[2::3].round(9)))
    assert write_export(model, tmp_path / f"model.{suffix}", confidence=0.8).check(asked) == 60


@needs_gcc
@pytest.mark.parametrize("input", ["float64", "uint8"])
def test_a_header_looks_up_a_new_category_as_other(input, tmp_path):
    X, y = sites()
    X = X[["site"]].assign(zone=pd.Categorical(np.arange(len(X)) // 16 * 2))
    model = forest().fit(X, y)
    en.export(model, tmp_path / "m.h", input=input)
    kind = "double" if input == "float64" else "uint8_t"
    source = f"""#include <stdio.h>
        #include "m.h"
        int main(void) {{
            {kind} x[] = {{m_category(0, "new", 3), m_category(1, "99", 2)}};
            printf("%d %.17g", (int)x[0], m_predict(x));
        }}
    """
    code, answer = map(float, run_c(tmp_path, source).split())
    assert code == 30
    assert answer == pytest.approx(model.predict({"site": "new", "zone": 99})[0], abs=1e-4)


def test_a_file_keeps_the_code_and_the_draws(tmp_path):
    X, y = untidy()
    model = forest(calibrate=True).fit(X, y)
    en.save(model, tmp_path / "model.npz")
    again, asked = en.load(tmp_path / "model.npz"), X.assign(site=["new", None] * 120)
    assert_array_equal(again.predict_interval(asked).low, model.predict_interval(asked).low)
    assert_array_equal(again[1].draws.dropped, model[1].draws.dropped)
