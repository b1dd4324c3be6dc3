"""What a test can see of a figure."""

from contextlib import contextmanager
from itertools import combinations

import pytest


@contextmanager
def pyplot():
    """pyplot without a window, and with no figure left open afterwards."""
    plt = pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("Agg")
    try:
        yield plt
    finally:
        plt.close("all")


def texts(figure):
    """The titles, labels, notes and legend entries that show."""
    found = list(figure.texts)
    legends = list(figure.legends)
    for ax in figure.axes:
        found += [ax.title, *ax.texts]
        legends += [ax.get_legend()] if ax.get_legend() else []
        for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_major_ticks(), strict=False)
            found += [axis.label, *(tick.label1 for at, tick in ticks if low <= at <= high)]
    found += [text for legend in legends for text in legend.texts]
    return [text for text in found if text.get_visible() and text.get_text()]


def assert_fit_for_a_slide(figure):
    """No text overlaps another, or is cut off."""
    figure.draw_without_rendering()
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts(figure)]
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
    for (one, box), (other, other_box) in combinations(boxes, 2):
        assert not box.overlaps(other_box), (one, other)
