"""One tree growing on the page, against `explain` and trees that stop after so many splits."""

import re

import numpy as np
import pytest

from ensembles import DecisionTreeClassifier
from tests.exports.explorer.cases import SEASONS, SEED, WOODS
from tests.exports.explorer.reading import assert_nothing_overlaps, colours_at, colours_of, place_of

pytestmark = pytest.mark.slow


def assert_shows_candidates(page, node):
    rows, impurity = re.search(r"(\d+) rows.*impurity is (\S+)\.", page.text("#node-rows")).groups()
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
    for depth, n_candidates in (2, 2), (3, 1), (4, 2):
        options = {"max_depth": depth, "max_features": n_candidates, "random_state": SEED}
        whole = DecisionTreeClassifier(**options).fit(woods.X, woods.y)
        nodes = {one.path: one for one in whole.explain(woods.X, woods.y, max_depth=None).nodes}
        page.fill("#depth", depth)
        page.fill("#n-candidates", n_candidates)
        page.fill("#splits", 0)
        for n_splits in range(1, whole.get_n_leaves()):
            (path,) = page.each("#boxes .current", "box => box.parentNode.dataset.path")
            assert_shows_candidates(page, nodes[path])
            page.each("#split", "button => button.click()")
            turn, test, threshold = page.texts(f"#boxes .split[data-path='{path}'] text")
            winner = nodes[path].winner
            assert (int(turn), test[0]) == (n_splits, "↔↕"[winner.feature])
            assert float(threshold) == pytest.approx(winner.threshold, rel=0.005)
            if n_splits == 2:
                early = DecisionTreeClassifier(max_leaf_nodes=3, **options).fit(woods.X, woods.y)
                assert_shows_tree(page, woods, early)
        assert page.text("#node-heading") == "The tree is whole"
    assert_shows_tree(page, woods, whole)

    page.click("#undo")
    assert_shows_candidates(page, nodes[path])
    assert_nothing_overlaps(page)

    page.fill("#splits", 1)
    root = nodes[""].winner
    (cut,) = page.middles("#tree-map .cut")
    expected = place_of(page, np.full(2, root.threshold), "#tree-map")
    assert cut[root.feature] == pytest.approx(expected[root.feature], abs=2)
