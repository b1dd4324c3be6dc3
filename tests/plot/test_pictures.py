"""Each picture shows the numbers that the library gives, and prints users' text as it is."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest

import ensembles
from ensembles import Votes, datasets, experiments, plot
from ensembles.plot import style
from tests.plot.looking import assert_fit_for_a_slide, pyplot, texts

X, y = datasets.make_moons(120, noise=0.3)


@pytest.fixture(autouse=True)
def plt():
    with pyplot() as plt:
        yield plt


@pytest.fixture(scope="module")
def forest():
    return ensembles.RandomForestClassifier(40, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def decomposition():
    def training(generator):
        x = generator.uniform(size=(20, 1))
        return x, x[:, 0] + generator.normal(0, 0.1, 20)

    x, model = np.array([0.9, 0.1, 0.5, 0.3]), ensembles.BaggingRegressor(None, 3)
    return x, experiments.bias_variance(
        model, training, x[:, None], x, noise_variance=0.01, n_sets=6
    )


@pytest.fixture(scope="module")
def sources(forest):
    return experiments.variance_sources(forest, X, y, X + 0.05, n_replicates=20)


@pytest.fixture
def pictures(forest, decomposition, sources):
    x, result = decomposition
    return {
        "tree": lambda **ax: plot.tree(forest[0], **ax),
        "regions": lambda **ax: plot.regions(forest, X, y, resolution=20, **ax),
        "vote": lambda **ax: plot.vote_convergence(forest.votes(X), 3, **ax),
        "error": lambda **ax: plot.error_curve(forest.oob_votes(X), y, **ax),
        "importances": lambda **ax: plot.importances(forest, **ax),
        "fits": lambda **ax: plot.fits(result, x, **ax),
        "parts": lambda **ax: plot.bias_variance(result, x, **ax),
        "averages": lambda **ax: plot.bias_variance(result, **ax),
        "sources": lambda **ax: plot.variance_sources(sources, **ax),
    }


def test_every_picture_is_labelled_and_draws_where_it_is_told(plt, pictures):
    for name, draw in pictures.items():
        own = draw()
        assert own.get_legend() and (name == "tree" or (own.get_xlabel() and own.get_ylabel()))
        assert_fit_for_a_slide(own.figure)
        plt.close("all")
        _, (given, other) = plt.subplots(1, 2)
        assert draw(ax=given) is given and given.has_data() and not other.has_data()
        assert len(plt.get_fignums()) == 1
        with pytest.raises(TypeError, match="ax must be"):
            draw(ax=given.figure)


def test_the_check_of_pictures_sees_text_that_overlaps_or_is_cut_off(plt):
    for place in (0.5, 0.5), (1.5, 0.5):
        figure, ax = plt.subplots()
        ax.text(0.5, 0.5, "one")
        assert_fit_for_a_slide(figure)
        ax.text(*place, "another")
        with pytest.raises(AssertionError):
            assert_fit_for_a_slide(figure)


def test_a_tree_shows_its_tests_with_yes_on_the_left():
    table, labels = {"age": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "b", "c"]
    tree = ensembles.DecisionTreeClassifier().fit(table, labels)
    boxes = sorted(plot.tree(tree).texts, key=lambda box: box.get_position())
    assert [(box.get_text(), box.get_position()[1]) for box in boxes] == [
        ("3 rows\n100% a", -1),
        ("age ≤ 3.5\n6 rows\n50% a", 0),
        ("2 rows\n100% b", -2),
        ("age ≤ 5.5\n3 rows\n67% b", -1),
        ("1 row\n100% c", -2),
    ]
    (root,) = plot.tree(tree, max_depth=0, feature_names=["years"]).texts
    assert root.get_text() == "years ≤ 3.5\n6 rows\n50% a\n⋯"
    regressor = ensembles.DecisionTreeRegressor().fit([[0], [1]], [[1, 10], [3, 10]])
    assert plot.tree(regressor).texts[0].get_text() == "x0 ≤ 0.5\n2 rows\nmean 2\nmean 10"
    stump = ensembles.DecisionTreeClassifier().fit([[0]], [7])
    assert plot.tree(stump).texts[0].get_text() == "1 row\n100% class 7"


def test_a_whole_tree_fits_into_small_axes(plt, forest):
    ax = plot.tree(forest[1], max_depth=None, ax=plt.subplots(figsize=(7, 4))[1])
    ax.figure.draw_without_rendering()
    frames = [box.get_bbox_patch().get_window_extent() for box in ax.texts]
    assert len(frames) == forest[1].tree_.node_count
    assert not any(a.overlaps(b) for a, b in combinations(frames, 2))


@pytest.mark.parametrize("alpha", [0.05, 0.001])
def test_regions_have_the_predicted_colour_and_the_band_is_the_binomial_test(forest, alpha):
    ax = plot.regions(forest, X, y, alpha=alpha, resolution=15)
    (image,), (band,) = ax.images, ax.patches
    assert band.get_hatch()
    left, right, bottom, top = image.get_extent()
    assert image.origin == "lower"
    assert ((left, bottom) < X.min(axis=0)).all() and (X.max(axis=0) < (right, top)).all()
    n_difficult = 0
    for row, column in np.ndindex(15, 15):
        at = [
            [
                left + (right - left) * (column + 0.5) / 15,
                bottom + (top - bottom) * (row + 0.5) / 15,
            ]
        ]
        red, _, blue = image.get_array()[row, column]
        is_difficult = binomtest(forest.votes(at).counts[0, 0], 40).pvalue > alpha
        n_difficult += is_difficult
        assert band.get_path().contains_point(at[0]) == is_difficult
        assert int(red > blue) == forest.predict(at)[0]  # orange is class 1
    assert n_difficult > 3


def test_regions_without_a_band_or_without_labels(forest):
    for ax in plot.regions(forest[0], X, y), plot.regions(forest, X, alpha=None, resolution=40):
        assert [text.get_text() for text in ax.get_legend().texts] == ["class 0", "class 1"]
        assert len(np.unique(ax.images[0].get_array()[..., 0])) == 2
    ax = plot.regions(forest, X, y, resolution=2, legend=False)
    assert ax.get_legend() is None
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), X[y == 1])


def test_a_unanimous_vote_among_many_classes_has_no_runner_up():
    ax = plot.vote_convergence(Votes([[2]] * 9, ["a", "b", "c"]))
    assert [line.get_label() for line in ax.lines] == ["c"]


def test_numbered_axes_have_few_ticks(forest, decomposition):
    for ax in (
        plot.regions(forest, X),
        plot.importances(forest),
        plot.bias_variance(decomposition[1]),
    ):
        low, high = ax.get_xlim()
        assert sum(low <= tick <= high for tick in ax.get_xticks()) <= 7


def test_a_vote_converges_inside_its_exact_interval():
    ax = plot.vote_convergence(
        Votes([[0, 2], [0, -1], [0, 1], [0, 2], [0, 0], [0, 1]], list("abc")), 1
    )
    assert [line.get_label() for line in ax.lines] == ["b", "c"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), [1, 1 / 2, 2 / 3, 2 / 4, 2 / 5])
    corners = ax.collections[1].get_paths()[0].vertices
    for n, k in enumerate([1, 1, 2, 2, 2], 1):
        ends = corners[corners[:, 0] == n, 1]
        assert (ends.min(), ends.max()) == pytest.approx(tuple(binomtest(k, n).proportion_ci()))


def test_error_curves_mark_extrapolation_and_can_be_compared():
    votes = Votes([[1], [1], [0], [0], [0]], [0, 1])
    ax = plot.error_curve(votes, [0], [7, 1, 3, 5])
    measured, beyond = ax.lines
    np.testing.assert_allclose(measured.get_xydata(), [[1, 2 / 5], [3, 3 / 10], [5, 0]], atol=1e-12)
    assert list(beyond.get_xdata()) == [5, 7] and beyond.get_linestyle() == ":"
    plot.error_curve(votes, [1], label="other", ax=ax)
    assert ax.lines[2].get_color() != measured.get_color() and len(ax.get_legend().texts) == 3


def test_importances_are_sorted_with_the_members_quartiles():
    table, labels = datasets.load_breast_cancer()
    model = ensembles.RandomForestClassifier(9, random_state=0).fit(table, labels)
    ax, top = plot.importances(model, top=4), np.argsort(-model.feature_importances_)[:4]
    assert [label.get_text() for label in ax.get_yticklabels()] == [f"x{j}" for j in top]
    np.testing.assert_allclose(ax.containers[0].datavalues, model.feature_importances_[top])
    of_members = np.sort([member.feature_importances_[top[0]] for member in model])
    np.testing.assert_allclose(ax.collections[0].get_segments()[0][:, 0], of_members[[2, 6]])
    shuffled = ensembles.oob_permutation_importance(model, table, labels)
    bars = plot.importances(shuffled).containers[0].datavalues
    np.testing.assert_allclose(bars, np.sort(shuffled.importances_mean)[::-1])


def test_importances_when_some_or_all_members_are_one_leaf():
    for labels, total in ([0, 1], 1), ([0, 0], 0):
        model = ensembles.RandomForestClassifier(20, random_state=0).fit([[0], [1]], labels)
        assert plot.importances(model).containers[0].datavalues == pytest.approx([total])


def test_the_parts_of_the_error_stack_up_to_it(decomposition):
    x, result = decomposition
    ax = plot.bias_variance(result, x[:, None])
    np.testing.assert_allclose(
        ax.lines[0].get_xydata().T, [np.sort(x), result.error[np.argsort(x)]]
    )
    corners = ax.collections[-1].get_paths()[0].vertices
    assert corners[corners[:, 0] == 0.9, 1].max() == pytest.approx(result.error[0])
    *parts, error = plot.bias_variance(result).containers[0].datavalues
    assert sum(parts) == pytest.approx(error) and parts[0] == pytest.approx(0.01)
    lines = {line.get_label(): line.get_ydata() for line in plot.fits(result, x).lines}
    np.testing.assert_allclose(lines["true function"], np.sort(x))
    np.testing.assert_allclose(lines["their mean"][-1], result.predictions[:, 0].mean())


def test_an_unknown_noise_is_named_as_part_of_the_bias(forest):
    result = experiments.bias_variance(forest[:3], (X, y), X[:5], y[:5], n_sets=2)
    assert plot.bias_variance(result).get_yticklabels()[0].get_text() == "bias² + noise"
    with pytest.raises(ValueError, match="regressor"):
        plot.fits(result, X[:5, 0])


def test_variance_is_shown_for_the_sources_in_use(sources):
    ax = plot.variance_sources(sources)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == ["rows", "features", "ties"]
    for bars, shares in zip(ax.containers, (sources.first_order, sources.total), strict=True):
        assert list(bars.datavalues) == [shares[name] for name in names]


def test_users_text_stays_text():
    columns, classes = [r"$\nocommand$", r"cost in \$ or $"], ["$x^$", "_hidden"]
    table, labels = dict(zip(columns, X.T, strict=True)), np.array(classes)[y]
    model = ensembles.ExtraTreesClassifier(12, random_state=0).fit(table, labels)
    for ax, wanted in [
        (plot.regions(model, table, labels, resolution=5), columns + classes),
        (plot.tree(model[0]), columns + classes),
        (plot.importances(model), columns),
        (plot.vote_convergence(model.votes(table)), classes),
        (plot.error_curve(model.votes(table), labels, label="_$x^$"), ["_$x^$"]),
    ]:
        ax.figure.draw_without_rendering()  # which raises on a broken formula
        printed = "\n".join(text.get_text().replace(r"\$", "$") for text in texts(ax.figure))
        assert all(name in printed for name in wanted)


def test_bad_input_is_refused_before_a_figure_is_opened(plt, forest, decomposition):
    wide = ensembles.DecisionTreeClassifier().fit(np.eye(3), [0, 1, 1])
    deep = ensembles.DecisionTreeClassifier().fit(np.arange(400)[:, None], np.arange(400) % 2)
    for error, message, draw in [
        (TypeError, r"forest\[0\]", lambda: plot.tree(forest)),
        (ValueError, "not fitted", lambda: plot.tree(ensembles.DecisionTreeClassifier())),
        (ValueError, "2 names", lambda: plot.tree(forest[0], feature_names="ab")),
        (ValueError, "lower max_depth", lambda: plot.tree(deep, max_depth=None)),
        (ValueError, "two numeric features", lambda: plot.regions(wide, np.eye(3))),
        (TypeError, "classifiers", lambda: plot.regions(ensembles.BaggingRegressor(), X)),
        (ValueError, "model's classes", lambda: plot.regions(forest, X, y + 1)),
        (ValueError, "120 rows", lambda: plot.regions(forest, X, y[1:])),
        (ValueError, "value to draw", lambda: plot.regions(forest, X * [1, np.nan])),
        (ValueError, "alpha", lambda: plot.regions(forest, X, alpha=2, resolution=2)),
        (ValueError, "resolution", lambda: plot.regions(forest, X, resolution=0)),
        (TypeError, "votes must be", lambda: plot.vote_convergence(forest)),
        (ValueError, "instance", lambda: plot.vote_convergence(forest.votes(X), 120)),
        (ValueError, "no member voted", lambda: plot.vote_convergence(Votes([[-1]], [0, 1]))),
        (TypeError, "fitted models", lambda: plot.importances([0.2, 0.8])),
        (ValueError, "top", lambda: plot.importances(forest, top=0)),
        (ValueError, "4 test points", lambda: plot.bias_variance(decomposition[1], [1, 2])),
        (TypeError, "variance_sources", lambda: plot.variance_sources(decomposition[1])),
    ]:
        with pytest.raises(error, match=message):
            draw()
    assert not plt.get_fignums()


def test_without_matplotlib_a_plot_says_what_to_install():
    code = """import sys; sys.modules["matplotlib"] = None
from ensembles import Votes, plot
plot.vote_convergence(Votes([[0]], [0, 1]))"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].endswith("pip install matplotlib")


def test_many_series_stay_apart():
    assert len({(style.colour(k), style.marker(k)) for k in range(56)}) == 56
