"""Pieces of messages, which stay one short printable line whatever a table holds."""

from collections.abc import Iterable, Sequence


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def listed(items: Iterable[object], most: int = 6) -> str:
    """Return the first few items, with text in quotes."""
    every = list(items)
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(number: float) -> str:
    """Give four digits of an error or a loss, but all the whole ones: 92,970, not 9.297e+04."""
    return f"{number:,.0f}" if 999.95 <= abs(number) < 1e15 else f"{number:.4g}"


def on_lines(lines: list[int]) -> str:
    return f"line{'' if len(lines) == 1 else 's'} {listed(map(int, lines))}"


def in_columns(names: Sequence[str]) -> str:
    return f"column{'' if len(names) == 1 else 's'} {listed(names)}"
