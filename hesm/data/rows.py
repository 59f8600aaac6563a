"""CSV files as people save them."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hesm.core import InputError
from hesm.core.text import read_text

SEPARATORS = "\t;,|"  # a tie goes to the first: commas also occur within numbers and names
SNIFFED_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(path: Path) -> list[Row]:
    """The rows that are neither empty nor comments, with their cells stripped."""
    text = read_text(path)
    try:
        separator = max(SEPARATORS, key=lambda each: _regularity(text, each))
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table: {error}.") from None
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith("# ")]


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows have the commonest width above one."""
    lines = islice(io.StringIO(text), SNIFFED_ROWS)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
