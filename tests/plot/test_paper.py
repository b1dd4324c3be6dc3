"""The paper's figures show the numbers that they are given; the votes here are worked by hand."""

import io

import numpy as np
import pytest

import stats
from ensembles import Votes
from ensembles.plot import paper

plt = pytest.importorskip("matplotlib.pyplot")

# Members pair up as (0, 1) and (2, 3). Class 0 gets no vote.
VOTES = Votes([[1, 1], [1, 2], [2, 1], [2, 1]], ["unused", r"$\x$", "_b"])
Y = [r"$\x$"] * 2


@pytest.fixture(autouse=True)
def no_figure_stays_open():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def points(ax):
    return ax.collections[0].get_offsets().tolist()


def test_factorization_shows_three_pairs_of_the_most_voted_classes():
    panels = paper.factorization(stats.factorization(VOTES), VOTES.classes)
    assert [points(ax) for ax in panels] == [
        [[0.25, 0.5], [0.5, 0.5]],
        [[0.25, 0.0], [0.5, 0.5]],
        [[0.25, 0.5], [0.0, 0.0]],
    ]
    assert "_b" in panels[2].get_title()
    panels[0].figure.savefig(io.BytesIO(), dpi=20)  # as a formula, the first label would fail


def test_error_factorization_shows_instances_and_a_point_for_each_split():
    splits = [stats.error_factorization(VOTES, y) for y in (Y, ["_b", "_b"])]
    given = plt.subplots(1, 2)[1]
    each, averaged = paper.error_factorization(splits, ax=given)
    assert [each, averaged] == list(given)
    assert points(each) == [[0.25, 0.5], [0, 0]]
    assert points(averaged) == [[0.125, 0.25], [0.375, 0.5]]
    assert points(paper.error_factorization(splits[0])[1]) == [[0.125, 0.25]]


def test_error_by_margin_has_a_curve_for_each_name_and_skips_empty_bins():
    result = stats.error_by_margin(VOTES, ["_b", r"$\x$"], bins=5)
    ax = paper.error_by_margin({"one": result, "_two": result})
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[25, 0], [45, 100]])
    assert len(ax.get_legend().get_texts()) == 2 and ax.get_ylim() == (0, 100)
    assert paper.error_by_margin(result).get_legend() is None


def test_bad_input_leaves_no_figure():
    for draw in paper.factorization, paper.error_factorization, paper.error_by_margin:
        with pytest.raises(TypeError, match=f"stats.{draw.__name__}"):
            draw(VOTES)
    with pytest.raises(ValueError, match="3 classes"):
        paper.factorization(stats.factorization(VOTES), ["a"])
    with pytest.raises(ValueError, match="empty"):
        paper.error_factorization([])
    assert plt.get_fignums() == []
