"""The columns of a list of images that hold labels."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from hesm.core import InputError
from hesm.data import Split, listing
from hesm_sources.columns import (
    GROUP_NOUNS,
    LABEL_HEADINGS,
    NO_VALUE,
    TRUE,
    group_heading,
    is_binary,
    values_in,
)
from hesm_sources.reading import Reading, sort_alike
from hesm_sources.sheets import Sheet, plain_heading

ONE_HOT = "one-hot"  # for --labels
HEADINGS = (  # the surest first
    ("label",),
    LABEL_HEADINGS,
    ("classid", "labelname", "choice", "choices", "tag", "tags", "diagnosis", "dx"),
)
TECHNICAL = re.compile(
    r"(image|img|file)?(width|height|size|format|mode|channels|licen[cs]e|author|url|source)"
    r"|.*(date|time|timestamp|createdat|updatedat|fold)|annotator|notes?|comments?"
)
FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
MAX_GRADES = 5  # a column with more distinct fractions is a measurement
LIST = re.compile(r"\[(.*)\]")


def has_label_heading(reading: Reading) -> bool:
    return any(plain_heading(reading.choice) in each for each in HEADINGS)


def wanted_labels(sheet: Sheet, wanted: str) -> Reading | None:
    if wanted == ONE_HOT:
        return _one_hot(sheet, [x for x, cells in sheet.columns.items() if is_binary(cells)])
    heading = sheet.heading(wanted)
    return _column(sheet, heading) if heading else None


def possible_labels(
    sheet: Sheet, folders: Reading | None, taken: Collection[str | None]
) -> list[Reading]:
    """The columns with a label's heading or, without any, all that might be labels."""
    columns = {x: cells for x, cells in sheet.columns.items() if x not in taken and any(cells)}
    for headings in HEADINGS:
        if named := [each for each in columns if plain_heading(each) in headings]:
            return _distinct([_column(sheet, each) for each in named])
    candidates = [x for x, cells in columns.items() if _may_be_labels(x, cells)]
    readings = [_column(sheet, each) for each in candidates]
    readings = [each for each in readings if len(each.classes) > 1] or readings
    for each in readings:  # as `species`, where folders have the same names
        if folders and each.classes <= folders.classes and sort_alike(each.labels, folders.labels):
            return [each]
    if (grouping := group_heading(sheet)) and (
        folders or len(readings) > 1 or plain_heading(grouping) not in GROUP_NOUNS
    ):  # only a lone column such as `person` is more likely the label
        readings = [each for each in readings if each.choice != grouping]
    flags = [x for x, cells in columns.items() if is_binary(cells)] if sheet.has_headings else []
    others = [each for each in readings if each.choice not in flags]
    if others and _most_marks(sheet, flags) > 1:  # the flags are facts about the images
        return _distinct(readings)
    one_hot = _one_hot(sheet, flags)
    return _distinct([one_hot, *others] if one_hot else readings)


def _may_be_labels(heading: str, cells: Sequence[str]) -> bool:
    """Labels repeat, and are neither facts about the file nor measurements."""
    distinct = set(cells)
    is_measured = sum(bool(FRACTION.fullmatch(each)) for each in distinct) > MAX_GRADES
    is_technical = TECHNICAL.fullmatch(plain_heading(heading))
    return len(distinct) < len(cells) and not (is_measured or is_technical)


def _distinct(readings: list[Reading]) -> list[Reading]:
    """Where a class has both a number and a name, the name."""
    if len(readings) > 1 and all(sort_alike(readings[0].labels, x.labels) for x in readings):
        return [min(readings, key=lambda each: all(map(str.isdigit, each.classes)))]
    return readings


def _column(sheet: Sheet, heading: str) -> Reading:
    labels = {x: _unwrapped(cell) for x, cell in values_in(sheet, heading).items()}
    column = heading if heading.startswith("column ") else f"the column {heading!r}"
    return Reading(labels, f"the labels are in {column} of {sheet.name}", heading)


def _unwrapped(cell: str) -> str:
    """`['cat']` is `cat`."""
    match = LIST.fullmatch(cell)
    return match[1].strip("'\" ") if match and "," not in cell else cell


def _marks(sheet: Sheet, flags: list[str], row: int) -> list[str]:
    return [each for each in flags if sheet.columns[each][row].lower() in TRUE]


def _most_marks(sheet: Sheet, flags: list[str]) -> int:
    return max(len(_marks(sheet, flags, row)) for row in range(len(sheet.images)))


def _one_hot(sheet: Sheet, flags: list[str]) -> Reading | None:
    """None unless most rows have a mark."""
    labels = {}
    for row, image in enumerate(sheet.images if len(flags) > 1 else ()):
        match _marks(sheet, flags, row):
            case [label]:
                labels[image] = label
            case [_, *_] as several:
                raise _several(f"{sheet.place(row)} has {listing(several)}", "one column")
    if 2 * len(labels) <= len(sheet.images):
        return None
    labels = {image: label for image, label in labels.items() if label.lower() != "unlabeled"}
    return Reading(labels, f"{sheet.name} has a column for each class", ONE_HOT)


def _several(evidence: str, instead: str) -> InputError:
    return InputError(
        f"The images have several labels each: {evidence}. hesm learns one class for each image. "
        f"Keep one label for each, or take {instead} with --labels COLUMN."
    )


def check_rows(sheet: Sheet, reading: Reading, splits: Mapping[str, Split]) -> None:
    """Every row has one label. A test image or a labelling tool's record may have none."""
    seen: dict[str, str] = {}
    for row, cell in enumerate(sheet.columns.get(reading.choice, ())):
        image = sheet.images[row]
        if cell in NO_VALUE and not sheet.is_records and splits.get(image) != Split.TEST:
            raise InputError(f"{sheet.place(row)} has no label.")
        if seen.setdefault(image, cell) != cell:
            raise InputError(
                f"{sheet.place(row)} lists {image!r} again, with another label. hesm learns one "
                "class for each image, so it takes no image with several labels."
            )


def check_single_labels(sheet: Sheet, reading: Reading) -> None:
    """Words are separate labels if they combine freely, as `blurred` does with `cat` and `dog`."""
    parts = {x: frozenset(re.findall(r"[^\s,+]+", x)) for x in sorted(reading.classes)}
    whole = set(parts.values())
    additions = [(label, x) for label, own in parts.items() for x in own if own - {x} in whole]
    counts = Counter(word for _, word in additions)
    combined = [x for x, word in additions if counts[word] > 1 or frozenset([word]) in whole]
    if several := [x for x in parts if re.search(r"[|;]", x) or LIST.fullmatch(x)] or combined:
        examples = listing(list(dict.fromkeys(several)))
        raise _several(f"{sheet.path} has {examples}", "each cell as one class")
