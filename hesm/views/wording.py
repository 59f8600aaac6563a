"""Numbers and users' text, as they are shown."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

COLUMNS = 80
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def printable(text: str) -> str:
    """With control characters spelt out, so that a file name cannot command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda x: ascii(x[0])[1:-1], text)


def as_cell(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def wrapped(text: str, indent: int = 0, hanging: int = 0) -> str:
    """Paths and flags are never broken, so that they can be copied."""
    first, later = " " * indent, " " * (indent + hanging)
    wrapper = textwrap.TextWrapper(
        COLUMNS, first, later, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, text.split("\n")))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table. If it is too wide, each row's name goes on a line above it."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    is_narrow = first + sum(widths) + 2 * len(widths) <= COLUMNS
    lines = []
    for name, *cells in rows:
        lines += [name] * (bool(name) and not is_narrow)
        start = name.ljust(first) if is_narrow else ""
        lines.append("  ".join([start, *map(str.rjust, cells, widths, strict=True)]).rstrip())
    return "\n".join(lines)


def time_unit(seconds: float) -> tuple[int, str]:
    """The seconds in a unit that suits this many, and its name."""
    return (1, "s") if seconds < 100 else (60, "min") if seconds < 6000 else (3600, "h")


def duration(seconds: float) -> str:
    scale, unit = time_unit(seconds)
    if 0 < seconds < 0.099:
        return f"{seconds * 1e3:.2g} ms"
    return f"{seconds / scale:,.{int(scale > 1 or seconds < 10)}f} {unit}"


def score_text(score: float, metric: str) -> str:
    return f"{score:.2%}" if metric.endswith("accuracy") else f"{score:.6g}"
