"""The explorer's page, in real browsers, against the library's public functions."""

import numpy as np
import pytest

import stats
from ensembles.exports.explorer import page as page_module
from ensembles.exports.explorer.axes import Axis
from tests.exports.explorer.cases import METHODS, PHONE, PROJECTOR, Case
from tests.exports.explorer.reading import (
    assert_nothing_overlaps,
    assert_shows_member,
    assert_shows_votes,
    colours_of,
    number,
    place_of,
    shown_point,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stats.FewVotesWarning")]

TITLE = '</script></title><!-- <script> "it\'s" $script ${content} {{x}} \\u0041 &amp;'
NAMES = ["<img src=x onerror=complaints.push(1)>", "$style `${1}` שלום " + "long " * 19 + "end"]
CLASSES = sorted(["</script>", "<b>b</b>", "$policy", '"', "'", "&lt;", "__proto__", "日本語"])


@pytest.fixture(scope="package")
def marked_up(tmp_path_factory):
    """Names that look like markup, on a page that was too large for the finest cells."""
    X = np.random.default_rng(0).normal(size=(8, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page_module, "_GRIDS", (64, 40))
        folder = tmp_path_factory.mktemp("marked_up")
        arguments = folder, X, np.array(CLASSES), NAMES, TITLE
        limit = Case(*arguments, target_name=TITLE).path.stat().st_size - 1
        patch.setattr(page_module, "_MAX_BYTES", limit)
        case = Case(*arguments, target_name=TITLE)
    assert case.path.stat().st_size < limit
    return case


@pytest.fixture(scope="package")
def awkward(tmp_path_factory):
    """Many rows of pure noise in 8 classes, with gaps, a huge offset and a tiny scale."""
    random = np.random.default_rng(0)
    X = random.uniform(size=(60_000, 2)) * [1e3, 1e-9] + [1.7e15, 0]
    X[::6, 0] = np.nan
    y = np.array([f"{'a long name ' * 50}{k}" for k in range(8)], object)
    y = y[random.integers(8, size=len(X))]
    return Case(tmp_path_factory.mktemp("awkward"), X, y, ["W" * 10**6, "y"], "T" * 10**7)


@pytest.fixture(scope="package")
def extreme(tmp_path_factory):
    X = np.array([[5.0, -1.7e308], [5.0, 1.7e308]])
    return Case(tmp_path_factory.mktemp("extreme"), X, np.array([True, False]))


@pytest.mark.parametrize("name", ["moons", "woods"])
def test_controls_show_the_numbers_of_the_library(opened, request, name):
    case, verdicts = request.getfixturevalue(name), set()
    # Sizes go up and down, since the script counts only the members between two of them.
    steps = zip(METHODS, [(201, 1), (2, 120), (200, 5), (6, 77), (150, 12)], strict=True)
    page = opened(case)
    for turn, (method, sizes) in enumerate(steps):
        ensemble = case.ensemble(method)
        page.choose(method)
        page.stroke("mouse", place_of(page, case.X[turn]))
        one_cell = 1.12 * np.ptp(case.X, axis=0) / 160
        assert (np.abs(shown_point(page)[0] - case.X[turn]) < 1.2 * one_cell).all()
        for size in sizes:
            page.fill("#size", size)
            verdicts.add(assert_shows_votes(page, ensemble, size))
        page.fill("#pick", 50 * turn)
        assert_shows_member(page, case, ensemble, 50 * turn)
    assert verdicts >= {"Difficult", "Not difficult"}


def test_the_maps_paint_the_votes_and_draws_of_the_library(opened, moons):
    axes = [Axis(column).describe(column, 160) for column in moons.X.T]
    cells = np.stack(np.meshgrid(*(axis["cells"] for axis in axes)), axis=2).reshape(-1, 2)
    rows = np.array([axis["rows"] for axis in axes]).T
    # Towards the bottom right of each cell, since borders are drawn on its other two sides.
    insides = (np.indices((160, 160))[::-1].reshape(2, -1).T + np.array([0.7, 0.3])) / 160

    def gaps(points):
        return np.linalg.norm(points[:, None] - rows, axis=2)

    def at(picture, points):
        return picture[tuple((points[:, ::-1] * picture.shape[:2]).astype(int).T)]

    bare, lone = gaps(insides).min(axis=1) > 0.04, np.sort(gaps(rows))[:, 1] > 0.03
    page = opened(moons, scale=2)
    tints = colours_of(page, "#legend svg", "backgroundColor")
    colours = colours_of(page, "#legend path", "fill")
    for method in "Bagging", "Class switching":
        page.choose(method)
        page.fill("#pick", 3)
        ensemble = moons.ensemble(method)
        votes, draws = ensemble[:51].votes(cells), ensemble[3].draws_on(moons.X, moons.y)
        difficult = stats.binomial_test(votes).difficult
        share = number(page.text("#band").split("%")[0])
        assert share == pytest.approx(100 * difficult.mean(), abs=0.0501)

        painted = at(page.pixels("#ensemble-map"), insides)
        is_plain = (painted == tints[votes.majority]).all(axis=1)
        assert is_plain[bare & ~difficult].all()
        assert not is_plain[bare & difficult].any()

        picture = page.pixels("#member-map")
        assert (at(picture, insides) == tints[ensemble[3].predict(cells)])[bare].all()
        marks = colours[moons.y if draws.labels is None else draws.labels]
        marks[~np.isin(np.arange(len(rows)), draws.rows)] = 255
        assert (at(picture, rows) == marks)[lone].all()


def test_the_keyboard_alone_works_everything(opened, moons):
    ensemble, page = moons.ensemble("Extra trees"), opened(moons)
    page.each("#methods :checked", "radio => radio.focus()")
    page.press("RIGHT", "RIGHT")  # the method
    page.press("TAB", "TAB", "TAB", "END", "LEFT")  # past the zoom, the size
    assert_shows_votes(page, ensemble, 200)

    start, cell = shown_point(page), 1.12 * np.ptp(moons.X, axis=0) / 160
    page.press("TAB", "TAB", "SHIFT+RIGHT", "LEFT", "DOWN")  # the map
    assert (shown_point(page) - start)[0] / cell == pytest.approx([9, -1], abs=0.11)
    assert_shows_votes(page, ensemble, 200)

    page.press("TAB", "END", "TAB", "HOME")  # the coordinates, to the bottom right corner
    corner = shown_point(page)
    page.press("SHIFT+TAB", "SHIFT+TAB", "RIGHT", "SHIFT+DOWN")
    assert (shown_point(page) == corner).all()
    assert corner[0, 0] > moons.X[:, 0].max() and corner[0, 1] < moons.X[:, 1].min()

    page.press("TAB", "TAB", "TAB", "RIGHT", "TAB", "TAB", "ENTER", "SPACE")  # the member
    assert_shows_member(page, moons, ensemble, 3)
    spoken = f"{ensemble[:200].vote_counts(corner).max()} of 200 votes"
    page.wait_for(f"document.querySelector('[role=status]').textContent.includes('{spoken}')")


def test_users_text_stays_text_and_no_other_script_runs(opened, marked_up):
    page = opened(marked_up)
    assert page.run("document.title") == page.text("h1") == page.text("#target") == TITLE
    assert page.texts("#legend bdi") == [TITLE, *CLASSES] and page.texts("#votes bdi") == CLASSES
    assert page.texts("#member-map .title bdi") == NAMES[::-1]
    assert "40 × 40" in page.text("#notes")
    assert_shows_votes(page, marked_up.ensemble("Bagging"), 51)
    assert_nothing_overlaps(page, (1920, 1080), (768, 1024), PHONE)
    page.choose("One tree growing")
    page.fill("#splits", 1)
    assert set(page.texts("#node bdi")) == set(NAMES)
    assert page.texts("img, b") == [] and len(page.texts("script")) == 2

    name = "one => one.ariaLabel || (one.labels[0] ?? one).textContent"
    assert all(page.each("input, button, select", name))
    assert all(page.each("[role=application]", "map => map.ariaLabel"))

    script = "Object.assign(document.createElement('script'), {text: 'window.hasRun = true'})"
    page.run(f"document.body.append({script})")
    page.wait_for("complaints.pop() === 'inline'")
    assert page.run("window.hasRun") is None


def test_the_page_fits_a_projector_without_scrolling(opened, moons):
    page = opened(moons)
    for method in "Rotation forest", "One tree growing":
        page.choose(method)
        for screen in (1024, 768), (1366, 768), (1920, 1080), PROJECTOR:
            assert_nothing_overlaps(page, screen)
            assert page.run("document.documentElement.scrollHeight") == screen[1]


def test_a_large_awkward_table_gives_a_small_page_that_says_what_it_left_out(opened, awkward):
    assert awkward.path.stat().st_size < 5_000_000
    page = opened(awkward)
    notes = page.text("#notes")
    assert "10,000 of 60,000" in notes and "sample of 1,000 of 50,000 rows" in notes
    assert page.texts("#ensemble-map .title span") == ["in units of 1e-10", "− 1700000000000000"]
    assert len(set(page.texts("#votes bdi"))) == 8
    assert set(awkward.y) < set(page.texts("#names dd"))
    assert_nothing_overlaps(page, PHONE)


def test_constant_and_extreme_columns_make_a_working_page(opened, extreme):
    page = opened(extreme)
    page.choose("Rotation forest")
    for cell, label in (0, "True"), (159, "False"):
        page.fill("#up", cell)
        assert page.text(".leader bdi") == label
        assert_shows_votes(page, extreme.ensemble("Rotation forest"), 51)
    page.choose("One tree growing")
    page.click("#split")
    assert page.text("#leaf bdi") == "False"
