"""The results of `speed.py`: for whoever tunes, and for the manual."""

from __future__ import annotations

import platform
import re
from pathlib import Path
from statistics import geometric_mean

import targets as work
from cases import FIVE, whole_set
from peers import Library
from reporting import figure, markdown_table, print_table
from timing import US, Result

DOCS = Path(__file__).parents[1] / "docs"
COLUMNS = {
    work.FIT: "Fit",
    work.FIRST: "First batch",
    work.LATER: "Later batches",
    work.NEW_ROW: "One row",
    work.SAME_ROW: "The same row again",
}


def setting(libraries: list[Library], seed: int, by_processor: bool) -> str:
    versions = [f"{'numba' if one.name == US else one.name} {one.version()}" for one in libraries]
    processor, facts = platform.machine(), Path("/proc/cpuinfo")
    if facts.exists() and (name := re.search(r"model name\s*: (.*)", facts.read_text())):
        processor = name[1]
    clock = "processor time" if by_processor else "elapsed time"
    tools = ", ".join([f"Python {platform.python_version()}", *versions])
    return f"Measured as {clock} on {processor}, from seed {seed}, with\n{tools}."


def _ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def _time(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{figure(scale * seconds)} {unit}"


def _by_work(results: list[Result]) -> dict[str, list[Result]]:
    """Group the results by their kind of work, each worst first."""
    ordered = sorted(results, key=lambda one: one.ratio)
    groups = {kind: [one for one in ordered if one.work == kind] for kind in work.TARGETS}
    return {kind: own for kind, own in groups.items() if own}


def _mean(results: list[Result]) -> float:
    return geometric_mean(one.ratio for one in results)


def report(results: list[Result], setting: str) -> None:
    """Print every case, how each kind of work meets its target, and the manual's tables."""
    rows = []
    for one in sorted(results, key=lambda one: (one.work in work.OWN_PEER, one.ratio)):
        times = _time(one.seconds[US]), f"{one.peer}, {_time(one.seconds[one.peer])}"
        errors = f"{one.errors[US]:.2f} and {one.errors[one.peer]:.2f}" if one.errors else ""
        rows.append([f"{one.ratio:.2f}", one.work, one.case, *times, errors])
    header = ["Ratio", "Work", "Case", "Ours", "Fastest peer", "Their test errors"]
    print_table("Every case, worst first", header, rows)

    rows = []
    for kind, own in _by_work(results).items():
        aim_of_mean, aim_of_each = work.TARGETS[kind]
        n_short = sum(one.ratio < (aim_of_each or 0) for one in own)
        faults = ["the mean"] if _mean(own) < (aim_of_mean or 0) else []
        faults += [f"{n_short} of {len(own)} cases"] if n_short else []
        figures = f"{_mean(own):.2f}", aim_of_mean or "", f"{own[0].ratio:.2f}", aim_of_each or ""
        rows.append([kind, *map(str, figures), " and ".join(faults)])
    print_table("Targets", ["Work", "Mean", "Aim", "Worst", "Aim", "What falls short"], rows)
    for name, text in _passages(results, setting).items():
        print(f"\n**For docs/speed.md: {name}**\n\n{text}")


def _of_the_five(results: list[Result]) -> dict[str, list[Result]] | None:
    """Give each of `COLUMNS` for the five cases in order, if all were timed."""
    found = {(one.work, one.case): one for one in results}
    try:
        return {kind: [found[kind, data] for data in FIVE] for kind in COLUMNS}
    except KeyError:
        return None


def _passages(results: list[Result], setting: str) -> dict[str, str]:
    """Write the parts of the manual that hold figures."""
    if (columns := _of_the_five(results)) is None:
        return {}
    rows = []
    for data, line in zip(FIVE, zip(*columns.values(), strict=True), strict=True):
        size = "{:,} × {}".format(*whole_set(data)[0].shape)
        facts = data, size, str(FIVE[data]), _time(line[0].seconds[US])
        rows.append([*facts, *(_ratio(one.ratio) for one in line)])
    means = [f"**{_ratio(_mean(own))}**" for own in columns.values()]
    header = ["Table", "Rows × features", "Trees", "Our fit", *COLUMNS.values()]
    five = markdown_table(header, [*rows, ["**mean**", "", "", "", *means]])

    rows = []
    for kind, own in _by_work(results).items():
        if kind not in (work.FIT, work.FIRST, work.LATER, *work.OWN_PEER):
            worst = own[0]
            figures = str(len(own)), _ratio(_mean(own)), _ratio(worst.ratio)
            rows.append([kind[0].upper() + kind[1:], *figures, worst.case, worst.peer])
    header = ["Work", "Cases", "Mean ratio", "Worst ratio", "The worst case", "Its fastest peer"]
    return {"setting": setting, "five cases": five, "all work": markdown_table(header, rows)}


def publish(results: list[Result], setting: str) -> None:
    """Replace what stands between the page's marks, and draw the chart."""
    page = DOCS / "speed.md"
    text = page.read_text(encoding="utf-8")
    for name, passage in _passages(results, setting).items():
        before, mark, rest = text.partition(f"<!-- {name} -->\n")
        if not mark:
            raise SystemExit(f"{page} lacks the mark <!-- {name} -->")
        text = f"{before}{mark}\n{passage}\n\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, encoding="utf-8")
    chart(_of_the_five(results), DOCS / "images" / "speed.png")


def chart(columns: dict[str, list[Result]], path: Path) -> None:
    from matplotlib.figure import Figure

    picture = Figure(figsize=(10, 2.6), layout="constrained")
    for ax, kind in zip(picture.subplots(1, len(columns), sharey=True), columns, strict=True):
        ratios = [one.ratio for one in columns[kind]]
        bars = ax.barh(list(FIVE), ratios, color="#0072B2" if kind == work.FIT else "#009E73")
        ax.bar_label(bars, [f" {_ratio(ratio)}×" for ratio in ratios])
        ax.axvline(1, color="black", linestyle="--", linewidth=1, label="fastest peer")
        ax.set(title=COLUMNS[kind].lower(), xlim=(0, 1.4 * max(ratios)))
        ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    picture.supxlabel("times as fast as the fastest peer", fontsize="medium")
    picture.legend(*ax.get_legend_handles_labels(), loc="outside upper right", frameon=False)
    picture.savefig(path, dpi=100)
