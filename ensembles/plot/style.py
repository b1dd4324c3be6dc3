"""What every picture shares: colours, the import of matplotlib, axes, and users' text."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any  # matplotlib is imported only to draw

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#F0E442"
BLACK = "#000000"
GREY = "#666666"
COLOURS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW, BLACK)
# Seven markers against eight colours: a pair comes back only after 56 series.
MARKERS = ("o", "^", "s", "D", "v", "P", "X")

Result = TypeVar("Result")


def pyplot() -> ModuleType:
    """Import `matplotlib.pyplot`, or raise an ImportError that says how to install it."""
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return matplotlib.pyplot


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    """Return the caller's axes, or those of a new figure of `size` inches."""
    return panels(ax, 1, size)[0]


def panels(
    ax: Any, count: int, size: tuple[float, float] = (4.0, 4.0), columns: int | None = None
) -> list[Axes]:
    """Give the caller's `count` axes, or so many new ones of `size` inches, `columns` to a row."""
    plt = pyplot()
    if ax is None:
        columns = min(columns or count, count)
        rows = -(-count // columns)
        figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        grid = figure.add_gridspec(rows, columns)
        ax = [figure.add_subplot(grid[k]) for k in range(count)]
    found = list(np.asarray(ax, dtype=object).ravel())
    wanted = "a matplotlib Axes" if count == 1 else f"{count} matplotlib Axes"
    for each in found:
        if not isinstance(each, plt.Axes):
            raise TypeError(f"ax must be {wanted} or None, got {type(each).__name__}")
    if len(found) != count:
        raise ValueError(f"ax must be {wanted} or None, got {len(found)}")
    for each in found:
        each.spines[["top", "right"]].set_visible(False)
    return found


def colour(index: int) -> str:
    """Return the colour of series or class number `index`."""
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """Return the marker of series or class number `index`, so that colour is never the only cue."""
    return MARKERS[index % len(MARKERS)]


def literal(text: object) -> str:
    """Return a user's name for something, escaped so that matplotlib prints it as it is."""
    # A pair of dollars would start a formula, and a leading underscore hides a legend entry.
    escaped = str(text).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + escaped if escaped.startswith("_") else escaped


def class_name(label: object) -> str:
    """Return a class as a legend names it."""
    return literal(label if isinstance(label, str) else f"class {label}")


def tint(index: Any, strength: Any) -> Any:
    """Give the RGB of `colour(index)`, mixed with white down to `strength`. Both may be arrays."""
    palette = np.array([list(bytes.fromhex(code[1:])) for code in COLOURS]) / 255
    return 1 - (1 - palette[index % len(COLOURS)]) * np.asarray(strength)[..., None]


def legend_below(ax: Axes, handles: list[Any], gap: float = 34) -> None:
    """Put a legend `gap` points under the axes, where it hides nothing, in as few rows as fit."""
    from matplotlib.transforms import ScaledTranslation

    below = ax.transAxes + ScaledTranslation(0, -gap / 72, ax.figure.dpi_scale_trans)
    place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    # The layout has not yet widened a subplot, so its share of the figure is the better guess.
    cell, room = ax.get_subplotspec(), ax.get_window_extent().width
    if cell is not None and cell.get_topmost_subplotspec() is cell:
        room = 0.88 * ax.figure.bbox.width * len(cell.colspan) / cell.get_gridspec().ncols
    for columns in range(min(len(handles), 8), 0, -1):
        legend = ax.legend(
            handles=handles,
            loc="upper center",
            ncols=columns,
            frameon=False,
            columnspacing=1.2,
            **place,
        )
        if legend.get_window_extent().width <= room:
            break


def percent(axis: Any) -> None:
    """Label an axis of fractions in percent."""
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6) + 0:g}%".replace("-", "−"))


def few_ticks(*each: Any) -> None:
    """Put few and round ticks on each linear axis, whose long labels would otherwise touch."""
    from matplotlib.ticker import MaxNLocator

    for axis in each:
        if axis.get_scale() == "linear":
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def counts_on_log_axis(ax: Axes) -> None:
    """Make the x axis logarithmic, so that it reads 1, 10, 100."""
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="x", which="minor", labelbottom=False)


def require(result: object, kind: type[Result], maker: str) -> Result:
    if not isinstance(result, kind):
        raise TypeError(f"result must come from {maker}, not be a {type(result).__name__}")
    return result
