"""A CSV file of image paths and labels, and perhaps splits."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hesm.core import InputError
from hesm.data.cache import file_version
from hesm.data.catalogue import SPLIT_NAMES, Catalogue, Split, listing, number_classes
from hesm.data.pixels import image_suffixes
from hesm.data.rows import Row, read_rows
from hesm.data.stores import Files

LABEL_HEADINGS = ("label", "labels", "class", "classname", "category", "target", "y")
SPLIT_HEADINGS = ("split", "set", "subset", "partition")


def from_manifest(path: Path) -> Catalogue:
    rows = read_rows(path)
    first, path_column = _first_path(path, rows)
    header = rows[first - 1].cells if first else []
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    # A heading repeats where files were joined end to end.
    rows = [row for row in rows[first:] if row.cells != header]
    split_column = _split_column(headings, rows)
    label_column = _label_column(path, headings, rows, {path_column, split_column})

    entries: dict[str, tuple[str, Split]] = {}
    for row in rows:
        name, label = row.cell(path_column).replace("\\", "/"), row.cell(label_column)
        if not (name and label):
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
    _check_spelling(path, list(numbers))
    return Catalogue(
        str(path),
        Files(str(path.parent), names),
        tuple(numbers),
        np.array([numbers[label] for label in labels]),
        np.array(splits, np.int8),
        _version(path, names),
    )


def _first_path(path: Path, rows: Sequence[Row]) -> tuple[int, int]:
    """The row and column where the data begins, below any title and headings."""
    for number, row in enumerate(rows):
        for column, cell in enumerate(row.cells):
            if cell.lower().endswith(image_suffixes()):
                return number, column
    raise InputError(
        f"{path} has no column of image paths. Expected rows such as cats/1.jpg,cat, with the "
        "paths relative to the file."
    )


def _split_column(headings: list[str], rows: Sequence[Row]) -> int | None:
    for column in range(len(rows[0].cells)):
        if column < len(headings) and headings[column] in SPLIT_HEADINGS:
            return column
        if all(row.cell(column).lower() in SPLIT_NAMES for row in rows):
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


def _check_spelling(path: Path, classes: list[str]) -> None:
    """Refuse `Cat` beside `cat` and `1.0` beside `1`. Single letters may differ by case."""
    seen: dict[str, str] = {}
    for name in classes:
        plain = re.sub(r"^(\d+)[.,]0+$", r"\1", name.casefold() if len(name) > 1 else name)
        if seen.setdefault(plain, name) != name:
            raise InputError(
                f"{path} has both the labels {seen[plain]!r} and {name!r}. If they are one class, "
                "spell them alike; if they are two, name them further apart."
            )


def _version(path: Path, names: list[str]) -> str:
    versions, missing = [], []
    for name in names:
        try:
            versions.append(f"{name}:{file_version(path.parent / name)}")
        except (OSError, ValueError):
            missing.append(name)
    if missing:
        raise InputError(
            f"{len(missing):,} of the {len(names):,} files in {path} are missing: "
            f"{listing(missing)}. Paths count from {path.parent}."
        )
    return ",".join(versions)
