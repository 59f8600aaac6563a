"""How folders and lists were read under `data_rules = 1`, which older runs keep."""

from collections.abc import Callable
from pathlib import Path

from hesm.core import InputError, read_text
from hesm.data import SPLIT_NAMES, Place, Split, Tree, parse_rows, split_named, subfolders
from hesm_sources.columns import LABEL_HEADINGS, names_splits
from hesm_sources.reading import Reading
from hesm_sources.resolving import Resolver
from hesm_sources.sheets import plain_heading, read_sheet


def read_folders(tree: Tree) -> tuple[Reading, dict[str, Split]]:
    root = _unwrap(tree)
    locate, labels, splits = _locator(tree, root), {}, {}
    for place in sorted(tree):
        if found := locate(place[len(root) :]):
            for name in ("/".join((*place, each)) for each in tree[place]):
                splits[name], labels[name] = found
    return Reading(labels, "each folder is a class", "folders"), splits


def read_list(path: Path) -> tuple[Reading, dict[str, Split]]:
    resolver = Resolver(lambda name: (path.parent / name).is_file(), list)
    sheet = read_sheet(path.name, path, [parse_rows(read_text(path), path)], resolver)
    if not sheet:
        raise InputError(f"{path} has no rows of an image's path and a label.")
    sheet.check_complete()
    columns = {x: cells for x, cells in sheet.columns.items() if any(cells)}
    heading = next((x for x, cells in columns.items() if names_splits(x, cells)), "")
    splits = [SPLIT_NAMES.get(each.lower(), Split.TRAIN) for each in columns.pop(heading, [])]
    named = [x for wanted in LABEL_HEADINGS for x in columns if plain_heading(x) == wanted]
    repeating = [x for x, cells in columns.items() if len(set(cells)) < len(cells)]
    if not (headings := named or repeating or list(columns)):
        raise InputError(f"{path} has no column of labels.")
    labels = dict(zip(sheet.images, columns[headings[0]], strict=True))
    reading = Reading(labels, f"the labels are in {path.name}", headings[0])
    return reading, dict(zip(sheet.images, splits, strict=False))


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
        return (splits[place[0]], below[0]) if below and place[0] in splits else None

    def class_first(place: Place) -> tuple[Split, str] | None:
        split = split_named(place[1]) if has_inner_splits and len(place) > 1 else None
        return (split or Split.TRAIN, place[0]) if place else None

    has_inner_splits = all(Split.TRAIN in map(split_named, each) for each in inside.values())
    # A `train` without subfolders is a class, unless it has only `test` or the like beside it.
    has_train = any(inside[name] for name, split in splits.items() if split == Split.TRAIN)
    if not has_train and any(name.lower() not in SPLIT_NAMES for name in inside):
        return class_first
    return split_first
