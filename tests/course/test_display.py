"""Objects show themselves in a notebook, as small HTML in which users' text stays text."""

import json
from html.parser import HTMLParser

import numpy as np
import pytest

import ensembles
import stats
from ensembles import RandomForestClassifier, Theta, experiments
from tests.exports.explorer.browsers import started

COLUMN, CLASS = "<img src=x>&amp;", "</td><script>$a$"
X = {COLUMN: np.arange(40.0), "b": np.arange(40.0) % 7}
y = np.repeat([CLASS, "plain"], 20)
TAGS = {"div", "span", "strong", "em", "pre", "table", "caption", "tr", "th", "td"}


class Shown(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.source, self.tags, self.text = thing._repr_html_(), set(), ""
        self.feed(self.source)
        assert self.tags <= TAGS
        assert len(self.source) < 20_000

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(25, oob_score=True, random_state=0).fit(X, y)


def test_a_fitted_model_looks_different_and_says_what_it_learnt(forest):
    unfitted, fitted = Shown(RandomForestClassifier(25)), Shown(forest)
    assert "not fitted" in unfitted.text and "dashed" in unfitted.source
    assert "not fitted" not in fitted.text and "dashed" not in fitted.source
    for fact in "40 rows", COLUMN, CLASS, "members25", "Theta(0)", f"{forest.oob_score_:.4g}":
        assert fact in fitted.text


ESTIMATORS = [name for name in ensembles.__all__ if name.endswith(("Classifier", "Regressor"))]


@pytest.mark.parametrize("name", [*ESTIMATORS, "RandomTreesEmbedding"])
def test_every_estimator_shows_itself(name):
    model = getattr(ensembles, name)()
    assert "not fitted" in Shown(model).text
    model.fit(X, y if name.endswith("Classifier") else X["b"])
    assert name in Shown(model).text and COLUMN in Shown(model).text


def test_theta_votes_and_results_show_users_text_as_text(forest):
    votes = forest.votes(X)
    expected = [
        (Theta(5).freeze("rows"), "rows"),
        (Theta(5)[3], "3"),
        (forest[3], "Theta(0)[3]"),
        (votes, CLASS),
        (forest[0].explain(X, y), CLASS),
        (ensembles.oob_permutation_importance(forest, X, y, random_state=0), COLUMN),
        (ensembles.contributions(forest, X), COLUMN),
        (stats.binomial_test(votes), "pvalue"),
        (stats.error_curve(votes, y, [1, 3]), "error"),
        (experiments.compare(forest, forest, X, y, X, y, n_replicates=2), "error"),
    ]
    for thing, text in expected:
        assert text in Shown(thing).text, type(thing)


def test_a_model_of_many_long_names_stays_small():
    wide = {f"{'long ' * 2000}{j}": np.arange(4.0) for j in range(300)}
    assert "300: long" in Shown(RandomForestClassifier(2).fit(wide, [0, 0, 1, 1])).text


def test_votes_show_each_winner_among_many_classes():
    labels = np.array([[f"class {k:02}" for k in range(25, 30)]] * 3 + [["class 00"] * 5])
    votes = ensembles.Votes.from_labels(labels, [f"class {k:02}" for k in range(30)])
    text = Shown(votes).text
    assert all(winner in text for winner in labels[0]) and "12 leading classes of 30" in text


def test_an_explanation_hides_nothing_behind_a_scroll_bar(forest):
    assert "max-height" not in Shown(forest[0].explain(X, y)).source


# The numbers that lie on more than one line, in a narrow box with JupyterLab's rules for text
BROKEN_NUMBERS = r"""(html) => {
    document.body.innerHTML = `<style>pre { word-break: break-all; white-space: pre-wrap }</style>
        <div style="width: 150px; overflow-wrap: break-word">${html}</div>`;
    const texts = document.createTreeWalker(document.querySelector("div"), NodeFilter.SHOW_TEXT);
    const broken = [], range = document.createRange();
    while (texts.nextNode()) {
        for (const found of texts.currentNode.data.matchAll(/[-+]?\d[\d.]*(e[-+]\d+)?/g)) {
            range.setStart(texts.currentNode, found.index);
            range.setEnd(texts.currentNode, found.index + found[0].length);
            const boxes = [...range.getClientRects()].filter((box) => box.width);
            if (new Set(boxes.map((box) => box.top)).size > 1) broken.push(found[0]);
        }
    }
    return broken;
}"""


@pytest.mark.slow
def test_no_number_breaks_across_lines(tmp_path, forest):
    target = np.sin(X["b"]) + X[COLUMN]
    model = ensembles.RandomForestRegressor(20, random_state=0).fit(X, 1e-8 * target)
    table = np.column_stack(list(X.values()))
    tables = {"huge": (table, 1e5 * target), "tiny": (table, 1e-5 * target)}
    study = experiments.study({"a": model, "b": model}, tables, splits=2)
    things = [study, study.summary(), ensembles.contributions(model, X)]
    things += [model[0].explain(X, 1e-8 * target), ensembles.assess(model, X, 1e-8 * target)]
    things += [stats.binomial_test(forest.votes(X))]
    with started("chromium", tmp_path) as browser:

        def broken(html):
            return browser.evaluate(f"({BROKEN_NUMBERS})({json.dumps(html)})")

        assert [broken(thing._repr_html_()) for thing in things] == [[]] * len(things)
        assert broken(study._repr_html_().replace("wrap:normal", "wrap:anywhere"))
