"""Finding the image files under a folder."""

import os
from array import array
from contextlib import ExitStack
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

type Place = tuple[str, ...]
type Tree = dict[Place, list[str]]
"""The files of every folder, by the folder's path. The root's path is empty."""

CLUTTER = frozenset(("__macosx", "__pycache__", "@eadir", "mlruns"))
NOT_IMAGE_NAMES = frozenset(("desktop.ini", "license", "readme"))
RUN_FILES = frozenset(("journal.jsonl", "bench.json"))
NOT_IMAGES = (
    *(".aae", ".csv", ".db", ".html", ".ipynb", ".json", ".log", ".md", ".py", ".toml", ".tsv"),
    *(".txt", ".xlsx", ".xml", ".xmp", ".yaml", ".yml"),
)


class Scan(NamedTuple):
    images: Tree  # all that may be
    others: list[str]  # the paths of the other files
    version: str  # changes when any of the images does


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def may_be_image(name: str) -> bool:
    """Anything doubtful is tried, so that no image is passed over in silence."""
    lower = name.lower()
    return not (lower[0] == "." or lower in NOT_IMAGE_NAMES or lower.endswith(NOT_IMAGES))


def scan(root: Path) -> Scan:
    tree: Tree = {}
    others: list[str] = []
    version = blake2b(digest_size=16)

    def visit(place: Place, above: frozenset[Path]) -> None:
        folder = root.joinpath(*place).resolve()
        if folder in above:  # a link that leads back up
            return
        stamps, folders = _read_folder(folder)
        if place and not RUN_FILES.isdisjoint(stamps):  # hesm's own output is no class
            return
        tree[place] = names = sorted(filter(may_be_image, stamps))
        rest = sorted(stamps.keys() - names) if len(names) < len(stamps) else []
        others.extend("/".join((*place, name)) for name in rest if not is_clutter(name))
        version.update(os.fsencode("/".join((*place, "", *names))) if names else b"")
        version.update(array("q", map(stamps.__getitem__, names)))
        for name in sorted(folders):
            if not is_clutter(name):
                visit((*place, name), above | {folder})
        if place == ("runs",) and folders and not subfolders(tree, place):
            del tree[place]

    visit((), frozenset())
    return Scan(tree, others, version.hexdigest())


def subfolders(tree: Tree, place: Place) -> list[str]:
    return [each[-1] for each in tree if each and each[:-1] == place]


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
