"""What files' names say: their labels, as in `cat.12.jpg`, and their groups."""

import re
from collections import Counter
from collections.abc import Sequence

from hesm.core import InputError
from hesm.data import SPLIT_NAMES, words
from hesm_sources.contents import stem
from hesm_sources.reading import Reading
from hesm_sources.vocabulary import FILLERS, MOST, split_off

# The text before the first number or, if the name begins with a number, after it.
LABEL = re.compile(r"[\d\W_]*([^\W\d_](?:\D*[^\W\d_])?)")
NUMBERED_LABEL = r"^(\D+\d*)[-_. ]\d"
CHANGES = ("aug", "augmented", "copy", "crop", "flip", "flipped", "rotated", "orig", "original")
CHANGED = re.compile(rf"[-_. ]+(?:{'|'.join(CHANGES)})$", re.I)
# Words that cameras and programs put in names.
NO_CLASS = FILLERS.union(
    SPLIT_NAMES,
    CHANGES,
    ("frame", "left", "right", "photo", "pic", "picture", "sample", "scan", "screen", "screenshot"),
    ("shot", "whats", "app", "dsc", "dscf", "dscn", "gopr", "imag", "mg", "pxl", "dji", "rf"),
)
MIN_IMAGES, SAMPLE = 3, 2000
GROUP_WORDS = ("patient", "subject", "participant", "person", "lesion", "case", "slide", "video")
# Roboflow's exports name each changed copy after its original.
GROUP = re.compile(
    rf"(?<![a-z])(?:{'|'.join(GROUP_WORDS)})[-_ ]?\d+|\bsub-\d+|[^/]+(?=\.rf\.)", re.I
)


def read_names(names: Sequence[str], training: Sequence[str], is_wanted: bool = False) -> Reading:
    """The classes are those of the `training` images. Unless wanted, words such as IMG are none."""
    labels, splits = _words_in(names), {}
    if combined := split_off(set(labels.values())):  # as in train_cat_1.jpg
        splits = {name: combined[label][1] for name, label in labels.items()}
        labels = {name: combined[label][0] for name, label in labels.items()}
    classes = {labels[each] for each in training if each in labels}
    classes = classes if is_wanted else set(filter(may_be_class, classes))
    labels = {name: label for name, label in labels.items() if label in classes}
    return Reading(labels, "each file's name has its class", "names", splits)


def finer_names(named: Reading) -> Reading | None:
    """With the number that follows the word, if that may matter, as in `stage2_001.jpg`."""
    pattern = re.compile(NUMBERED_LABEL)
    labels = {x: match[1] for x in named.labels if (match := pattern.match(x.rpartition("/")[2]))}
    counts = Counter((named.labels[x], re.sub(r"\D", "", label)) for x, label in labels.items())
    if len(counts) <= len(named.classes) or min(counts.values()) < MIN_IMAGES:
        return None
    return Reading(labels, "a number in the name is part of the class", NUMBERED_LABEL)


def _words_in(names: Sequence[str]) -> dict[str, str]:
    matches = ((name, LABEL.match(stem(name))) for name in names)
    return {name: CHANGED.sub("", match[1]) for name, match in matches if match}


def have_labels(names: Sequence[str]) -> bool:
    """Whether most have one of a few words, as ids and hashes do not."""
    sample = names[:: len(names) // SAMPLE + 1]
    counts = Counter(_words_in(sample).values())
    least = MIN_IMAGES if len(sample) == len(names) else 2
    sizes = [count for label, count in counts.items() if count >= least and may_be_class(label)]
    return len(sizes) > 1 and sum(sizes) >= MOST * len(sample)


def may_be_class(label: str) -> bool:
    return not label.isascii() or (len(label) > 1 and not NO_CLASS.issuperset(words(label)))


def by_pattern(flag: str, pattern: str, names: Sequence[str], columns: str) -> dict[str, str]:
    """The first bracket's match, or else the whole, in each file's name or else in its path."""
    try:
        compiled = re.compile(pattern)
    except re.PatternError as error:
        raise InputError(
            f"{flag} {pattern!r} is no column, nor a regular expression: {error}."
        ) from None
    found = {}
    for name in names:
        if match := compiled.search(name.rpartition("/")[2]) or compiled.search(name):
            found[name] = match[min(compiled.groups, 1)]
    if len(set(filter(None, found.values()))) < 2:
        raise InputError(
            f"{flag} {pattern!r} is no column{columns}, and as a regular expression it tells no "
            f"files apart, such as {names[0]!r} and {names[-1]!r}."
        )
    return {name: value for name, value in found.items() if value}


def named_groups(names: Sequence[str]) -> dict[str, str]:
    """Such as `patient12`, in a file's name or in its folder's."""
    everything = "/".join(names).lower()
    if not any(word in everything for word in (*GROUP_WORDS, ".rf.", "sub-")):
        return {}
    return {name: match[0].lower() for name in names if (match := GROUP.search(name))}
