"""At every cell of the map, all that the page says agrees with itself and with the library."""

import re

import numpy as np
import pytest

import stats
from ensembles import DecisionTreeClassifier, Theta
from ensembles.exports.explorer.axes import Axis
from tests.exports.explorer.cases import COARSE, SEED, coarse_case
from tests.exports.explorer.reading import colours_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stats.FewVotesWarning")]

# Moves the two sliders along one line of cells, and reads some elements at each.
ALONG_A_LINE = """(up, selectors) => {
    const sliders = ["across", "up"].map((id) => document.getElementById(id));
    const read = (selector) =>
        [...document.querySelectorAll(selector)].map((one) => one.dataset.path ?? one.textContent);
    return Array.from({ length: Number(sliders[0].max) + 1 }, (_, across) => {
        [sliders[0].value, sliders[1].value] = [across, up];
        sliders[0].dispatchEvent(new Event("input"));
        return selectors.map(read);
    });
}"""
PATH_AND_TEXTS = (
    "one => [one.dataset.path, [...one.querySelectorAll('text')].map(t => t.textContent)]"
)


@pytest.fixture(scope="module")
def close_cuts(tmp_path_factory):
    """Three classes, with a cut so close below a line of cells that four digits land on it."""
    random = np.random.default_rng(0)
    X = np.r_[[[13.1, 0], [21.5, 1]], random.uniform([13.1, 0], [21.5, 1], (150, 2))]
    cell = Axis(X[:, 0]).describe(X[:, 0], COARSE)["cells"][10]
    X = np.r_[X[np.abs(X[:, 0] - cell) > 0.03], [[cell - 0.024, 0.5], [cell + 0.016, 0.5]]]
    y = np.where(X[:, 0] < cell, 0, 1 + (X[:, 1] + random.normal(0, 0.3, len(X)) > 0.5))
    threshold = DecisionTreeClassifier(max_depth=1).fit(X, y).tree_.threshold[0]
    assert threshold < cell == float(f"{threshold:.4g}")
    return coarse_case(tmp_path_factory.mktemp("close_cuts"), X, y)


def at_every_cell(page, *selectors):
    """The point that the page shows at each cell, and then what each selector holds there."""
    (last,) = page.each("#up", "slider => Number(slider.max)")
    selectors = ["#across-shown, #up-shown", *selectors]
    lines = [page.run(f"({ALONG_A_LINE})({up}, {selectors})") for up in range(last + 1)]
    points, *texts = zip(*(cell for line in lines for cell in line), strict=True)
    assert len(set(map(tuple, points))) == (last + 1) ** 2
    return np.array(points, float), *texts


def assert_the_tree_agrees_everywhere(page, case, depth, n_candidates, n_splits):
    for selector, value in (
        ("#depth", depth),
        ("#n-candidates", n_candidates),
        ("#splits", n_splits),
    ):
        page.fill(selector, value)
    member = int(re.search(r"\[(\d+)\]", page.text("#tree-theta"))[1])
    tree = DecisionTreeClassifier(
        max_depth=depth,
        max_features=n_candidates,
        max_leaf_nodes=n_splits + 1,
        theta=Theta(SEED)[member],
    ).fit(case.X, case.y)
    paths = {node.index: node.path for node in tree.explain(case.X, case.y, max_depth=None).nodes}
    splits = dict(page.each("#boxes .split", PATH_AND_TEXTS))
    marks = page.each("#boxes .leaf path", "m => [m.parentNode.dataset.path, m.getAttribute('d')]")
    legend = page.each("#legend path", "mark => mark.getAttribute('d')")
    classes = {path: page.texts("#legend bdi")[1 + legend.index(mark)] for path, mark in marks}
    names = page.texts("#diagram-legend bdi")

    points, *shown = at_every_cell(page, "#leaf", "#way", "#boxes .taken")
    truths = zip(points.tolist(), tree.apply(points), tree.predict(points), *shown, strict=True)
    for point, leaf, answer, (said,), (way,), taken in truths:
        path, bounds = "", {}
        while path in splits:  # as a reader follows the diagram
            _, test, text = splits[path]
            feature = "↔↕".index(test[0])
            is_left = point[feature] <= float(text)
            bounds[feature, is_left] = f"{names[feature]} {'≤' if is_left else '>'}\xa0{text}"
            path += "L" if is_left else "R"
        assert path == paths[leaf] and classes[path] == str(answer), point
        assert taken == [path[: k + 1] for k in range(len(path))], point
        assert way.endswith(f"since it has {' and '.join(bounds.values())}."), point
        *place, label = re.fullmatch(r"At \((.+), (.+)\) it answers class\xa0(.+)\.", said).groups()
        assert list(map(float, place)) == point and label == str(answer)

    # The tint, where no row, cut or frame lies over it. A cell near a cut may show either side.
    side, picture = round(len(points) ** 0.5), page.pixels("#tree-map")
    middles = ((np.arange(side) + 0.5) * len(picture) / side).astype(int)
    painted = picture[np.ix_(middles, middles)].reshape(-1, 3)
    is_tint = (painted[:, None] == colours_of(page, "#legend svg", "backgroundColor")).all(axis=2)
    nudges = np.ptp(points, axis=0) / 300 * [[1, 1], [-1, -1], [1, -1], [-1, 1]]
    is_clear = np.ptp([tree.apply(points + nudge) for nudge in nudges], axis=0) == 0
    is_clear &= is_tint.any(axis=1)
    assert is_clear.mean() > 0.7
    assert (tree.classes_[is_tint.argmax(axis=1)] == tree.predict(points))[is_clear].all()


def assert_the_vote_agrees_everywhere(page, case, method):
    page.choose(method)
    page.fill("#pick", 3)
    parts = "#votes td:nth-child(2)", ".leader bdi", "#verdict-word, #pvalue", "#member-vote bdi"
    points, counts, leaders, verdicts, member_votes = at_every_cell(page, *parts)
    ensemble = case.ensemble(method)
    votes = ensemble[:51].votes(points)
    test, leads = stats.binomial_test(votes), votes.counts == votes.counts.max(axis=1)[:, None]
    assert (np.array(counts, int) == votes.counts).all()
    assert list(leaders) == [votes.classes[own].astype(str).tolist() for own in leads]
    words = np.where(test.difficult, "Difficult", "Not difficult")
    assert [word for word, _ in verdicts] == np.where(leads.sum(1) > 1, "Tied", words).tolist()
    pvalues = [float(text.removeprefix("p = ")) for _, text in verdicts]
    assert pvalues == pytest.approx(test.pvalue, rel=0.005, abs=0)
    assert np.ravel(member_votes).tolist() == ensemble[3].predict(points).astype(str).tolist()


def test_the_diagram_the_answer_and_its_reasons_agree(opened, close_cuts):
    page = opened(close_cuts)
    page.choose("One tree growing")
    for settings in (4, 2, 15), (3, 1, 3):
        assert_the_tree_agrees_everywhere(page, close_cuts, *settings)


def test_the_votes_the_verdict_and_the_member_agree(opened, close_cuts):
    assert_the_vote_agrees_everywhere(opened(close_cuts), close_cuts, "Rotation forest")
