"""A CSV file of image paths and labels, and perhaps splits."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hesm.core import InputError
from hesm.data import (
    SPLIT_NAMES,
    Catalogue,
    Files,
    Row,
    Source,
    Split,
    check_spelling,
    file_version,
    image_suffixes,
    listing,
    number_classes,
    read_rows,
)

LABEL_HEADINGS = ("label", "labels", "class", "classname", "category", "target")
PATH_HEADING = re.compile(r"(image|img)?(file)?(path|name|id)?")
NO_LABEL = ("", "NA", "N/A", "#N/A", "nan", "NaN", "NULL")
# Formats that are listed as images, to be named as unreadable later.
OTHER_SUFFIXES = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".nef", ".dcm", ".svg", ".psd", ".ico")
SPLIT_HEADINGS = ("split", "set", "subset", "partition")


class Manifests(Source):
    """A CSV file with the path and the label of each image."""

    def read_path(self, path: Path) -> Catalogue | None:
        is_list = path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file()
        return from_manifest(path) if is_list else None


def from_manifest(path: Path) -> Catalogue:
    rows = read_rows(path)
    first = _first_entry(path, rows)
    header = rows[first - 1].cells if first else []
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    path_column = _path_column(path, headings, rows[first])
    # A heading repeats where files were joined end to end.
    rows = [row for row in rows[first:] if row.cells != header]
    split_column = _split_column(headings, rows)
    label_column = _label_column(path, headings, rows, {path_column, split_column})

    entries: dict[str, tuple[str, Split]] = {}
    for row in rows:
        name, label = row.cell(path_column).replace("\\", "/"), row.cell(label_column)
        name = name and posixpath.normpath(name)
        if not name or label in NO_LABEL:
            raise InputError(f"Line {row.line} of {path} has no {'label' if name else 'path'}.")
        if len(row.cells) > max(len(header), len(rows[0].cells)):
            raise InputError(
                f"Line {row.line} of {path} has more cells than the first row. "
                "Put quotes around a cell that holds the separator."
            )
        entry = unicodedata.normalize("NFC", label), _split(path, row, split_column)
        if entries.setdefault(name, entry) != entry:
            raise InputError(
                f"Line {row.line} of {path} lists {name!r} again, with another label or split."
            )
    # Sorted, so that the order of the rows does not change the splits.
    names = sorted(entries)
    labels, splits = zip(*(entries[name] for name in names), strict=True)
    numbers = number_classes(labels)
    check_spelling(path, numbers)
    return Catalogue(
        str(path),
        Files(str(path.parent), names),
        tuple(numbers),
        np.array([numbers[label] for label in labels]),
        np.array(splits, np.int8),
        _version(path, names),
    )


def _is_path(path: Path, cell: str) -> bool:
    is_named_so = cell.lower().endswith((*image_suffixes(), *OTHER_SUFFIXES))
    return is_named_so or os.path.isfile(path.parent / cell)  # noqa: PTH113 (takes any text)


def _first_entry(path: Path, rows: Sequence[Row]) -> int:
    """The row where the data begins, below any title and headings."""
    for number, row in enumerate(rows):
        if sum(map(bool, row.cells)) > 1 and any(_is_path(path, cell) for cell in row.cells):
            return number
    raise InputError(
        f"{path} has no rows of an image's path and a label. Expected rows such as "
        "cats/1.jpg,cat, with the paths relative to the file."
    )


def _path_column(path: Path, headings: list[str], row: Row) -> int:
    columns = [column for column, cell in enumerate(row.cells) if _is_path(path, cell)]
    named = [at for at, x in enumerate(headings) if at in columns and PATH_HEADING.fullmatch(x)]
    if len(named or columns) > 1:
        raise InputError(f"{path} has several columns of paths. Head only the images' one 'path'.")
    return (named or columns)[0]


def _split_column(headings: list[str], rows: Sequence[Row]) -> int | None:
    """By its heading, or because most of its cells name splits."""
    for column in range(len(rows[0].cells)):
        heading = headings[column] if column < len(headings) else ""
        cells = [row.cell(column).lower() for row in rows]
        named = [cell for cell in cells if cell in SPLIT_NAMES]
        is_mostly = len(named) == len(cells) or (
            len(set(named)) > 1 and 2 * len(named) > len(cells)
        )
        if heading in SPLIT_HEADINGS or (is_mostly and heading not in LABEL_HEADINGS):
            return column
    return None


def _label_column(
    path: Path, headings: list[str], rows: Sequence[Row], taken: set[int | None]
) -> int:
    named = [headings.index(heading) for heading in LABEL_HEADINGS if heading in headings]
    if named:
        return named[0]
    width = max(len(row.cells) for row in rows)
    others = [x for x in range(width) if x not in taken and any(row.cell(x) for row in rows)]
    repeating = [x for x in others if len({row.cell(x) for row in rows}) < len(rows)]
    if len(repeating or others) == 1:
        return (repeating or others)[0]
    raise InputError(
        f"Cannot tell which column of {path} holds the labels. Head that column 'label'."
    )


def _split(path: Path, row: Row, column: int | None) -> Split:
    if column is None:
        return Split.TRAIN
    if row.cell(column).lower() not in SPLIT_NAMES:
        raise InputError(
            f"Line {row.line} of {path} has the split {row.cell(column)!r}. Use train, val or test."
        )
    return SPLIT_NAMES[row.cell(column).lower()]


def _version(path: Path, names: list[str]) -> str:
    versions, missing = [], []
    for name in names:
        try:
            versions.append(f"{name}:{file_version(path.parent / name)}")
        except OSError, ValueError:
            missing.append(name)
    if missing:
        raise InputError(
            f"{len(missing):,} of the {len(names):,} files in {path} are missing: "
            f"{listing(missing)}. Paths count from {path.parent}."
        )
    return ",".join(versions)
