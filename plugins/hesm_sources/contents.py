"""The files of a folder or an archive."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hesm.core import read_text
from hesm.data import Files, Tree, image_suffixes

# Formats that count as images, to be named as unreadable later.
OTHER_SUFFIXES = (".jxl", ".dng", ".cr2", ".nef", ".arw", ".dcm", ".svg", ".psd", ".ico")


@dataclass(frozen=True)
class Contents:
    """A file's name is its path under the source, with forward slashes."""

    source: Path
    tree: Tree  # of all that may be images
    others: list[str]
    version: str
    store: Callable[[Sequence[str]], Files]

    def text(self, name: str) -> str:
        return read_text(self.source / name, partial(self.store([name]).open, 0))

    def start(self, name: str, length: int) -> bytes:
        with self.store([name]).open(0) as file:
            return file.read(length)


def paths_in(tree: Tree) -> list[str]:
    prefixes = {place: "".join(f"{part}/" for part in place) for place in sorted(tree)}
    return [prefix + name for place, prefix in prefixes.items() for name in tree[place]]


def tree_of(names: Sequence[str]) -> Tree:
    files = defaultdict(list)
    for name in names:
        folder, _, file = name.rpartition("/")
        files[folder].append(file)
    return {tuple(filter(None, folder.split("/"))): each for folder, each in files.items()}


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(image_suffixes() + OTHER_SUFFIXES)


def stem(name: str) -> str:
    file = name.rpartition("/")[2]
    return file.rpartition(".")[0] or file
