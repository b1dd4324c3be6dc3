"""One tree growing on the page, against `explain` and trees that stop after so many splits."""

import re

import numpy as np
import pytest

from ensembles import DecisionTreeClassifier, Theta
from ensembles.datasets import load_concrete
from tests.exports.explorer.cases import SEASONS, SEED, WOODS, Case
from tests.exports.explorer.reading import assert_nothing_overlaps, colours_at, colours_of, place_of

pytestmark = pytest.mark.slow


def assert_shows_candidates(page, node):
    rows, impurity = re.search(r"(\d+) rows.*impurity of (\S+)\.", page.text("#node-rows")).groups()
    assert (int(rows), float(impurity)) == pytest.approx((len(node.rows), node.impurity), rel=1e-3)
    for text, candidate in zip(page.texts("#candidates li"), node.candidates, strict=True):
        assert SEASONS[candidate.feature] in text
        if np.isnan(candidate.gain):
            assert text.endswith("cannot split it")
            continue
        threshold, gain, wins = re.search(r"≤ (\S+) gain ([^,]+)(, the winner)?", text).groups()
        assert candidate.test.endswith(f"<= {threshold}")
        assert float(gain) == pytest.approx(candidate.gain, rel=1e-3)
        assert bool(wins) == (candidate is node.winner)


def assert_says_why_its_turn(page, nodes, path):
    """Leaves that may not be split are no rivals, and the page must not say that they gain 0."""
    leaves = page.each("#boxes .leaf", "leaf => leaf.dataset.path")
    others = [nodes[leaf] for leaf in leaves if not leaf.startswith(path)]
    worths = [one.winner.gain * len(one.rows) for one in [nodes[path], *others] if one.winner]
    said = page.text("#node-turn")
    own, *rest = map(float, re.findall(r"\d[\d.]*(?:e-\d+)?(?<!\.)", said))
    assert own == pytest.approx(worths[0], rel=1e-3) and worths[0] > max(worths) - 1e-9
    if worths[1:]:
        assert "no other leaf that could be split" in said
        assert rest == pytest.approx([max(worths[1:])], rel=1e-3)
    else:
        reasons = [one.reason for one in others]
        counts = [reasons.count(reason) for reason in ("pure", "max_depth", "no_split")]
        assert "No other leaf could be split" in said and rest == [n for n in counts if n]


def assert_numbers_each_cut(page):
    discs, n_cuts = page.boxes("#tree-map circle"), len(page.texts("#tree-map .cut"))
    numbers = np.array(page.texts("#tree-map .turn"), int)
    assert sorted(numbers) == list(range(1, n_cuts + 1))
    middles, width = (discs[:, :2] + discs[:, 2:]) / 2, np.ptp(discs[0, ::2])
    gaps = np.linalg.norm(middles[:, None] - middles, axis=2)
    assert (gaps + width * np.eye(n_cuts) > 0.95 * width).all()


def assert_shows_tree(page, woods, tree):
    """Its errors, its leaves' sizes, and its answer away from the rows and the cuts."""
    assert f"errs on {np.sum(tree.predict(woods.X) != woods.y)} of" in page.text("#tree-error")
    sizes = np.unique(tree.apply(woods.X), return_counts=True)[1]
    assert sorted(map(int, page.texts("#boxes .leaf"))) == sorted(sizes)

    points = np.random.default_rng(0).uniform(-0.85, 0.85, (300, 2))
    leaves = [
        tree.apply(points + shift) for shift in 0.05 * np.indices((2, 2)).T.reshape(4, 2) * 2 - 0.05
    ]
    is_bare = np.linalg.norm(points[:, None] - woods.X, axis=2).min(axis=1) > 0.08
    points = points[is_bare & (np.ptp(leaves, axis=0) == 0)]
    tints = colours_of(page, "#legend svg", "backgroundColor")
    expected = tints[np.searchsorted(WOODS, tree.predict(points))]
    assert len(points) > 50 and (colours_at(page, points, "#tree-map") == expected).all()


def test_each_step_agrees_with_the_library(page, woods):
    page.choose("One tree growing")
    assert page.each("#depth option, #n-candidates option", "one => +one.value") == [2, 3, 4, 1, 2]
    roots = {}
    for depth, n_candidates in (2, 2), (3, 1), (4, 2):
        page.fill("#depth", depth)
        page.fill("#n-candidates", n_candidates)
        page.fill("#splits", 0)
        member = int(re.search(rf"Theta\({SEED}\)\[(\d+)\]", page.text("#tree-theta"))[1])
        options = {"max_depth": depth, "max_features": n_candidates, "theta": Theta(SEED)[member]}
        whole = DecisionTreeClassifier(**options).fit(woods.X, woods.y)
        nodes = {one.path: one for one in whole.explain(woods.X, woods.y, max_depth=None).nodes}
        roots[n_candidates] = nodes[""].winner.feature
        assert page.texts("#candidates li, #tree-map line") == []  # or there is nothing to guess
        for n_splits in range(1, whole.get_n_leaves()):
            (path,) = page.each("#boxes .current", "box => box.parentNode.dataset.path")
            assert f" {len(nodes[path].rows)} rows" in page.text("#next-rows")
            page.each("#split", "button => button.click()")
            assert_shows_candidates(page, nodes[path])
            if n_splits > 1:
                assert_says_why_its_turn(page, nodes, path)
            turn, test, threshold = page.texts(f"#boxes .split[data-path='{path}'] text")
            winner = nodes[path].winner
            assert (int(turn), test[0]) == (n_splits, "↔↕"[winner.feature])
            assert float(threshold) == pytest.approx(winner.threshold, rel=0.005)
            if n_splits == 2:
                early = DecisionTreeClassifier(max_leaf_nodes=3, **options).fit(woods.X, woods.y)
                assert_shows_tree(page, woods, early)
        assert page.text("#next-heading") == "The tree is whole"
        assert_numbers_each_cut(page)
    assert_shows_tree(page, woods, whole)

    assert roots[1] != roots[2]

    page.click("#undo")
    assert page.each("#boxes .current", "box => box.parentNode.dataset.path") == [path]
    assert_nothing_overlaps(page)

    page.fill("#splits", 1)
    root = nodes[""].winner
    (cut,) = page.middles("#tree-map .cut")
    expected = place_of(page, np.full(2, root.threshold), "#tree-map")
    assert cut[root.feature] == pytest.approx(expected[root.feature], abs=2)


def test_the_status_line_names_the_node_to_guess(opened, moons):
    page = opened(moons)
    page.choose("One tree growing")
    page.click("#split")
    page.wait_for("document.querySelector('#spoken').textContent.includes('Guess split 2')")
    assert page.text("#spoken").endswith(page.text("#next-rows"))
    assert page.texts("#terms dfn") == ["Gini impurity", "gain", "candidates"]


def test_the_printed_tests_send_each_row_to_its_leaf(opened, tmp_path):
    X, strength = load_concrete()
    X = np.c_[2000 + X[:1000, 7], X[:1000, 3]]  # its days as years, and its water to two decimals
    page = opened(Case(tmp_path, X, y := strength[:1000] > 35))
    page.choose("One tree growing")
    page.fill("#depth", 4)
    page.fill("#splits", 15)
    labelled = (
        "one => [one.dataset.path, [...one.querySelectorAll('text')].map(t => t.textContent)]"
    )
    splits, leaves = (dict(page.each(f"#boxes .{kind}", labelled)) for kind in ("split", "leaf"))

    def leaf_of(row, path=""):
        while path in splits:
            _, test, threshold = splits[path]
            path += "L" if row["↔↕".index(test[0])] <= float(threshold) else "R"
        return path

    tree = DecisionTreeClassifier(max_depth=4, random_state=SEED).fit(X, y)
    paths = {node.index: node.path for node in tree.explain(X, y, max_depth=None).nodes}
    reached = list(map(leaf_of, X))
    assert reached == [paths[leaf] for leaf in tree.apply(X)] and len(splits) > 10
    assert leaves == {path: [str(reached.count(path))] for path in set(reached)}
    assert_numbers_each_cut(page)  # though most are crowded at the first few days
