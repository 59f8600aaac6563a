"""A list of images, as a table: which image each row is of, and the other columns by heading."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from hesm.core import InputError
from hesm.data import Row, listing
from hesm_sources.contents import has_image_suffix
from hesm_sources.resolving import Resolver

PATH_HEADING = re.compile(r"(image|img|photo)?(file)?(path|name|id|url)?(code)?")
SAMPLE = 60  # rows, from which the column of images is told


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

    def check_complete(self, root: Path) -> None:
        if self.missing:
            raise InputError(
                f"{len(self.missing):,} of the {len(self.missing) + len(self.images):,} files in "
                f"{self.path} are missing: {listing(sorted(self.missing))}. They were looked for "
                f"under {root}."
            )


def read_sheet(name: str, path: Path, rows: list[Row], resolver: Resolver) -> Sheet | None:
    """None if the `rows` are not about images."""

    def is_image(cell: str) -> bool:
        return has_image_suffix(cell) or bool(resolver.matches(cell, name))

    for column in _image_columns(path, rows[:SAMPLE]):
        cells = [row.cell(column) for row in rows[:SAMPLE]]
        found = [cell for cell in cells if is_image(cell)]
        if (found and 2 * (len(set(found)) + 3) > len(cells)) or any(map(has_image_suffix, found)):
            first = cells.index(found[0])
            heads = [
                x
                for x in range(first)
                if cells[x] and PATH_HEADING.fullmatch(plain_heading(cells[x]))
            ]
            head = heads[-1] if heads else first - 1
            # Any column of numbers would match some files, such as 1.jpg.
            is_id = head >= 0 and (heads or plain_heading(cells[head]).endswith("id"))
            if is_id or not all(map(str.isdigit, found)):
                header = rows[head].cells if head >= 0 else []
                return _sheet(name, path, header, rows[head + 1 :], column, resolver)
    return None


def _image_columns(path: Path, rows: Sequence[Row]) -> list[int]:
    """Those that may name the images, the likeliest first."""
    columns = range(max((len(row.cells) for row in rows), default=0))
    cells = [[row.cell(column) for row in rows] for column in columns]
    headed = [
        x
        for x in columns
        if any(each and PATH_HEADING.fullmatch(plain_heading(each)) for each in cells[x][:5])
    ]
    files = [
        x for x in columns if 2 * sum(map(has_image_suffix, cells[x][-9:])) > len(cells[x][-9:]) - 2
    ]
    files = [x for x in files if any(map(has_image_suffix, cells[x]))]
    if len(files := [x for x in files if x in headed] or files) > 1:
        stems = (
            [each.replace("\\", "/").rpartition("/")[2] for each in cells[x][-3:]] for x in files
        )
        if len(set(map(tuple, stems))) > 1:
            raise InputError(
                f"{path} has several columns of paths. Head only the images' one 'path'."
            )
    return sorted(files, key=lambda x: -len(cells[x][-1])) or sorted(
        columns, key=lambda x: x not in headed
    )


def _sheet(
    name: str, path: Path, header: list[str], rows: list[Row], column: int, resolver: Resolver
) -> Sheet:
    rows = [row for row in rows if row.cells != header]  # as where files were joined end to end
    width = max(len(header), len(rows[0].cells))
    headings = [(header[x:] or [""])[0] or f"column {x + 1}" for x in range(width)]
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
                    f"In {path}, {cell!r} may be any of {listing(several)}. Give whole paths "
                    "there, or leave the others out with --exclude."
                )
    columns: dict[str, list[str]] = {}
    for at in (x for x in range(width) if x != column):
        heading = f"{headings[at]} {at + 1}" if headings[at] in columns else headings[at]
        columns[heading] = [row.cell(at) for row in kept]
    return Sheet(name, path, [row.line for row in kept], images, columns, bool(header), missing)
