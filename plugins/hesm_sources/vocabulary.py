"""What the words in a folder's name mean."""

import re
from collections.abc import Iterable

from hesm.data import SPLIT_NAMES, Split, split_named, words

# Words that name no class.
FILLERS = frozenset(
    {"data", "dataset", "files", "image", "images", "img", "imgs", "jpeg", "jpg", "photos"}
    | {"pictures", "pics", "png", "set", "split", "seg"}
)
NUMBERED = re.compile(r"(?<![a-z])(part|batch|fold|shard|chunk|vol|volume)[\W_]*\d+$", re.I)
ASIDES = frozenset(  # beside a folder of the data, as in a repository, these are no classes
    {"assets", "doc", "docs", "example", "examples", "figs", "figures", "plots", "previews"}
    | {"results", "sample", "samples", "scripts", "thumbnails", "thumbs"}
)
UNLABELLED = ("unlabeled", "unlabelled")
MOST = 0.9


def is_filler(name: str) -> bool:
    plain = [each for each in words(name) if not each.isdigit()]
    return name.isascii() and bool(plain) and FILLERS.issuperset(plain)


def is_split(name: str) -> bool:
    """Such as `train`, `test1` or `Validation_Images`, but not `covid_test`."""
    others = (each for each in words(name) if each not in SPLIT_NAMES and not each.isdigit())
    return split_named(name) is not None and FILLERS.issuperset(others)


def split_off(names: Iterable[str]) -> dict[str, tuple[str, Split]]:
    """Each name's class and split if all are such as `cat_train`, and otherwise nothing."""
    found = {}
    for name in names:
        parts = re.split(r"([\s_.-]+)", name)
        rest = "".join(x for x in parts if x.lower() not in SPLIT_NAMES).strip(" _.-")
        if (split := split_named(name)) is None or not rest or rest == name:
            return {}
        found[name] = rest, split
    trained = {rest for rest, split in found.values() if split == Split.TRAIN}
    return found if len(trained) > 1 else {}


def differ_only_by_split(names: Iterable[str]) -> bool:
    """As `cars_train` and `cars_test` do."""
    return len({tuple(x for x in words(name) if x not in SPLIT_NAMES) for name in names}) == 1
