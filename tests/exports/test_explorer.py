"""The explorer's page, in a real browser, against the library's public functions."""

import base64
import io
import os
import re
import shutil
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ensembles
import stats
from ensembles.datasets import make_moons, make_spirals
from ensembles.exports.explorer import page as page_module
from ensembles.exports.explorer import write_page
from ensembles.exports.explorer.axes import describe_axis
from ensembles.exports.explorer.problem import Problem

pytestmark = pytest.mark.filterwarnings("ignore::stats.FewVotesWarning")

METHODS = {
    "Bagging": "BaggingClassifier",
    "Random forest": "RandomForestClassifier",
    "Extra trees": "ExtraTreesClassifier",
    "Class switching": "ClassSwitchingClassifier",
    "Rotation forest": "RotationForestClassifier",
}
SEED = 7
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TITLE = '</script></title><!-- <script> "it\'s" $script ${content} {{x}} \\u0041 &amp;'
NAMES = ["<img src=x onerror=console.error(1)>", "$style `${1}` שלום " + "long " * 19 + "end"]
CLASSES = sorted(["</script>", "<b>b</b>", "$policy", '"', "'", "&lt;", "__proto__", "日本語"])


class Case:
    """A written page, and the same ensembles fitted anew."""

    def __init__(self, folder, X, y, names=("x₁", "x₂"), title="A problem"):
        self.path, self.X, self.y = folder / "page.html", X, y
        write_page(self.path, X, y, names, title, seed=SEED)

    def ensemble(self, method):
        kind = getattr(ensembles, METHODS[method])
        return kind(n_estimators=201, random_state=SEED).fit(self.X, self.y)


@pytest.fixture(scope="module")
def moons(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("moons"), *make_moons(80, noise=0.3))


@pytest.fixture(scope="module")
def spirals(tmp_path_factory):
    X, y = make_spirals(96, n_classes=8)
    return Case(tmp_path_factory.mktemp("spirals"), X, np.array(CLASSES)[y], NAMES, TITLE)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Many rows of pure noise in 8 classes, with gaps, a huge offset and a tiny scale."""
    random = np.random.default_rng(0)
    X = random.uniform(size=(60_000, 2)) * [1e3, 1e-9] + [1.7e15, 0]
    X[::6, 0] = np.nan
    y = np.array([f"{'a long name ' * 50}{k}" for k in range(8)], object)
    y = y[random.integers(8, size=len(X))]
    return Case(tmp_path_factory.mktemp("awkward"), X, y, ["W" * 10**6, "y"], "T" * 10**7)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def opened(browser, case, width=1366, height=768, **options):
    """The page, which must neither complain on the console nor ask for anything but itself."""
    page = browser.new_page(viewport={"width": width, "height": height}, offline=True, **options)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(case.path.as_uri())
        page.wait_for_selector("#votes tr")
        yield page
    finally:
        page.close()
        assert complaints == []
    assert requests == [case.path.as_uri()]


def number(text):
    return float(text.replace("−", "-"))


def texts(page, selector):
    script = "selector => [...document.querySelectorAll(selector)].map(one => one.textContent)"
    return page.evaluate(script, selector)


def choose_method(page, method):
    page.locator("#methods label", has_text=method).click(force=True)


def shown_point(page):
    return np.array([[number(text) for text in texts(page, "#across-shown, #up-shown")]])


def place_of(page, point):
    """Where the map's tick labels put a point, in the window's pixels."""
    middles = """all => all.map(one => one.getBoundingClientRect())
        .map(box => [box.x + box.width / 2, box.y + box.height / 2])"""
    place = []
    for j, direction in enumerate(["across", "up"]):
        ticks = f"#ensemble-map .ticks.{direction} span"
        values = list(map(number, texts(page, ticks)))
        pixels = np.array(page.eval_on_selector_all(ticks, middles))[:, j]
        place.append(np.polyval(np.polyfit(values, pixels, 1), point[j]))
    return place


def assert_shows_votes(page, ensemble, size):
    votes = ensemble[:size].votes(shown_point(page))
    test, interval = stats.binomial_test(votes), stats.vote_interval(votes)
    cells = texts(page, "#votes td")
    ends = np.array([cell.rstrip("%").split("–") for cell in cells[1::2]], float)
    heading, verdict, pvalue, leader = texts(
        page, "#size-shown, #verdict-word, #pvalue, .leader bdi"
    )
    assert heading.split()[0] == str(size)
    assert list(map(int, cells[::2])) == votes.counts[0].tolist()
    assert ends == pytest.approx(100 * np.c_[interval.low[0], interval.high[0]], abs=0.0501)
    assert float(pvalue.removeprefix("p = ")) == pytest.approx(test.pvalue[0], rel=0.005, abs=0)
    assert verdict == ("Difficult" if test.difficult[0] else "Not difficult")
    assert leader == str(votes.majority[0])
    return verdict


def assert_shows_member(page, case, ensemble, t):
    draws, n = ensemble[t].draws_on(case.X, case.y), len(case.X)
    drawn = len(set(draws.rows))
    expected = [drawn, n, n - drawn] if drawn < n else [n]
    if draws.labels is not None:
        expected.append(np.count_nonzero(draws.labels != case.y))
    heading, sentence, vote = texts(page, "#member-shown, #draws, #member-vote bdi")
    shown = [number(text) for text in re.findall(r"−?\d+", sentence)]
    if draws.rotation is not None:
        angle = np.radians(shown.pop())
        assert [np.cos(angle), np.sin(angle)] == pytest.approx(draws.rotation[:, 0], abs=0.009)
    assert (heading, shown) == (str(t), expected)
    assert vote == str(ensemble[t].predict(shown_point(page))[0])


def pixels_of(page, selector):
    """A map's canvas as (up, across, RGB), from the bottom left."""
    image = pytest.importorskip("PIL.Image")
    address = page.eval_on_selector(f"{selector} canvas", "canvas => canvas.toDataURL()")
    picture = image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    return np.asarray(picture.convert("RGB"))[::-1]


def legend_colours(page, selector, style):
    colours = page.eval_on_selector_all(
        f"#legend {selector}", "(all, style) => all.map(one => getComputedStyle(one)[style])", style
    )
    return np.array([re.findall(r"\d+", colour) for colour in colours], int)


@pytest.mark.parametrize("name", ["moons", "spirals"])
def test_controls_show_the_numbers_of_the_library(browser, request, name):
    case, verdicts = request.getfixturevalue(name), set()
    # Sizes go up and down, since the script counts only the members between two of them.
    steps = zip(METHODS, [(201, 1), (2, 120), (200, 5), (6, 77), (150, 12)], strict=True)
    with opened(browser, case) as page:
        for turn, (method, sizes) in enumerate(steps):
            ensemble = case.ensemble(method)
            choose_method(page, method)
            page.mouse.click(*place_of(page, case.X[turn]))
            one_cell = 1.12 * np.ptp(case.X, axis=0) / 160
            assert (np.abs(shown_point(page)[0] - case.X[turn]) < 1.2 * one_cell).all()
            for size in sizes:
                page.fill("#size", str(size))
                verdicts.add(assert_shows_votes(page, ensemble, size))
            page.fill("#pick", str(50 * turn))
            assert_shows_member(page, case, ensemble, 50 * turn)
    assert verdicts == {"Difficult", "Not difficult"}


def test_the_maps_paint_the_votes_and_draws_of_the_library(browser, moons):
    axes = [describe_axis("", column, 160) for column in moons.X.T]
    cells = np.stack(np.meshgrid(*(axis["cells"] for axis in axes)), axis=2).reshape(-1, 2)
    rows = np.array([axis["rows"] for axis in axes]).T
    centres = (np.indices((160, 160))[::-1].reshape(2, -1).T + 0.5) / 160

    def gaps(points):
        return np.linalg.norm(points[:, None] - rows, axis=2)

    def at(picture, points):
        return picture[tuple((points[:, ::-1] * picture.shape[:2]).astype(int).T)]

    bare, lone = gaps(centres).min(axis=1) > 0.04, np.sort(gaps(rows))[:, 1] > 0.03
    with opened(browser, moons, device_scale_factor=2) as page:
        tints = legend_colours(page, "svg", "backgroundColor")
        colours = legend_colours(page, "path", "fill")
        for method in "Bagging", "Class switching":
            choose_method(page, method)
            page.fill("#pick", "3")
            ensemble = moons.ensemble(method)
            votes, draws = ensemble[:51].votes(cells), ensemble[3].draws_on(moons.X, moons.y)
            difficult = stats.binomial_test(votes).difficult
            assert number(page.text_content("#band").split("%")[0]) == pytest.approx(
                100 * difficult.mean(), abs=0.0501
            )

            painted = at(pixels_of(page, "#ensemble-map"), centres)
            is_plain = (painted == tints[votes.majority]).all(axis=1)
            assert is_plain[bare & ~difficult].all()
            assert not is_plain[bare & difficult].any()
            # The band has dark lines on a light ground, so it shows without colour.
            assert np.ptp(np.percentile(painted[bare & difficult].mean(axis=1), [5, 50])) > 60

            picture = pixels_of(page, "#member-map")
            assert (at(picture, centres) == tints[ensemble[3].predict(cells)])[bare].all()
            marks = colours[moons.y if draws.labels is None else draws.labels]
            marks[~np.isin(np.arange(len(rows)), draws.rows)] = 255
            assert (at(picture, rows) == marks)[lone].all()

        tied = np.flatnonzero(ensemble[:2].vote_counts(cells)[:, 0] == 1)[0]
        for slider, value in ("#size", 2), ("#across", tied % 160), ("#up", tied // 160):
            page.fill(slider, str(value))
        assert texts(page, "#votes td")[::2] == ["1", "1"]
        assert_shows_votes(page, ensemble, 2)


def test_the_keyboard_alone_works_everything(browser, moons):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    ensemble = moons.ensemble("Extra trees")
    with opened(browser, moons) as page:
        press("Tab", "ArrowRight", "ArrowRight")  # the method
        press("Tab", "End", "ArrowLeft")  # the size
        assert_shows_votes(page, ensemble, 200)

        start, cell = shown_point(page), 1.12 * np.ptp(moons.X, axis=0) / 160
        press("Tab", "Tab", "Shift+ArrowRight", "ArrowLeft", "ArrowDown")  # the map
        assert (shown_point(page) - start)[0] / cell == pytest.approx([9, -1], abs=0.11)
        assert_shows_votes(page, ensemble, 200)

        press("Tab", "End", "Tab", "Home")  # the coordinates, to the bottom right corner
        corner = shown_point(page)
        press("Shift+Tab", "Shift+Tab", "ArrowRight", "Shift+ArrowDown")
        assert (shown_point(page) == corner).all()
        assert corner[0, 0] > moons.X[:, 0].max() and corner[0, 1] < moons.X[:, 1].min()

        press("Tab", "Tab", "Tab", "ArrowRight", "Tab", "Tab", "Enter", "Space")  # the member
        assert_shows_member(page, moons, ensemble, 3)
        votes = ensemble[:200].vote_counts(corner).max()
        page.get_by_role("status").filter(has_text=f"{votes} of 200 votes").wait_for()

        page.clock.install()
        page.focus("#play")
        press("Enter")
        page.clock.fast_forward(3000)
        press("Enter")
        size = int(page.input_value("#size"))
        page.clock.fast_forward(6000)
        assert 1 < size < 200
        assert_shows_votes(page, ensemble, size)


def test_controls_have_names_and_users_text_stays_text(browser, spirals):
    with opened(browser, spirals) as page:
        assert page.title() == page.text_content("h1") == TITLE
        assert texts(page, "#legend bdi") == texts(page, "#votes bdi") == CLASSES
        assert texts(page, "#member-map .title bdi") == NAMES[::-1]
        assert page.locator("img, b").count() == 0
        assert page.locator("script").count() == 2

        outline = page.locator("main").aria_snapshot()
        controls = re.findall(r"- '?(?:radio|slider|button|application)\b( \"?)?", outline)
        assert controls == [' "'] * (5 + 4 + 3 + 2)
        assert_nothing_overlaps(page, (1920, 1080), (768, 1024), (375, 667))


def test_the_policy_lets_no_other_script_run(browser, moons):
    page = browser.new_page(offline=True)
    page.goto(moons.path.as_uri())
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    has_run = page.evaluate("""() => {
        const script = document.createElement("script");
        script.textContent = "window.hasRun = true";
        document.body.append(script);
        return "hasRun" in window;
    }""")
    page.close()
    assert policy.startswith("default-src 'none';")
    assert not has_run


CLASHES = """() => {
    const parts = "h1, h2, main p:not(.unseen), label, button, input[type=range], .legend li, " +
        "th, td, figcaption, .area, .title > *, .ticks span, .coordinate span";
    const boxes = [...document.querySelectorAll(parts)].map((part) => {
        const range = document.createRange();  // a cell's text may spill out of the cell
        range.selectNodeContents(part);
        return [part.outerHTML, (part.matches("td") ? range : part).getBoundingClientRect()];
    });
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > 1;
    return boxes.flatMap(([name, a], i) => [
        ...(a.left < 0 || a.right > innerWidth ? [[name, "the window's edge"]] : []),
        ...boxes.slice(0, i)
            .filter(([, b]) => shared(a, b, "left", "right") && shared(a, b, "top", "bottom"))
            .map(([other]) => [name, other]),
    ]);
}"""


def assert_nothing_overlaps(page, *screens):
    for width, height in screens:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(CLASHES) == []


def test_the_page_fits_a_projector_without_scrolling(browser, moons):
    with opened(browser, moons) as page:
        for screen in (1024, 768), (1366, 768), (1920, 1080):
            assert_nothing_overlaps(page, screen)
            assert page.evaluate("document.documentElement.scrollHeight") == screen[1]


def test_a_tap_chooses_a_point_on_a_phone(browser, moons):
    with opened(browser, moons, 375, 812, has_touch=True, is_mobile=True) as page:
        page.touchscreen.tap(*place_of(page, [1.5, 0.25]))
        assert shown_point(page)[0] == pytest.approx([1.5, 0.25], abs=0.04)
        assert page.evaluate(CLASHES) == []
        assert_shows_votes(page, moons.ensemble("Bagging"), 51)


def test_a_large_awkward_table_gives_a_small_page_that_says_what_it_left_out(browser, awkward):
    assert awkward.path.stat().st_size < 5_000_000
    with opened(browser, awkward) as page:
        notes = page.text_content("#notes")
        assert "10,000 of 60,000" in notes and "sample of 1,000 of 50,000 rows" in notes
        scales = texts(page, "#ensemble-map .title span")
        assert scales == ["in units of 1e-10", "− 1700000000000000"]
        assert len(set(texts(page, "#legend bdi"))) == 8
        assert_nothing_overlaps(page, (1366, 768), (375, 667))


def test_a_page_that_would_be_too_large_gets_fewer_cells(browser, tmp_path, monkeypatch, moons):
    limit = moons.path.stat().st_size - 1
    monkeypatch.setattr(page_module, "_MAX_BYTES", limit)
    case = Case(tmp_path, moons.X, moons.y)
    assert case.path.stat().st_size < limit
    with opened(browser, case) as page:
        assert "112 × 112" in page.text_content("#notes")
        assert_shows_votes(page, case.ensemble("Bagging"), 51)


def test_constant_and_extreme_columns_make_a_working_page(browser, tmp_path):
    case = Case(tmp_path, np.array([[5.0, -1.7e308], [5.0, 1.7e308]]), np.array([True, False]))
    with opened(browser, case) as page:
        choose_method(page, "Rotation forest")
        for cell, label in (0, "True"), (159, "False"):
            page.fill("#up", str(cell))
            assert page.text_content(".leader bdi") == label
            assert_shows_votes(page, case.ensemble("Rotation forest"), 51)


def test_the_same_input_gives_the_same_file(tmp_path, moons):
    assert Case(tmp_path, moons.X, moons.y).path.read_bytes() == moons.path.read_bytes()


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
@example([0.0])
@example([1e15, 1e15 + 0.125])
@example([0.0, 5e-324])
@example([-1.7976931348623157e308, 1.7976931348623157e308])
@example([-1e300, -1.0000000000000002e300])
def test_an_axis_puts_ticks_and_rows_on_one_scale(values):
    axis = describe_axis("x", np.array(values), 160)
    assert np.isfinite(axis["cells"]).all() and axis["cells"] == sorted(axis["cells"])
    assert axis["cells"][0] <= min(values) and max(values) <= axis["cells"][-1]

    sign, offset, unit = re.fullmatch(
        r"(?:([−+]) ([^,]+))?(?:, )?(?:in units of (.+))?", axis["scale"]
    ).groups()
    offset = Fraction(offset or 0) * (1 if sign == "−" else -1)
    ticks = [
        (place, offset + Fraction(label.replace("−", "-")) * Fraction(unit or 1))
        for place, label in axis["ticks"]
    ]
    assert 2 <= len(ticks) <= 6 and max(len(label) for _, label in axis["ticks"]) <= 6
    assert all(0 <= a[0] < b[0] <= 1 and a[1] < b[1] for a, b in pairwise(ticks))
    (start, low), (end, high) = ticks[0], ticks[-1]
    read = [start + (end - start) * float((Fraction(v) - low) / (high - low)) for v in values]
    assert axis["rows"] == pytest.approx(read, abs=1e-3)


def test_a_sample_keeps_rows_with_their_labels_and_every_class():
    X = np.arange(200_000.0).reshape(-1, 2)
    y = np.where(X[:, 0] == 10, "rare", np.where(X[:, 0] < 100_000, "early", "late"))
    problem = Problem.of(X, y, ["a", "b"], seed=0)
    rows = (problem.X[:, 0] / 2).astype(int)
    assert len(set(rows)) == 1000 and 5 in rows
    assert (np.array(problem.classes)[problem.y] == y[rows]).all()
    assert 400 < np.count_nonzero(y[rows] == "late") < 600  # fails by chance under once in 1e9
    assert not np.array_equal(problem.X, Problem.of(X, y, ["a", "b"], seed=1).X)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1.0, 20.0], ["1", "20"]),
        (["a", "a "], ["1: “a”", "2: “a ”"]),
        (["", "b"], ["1: “”", "2: “b”"]),
    ],
)
def test_classes_get_names_that_differ_to_the_eye(labels, names):
    assert Problem.of(np.eye(2), labels, ["a", "b"], seed=0).classes == names


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones((9, 3))}, "two columns"),
        ({"X": np.ones((0, 2)), "y": []}, "some rows"),
        ({"X": [["a", "b"]] * 9}, "must hold numbers"),
        ({"X": [[np.inf, 0]] * 9}, "infinity"),
        ({"X": [[np.nan, 0]] * 9}, "no row has a value for both 'a' and 'b'"),
        ({"X": [[np.nan, 0], [0, 0]], "y": [0, 1]}, "without a missing value are of one class"),
        ({"y": [1] * 9}, "one class"),
        ({"y": range(9)}, "9 classes.*at most 8"),
        ({"y": [0, 1]}, "each of the 9 rows"),
        ({"y": np.eye(9)}, "one column"),
        ({"y": np.linspace(0, 1, 9)}, "continuous"),
        ({"y": [None] + ["a", "b"] * 4}, "missing label"),
        ({"feature_names": "ab"}, "two names"),
        ({"feature_names": ["a"]}, "two names"),
        ({"title": None}, "title must be text"),
        ({"seed": -1}, "seed"),
        ({"path": os.path.join("no such folder", "page.html")}, "does not exist"),
    ],
)
def test_bad_input_is_refused_and_the_old_page_stays(tmp_path, change, message):
    path = tmp_path / "page.html"
    path.write_text("old")
    good = {"X": np.eye(9, 2), "y": np.arange(9) % 2, "feature_names": ["a", "b"], "title": ""}
    with pytest.raises((ValueError, TypeError), match=message):
        write_page(**{"path": path} | good | change)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
