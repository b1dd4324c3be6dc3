"""The second list of the test of combinations: all that takes a model.

Each use gets a draft, its fitted model and some tools. It compares an answer with an independent
one. It may raise a refusal only if it lists that refusal's words.
"""

import copy
import csv
import io
import itertools
import json
import math
import pickle
import runpy
from typing import NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sklearn.ensemble
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
import stats
from ensembles import cluster, experiments, plot
from ensembles.cli import main
from ensembles.experiments.paper import half_splits
from ensembles.exports import write_export
from tests.combinations import reference
from tests.combinations.options import N_MEMBERS, N_ROWS
from tests.combinations.reference import coded, first_output, means, members_of, plain_means, said
from tests.engines import bits_of, on_both_engines
from tests.exports.programs import answers_of, needs, run_c, run_node


class Use(NamedTuple):
    check: object
    covers: tuple
    needs: tuple  # attributes of the estimator's class
    refusals: tuple
    marks: tuple


USES = {}


def use(*covers, needs=(), refusals=(), marks=()):
    def register(check):
        USES[check.__name__] = Use(check, covers, needs, refusals, marks)
        return check

    return register


NO_BAGS = "no row is out of bag", "no row with weight is out of bag"
ROTATED = "no meaning for rotated members"
OWN_CODE = "a model file holds no code"


def close(found, expected):
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def output_of(model):
    return {"output": 0} if model.n_outputs_ > 1 else {}


def given(draft, *names):
    return {name: draft.arguments[name] for name in names if name in draft.arguments}


def classes_of(model):
    return model.classes_[0] if model.n_outputs_ > 1 else model.classes_


# Fitting and predicting.


@use("fit", "fingerprint", "compile_kernels")
def both_engines(draft, model, tools):
    in_numpy, compiled = on_both_engines(lambda: bits_of(draft.fit()))
    assert in_numpy == compiled
    for answer in on_both_engines(lambda: said(model, draft.queries)):
        close(answer, means(model, draft.queries))


@use(
    "encode",
    "categories_",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "score",
    needs=["score"],
)
def predictions(draft, model, tools):
    assert_array_equal(model.encode(draft.queries), coded(model, draft.queries))
    expected = np.column_stack([best(model, draft.X, k) for k in range(model.n_outputs_)])
    assert_array_equal(model.predict(draft.X).reshape(N_ROWS, -1), expected)
    truth = draft.y.reshape(N_ROWS, -1)
    if draft.task == "Classifier":
        close(model.score(draft.X, draft.y), (expected == truth).all(axis=1).mean())
        logarithms = first_output(model, model.predict_log_proba(draft.X))
        close(np.exp(logarithms), means(model, draft.X))
    else:
        unexplained = ((expected - truth) ** 2).mean(axis=0) / truth.var(axis=0)
        close(model.score(draft.X, draft.y), 1 - unexplained.mean())


def best(model, X, output):
    found = means(model, X, output)
    if not hasattr(model, "classes_"):
        return found[:, 0]
    if getattr(model, "costs", None):
        found = found * [model.costs.get(label, 1) for label in model.classes_]
    return (model.classes_[output] if model.n_outputs_ > 1 else model.classes_)[
        found.argmax(axis=1)
    ]


@use(needs=["predict"])
def repeated_batches(draft, model, tools):
    """Large batches, when they come again, go down the trees in another way."""
    rows = np.arange(3000) % len(draft.table)
    expected = means(model, draft.rows(slice(None)))[rows]
    tools.make_programs_at_once()
    for _ in range(2):
        close(said(model, draft.rows(rows)), expected)
    close(said(model, draft.rows([5])), expected[[5]])


@use("n_jobs", "verbose", "warm_start", "n_estimators", "random_state", "theta_", needs=["n_jobs"])
def threads_and_warm_starts(draft, model, tools):
    assert draft.fit(n_jobs=2, verbose=1, theta=model.theta_).fingerprint() == model.fingerprint()
    assert draft.fit(random_state=draft.seed).fingerprint() == model.fingerprint()
    grown = draft.fit(n_estimators=2, warm_start=True).set_params(n_estimators=N_MEMBERS)
    assert grown.fit(draft.X, draft.y, **draft.arguments).fingerprint() == model.fingerprint()


@use(
    *("votes", "vote_counts", "member_probabilities", "predict_early", "classes_", "n_classes_"),
    "Votes",
    needs=["votes"],
    refusals=["early stopping needs a model with one output"],
)
def votes(draft, model, tools):
    shares, X = reference.values(model, coded(model, draft.queries)), draft.queries
    close(model.member_probabilities(X, 0), shares)
    assert_array_equal(model.votes(X, 0).codes, shares.argmax(axis=2))
    counts = np.eye(shares.shape[2])[shares.argmax(axis=2)].sum(axis=0)
    assert_array_equal(model.vote_counts(X, 0), counts)
    rule = stats.stopping_rule(len(shares), shares.shape[2], method="certain")
    assert_array_equal(model.predict_early(X, rule)[0], model.classes_[counts.argmax(axis=1)])


@use("predictions", "member_predictions", "Predictions", needs=["predictions"])
def members_numbers(draft, model, tools):
    expected = reference.values(model, coded(model, draft.queries))[..., 0]
    close(model.predictions(draft.queries, 0).values, expected)
    close(np.atleast_3d(model.member_predictions(draft.queries))[..., 0], expected)


@use(
    "score_samples",
    "decision_function",
    "offset_",
    "max_samples_",
    "fit_predict",
    needs=["offset_"],
)
def outlier_scores(draft, model, tools):
    def typical(n):
        return 2 * (math.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n

    sizes = [len(member.draws.rows) for member in model]
    assert model.max_samples_ == max(sizes)
    scores = -(2 ** (-means(model, draft.queries)[:, 0] / np.mean(list(map(typical, sizes)))))
    close(model.score_samples(draft.queries), scores)
    close(model.decision_function(draft.queries), scores - model.offset_)
    labels = draft.unfitted().fit_predict(draft.X, **given(draft, "sample_weight"))
    assert_array_equal(labels == -1, model.score_samples(draft.X) < model.offset_)


@use("transform", "fit_transform", "get_feature_names_out", "set_output", needs=["transform"])
def leaf_codes(draft, model, tools):
    leaves = reference.leaves(model, coded(model, draft.X))
    model.set_params(sparse_output=False).set_output(transform="pandas")
    for frame in (
        model.transform(draft.X),
        model.fit_transform(draft.X, **given(draft, "sample_weight")),
    ):
        for row, own in enumerate(leaves.T):
            names = [f"randomtreesembedding_{t}_{leaf}" for t, leaf in enumerate(own)]
            assert list(frame.columns[frame.iloc[row] == 1]) == names


@use("apply", "decision_path", "tree_", "get_depth", "get_n_leaves", "feature_importances_")
def nodes(draft, model, tools):
    leaves = reference.leaves(model, coded(model, draft.queries))
    assert_array_equal(model.apply(draft.queries).reshape(len(leaves.T), -1), leaves.T)
    tree = members_of(model)[0]
    depths = tree.tree_.compute_node_depths()
    assert_array_equal(np.ravel(tree.decision_path(draft.queries).sum(axis=1)), depths[leaves[0]])
    assert (tree.get_depth(), tree.get_n_leaves()) == (depths.max() - 1, (len(depths) + 1) // 2)
    if not hasattr(model, "offset_"):
        assert (
            model.feature_importances_.sum() == 0
            or model.feature_importances_.sum() == pytest.approx(1)
        )


# Members and storage.


@use("concatenate", "diff", "estimators_", "estimators_features_", "estimator", needs=["n_jobs"])
def slices(draft, model, tools):
    table = coded(model, draft.queries)
    expected = reference.counted_values(model, table)
    close(said(model[1::2], draft.queries), expected[1::2].mean(axis=0))
    joined = en.concatenate([model[:2], model[[2]], model[3:]])
    assert joined.fingerprint() == model.fingerprint() and en.diff(joined, model).same.all()
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    for (tree, columns), values in zip(pairs, reference.values(model, table), strict=True):
        own = np.asarray(reference.dense(draft.queries), object)[:, columns]
        close(said(tree, own), values)
        named = tree.categorical_features
        for column in named if isinstance(named, list) and len(columns) < table.shape[1] else ():
            assert tree.categories_[column] is not None


@use("get_params", "set_params")
def pickles(draft, model, tools):
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert bits_of(twin) == bits_of(model) and repr(twin) == repr(model)
        close(said(twin, draft.queries), means(model, draft.queries))
        assert bits_of(twin.fit(draft.X, draft.y, **draft.arguments)) == bits_of(model)
    nodes = pickle.loads(pickle.dumps(members_of(model)[0].tree_))
    assert_array_equal(
        nodes.apply(draft.queries), reference.leaves(model, coded(model, draft.queries))[0]
    )


@use("save", "load", refusals=[OWN_CODE])
def files(draft, model, tools):
    en.save(model, tools.folder / "model.npz")
    twin = en.load(tools.folder / "model.npz")
    assert bits_of(twin) == bits_of(model)
    close(said(twin, draft.queries), means(model, draft.queries))
    assert_array_equal(reference.left_out(twin, draft), reference.left_out(model, draft))


# Exports, each in its own runtime.


def exported(model, tools, ending, **options):
    path = tools.folder / f"model{ending}"
    en.export(model, path, **output_of(model), **options)
    return path


def name_of_means(model):
    if hasattr(model, "offset_"):
        return "path_length"
    return "predict_proba" if hasattr(model, "classes_") else "predict"


@use("export", needs=["predict"])
def python_export(draft, model, tools):
    module = runpy.run_path(str(exported(model, tools, ".py")))
    answer = module[name_of_means(model)](draft.queries)
    assert_array_equal(
        module["predict"](draft.queries), first_output(model, model.predict(draft.queries))
    )
    close(answer.reshape(len(answer), -1), means(model, draft.queries))


@use(needs=["predict"])
def onnx_export(draft, model, tools):
    session = onnxruntime.InferenceSession(exported(model, tools, ".onnx").read_bytes())
    answer = session.run(None, {"X": reference.passed(model, draft.queries)})[-1]
    close(answer.reshape(len(answer), -1), means(model, draft.queries))


@use(needs=["predict"], marks=[needs("node")])
def javascript_export(draft, model, tools):
    exported(model, tools, ".mjs")
    name = {"path_length": "pathLength", "predict_proba": "predictProba"}.get(name_of_means(model))
    rows = [
        [None if pd.isna(c) else c.isoformat() if hasattr(c, "isoformat") else c for c in row]
        for row in np.asarray(reference.dense(draft.queries), object).tolist()
    ]
    script = f'result = given.map((await import("./model.mjs")).{name or "predict"});'
    close(
        np.reshape(run_node(tools.folder, script, rows), (len(rows), -1)),
        means(model, draft.queries),
    )


@use(needs=["predict"], refusals=["rotated trees cannot be exact on int32"], marks=[needs("gcc")])
def c_export(draft, model, tools):
    table, name = reference.passed(model, draft.queries), name_of_means(model)
    is_whole = draft.pick(True, False) and "price" not in draft.table
    exported(
        model,
        tools,
        ".h",
        layout=draft.pick("table", "code"),
        input="int32" if is_whole else "float64",
    )
    cells = np.nan_to_num(table, nan=-99).astype(int) if is_whole else table
    expected = means(model, draft.queries)
    call = f"model_{name}(x[i], out)" if name == "predict_proba" else f"out[0] = model_{name}(x[i])"
    source = f"""
        #include <math.h>
        #include <stdio.h>
        {"#define MODEL_MISSING -99" if is_whole else ""}
        #include "model.h"
        static const {"int32_t" if is_whole else "double"} x[][MODEL_N_FEATURES] =
            {str(cells.tolist()).replace("[", "{").replace("]", "}").replace("nan", "NAN")};
        int main(void) {{
            double out[{expected.shape[1]}];
            for (int i = 0; i < {len(table)}; i++) {{
                {call};
                for (int k = 0; k < {expected.shape[1]}; k++) printf("%.17g ", out[k]);
            }}
            printf("%.17g", (double)MODEL_MAX_ERROR);
        }}
    """
    *answers, max_error = map(float, run_c(tools.folder, source).split())
    assert_allclose(answers, expected.ravel(), rtol=0, atol=max_error + 1e-12)


# How sure, and how good.


def check_coverage(draft, model, tools):
    """Sets are the likeliest classes of some level, and intervals lie around the prediction."""
    X, twin = draft.queries, pickle.loads(pickle.dumps(model))
    if draft.task == "Classifier":
        sets, wider = model.predict_sets(X, 0.6), model.predict_sets(X, 0.8)
        assert_array_equal(sets.contains, twin.predict_sets(X, 0.6).contains)
        assert_array_equal(sets.classes, model.classes_)
        assert (sets.contains == (sets.pvalue > 0.4 + 1e-12)).all() and wider.contains.any()
        return
    found, wider = model.predict_interval(X, 0.6), model.predict_interval(X, 0.8)
    close(found.prediction, means(model, X)[:, 0])
    assert (wider.low <= found.low).all() and (found.high <= wider.high).all()
    assert_array_equal(found.low, twin.predict_interval(X, 0.6).low)
    for ending in ".py", ".onnx":
        answers = answers_of(write_export(model, tools.folder / f"m{ending}", confidence=0.6), X)
        close(answers, np.column_stack([found.prediction, found.low, found.high]))


@use("predict_interval", "predict_sets", needs=["calibrate"], refusals=["takes one output"])
def intervals_and_sets(draft, model, tools):
    check_coverage(draft, model := draft.fit(calibrate=True), tools)
    with pytest.raises(ValueError, match="calibrate=True"):
        check_coverage(draft, model[:3], tools)


@use("assess", needs=["score"], refusals=["takes one output"])
def assessment(draft, model, tools):
    report = en.assess(model, draft.X, draft.y, **given(draft, "sample_weight", "groups"))
    assert repr(report) and report._repr_html_() and json.dumps(report.to_dict(), allow_nan=False)
    has_bags = reference.left_out(model, draft).any()
    assert report.evaluation == ("out-of-bag" if has_bags else "cross-validation")
    if has_bags and hasattr(model, "oob_score"):
        score = report.scores.r2 if draft.task == "Regressor" else 1 - report.scores.error
        close(score, draft.fit(oob_score=True).oob_score_)


@use("evaluate", "class_names_", needs=["score"], refusals=["takes one output"])
def evaluation(draft, model, tools):
    y = draft.y if model.n_outputs_ > 1 else draft.y.reshape(N_ROWS, -1)[:, 0]
    found = en.evaluate(model, draft.X, y).scores
    if draft.task == "Regressor":
        close(found.rmse**2, loss(model, means(model, draft.X), y).mean())
    else:
        close(found.error, np.mean(model.predict(draft.X) != y))
        assert list(found.recall) == model.class_names_ == list(map(str, model.classes_))


@use("describe")
def description(draft, model, tools):
    found = en.describe(model)
    assert found.nodes == sum(member.tree_.node_count for member in members_of(model))
    assert repr(found) and json.dumps(found.to_dict(), allow_nan=False)


# Models that were made in another way. They then meet the uses that suit them.


def with_other_model(draft, model, tools, *names):
    for name in names:
        if all(hasattr(model, one) for one in USES[name].needs):
            try:
                USES[name].check(draft, model, tools)
            except (TypeError, ValueError) as error:
                if not any(words in str(error) for words in USES[name].refusals):
                    raise


TAKING_ANY_MODEL = "python_export", "onnx_export", "contributions", "dependence", "in_the_shell"
TAKING_ANY_MODEL += ("evaluation", "description")


@use(
    *("compress", "export_size", "compression_"),
    needs=["score"],
    refusals=["takes one output", "cannot obey monotonic_cst", "too small for"],
)
def compression(draft, model, tools):
    tools.search_briefly()
    budget = 300 + en.export_size(members_of(model)[0], "float64", True, **output_of(model))
    small = en.compress(model, draft.X, draft.y, budget, "float64", True, **draft.arguments)
    assert en.export_size(small, "float64", True) <= budget
    close(said(small, draft.queries), means(small, draft.queries))
    with_other_model(draft, small, tools, *TAKING_ANY_MODEL)
    check_coverage(draft, small, tools)
    report = en.assess(small, draft.X, draft.y, **given(draft, "sample_weight", "groups"))
    assert report.to_dict()["bytes"] == small.compression_.n_bytes <= budget


@use("from_sklearn", needs=["bootstrap", "score"])
def imports(draft, model, tools):
    theirs = getattr(sklearn.ensemble, draft.method)(random_state=0)
    shared = theirs.get_params().keys() - {"estimator", "random_state", "monotonic_cst"}
    theirs.set_params(**{name: getattr(model, name) for name in shared})
    if theirs.max_samples is None and "Bagging" in draft.method:
        theirs.max_samples = 1.0
    if not (theirs.bootstrap or "Bagging" in draft.method):  # their forests do not paste
        theirs.max_samples = None
    draft.table = pd.DataFrame(coded(model, draft.rows(slice(None)))).add_prefix("x")
    if draft.table.isna().any(axis=None):  # they take missing values only in a dense table
        draft.sparse_kind = None
    y = draft.y.reshape(N_ROWS, -1)[:, 0] if "Bagging" in draft.method else draft.y
    ours = en.from_sklearn(theirs.fit(draft.X, y, **given(draft, "sample_weight")))
    close(said(ours, draft.queries), said_by(theirs, ours, draft.queries))
    with_other_model(draft, ours, tools, "files", "votes", "members_numbers", *TAKING_ANY_MODEL)


def said_by(theirs, ours, X):
    answer = getattr(theirs, "predict_proba", theirs.predict)(X)
    return first_output(ours, answer).reshape(X.shape[0], -1)


# The cluster and the shell.


@use("cluster.fit", "cluster.predict", needs=["predict"])
def on_a_cluster(draft, model, tools):
    remote = cluster.fit(draft.unfitted(), draft.X, draft.y, tools.client, **draft.arguments)
    assert bits_of(remote) == bits_of(model)
    assert_array_equal(
        cluster.predict(model, draft.queries, tools.client), model.predict(draft.queries)
    )


@use(needs=["predict"], refusals=["cannot work on a table in parts"])
def on_a_table_in_parts(draft, model, tools):
    if hasattr(draft.X, "toarray"):
        X = da.from_array(draft.X.toarray(), chunks=20).map_blocks(type(draft.X))
    else:
        X = da.from_array(draft.X, chunks=20) if draft.is_array else dd.from_pandas(draft.X, 2)
    has_bags = hasattr(model, "bag_counts") and not model.bag_counts(draft.X, draft.y).all()
    options = {"oob_score": True} if has_bags else {}
    remote = cluster.fit(draft.unfitted(**options), X, draft.y, tools.client, **draft.arguments)
    assert bits_of(remote) == bits_of(model)
    assert_array_equal(remote.predict(draft.queries), model.predict(draft.queries))
    if has_bags:
        name = "oob_prediction_" if draft.task == "Regressor" else "oob_decision_function_"
        assert_array_equal(getattr(remote, name), getattr(draft.fit(**options), name))


@use(needs=["predict"], refusals=[OWN_CODE])
def in_the_shell(draft, model, tools):
    paths = [str(tools.folder / name) for name in ("model.npz", "rows.csv", "out.csv")]
    en.save(model, paths[0])
    table = pd.DataFrame(reference.dense(draft.queries))
    table.to_csv(paths[1], index=False, header=not draft.is_array, na_rep="NA")
    assert main(["predict", paths[0], paths[1], "--out", paths[2]]) == 0
    assert main(["info", paths[0]]) == 0
    rows = list(csv.reader(io.StringIO((tools.folder / "out.csv").read_text("utf-8"))))
    expected = first_output(model, model.predict(draft.queries))
    assert_array_equal(np.array([row[0] for row in rows[1:]]).astype(expected.dtype), expected)


# Out of bag.


@use(
    *("oob_score", "oob_score_", "oob_votes", "oob_predictions", "oob_decision_function_"),
    *("oob_prediction_", "bag_counts", "estimators_samples_", "draws", "draws_on"),
    needs=["oob_score"],
    refusals=NO_BAGS,
)
def out_of_bag(draft, model, tools):
    is_out, table = reference.left_out(model, draft), reference.as_new_rows(model, draft.X)
    assert_array_equal(model.bag_counts(draft.X, draft.y) == 0, is_out)
    if "groups" in draft.arguments and "edits" not in draft.options:
        for out in is_out:
            assert not set(draft.arguments["groups"][out]) & set(draft.arguments["groups"][~out])
    model, values = draft.fit(oob_score=True), reference.values(model, table)
    with np.errstate(invalid="ignore"):
        sums = (reference.counted_values(model, table) * is_out[..., None]).sum(axis=0)
        expected = sums / is_out.sum(axis=0)[:, None]
    if draft.task == "Classifier":
        codes = model.oob_votes(draft.X, draft.y, output=0).codes
        assert_array_equal(codes, np.where(is_out, values.argmax(axis=2), -1))
        close(
            np.atleast_3d(model.oob_decision_function_)[:, : values.shape[2], 0],
            reference.calibrated(model, expected),
        )
    else:
        answers = model.oob_predictions(draft.X, draft.y, output=0).values
        close(answers, np.where(is_out, values[..., 0], np.nan))
        close(model.oob_prediction_.reshape(N_ROWS, -1)[:, :1], expected)


@use(
    "choose_sample_size",
    needs=["max_samples", "oob_score"],
    refusals=["too few to draw"],
)
def sample_sizes(draft, model, tools):
    choice = en.choose_sample_size(
        draft.unfitted(), draft.X, draft.y, [0.3, 0.6], **draft.arguments
    )
    scores = [draft.fit(max_samples=ratio, oob_score=True).oob_score_ for ratio in (0.3, 0.6)]
    assert_array_equal(choice.oob_scores, scores)


@use("tune", "tuning_", needs=["score"], refusals=["left out by enough members", "no split there"])
def tuning(draft, model, tools):
    best = en.tune(draft.unfitted(), draft.X, draft.y, **draft.arguments)
    again = draft.fit(**best.tuning_.best)
    assert bits_of(best) == bits_of(again)
    assert_array_equal(said(best, draft.queries), said(again, draft.queries))
    assert best.tuning_.tried[0].setting == {} and math.isfinite(best.tuning_.loss)


# Analyses.


def value_given(tree, row, known, node=0):
    """A node's answer when only some features are known, and the others go as the rows did."""
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return np.eye(tree.node_count)[node]
    if tree.feature[node] in known:
        return value_given(tree, row, known, reference.child_of(tree, node, row))
    sizes = tree.weighted_n_node_samples[[left, right]]
    return sizes @ [value_given(tree, row, known, child) for child in (left, right)] / sizes.sum()


@use("contributions", needs=["predict"], refusals=[ROTATED])
def contributions(draft, model, tools):
    found = en.contributions(model, draft.queries, **output_of(model))
    values = found.values.reshape(*found.X.shape, -1)
    close(values.sum(axis=1) + found.base, plain_means(model, draft.queries))

    row, n = coded(model, draft.queries)[-1], model.n_features_in_
    expected = np.zeros(values.shape[1:])
    for member in members_of(model):
        answers = member.tree_.value[:, 0, : values.shape[2]]
        if getattr(model, "voting", None) == "hard":
            answers = np.eye(values.shape[2])[answers.argmax(axis=1)]
        for size in range(n):
            for others in itertools.combinations(range(1, n), size):
                gain = value_given(member.tree_, row, {0, *others}) - value_given(
                    member.tree_, row, others
                )
                expected[0] += gain @ answers / (n * math.comb(n - 1, size))
    close(values[-1, 0], expected[0] / len(members_of(model)))


@use(
    "to_shap",
    needs=["predict"],
    refusals=[ROTATED, "no splits on sets", "shap would take for codes"],
)
def shap_values(draft, model, tools):
    import shap

    explainer = shap.TreeExplainer(en.to_shap(model, **output_of(model)))
    values = explainer.shap_values(model.encode(draft.queries))
    total = np.reshape(values, (len(values), model.n_features_in_, -1)).sum(axis=1)
    close(total + explainer.expected_value, plain_means(model, draft.queries))


@use("forest_weights", needs=["score"], refusals=["no weighted means of y"])
def weights_of_rows(draft, model, tools):
    options = given(draft, "sample_weight", "groups")
    weights = en.forest_weights(model, draft.X, draft.y, draft.queries, **options)
    y = draft.y.reshape(N_ROWS, -1)[:, :1]
    close(
        weights @ (y if draft.task == "Regressor" else y == classes_of(model)),
        plain_means(model, draft.queries),
    )


@use("predict_quantiles", needs=["predictions"], refusals=["cannot obey monotonic_cst"])
def quantiles(draft, model, tools):
    options = given(draft, "sample_weight", "groups")
    found = en.predict_quantiles(model, draft.X, draft.y, draft.queries, 0.437, **options)
    known = reference.training_leaves(model, draft)
    asked = reference.leaves(model, coded(model, draft.queries))
    in_leaf = (asked[:, :, None] == known[:, None]) * draft.arguments.get("sample_weight", 1.0)
    weights, y = (
        (in_leaf / in_leaf.sum(axis=2, keepdims=True)).sum(axis=0),
        draft.y.reshape(N_ROWS, -1)[:, 0],
    )
    expected = [np.quantile(y, 0.437, weights=own, method="inverted_cdf") for own in weights]
    assert_array_equal(found.reshape(len(found), -1)[:, 0], expected)


@use("partial_dependence", "plot.partial_dependence", needs=["score"])
def dependence(draft, model, tools):
    last = model.n_features_in_ - 1
    found = en.partial_dependence(model, draft.X, last, **output_of(model))
    rows, table = draft.rows(slice(N_ROWS)), coded(model, draft.X)
    known = np.flatnonzero(table[:, last] == np.nanmin(table[:, last]))[0]
    rows = pd.DataFrame(reference.dense(rows))
    rows.isetitem(last, rows.iloc[[known] * N_ROWS, last].array)
    close(found.individual[:, 0].reshape(N_ROWS, -1), means(model, rows))
    assert plot.partial_dependence(found, n_curves=2, ax=Figure().subplots()).lines


@use("proximities")
def proximities(draft, model, tools):
    leaves = reference.leaves(model, coded(model, draft.queries))
    close(
        en.proximities(model, draft.queries).toarray(),
        (leaves[:, :, None] == leaves[:, None]).mean(axis=0),
    )


def loss(model, answers, y):
    """Each row's squared error or Brier score, for a model with one output."""
    if hasattr(model, "classes_"):
        return ((answers - (y[:, None] == model.classes_)) ** 2).sum(axis=1) / 2
    return (answers[:, 0] - y) ** 2


@use("permutation_importance", needs=["score"])
def shuffled_feature(draft, model, tools):
    found = en.permutation_importance(model, draft.X, draft.y, n_repeats=1)
    assert np.isfinite(found.importances).all()
    if model.n_outputs_ == 1:
        X = pd.DataFrame(reference.dense(draft.X)).copy()
        X.iloc[:, 0] = X.iloc[en.Theta(0)[0].stream("shuffles").permutation(N_ROWS), 0].to_numpy()
        before, after = (loss(model, means(model, one), draft.y).mean() for one in (draft.X, X))
        close(
            found.importances[0, 0],
            (after - before) / (draft.y.var() if draft.task == "Regressor" else 1),
        )


@use(
    *("oob_permutation_importance", "oob_impurity_importance"),
    needs=["oob_score"],
    refusals=[*NO_BAGS, ROTATED],
)
def out_of_bag_importances(draft, model, tools):
    weights = draft.arguments.get("sample_weight", np.ones(N_ROWS))
    found = en.oob_permutation_importance(model, draft.X, draft.y, sample_weight=weights)
    table, rises = reference.as_new_rows(model, draft.X), []
    for t, is_out in enumerate(reference.left_out(model, draft) & (weights > 0)):
        if is_out.any() and model.n_outputs_ == 1:
            rows, shuffled = table[is_out], table[is_out]
            shuffled[:, 0] = rows[en.Theta(0)[t].stream("shuffles").permutation(len(rows)), 0]
            before, after = (
                loss(model, reference.values(model, X)[t], draft.y[is_out])
                for X in (rows, shuffled)
            )
            rises.append(np.average(after - before, weights=weights[is_out]))
    if model.n_outputs_ == 1:
        close(found.importances[0], rises)
    falls = en.oob_impurity_importance(model, draft.X, draft.y, sample_weight=weights).importances
    used = {feature for member in model for feature in member.tree_.feature}
    assert np.isfinite(falls).all() and used >= set(np.flatnonzero(falls.any(axis=1)))


@use("explain", "to_text", "export_text", "cost_complexity_pruning_path")
def in_words(draft, model, tools):
    tree = members_of(model)[0]
    found = tree.explain(
        draft.X, draft.y, max_depth=None, **given(draft, "sample_weight", "groups")
    )
    leaves = reference.training_leaves(model, draft)[0]
    for node in found.nodes:
        if node.winner is None and not hasattr(model, "offset_"):  # rare categories leave earlier
            assert (leaves[node.rows] == node.index).all()
    assert en.export_text(tree, max_depth=99).count("|--- ") == (3 * tree.tree_.node_count - 1) // 2
    assert len(tree.to_text().splitlines()) == max(1, tree.tree_.node_count - 1)
    if tree is model:
        path = tree.cost_complexity_pruning_path(draft.X, draft.y, **given(draft, "sample_weight"))
        if "edits" not in draft.options:  # pruning may not remove a split by hand
            assert draft.fit(ccp_alpha=path.ccp_alphas[-1] + 1e-6).get_n_leaves() == 1


@use("plot_tree", "plot.tree")
def pictures_of_a_tree(draft, model, tools):
    tree = members_of(model)[0]
    assert len(en.plot_tree(tree, ax=Figure().subplots())) >= tree.tree_.node_count
    assert len(plot.tree(tree, max_depth=99, ax=Figure().subplots()).texts) >= tree.tree_.node_count


@use("plot.split_gains", refusals=["no split", "cuts at random"])
def pictures_of_gains(draft, model, tools):
    tree, options = members_of(model)[0], given(draft, "sample_weight", "groups")
    panels = plot.split_gains(tree, draft.X, draft.y, **options)
    assert len(panels) == len(tree.explain(draft.X, draft.y, **options).nodes[0].candidates)


@use(
    "plot.regions",
    "plot.partition",
    "plot.growth",
    needs=["score"],
    refusals=["one output"],
)
def pictures_of_the_plane(draft, model, tools):
    draft.table = draft.table.iloc[:, -2:]  # so that the plane has the option's column
    if draft.get("categorical_features") == ["town"]:
        draft.set(categorical_features="from_dtype")
    draft.set(monotonic_cst=None, theta=en.Theta(draft.seed))
    model = draft.fit()
    tree = members_of(model)[0]
    assert plot.partition(tree, draft.X, draft.y).collections
    assert len(plot.growth(tree, draft.X, draft.y))
    if draft.task == "Classifier":
        assert plot.regions(model, draft.X, draft.y, resolution=8).collections


# Experiments.


def fitted_on(draft, rows, **changes):
    options = {name: values[rows] for name, values in draft.arguments.items()}
    return draft.unfitted(**changes).fit(draft.rows(rows), draft.y[rows], **options)


def error_of(draft, model, rows, weights=None):
    found, y = model.predict(draft.rows(rows)), draft.y[rows]
    if draft.task == "Regressor":
        return np.average(((found - y) ** 2).reshape(len(y), -1).mean(axis=1), weights=weights)
    return np.average((found != y).reshape(len(y), -1).any(axis=1), weights=weights)


# An edit by hand is made for one table and one θ, and need not apply to another.
EDITS = (
    "given by hand",
    "the rows of member 0 must be",
    "has no split there",
    "did not draw that column",
)


@use("experiments.sweep", needs=["score"], refusals=EDITS)
def sweeps(draft, model, tools):
    fits = []
    metrics = {"error": "error", "note": lambda fit, X, y: fits.append(fit) or 0}
    result = experiments.sweep(
        model, {}, draft.X, draft.y, splits=2, metrics=metrics, **draft.arguments
    )
    for (train, test), fit, error in zip(
        result.splits, fits, result.values["error"].ravel(), strict=True
    ):
        again = fitted_on(draft, train, theta=fit.theta)
        assert again.fingerprint() == fit.fingerprint()
        weights = draft.arguments.get("sample_weight", np.ones(N_ROWS))[test]
        close(error, error_of(draft, again, test, weights))


@use(needs=["oob_score"], refusals=[*EDITS, "no row is out of bag", "draw whole groups"])
def sweeps_out_of_bag(draft, model, tools):
    seen = []
    metrics = {"note": lambda fit, X, y: seen.append((fit.theta_, y, fit.predict(X))) or 0}
    options = {"splits": "oob", "metrics": metrics}
    experiments.sweep(model, {}, draft.X, draft.y, **options, **draft.arguments)
    [(theta, truth, said)] = seen
    weights = draft.arguments.get("sample_weight", np.ones(N_ROWS))
    again = draft.fit(theta=theta, oob_score=lambda y, said: seen.append((y, said)) or 0)
    has_weight = weights[(again.bag_counts(draft.X, draft.y) == 0).any(axis=0)] > 0
    if has_weight.any():
        assert_array_equal(seen[1], (truth[has_weight], said[has_weight]))


@use("experiments.study", "experiments.read_store", needs=["score"], refusals=EDITS)
def studies(draft, model, tools):
    by_table = {name: {"t": values} for name, values in draft.arguments.items()}
    (path := tools.folder / "study.jsonl").unlink(missing_ok=True)
    experiments.study({"m": model}, {"t": (draft.X, draft.y)}, splits=1, store=path, **by_table)
    swept = experiments.sweep(model, {}, draft.X, draft.y, splits=1, **draft.arguments)
    assert experiments.read_store(path).values["error"].item() == swept.values["error"].item()


@use("paper.half_splits", needs=["oob_votes"], refusals=[*EDITS, "one column of labels"])
def halves(draft, model, tools):
    result = half_splits(model, draft.X, draft.y, n_splits=1, **draft.arguments)
    units, theta = draft.arguments.get("groups", np.arange(N_ROWS)), en.Theta(0)[0]
    order = theta.stream("halves").permutation(units.max() + 1)
    train, test = (
        np.concatenate([np.flatnonzero(units == u) for u in half]) for half in np.split(order, 2)
    )
    again = fitted_on(draft, train, random_state=int(theta.stream("seeds").integers(2**53)))
    majority = again.votes(draft.rows(test)).majority  # which costs and calibration do not touch
    close(result.reports[0].error_total, np.mean(majority != draft.y[test]))


@use(
    "experiments.compare",
    "experiments.bias_variance",
    needs=["score"],
    refusals=[*EDITS, "one output"],
)
def replicates(draft, model, tools):
    result = experiments.compare(
        model, model, draft.X, draft.y, draft.X, draft.y, n_replicates=2, **draft.arguments
    )
    seed = int(en.Theta(0)[0].stream("replicates").integers(2**53))
    if "edits" not in draft.options:
        close(result.first[0], error_of(draft, draft.fit(random_state=seed), np.arange(N_ROWS)))
    assert result.difference == 0
    parts = experiments.bias_variance(
        model, (draft.X, draft.y), draft.X, draft.y, n_sets=2, **draft.arguments
    )
    close(parts.error, parts.bias2 + parts.data_variance + parts.theta_variance)


@use("experiments.variance_sources", needs=["score"])
def sources_of_variance(draft, model, tools):
    result = experiments.variance_sources(
        model, draft.X, draft.y, draft.queries, n_replicates=3, **draft.arguments
    )
    assert ("shrinking" in result.used) == (
        getattr(draft.get("grower"), "__name__", "") == "ShrunkLeaves"
    )
    if "edits" not in draft.options and model.n_outputs_ == 1:
        # The sources that it names are all: with those frozen, members no longer differ.
        frozen = [en.Theta(1).freeze(*result.used)[t] for t in range(2)]
        one = {"n_estimators": 1} if hasattr(model, "n_estimators") else {}
        first, second = (said(draft.fit(theta=theta, **one), draft.queries) for theta in frozen)
        assert_array_equal(first, second)


@use("experiments.grow_until_stable", needs=["oob_score"])
def growth(draft, model, tools):
    options = {"min_members": 3, "max_members": 7} | draft.arguments
    result = experiments.grow_until_stable(model, draft.X, draft.y, draft.queries, **options)
    assert result.estimator.fingerprint() == draft.fit(n_estimators=result.n_members).fingerprint()


@use(
    "experiments.row_influence", needs=["score"], refusals=[*EDITS, "one output", "rotation forest"]
)
def influence_of_a_row(draft, model, tools):
    result = experiments.row_influence(model, draft.X, draft.y, draft.queries, 3, **draft.arguments)
    close(first_column(model, result.with_rows), plain_means(model, draft.queries))
    assert set(result.refitted) >= set(np.flatnonzero(~reference.left_out(model, draft)[:, 3]))
    if not {"weights", "class_weights"} & set(draft.options):  # those also set the draws
        options = draft.arguments | {"sample_weight": np.arange(N_ROWS) != 3}
        without = draft.unfitted().fit(draft.X, draft.y, **options)
        close(first_column(model, result.without_rows), plain_means(without, draft.queries))


def first_column(model, answers):
    return answers if hasattr(model, "classes_") else answers.reshape(len(answers), -1)[:, :1]


@use(
    "experiments.feature_influence",
    needs=["score"],
    refusals=[*EDITS, "one output", "cannot be isolated"],
)
def influence_of_a_feature(draft, model, tools):
    result = experiments.feature_influence(model, draft.X, draft.y, draft.X, 1, **draft.arguments)
    if draft.set(candidates="keyed"):
        close(first_column(model, result.with_features), plain_means(draft.fit(), draft.X))
    # Rows that differ only in the feature that is left out get one answer.
    others = pd.DataFrame(np.delete(coded(model, draft.X), 1, axis=1)).fillna(-1)
    answers = pd.DataFrame(result.without_feature[0].reshape(N_ROWS, -1))
    assert (answers.groupby([others[name] for name in others]).nunique() == 1).all(axis=None)
