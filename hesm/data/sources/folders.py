"""Class folders, with or without train, validation and test above them."""

import os
import unicodedata
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hesm.core import InputError
from hesm.data.catalogue import SPLIT_NAMES, Catalogue, Split, listing, number_classes, split_named
from hesm.data.stores import Files

Place: TypeAlias = tuple[str, ...]
Tree: TypeAlias = dict[Place, list[str]]
"""The files of every folder, by the folder's path. The root's path is empty."""

CLUTTER = frozenset(("__macosx", "__pycache__", "@eadir", "mlruns"))
NOT_IMAGE_NAMES = frozenset(("desktop.ini", "license", "readme"))
RUN_FILES = frozenset(("journal.jsonl", "bench.json"))
NOT_IMAGES = (
    *(".aae", ".csv", ".db", ".html", ".ipynb", ".json", ".log", ".md", ".py", ".toml", ".tsv"),
    *(".txt", ".xlsx", ".xml", ".xmp", ".yaml", ".yml"),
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


def from_folder(root: Path) -> Catalogue:
    tree, version = scan(root)
    layout = interpret(tree, root)
    return layout.catalogue(root, Files(str(root), layout.names), version)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def may_be_image(name: str) -> bool:
    """Anything doubtful is tried, so that no image is passed over in silence."""
    lower = name.lower()
    return not (lower[0] == "." or lower in NOT_IMAGE_NAMES or lower.endswith(NOT_IMAGES))


def scan(root: Path) -> tuple[Tree, str]:
    """The tree under `root`, and a version that changes when any of its files does."""
    tree: Tree = {}
    version = blake2b(digest_size=16)

    def visit(place: Place, above: frozenset[Path]) -> None:
        folder = root.joinpath(*place).resolve()
        if folder in above:  # a link that leads back up
            return
        stamps, folders = _read_folder(folder)
        if place and not RUN_FILES.isdisjoint(stamps):  # hesm's own output is no class
            return
        tree[place] = names = sorted(filter(may_be_image, stamps))
        version.update(os.fsencode("/".join((*place, "", *names))) if names else b"")
        version.update(array("q", map(stamps.__getitem__, names)))
        for name in sorted(folders):
            if not is_clutter(name):
                visit((*place, name), above | {folder})
        if place == ("runs",) and folders and not _children(tree, place):
            del tree[place]

    visit((), frozenset())
    return tree, version.hexdigest()


def _read_folder(folder: Path) -> tuple[dict[str, int], list[str]]:
    """A number for each file that changes with it, and the subfolders.

    This is nearly all of a load from the cache. Through a descriptor, each `stat` has one name to
    look up instead of a whole path.
    """
    stamps, folders = {}, []
    with ExitStack() as stack:
        handle: Any = folder
        if os.scandir in os.supports_fd:
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
        for entry in stack.enter_context(os.scandir(handle)):
            if entry.is_file():
                status = entry.stat()
                stamps[entry.name] = hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            elif entry.is_dir():
                folders.append(entry.name)
            elif entry.is_symlink():  # it leads nowhere, and will be reported as unreadable
                stamps[entry.name] = 0
    return stamps, folders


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


def _children(tree: Tree, place: Place) -> list[str]:
    return [each[-1] for each in tree if each and each[:-1] == place]


def _unwrap(tree: Tree) -> Place:
    """Pass through folders that only wrap another, as archives often have."""
    root: Place = ()
    while len(inside := _children(tree, root)) == 1 and _children(tree, (*root, *inside)):
        root = (*root, *inside)
    return root


def _locator(tree: Tree, root: Place, source: Path) -> Callable[[Place], tuple[Split, str] | None]:
    """A function from a folder's place under `root` to its split and class, if it has a class."""
    inside: dict[str, list[str]] = {name: [] for name in _children(tree, root)}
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
