"""The page as a class meets it: on a phone and a projector, with 8 classes and long names."""

import ast
import colorsys
import re
from itertools import combinations

import numpy as np
import pytest

import stats
from tests.exports.explorer.cases import (
    HEAP,
    HEAP_CLASSES,
    OUTLIER,
    SEASONS,
    TARGET,
    WOODS,
    coarse_case,
)
from tests.exports.explorer.reading import (
    assert_nothing_overlaps,
    assert_shows_votes,
    colours_at,
    colours_of,
    number,
    place_of,
    shown_point,
    values_at,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stats.FewVotesWarning")]

# Whether some of an element's text lies outside the window, or outside a box that clips it
IS_CUT = """one => {
    const range = document.createRange();
    range.selectNodeContents(one);
    const text = range.getBoundingClientRect();
    for (let holder = one; holder !== document.body; holder = holder.parentElement) {
        const box = holder.getBoundingClientRect();
        const spills = text.left < box.left - 1 || text.right > box.right + 1 ||
            text.top < box.top - 3 || text.bottom > box.bottom + 3;
        if (spills && getComputedStyle(holder).overflow !== "visible") return true;
    }
    return text.width === 0 || text.left < 0 || text.right > innerWidth;
}"""


def grey(colours):
    return colours @ [0.299, 0.587, 0.114]


def test_every_name_can_be_read_whole_and_the_target_is_named(page):
    names = {
        "#legend bdi": [TARGET, *WOODS],
        "table bdi": [TARGET, *WOODS],
        ".coordinate label": SEASONS,
        "#ensemble-map .title bdi": SEASONS[::-1],
        "#member-map .title bdi": SEASONS[::-1],
    }
    for selector, expected in names.items():
        assert page.texts(selector) == expected and not any(page.each(selector, IS_CUT))
    assert_nothing_overlaps(page)


def test_equal_rows_show_their_number_and_each_of_their_classes(page):
    page.scroll_to("#ensemble-map")
    heap = place_of(page, HEAP)
    assert page.texts("#ensemble-map .count") == page.texts("#member-map .count") == ["×5"]
    assert 5 < np.linalg.norm(page.middles("#ensemble-map .count")[0] - heap) < 20

    around = heap + np.indices((17, 17)).reshape(2, -1).T - 8
    painted = colours_at(page, values_at(page, around))
    gaps = np.abs(painted[:, None] - colours_of(page, "#legend path", "fill")).max(axis=2)
    assert set(HEAP_CLASSES) <= set(np.flatnonzero(gaps.min(axis=0) < 8))

    page.stroke("mouse", heap)
    parts = [
        f"{rows} of class\xa0{WOODS[k]}"
        for k, rows in {0: "3 rows", 1: "1 row", 4: "1 row"}.items()
    ]
    assert page.text("#nearest") == f"Nearest, at (-0.9, -0.9): {', '.join(parts)}."


def test_a_row_s_coordinates_are_short(page, woods):
    page.scroll_to("#ensemble-map")
    page.stroke("mouse", place_of(page, woods.X[0]))
    shown = re.search(r"\((\S+), (\S+)\)", page.text("#nearest")).groups()
    assert max(map(len, shown)) <= 7
    assert np.abs(woods.X - np.array(shown, float)).max(axis=1).min() < 0.001


def test_many_small_piles_do_not_cover_the_map_with_numbers(opened, tmp_path):
    X = np.random.default_rng(0).integers(20, size=(600, 2))
    X[:40], X[40:60] = [3, 3], [15, 12]
    page = opened(coarse_case(tmp_path, X, X[:, 0] > 9))
    sizes = np.sort(np.unique(X, axis=0, return_counts=True)[1])
    assert np.sum(sizes > 1) > 100
    assert page.texts("#ensemble-map text") == [f"×{sizes[-1]}", f"×{sizes[-2]}"]
    assert "× counts" in page.text("#piles")


def test_no_two_classes_have_like_tints(opened, woods):
    tints = colours_of(opened(woods), "#legend svg", "backgroundColor")
    hues, strengths, _ = np.transpose([colorsys.rgb_to_hsv(*tint) for tint in tints / 255])
    for a, b in combinations(np.flatnonzero(strengths > 0), 2):
        degrees = 180 - abs(180 - 360 * abs(hues[a] - hues[b]))
        assert degrees > 30 or abs(grey(tints[a] - tints[b])) > 30, (a, b)


def test_a_rotated_member_s_axes_are_drawn(page, woods):
    assert page.texts("#member-map .axis") == []
    page.choose("Rotation forest")
    ends = """line => [1, 2].map((end) => new DOMPoint(...["x", "y"].map(
        (j) => line[j + end].baseVal.value)).matrixTransform(line.getScreenCTM())
    ).map(({x, y}) => [x, y])"""
    for t in 0, 1, 2:
        page.fill("#pick", t)
        drawn = values_at(page, np.array(page.each("#member-map .axis", ends)), "#member-map")
        rotation = woods.ensemble("Rotation forest")[t].draws_on(woods.X, woods.y).rotation
        # Along each drawn axis, that rotated feature grows and the other stays. The table's last
        # row is an outlier, which does not set the scale.
        steps = (drawn[:, 1] - drawn[:, 0]) / woods.X[:-1].std(axis=0) @ rotation
        assert steps / np.linalg.norm(steps, axis=1)[:, None] == pytest.approx(np.eye(2), abs=0.02)
        assert page.texts("#member-map text:not(.count)") == ["z0", "z1"]
        assert "z0, z1: its axes" in page.text("#member-legend")
    assert_nothing_overlaps(page)


def test_zoom_leaves_out_the_outlier_and_then_magnifies(page, woods):
    def share_of_the_bulk():
        ((left, _, right, _),) = page.boxes("#ensemble-map .area")
        return np.ptp(place_of(page, woods.X[:-1])[:, 0]) / (right - left)

    assert share_of_the_bulk() == pytest.approx(1 / 1.12, abs=0.02)
    assert page.text("#zoom-shown") == "without 1 far row"
    point = shown_point(page)
    for times in 2, 4:
        page.click("#zoom-in")
        assert share_of_the_bulk() == pytest.approx(times / 1.12, rel=0.02)
        assert (shown_point(page) == point).all()
        assert page.middles("#ensemble-map .cursor") == pytest.approx(place_of(page, point), abs=2)
    assert_shows_votes(page, woods.ensemble("Bagging"), 51)
    assert_nothing_overlaps(page)

    for _ in range(3):
        page.each("#zoom-out", "button => button.click()")
    assert share_of_the_bulk() < 0.15
    assert place_of(page, OUTLIER)[0] < page.boxes("#ensemble-map .area")[0, 2]


def test_hatching_ties_and_the_focus_stand_out_in_grey(page, woods):
    page.fill("#size", 4)  # all is difficult, and much is tied
    page.scroll_to("#ensemble-map")
    (box,) = page.boxes("#ensemble-map .area")
    places = np.random.default_rng(0).uniform(box[:2] + 5, box[2:] - 5, (3000, 2))
    places = places[np.linalg.norm(places[:, None] - place_of(page, woods.X), axis=2).min(1) > 12]
    ensemble = woods.ensemble("Bagging")
    # Only places whose surroundings vote alike, since a cell takes the vote of its centre.
    shifts = np.indices((3, 3)).reshape(2, -1).T * 3 - 3
    around = values_at(page, places + shifts[:, None])
    counts = ensemble[:4].vote_counts(around.reshape(-1, 2)).reshape(9, -1, 8)
    is_inside = (counts == counts[4]).all(axis=(0, 2))
    points, counts = around[4, is_inside], counts[4, is_inside]
    is_tied = np.diff(np.sort(counts)[:, -2:])[:, 0] == 0
    assert is_tied.sum() > 20 and stats.binomial_test(counts=counts).difficult.all()

    painted = grey(colours_at(page, points))
    tints = grey(colours_of(page, "#legend svg", "backgroundColor"))
    assert np.median(painted[is_tied]) == grey(colours_of(page, ".tied", "backgroundColor"))[0]
    assert np.median(painted[is_tied]) < tints.min() - 70
    # Dark lines on a light ground
    dark, light = np.percentile(painted[~is_tied], [10, 60])
    assert light - dark > 90

    page.stroke("mouse", place_of(page, points[is_tied][0]))
    assert assert_shows_votes(page, ensemble, 4) == "Tied"

    before = grey(page.screenshot())
    page.press("SHIFT+TAB", "TAB")
    assert page.run("document.activeElement.ariaLabel") == "Regions of the vote"
    page.scroll_to("#ensemble-map")
    darker = before - grey(page.screenshot())
    left, top, right, bottom = box.round().astype(int)
    assert (np.sum(darker[top:bottom, right : right + 9] > 200, axis=1) >= 2).all()
    assert (np.sum(darker[top - 9 : top, left:right] > 200, axis=0) >= 2).mean() > 0.9


def test_a_finger_drags_the_ring_and_elsewhere_scrolls_or_taps(page, woods):
    page.scroll_to("#ensemble-map")
    scrolled = page.run("scrollY")
    page.stroke("touch", place_of(page, [0.5, -0.25]))
    page.wait_for("document.querySelector('#across-shown').textContent > 0.4")
    assert shown_point(page)[0] == pytest.approx([0.5, -0.25], abs=0.03)

    (ring,) = page.middles("#ensemble-map .cursor")
    page.stroke("touch", *np.linspace(ring + 8, place_of(page, [-0.5, 0.7]), 4))
    point = shown_point(page)
    assert point[0] == pytest.approx([-0.5, 0.7], abs=0.03) and page.run("scrollY") == scrolled
    assert_shows_votes(page, woods.ensemble("Bagging"), 51)

    page.stroke("touch", *place_of(page, np.linspace([-0.5, -0.7], [-0.5, 0.7], 4)))
    assert (shown_point(page) == point).all()
    assert page.style("#ensemble-map .area, #ensemble-map .cursor", "touchAction") == [
        "auto",
        "none",
    ]
    if page.browser.name == "chromium":  # Firefox does not scroll for a simulated finger
        page.wait_for(f"scrollY > {scrolled}")


def test_play_goes_on_after_stop(page, woods):
    def size_after(seconds):
        page.run(f"clock += {1000 * seconds}")
        page.settle()
        return number(page.text("#size-shown").split()[0])

    page.run("(window.clock = 0, performance.now = () => clock, null)")
    page.click("#play")
    assert size_after(0) == 1
    stopped = size_after(6)
    page.click("#play")
    assert 1 < stopped == size_after(6) < 100
    page.click("#play")
    assert size_after(0) == stopped < size_after(1)
    assert size_after(12) == 201 and page.text("#play") == "Play"
    assert_shows_votes(page, woods.ensemble("Bagging"), 201)


def test_coordinates_can_be_pasted_into_python(page, woods):
    page.fill("#across", 20)
    page.fill("#up", 30)
    point = ast.literal_eval("[{}, {}]".format(*page.texts("#across-shown, #up-shown")))
    assert max(point) < 0
    counts = woods.ensemble("Bagging")[:51].vote_counts([point])[0]
    assert page.texts("#votes td")[::2] == list(map(str, counts))
