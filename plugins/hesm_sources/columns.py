"""The columns of a list of images that hold splits and groups."""

import re
from collections.abc import Sequence

from hesm.core import InputError
from hesm.data import SPLIT_NAMES, Split, split_named
from hesm_sources.names import GROUP_WORDS
from hesm_sources.sheets import Sheet, plain_heading

LABEL_HEADINGS = ("label", "labels", "class", "classname", "category", "target")
SPLIT_HEADINGS = ("split", "set", "subset", "partition")
FLAG_HEADING = re.compile(rf"is({'|'.join(SPLIT_NAMES)})(set|image|data)?")
GROUP_NOUNS = (*GROUP_WORDS, "specimen", "study", "session", "group")  # the widest first
NO_VALUE = ("", "NA", "N/A", "#N/A", "nan", "NaN", "NULL")
TRUE = frozenset(("1", "1.0", "1,0", "true", "yes", "y"))
FALSE = frozenset(("0", "0.0", "0,0", "false", "no", "n", ""))


def is_binary(cells: Sequence[str]) -> bool:
    return {each.lower() for each in set(cells)} <= TRUE | FALSE


def values_in(sheet: Sheet, heading: str) -> dict[str, str]:
    pairs = zip(sheet.images, sheet.columns[heading], strict=True)
    return {image: cell for image, cell in pairs if cell not in NO_VALUE}


def names_splits(heading: str, cells: Sequence[str]) -> bool:
    """By its heading, or because most of its cells name splits."""
    named = [each for each in map(str.lower, cells) if each in SPLIT_NAMES]
    is_mostly = len(named) == len(cells) or (len(set(named)) > 1 and 2 * len(named) > len(cells))
    plain = plain_heading(heading)
    return plain in SPLIT_HEADINGS or (is_mostly and plain not in LABEL_HEADINGS)


def split_headings(sheet: Sheet) -> list[str]:
    """One column of names, or flags such as `is_valid`. A lone flag is taken for the label."""
    if named := [x for x, cells in sheet.columns.items() if names_splits(x, cells)]:
        return named[:1]
    flags = [
        x for x, cells in sheet.columns.items() if _flagged(x) is not None and is_binary(cells)
    ]
    return flags if len(sheet.columns) > 1 else []


def _flagged(heading: str) -> Split | None:
    match = FLAG_HEADING.fullmatch(plain_heading(heading))
    return SPLIT_NAMES[match[1]] if match else None


def splits_in(sheet: Sheet) -> dict[str, Split]:
    """Empty if it has no column for them."""
    headings, splits = split_headings(sheet), dict[str, Split]()
    flags = {x: flag for x in headings if (flag := _flagged(x)) is not None}
    unflagged = Split.TEST if Split.TRAIN in flags.values() else Split.TRAIN
    for row, image in enumerate(sheet.images if headings else ()):
        cell = sheet.columns[headings[0]][row]
        if flags:
            raised = (flags[x] for x in flags if sheet.columns[x][row].lower() in TRUE)
            split: Split | None = max(raised, default=unflagged)
        else:
            split = Split.TRAIN if cell.lower() == "unassigned" else split_named(cell)
        if split is None:
            raise InputError(f"{sheet.place(row)} has the split {cell!r}. Use train, val or test.")
        if splits.setdefault(image, split) != split:
            raise InputError(f"{sheet.place(row)} lists {image!r} again, with another split.")
    return splits


def group_heading(sheet: Sheet) -> str | None:
    for noun in GROUP_NOUNS:
        pattern = re.compile(rf"{noun}(id|no|nr|num|number|name|uid)?")
        for heading, cells in sheet.columns.items():
            if pattern.fullmatch(plain_heading(heading)) and len(set(cells)) > len(Split):
                return heading
    return None
