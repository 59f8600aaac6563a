"""Class folders, with or without train, validation and test above them."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hesm.core import InputError
from hesm.data import (
    SPLIT_NAMES,
    Catalogue,
    Files,
    Place,
    Source,
    Split,
    Tree,
    listing,
    number_classes,
    scan,
    split_named,
    subfolders,
)


class Layout(NamedTuple):
    names: list[str]
    classes: tuple[str, ...]
    labels: np.ndarray
    splits: np.ndarray
    notes: list[str]

    def catalogue(self, source: Path, store: Files, version: str) -> Catalogue:
        return Catalogue(
            str(source), store, self.classes, self.labels, self.splits, version, notes=self.notes
        )


class Folders(Source):
    """A folder with one subfolder for each class, perhaps under train, val and test."""

    is_fallback = True

    def read_path(self, path: Path) -> Catalogue | None:
        if not path.is_dir():
            return None
        tree, version = scan(path)
        layout = interpret(tree, path)
        return layout.catalogue(path, Files(str(path), layout.names), version)


def interpret(tree: Tree, source: Path) -> Layout:
    """Give each file its class and split, from where it lies."""
    root = _unwrap(tree)
    locate = _locator(tree, root, source)
    sizes: dict[tuple[Split, str], int] = {}
    names, loose, groups = [], [], []
    for place in sorted(tree):
        prefix = "".join(f"{part}/" for part in place)
        files = [prefix + name for name in tree[place]]
        if not (found := locate(place[len(root) :])):
            loose += files
            continue
        split, name = found
        sizes[found] = sizes.get(found, 0) + len(files)
        names += files
        # macOS and Linux spell the same accented name with different code points.
        groups.append((unicodedata.normalize("NFC", name), split, len(files)))
    if not names:
        raise InputError(
            f"{source} has no class folders with images. Put each class's images in a folder of "
            "its own (cats/1.jpg, dogs/2.jpg), or list paths and labels in a CSV file and give "
            "that file."
        )
    if empty := sorted({name for (_, name), size in sizes.items() if not size}):
        raise InputError(
            f"{source} has an empty class, with no images in {listing(empty)}. "
            "Add images, or remove the folder."
        )
    classes, splits, counts = zip(*groups, strict=True)
    numbers = number_classes(classes)
    labels = np.repeat([numbers[name] for name in classes], counts)
    notes = [f"Left out {len(loose):,} files that are in no class folder: {listing(loose)}."]
    splits_array = np.repeat(np.array(splits, np.int8), counts)
    return Layout(names, tuple(numbers), labels, splits_array, notes if loose else [])


def _unwrap(tree: Tree) -> Place:
    """Pass through folders that only wrap another, as archives often have."""
    root: Place = ()
    while len(inside := subfolders(tree, root)) == 1 and subfolders(tree, (*root, *inside)):
        root = (*root, *inside)
    return root


def _locator(tree: Tree, root: Place, source: Path) -> Callable[[Place], tuple[Split, str] | None]:
    """A function from a folder's place under `root` to its split and class, if it has a class."""
    inside: dict[str, list[str]] = {name: [] for name in subfolders(tree, root)}
    for place in tree:
        if len(place) == len(root) + 2:
            inside[place[-2]].append(place[-1])
    splits = {name: split for name in inside if (split := split_named(name)) is not None}
    others = [name for name in inside if name not in splits]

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
    if others:
        raise InputError(
            f"{source} mixes the splits {listing(list(splits))} with other folders: "
            f"{listing(others)}. Move those away, or name them train, val or test."
        )
    return split_first
