"""What the columns of a list of images hold: labels, splits and groups."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from hesm.core import InputError
from hesm.data import SPLIT_NAMES, Split, listing, split_named
from hesm_sources.names import GROUP_WORDS
from hesm_sources.reading import Reading, sort_alike
from hesm_sources.sheets import Sheet, plain_heading

LABEL_HEADINGS = ("label", "labels", "class", "classname", "category", "target")
OTHER_LABEL_HEADINGS = (
    "classid",
    "labelname",
    "choice",
    "choices",
    "tag",
    "tags",
    "diagnosis",
    "dx",
)
SPLIT_HEADINGS = ("split", "set", "subset", "partition")
FLAG_HEADING = re.compile(r"is(train|val|test)\w*")
GROUP_NOUNS = (*GROUP_WORDS, "specimen", "study", "case", "session", "group")  # the widest first
TECHNICAL = re.compile(
    r"(image|img|file)?(width|height|size|format|mode|channels|licen[cs]e|author|url|source)"
    r"|.*(date|time|timestamp|createdat|updatedat)|annotator|notes?|comments?"
)
NO_VALUE = ("", "NA", "N/A", "#N/A", "nan", "NaN", "NULL")
TRUE, FALSE = (
    frozenset(("1", "1.0", "1,0", "true", "yes", "y")),
    frozenset(("0", "0.0", "0,0", "false", "no", "n", "")),
)
FRACTION, MAX_GRADES = re.compile(r"-?\d*[.,]\d*[1-9]\d*"), 5
LIST = re.compile(r"\[(.*)\]")


def split_heading(sheet: Sheet, with_flags: bool = True) -> str | None:
    """By its heading, or because most of its cells name splits."""
    for heading, cells in sheet.columns.items():
        plain, named = (
            plain_heading(heading),
            [x.lower() for x in cells if x.lower() in SPLIT_NAMES],
        )
        is_mostly = len(named) == len(cells) or (
            len(set(named)) > 1 and 2 * len(named) > len(cells)
        )
        is_flag = (
            with_flags
            and len(sheet.columns) > 1
            and FLAG_HEADING.fullmatch(plain)
            and _is_binary(cells)
        )
        if plain in SPLIT_HEADINGS or is_flag or (is_mostly and plain not in LABEL_HEADINGS):
            return heading
    return None


def splits_in(sheet: Sheet, heading: str) -> dict[str, Split]:
    splits: dict[str, Split] = {}
    flag = FLAG_HEADING.fullmatch(plain_heading(heading))
    for row, (image, cell) in enumerate(zip(sheet.images, sheet.columns[heading], strict=True)):
        if flag:
            rest = Split.TEST if flag[1] == "train" else Split.TRAIN
            split: Split | None = SPLIT_NAMES[flag[1]] if cell.lower() in TRUE else rest
        else:
            split = split_named(cell)
        if split is None:
            raise InputError(f"{sheet.place(row)} has the split {cell!r}. Use train, val or test.")
        if splits.setdefault(image, split) != split:
            raise InputError(f"{sheet.place(row)} lists {image!r} again, with another split.")
    return splits


def group_heading(sheet: Sheet) -> str | None:
    for noun in GROUP_NOUNS:
        for heading, cells in sheet.columns.items():
            is_named = re.fullmatch(
                rf"{noun}(id|no|nr|num|number|name|uid)?", plain_heading(heading)
            )
            if is_named and len(set(cells)) > len(Split):
                return heading
    return None


def values_in(sheet: Sheet, heading: str) -> dict[str, str]:
    pairs = zip(sheet.images, sheet.columns[heading], strict=True)
    return {image: cell for image, cell in pairs if cell not in NO_VALUE}


def possible_labels(
    sheet: Sheet, folders: Mapping[str, str], taken: Collection[str | None]
) -> list[Reading]:
    """One reading if it is clear. `folders` has the labels that folders give, if they give any."""
    columns = {x: cells for x, cells in sheet.columns.items() if x not in taken and any(cells)}
    for headings in (LABEL_HEADINGS[:1], LABEL_HEADINGS, OTHER_LABEL_HEADINGS):
        if named := [x for x in columns if plain_heading(x) in headings]:
            return _distinct([column_reading(sheet, each) for each in named])
    binary = [x for x, cells in columns.items() if _is_binary(cells)]
    repeating = [x for x, cells in columns.items() if len(set(cells)) < len(cells)]
    repeating = [x for x in repeating if not _is_technical(x, columns[x])]
    if (
        len(binary) > 1
        and sheet.has_headings
        and (reading := _one_hot(sheet, binary, len(repeating)))
    ):
        return [reading]
    readings = [column_reading(sheet, each) for each in repeating]
    readings = [each for each in readings if len(each.classes) > 1] or readings
    classes = set(folders.values())
    agreeing = [
        x for x in readings if folders and x.classes <= classes and sort_alike(x.labels, folders)
    ]
    grouping = group_heading(sheet)
    return agreeing[:1] or _distinct(
        [x for x in readings if x.choice != grouping] or readings * (not folders)
    )


def _distinct(readings: list[Reading]) -> list[Reading]:
    """Where a class has both a number and a name, the name."""
    if len(readings) > 1 and all(sort_alike(readings[0].labels, x.labels) for x in readings):
        return [min(readings, key=lambda each: all(map(str.isdigit, each.classes)))]
    return readings


def column_reading(sheet: Sheet, heading: str) -> Reading:
    labels = {x: _unwrapped(cell) for x, cell in values_in(sheet, heading).items()}
    return Reading(labels, f"the labels are in {_column(heading)} of {sheet.name}", heading)


def _column(heading: str) -> str:
    return heading if heading.startswith("column ") else f"the column {heading!r}"


def _unwrapped(cell: str) -> str:
    """`['cat']` is `cat`."""
    match = LIST.fullmatch(cell)
    return match[1].strip("'\" ") if match and "," not in cell else cell


def _is_technical(heading: str, cells: Sequence[str]) -> bool:
    """A fact about the file, or a measurement."""
    fractions = {each for each in set(cells) if FRACTION.fullmatch(each)}
    return bool(TECHNICAL.fullmatch(plain_heading(heading))) or len(fractions) > MAX_GRADES


def _is_binary(cells: Sequence[str]) -> bool:
    return {each.lower() for each in set(cells)} <= TRUE | FALSE


def _one_hot(sheet: Sheet, headings: list[str], repeating: int) -> Reading | None:
    """None if the columns are better taken for facts about the images."""
    labels = {}
    for row, image in enumerate(sheet.images):
        marked = [x for x in headings if sheet.columns[x][row].lower() in TRUE]
        if len(marked) > 1:
            if repeating > len(headings):
                return None
            raise several_labels(f"{sheet.place(row)} has {listing(marked)}", "one column")
        labels |= dict.fromkeys([image][: len(marked)], "".join(marked))
    if 2 * len(labels) <= len(sheet.images):
        return None
    labels = {image: x for image, x in labels.items() if x.lower() != "unlabeled"}
    return Reading(labels, f"{sheet.name} has a column for each class", headings[0])


def several_labels(evidence: str, instead: str) -> InputError:
    return InputError(
        f"The images have several labels each: {evidence}. hesm learns one class for each image. "
        f"Keep one label for each, or take {instead} with --labels COLUMN."
    )


def check_rows(sheet: Sheet, reading: Reading, splits: Mapping[str, Split]) -> None:
    """Every row has one label. A test image or a labelling tool's record may have none."""
    seen: dict[str, str] = {}
    is_column = reading == column_reading(sheet, reading.choice)
    for row, cell in enumerate(sheet.columns[reading.choice] if is_column else ()):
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
        raise several_labels(f"{sheet.path} has {examples}", "each cell as one class")
