"""A list of images, as a table: which image each row is of, and the other columns by heading."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hesm.core import InputError
from hesm.data import Row, listing
from hesm_sources.contents import has_image_suffix
from hesm_sources.resolving import Resolver

PATH_HEADING = re.compile(r"(?=.)(image|img|photo)?(file)?(path|name|id|url)?(code)?")
SAMPLE = 60  # rows, from which the column of images is told
TITLE_ROWS = 5  # at most so many rows come before the first image


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


@dataclass
class Sheet:
    name: str  # under the source
    path: Path  # for messages
    lines: list[int]
    images: list[str]
    columns: dict[str, list[str]]
    has_headings: bool
    missing: list[str]  # as the list spells them

    @property
    def is_records(self) -> bool:
        return self.path.suffix.lower() in (".json", ".jsonl", ".xml")

    def place(self, row: int) -> str:
        return f"{'Record' if self.is_records else 'Line'} {self.lines[row]} of {self.path}"

    def heading(self, wanted: str) -> str | None:
        plain = plain_heading(wanted) if re.fullmatch(r"[\w .-]+", wanted) else None
        return next((x for x in self.columns if x == wanted or plain_heading(x) == plain), None)

    def forget(self, left_out: Collection[str]) -> None:
        """A file that was left out on purpose is not missing."""
        resolver = Resolver(left_out.__contains__, lambda: list(left_out))
        self.missing = [cell for cell in self.missing if not resolver.matches(cell, self.name)]

    def check_complete(self) -> None:
        if self.missing:
            raise InputError(
                f"{len(self.missing):,} of the {len(self.missing) + len(self.images):,} files in "
                f"{self.path} are missing: {listing(sorted(self.missing))}. Add them, take out "
                "their rows, or give a folder that holds both the list and the images."
            )


def read_sheet(
    name: str, path: Path, tables: Iterable[list[Row]], resolver: Resolver
) -> Sheet | None:
    """From the first of the `tables` whose images are there. None if none is about images."""
    first = None
    for rows in tables:
        if found := find_images(name, path, rows, resolver):
            column, start = found
            header = rows[start - 1].cells if start else []
            sheet = _sheet(name, path, header, rows[start:], column, resolver)
            if sheet.images:
                return sheet
            first = first or sheet
    return first


def find_images(
    name: str, path: Path, rows: list[Row], resolver: Resolver
) -> tuple[int, int] | None:
    """The column that names the images, and the first row that does."""
    rows = rows[:SAMPLE]
    width = max((len(row.cells) for row in rows), default=0)
    columns = [[row.cell(at) for row in rows] for at in range(width)]
    if (at := _column_of_files(path, columns)) is not None:
        return at, _first_row(columns[at], next(filter(has_image_suffix, columns[at])))
    for at in sorted(range(width), key=lambda at: -_heading_rank(columns[at])):
        cells = columns[at]
        ids = [cell for cell in cells if not _is_heading(cell) and resolver.matches(cell, name)]
        if ids and 2 * len(set(ids)) > len(cells) - TITLE_ROWS:
            start = _first_row(cells, ids[0])
            heading = cells[start - 1] if start else ""
            # Any column of numbers would match some files, such as 1.jpg.
            is_id = _is_heading(heading) or plain_heading(heading).endswith("id")
            if is_id or not all(map(str.isdigit, ids)):
                return at, start
    return None


def _column_of_files(path: Path, columns: list[list[str]]) -> int | None:
    """The one whose cells have the suffixes of images."""
    counts = [sum(map(has_image_suffix, cells)) for cells in columns]
    found = [at for at, x in enumerate(counts) if x and 2 * x > len(columns[at]) - TITLE_ROWS]
    best = max((_heading_rank(columns[at]) for at in found), default=0)
    found = [at for at in found if _heading_rank(columns[at]) == best]
    files = {re.split(r"[\\/]", columns[at][-1])[-1] for at in found}
    if len(files) > 1:
        raise InputError(f"{path} has several columns of paths. Head only the images' one 'path'.")
    return max(found, key=lambda at: len(columns[at][-1]), default=None)


def _is_heading(cell: str) -> bool:
    return bool(PATH_HEADING.fullmatch(plain_heading(cell)))


def _heading_rank(cells: Sequence[str]) -> int:
    """`image_id` is likelier than a bare `id` or `url`, and those than any other heading."""
    headings = [plain_heading(each) for each in cells[:TITLE_ROWS] if _is_heading(each)]
    return max((1 if each in ("id", "url", "code") else 2 for each in headings), default=0)


def _first_row(cells: list[str], first_image: str) -> int:
    """Below the heading if there is one, since the first images may be missing."""
    first = cells.index(first_image)
    return max((row + 1 for row in range(first) if _is_heading(cells[row])), default=first)


def _sheet(
    name: str, path: Path, header: list[str], rows: list[Row], column: int, resolver: Resolver
) -> Sheet:
    rows = [row for row in rows if row.cells != header]  # as where files were joined end to end
    width = max(len(header), len(rows[0].cells))
    kept, images, missing = [], [], []
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"Line {row.line} of {path} has more cells than the first row. "
                "Put quotes around a cell that holds the separator."
            )
        if not (cell := row.cell(column)):
            raise InputError(f"Line {row.line} of {path} has no path.")
        match resolver.matches(cell, name, row.cells):
            case [image]:
                kept.append(row)
                images.append(image)
            case []:
                missing.append(cell)
            case several:
                raise InputError(
                    f"In {path}, {cell!r} may be any of {listing(several)}. Write whole paths "
                    "there, or give the folder and leave the others out with --exclude."
                )
    columns: dict[str, list[str]] = {}
    for at in (each for each in range(width) if each != column):
        heading = Row(0, header).cell(at)
        if not heading or heading in columns:
            heading = f"column {at + 1}"
        columns[heading] = [row.cell(at) for row in kept]
    return Sheet(name, path, [row.line for row in kept], images, columns, bool(header), missing)
