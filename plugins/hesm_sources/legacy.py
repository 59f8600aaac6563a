"""How folders were read under `data_rules = 1`, which older runs keep."""

from collections.abc import Callable

from hesm.data import SPLIT_NAMES, Place, Split, Tree, split_named, subfolders
from hesm_sources.reading import Reading


def read_folders(tree: Tree) -> tuple[Reading, dict[str, Split]]:
    root = _unwrap(tree)
    locate, labels, splits = _locator(tree, root), {}, {}
    for place in sorted(tree):
        if found := locate(place[len(root) :]):
            for name in ("/".join((*place, each)) for each in tree[place]):
                splits[name], labels[name] = found
    return Reading(labels, "each folder is a class", "folders"), splits


def _unwrap(tree: Tree) -> Place:
    """Pass through folders that only wrap another, as archives often have."""
    root: Place = ()
    while len(inside := subfolders(tree, root)) == 1 and subfolders(tree, (*root, *inside)):
        root = (*root, *inside)
    return root


def _locator(tree: Tree, root: Place) -> Callable[[Place], tuple[Split, str] | None]:
    """A function from a folder's place under `root` to its split and class, if it has a class."""
    inside: dict[str, list[str]] = {name: [] for name in subfolders(tree, root)}
    for place in tree:
        if len(place) == len(root) + 2:
            inside[place[-2]].append(place[-1])
    splits = {name: split for name in inside if (split := split_named(name)) is not None}

    def split_first(place: Place) -> tuple[Split, str] | None:
        is_doubled = bool(place) and inside[place[0]] == [place[0]]  # train/train, from unzipping
        below = place[1 + is_doubled :]
        return (splits[place[0]], below[0]) if below else None

    def class_first(place: Place) -> tuple[Split, str] | None:
        split = split_named(place[1]) if has_inner_splits and len(place) > 1 else None
        return (split or Split.TRAIN, place[0]) if place else None

    has_inner_splits = all(Split.TRAIN in map(split_named, each) for each in inside.values())
    # A `train` without subfolders is a class, unless it has only `test` or the like beside it.
    has_train = any(inside[name] for name, split in splits.items() if split == Split.TRAIN)
    if not has_train and any(name.lower() not in SPLIT_NAMES for name in inside):
        return class_first
    return split_first
