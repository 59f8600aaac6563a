"""CSV files as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hesm.core import InputError
from hesm.core.files import read_text

SEPARATORS = "\t;,|"  # a tie goes to the first: commas also occur within numbers and names
SNIFFED_ROWS = 200
NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.I)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(path: Path) -> list[Row]:
    return parse_rows(read_text(path), path)


def parse_rows(text: str, path: Path) -> list[Row]:
    """The rows that are neither empty nor comments, with their cells stripped."""
    try:
        separator = max(SEPARATORS, key=lambda each: _regularity(text, each))
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        )
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table: {error}. Check its quotes.") from None
    rows = [row for row in rows if any(row.cells)]
    data = [row for row in rows if not row.cells[0].startswith("# ")]
    comments = [row for row in rows if data and row.line < data[0].line]
    cells = " ".join(data[0].cells).split() if data else []
    numbers = [each for each in cells if NUMBER.fullmatch(each)]
    if comments and (numbers == cells or not all(map(str.isdigit, numbers))):
        line, (first, *others) = comments[-1]
        headings = [first.removeprefix("# ").strip(), *others]
        if len(headings) in (len(data[0].cells), len(cells)):  # NumPy writes them as a comment
            return [Row(line, headings), *data]
    return data


def check_spelling(path: Path, names: Iterable[str]) -> None:
    """Refuse `Cat` beside `cat` and `1.0` beside `1`. Single letters may differ by case."""
    seen: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"^(\d+)[.,]0+$", r"\1", name.casefold() if len(name) > 1 else name)
        if seen.setdefault(plain, name) != name:
            raise InputError(
                f"{path} has both {seen[plain]!r} and {name!r}. If they are one, "
                "spell them alike; if they are two, name them further apart."
            )


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows have the commonest width above one."""
    lines = islice(io.StringIO(text), SNIFFED_ROWS)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
