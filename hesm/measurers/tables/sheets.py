"""Anyone's own results, from a CSV file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hesm.core import Architecture, InputError, SearchSpace, unknown
from hesm.data import RULES
from hesm.data.rows import Row, check_spelling, read_rows
from hesm.measurers.choices import CHOICES
from hesm.measurers.tables.finished import summary_rows, unfinished_rows
from hesm.measurers.tables.numbers import MISSING, read_numbers
from hesm.measurers.tables.table import Record, Table


class Sheet:
    """The rows below the headings, which are in the first row that names the score's column."""

    def __init__(self, path: Path, score: str | None) -> None:
        self.path = path
        rows = read_rows(path)
        if all(len(row.cells) == 1 for row in rows[1:]):  # as NumPy's savetxt writes by default
            rows = [Row(row.line, " ".join(row.cells).split()) for row in rows]
        if len(rows) < 2:
            raise InputError(f"{path} needs a row of headings and at least one row of results.")
        wide = [row for row in rows if sum(map(bool, row.cells)) > 1] or rows
        wanted = (score or "").strip().casefold()
        named = (row for row in wide if wanted and wanted in map(str.casefold, row.cells))
        header = next(named, wide[0])
        self.headings = header.cells
        if not score:
            raise InputError(
                f"Name the column of scores with --score. {path} has: {', '.join(self.headings)}."
            )
        self.score_column = self.column(score)
        self.rows = [x for x in rows if x.line > header.line and x.cells != header.cells]
        for row in self.rows:
            if any(row.cells[len(self.headings) :]):
                raise InputError(
                    f"Line {row.line} of {path} has more cells than there are headings. "
                    "Put quotes around a cell that holds the separator."
                )

    def column(self, name: str) -> int:
        for spelling in (str, str.casefold):
            wanted = spelling(name.strip())
            found = [at for at, heading in enumerate(self.headings) if spelling(heading) == wanted]
            if len(found) > 1:
                raise InputError(f"{self.path} has several columns named {name!r}. Rename them.")
            if found:
                return found[0]
        raise unknown("column", name, filter(None, self.headings))

    def leave_out(self, lines: set[int], which: str) -> list[str]:
        """Returns a note, if there are any."""
        self.rows = [row for row in self.rows if row.line not in lines]
        if not self.rows:
            raise InputError(f"{self.path} has only rows {which}.")
        return [f"Left out {len(lines):,} rows {which}, first line {min(lines)}."] if lines else []

    def scores(self) -> list[tuple[Row, float]]:
        """The rows that have a score."""
        column, name = self.score_column, self.headings[self.score_column]
        rows = [row for row in self.rows if row.cell(column).lower() not in MISSING]
        numbers = read_numbers([row.cell(column) for row in rows], name)
        if isinstance(numbers, str):
            line = next(row.line for row in rows if row.cell(column) == numbers)
            raise InputError(
                f"Line {line} of {self.path} has {numbers!r} as its {name}, which is not a number "
                "like the others. Correct it, or leave the cell empty."
            )
        if not rows:
            raise InputError(f"The column {name!r} of {self.path} has no scores.")
        return [(row, float(numbers[row.cell(column)])) for row in rows]


def read_table(
    path: Path,
    score: str | None,
    named: list[str] | None,
    space: tuple[str, Any] | None,
    rules: int = RULES,
) -> Table:
    """The `named` columns hold choices or, given a `space` and its name, its architectures."""
    sheet = Sheet(path, score)
    states = unfinished_rows(sheet.headings, sheet.rows) if rules > 1 else {}
    chosen = set(map(sheet.column, named or ()))
    states = {column: lines for column, lines in states.items() if column not in chosen}
    notes = sheet.leave_out(set().union(*states.values()), "that are marked as not finished")
    if rules > 1:
        notes += sheet.leave_out(
            summary_rows(sheet.scores(), sheet.score_column), "of totals or means"
        )
    rows, scores = zip(*sheet.scores(), strict=True)
    others = [
        x for at, x in enumerate(sheet.headings) if x and at not in (sheet.score_column, *states)
    ]
    columns = list(dict.fromkeys(map(sheet.column, named or others)))
    if not columns or sheet.score_column in columns:
        raise InputError(f"The choices must be columns of {path} other than the score's.")
    if unscored := len(sheet.rows) - len(rows):
        notes.append(f"Left out {unscored:,} rows that have no score.")

    options = {}
    if space is None:
        options["values"], architectures = _choices(sheet, rows, columns, rules)
        if not named:
            notes.append(f"The choices are {', '.join(others)}; --columns names others.")
    else:
        architectures = _parsed(sheet, rows, columns, space[1])
    records = defaultdict(list)
    for architecture, score in zip(architectures, scores, strict=True):
        records[architecture].append(Record(score))
    # In an order of their own, so that sorting the file does not change the search.
    ordered = {key: sorted(records[key]) for key in sorted(records, key=repr)}
    return Table(str(path), space[0] if space else CHOICES, ordered, "score", options, notes)


def _choices(
    sheet: Sheet, rows: Sequence[Row], columns: list[int], rules: int
) -> tuple[dict[str, list[Any]], list[Architecture]]:
    """Each column's distinct values, and each row as the indices of its own."""
    lists, picks = {}, []
    for column in columns:
        name = sheet.headings[column]
        cells = [unicodedata.normalize("NFKC", x.cell(column)) for x in rows]
        spelt = list(dict.fromkeys(filter(None, cells)))
        has_commas = any("," in row.cell(sheet.score_column) for row in rows)
        values: Any = (
            _as_numbers(spelt, name, has_commas) if rules > 1 else read_numbers(spelt, name)
        )
        if not isinstance(values, dict):
            values = {cell: cell for cell in cells}
            check_spelling(sheet.path, values)
        values[""] = ""  # an empty cell is a value too, as where a choice does not apply
        distinct = sorted({values[cell] for cell in cells}, key=lambda x: (isinstance(x, str), x))
        index = {value: at for at, value in enumerate(distinct)}
        lists[name] = distinct
        picks.append([index[values[cell]] for cell in cells])
    return lists, list(zip(*picks, strict=True))


def _as_numbers(cells: list[str], name: str, has_decimal_commas: bool) -> dict[str, Any] | None:
    """None if a number would lose something of a cell, as of `0011`, `3.10` or the list `64,64`."""
    words = {cell: cell for cell in cells if cell.lower() in MISSING}
    cells = [cell for cell in cells if cell not in words]
    if not has_decimal_commas and any("," in cell for cell in cells):
        return None
    if isinstance(numbers := read_numbers(cells, name), str):
        return None
    decimals = [match.groups() for cell in cells if (match := re.search(r"(\d*)[.,](\d+)$", cell))]
    is_even = len({len(digits) for _, digits in decimals}) == 1
    # A last zero is only padding in 2.00, or in a column such as 0.10, 0.25.
    is_version = any(
        re.search(r"[1-9]0+$", digits) and (whole.strip("0") or not is_even)
        for whole, digits in decimals
    )
    is_code = any(re.search(r"^[-+]?(0\d|\d{19})|\d[ ']\d", cell) for cell in cells)
    return None if is_version or is_code else numbers | words


def _parsed(
    sheet: Sheet, rows: Sequence[Row], columns: list[int], space: Any
) -> list[Architecture]:
    """The architectures in the first of the columns whose top cell the space can read."""
    errors = []
    for column in columns:
        try:
            _parse(sheet, rows[0], column, space)
        except InputError as error:
            errors.append((len(rows[0].cell(column)), str(error)))
        else:
            return [_parse(sheet, row, column, space) for row in rows]
    raise InputError(max(errors)[1])


def _parse(sheet: Sheet, row: Row, column: int, space: SearchSpace[Any]) -> Architecture:
    try:
        architecture = space.parse(row.cell(column))
        space.encode(architecture)
    except InputError as error:
        raise InputError(f"Line {row.line} of {sheet.path}: {error}") from None
    return architecture
