"""What files' names say: their labels, as in `cat.12.jpg`, and their groups."""

import re
from collections import Counter
from collections.abc import Sequence

from hesm.core import InputError
from hesm.data import SPLIT_NAMES, words
from hesm_sources.contents import stem
from hesm_sources.folders import FILLERS, MOST
from hesm_sources.reading import Reading

# The text before the first number or, if the name begins with a number, after it.
LABEL = re.compile(r"[\d\W_]*([^\W\d_](?:\D*[^\W\d_])?)")
# Words that cameras and programs put in names.
NO_CLASS = FILLERS.union(
    SPLIT_NAMES,
    ("aug", "augmented", "copy", "crop", "flip", "flipped", "frame", "left", "right", "rotated"),
    ("orig", "original", "photo", "pic", "picture", "sample", "scan", "screen", "screenshot"),
    ("shot", "whats", "app", "dsc", "dscf", "dscn", "gopr", "imag", "mg", "pxl", "dji", "rf"),
)
MIN_IMAGES, SAMPLE = 3, 2000
GROUP_WORDS = ("patient", "subject", "participant", "person", "lesion", "slide", "video")
# Roboflow's exports name each changed copy after its original.
GROUP = re.compile(rf"(?<![a-z])(?:{'|'.join(GROUP_WORDS)})[-_ ]?\d+|[^/]+(?=\.rf\.)", re.I)


def read_names(names: Sequence[str]) -> Reading:
    labels = {name: match[1] for name in names if (match := LABEL.match(stem(name)))}
    return Reading(labels, "each file's name has its class", "names")


def have_labels(names: Sequence[str]) -> bool:
    """Whether most have one of a few words, as ids and hashes do not."""
    sample = names[:: len(names) // SAMPLE + 1]
    counts = Counter(read_names(sample).labels.values())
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
    if not any(word in everything for word in (*GROUP_WORDS, ".rf.")):
        return {}
    return {name: match[0].lower() for name in names if (match := GROUP.search(name))}
