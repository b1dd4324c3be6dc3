"""What a reader takes from the page, and whether the library says the same."""

import re

import numpy as np
import pytest

import stats

CLASHES = """(() => {
    const parts = "h1, h2, main p:not(.unseen), label, button, input[type=range], .legend li, " +
        "th, td, figcaption, .area, .title, .ticks span, .coordinate span, #candidates li, " +
        "#boxes rect";
    const shown = [...document.querySelectorAll(parts)].filter((part) => part.checkVisibility());
    const boxes = shown.map((part) => {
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
})()"""


def number(text):
    return float(text.replace("−", "-"))


def shown_point(page):
    """As Python reads it when it is pasted."""
    return np.array([[float(text) for text in page.texts("#across-shown, #up-shown")]])


def scales(page, selector):
    """For each axis of a map, the line from values to the window's pixels, by its tick labels."""
    lines = []
    for j, direction in enumerate(["across", "up"]):
        ticks = f"{selector} .ticks.{direction} span"
        lines.append(np.polyfit(list(map(number, page.texts(ticks))), page.middles(ticks)[:, j], 1))
    return np.transpose(lines)


def place_of(page, points, selector="#ensemble-map"):
    slope, offset = scales(page, selector)
    return slope * points + offset


def values_at(page, places, selector="#ensemble-map"):
    slope, offset = scales(page, selector)
    return (places - offset) / slope


def colours_at(page, points, selector="#ensemble-map"):
    """The canvas's colour where the tick labels put each point."""
    picture, (box,) = page.pixels(selector)[::-1], page.boxes(f"{selector} canvas")
    shares = (place_of(page, points, selector) - box[:2]) / (box[2:] - box[:2])
    return picture[tuple((shares[:, ::-1] * picture.shape[:2]).astype(int).T)]


def colours_of(page, selector, style):
    return np.array([re.findall(r"\d+", colour) for colour in page.style(selector, style)], int)


def assert_shows_votes(page, ensemble, size):
    votes = ensemble[:size].votes(shown_point(page))
    test, interval = stats.binomial_test(votes), stats.vote_interval(votes)
    cells, counts = page.texts("#votes td"), votes.counts[0]
    ends = np.array([cell.rstrip("%").split("–") for cell in cells[1::2]], float)
    heading, verdict, pvalue, *leaders = page.texts(
        "#size-shown, #verdict-word, #pvalue, .leader bdi"
    )
    assert heading.split()[0] == str(size)
    assert list(map(int, cells[::2])) == counts.tolist()
    assert ends == pytest.approx(100 * np.c_[interval.low[0], interval.high[0]], abs=0.0501)
    assert float(pvalue.removeprefix("p = ")) == pytest.approx(test.pvalue[0], rel=0.005, abs=0)
    assert leaders == [str(label) for label in votes.classes[counts == counts.max()]]
    if len(leaders) > 1:
        assert verdict == "Tied"
    else:
        assert verdict == ("Difficult" if test.difficult[0] else "Not difficult")
    return verdict


def assert_shows_member(page, case, ensemble, t):
    draws, n = ensemble[t].draws_on(case.X, case.y), len(case.X)
    drawn = len(set(draws.rows))
    expected = [drawn, n, n - drawn] if drawn < n else [n]
    if draws.labels is not None:
        expected.append(np.count_nonzero(draws.labels != case.y))
    heading, sentence, vote = page.texts("#member-shown, #draws, #member-vote bdi")
    shown = [number(text) for text in re.findall(r"-?\d+", sentence)]
    if draws.rotation is not None:
        angle = np.radians(shown.pop())
        assert [np.cos(angle), np.sin(angle)] == pytest.approx(draws.rotation[:, 0], abs=0.009)
    assert (heading, shown) == (str(t), expected)
    assert vote == str(ensemble[t].predict(shown_point(page))[0])


def assert_nothing_overlaps(page, *screens):
    assert not (clashes := page.run(CLASHES)), clashes
    for screen in screens:
        page.resize(screen)
        page.settle()
        assert not (clashes := page.run(CLASHES)), (screen, clashes)
