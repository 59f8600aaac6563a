"""Finds the image that a list means, however it spells the path."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from urllib.parse import unquote

from hesm.data import split_named
from hesm_sources.contents import has_image_suffix, stem

FOREIGN = re.compile(r"[a-zA-Z][\w+]*:/|/")  # a URL, or a whole path on another machine
MANY = 8  # images of one name, as where each class has a 1.jpg
UPLOAD_MARK = re.compile(r"^[0-9a-f]{8}-")  # which Label Studio puts before a name


class Resolver:
    """`everything` lists all the images. It is called only if a path is not exact."""

    def __init__(
        self, exists: Callable[[str], bool], everything: Callable[[], Sequence[str]]
    ) -> None:
        self._exists, self._everything = exists, everything

    def matches(self, cell: str, list_name: str, hints: Collection[str] = ()) -> list[str]:
        """Of several, those that are near the list, or in a folder that is one of the `hints`."""
        if not cell:
            return []
        path, folder = posixpath.normpath(cell.replace("\\", "/")), posixpath.dirname(list_name)
        for name in (posixpath.normpath(posixpath.join(folder, path)), path):
            if self._exists(name):
                return [name]
        found, split = self._by_ending(path, hints), split_named(stem(list_name))
        tests: tuple[Callable[[str], bool], ...] = (
            lambda name: name.endswith(path),
            lambda name: name.startswith(f"{folder}/"),
            lambda name: split is not None and split in map(split_named, name.split("/")[:-1]),
            lambda name: any(part in hints for part in name.split("/")[:-1]),
        )
        for test in tests if len(found) > 1 else ():
            found = list(filter(test, found)) or found
        return found

    def _by_ending(self, path: str, hints: Collection[str]) -> list[str]:
        """The images whose path ends as this one does, or that this one ends in."""
        is_foreign = FOREIGN.match(path)
        if is_foreign:
            path = unquote(path.replace("?d=", "").partition("?")[0])
        *folders, file = _plain(path).replace("../", "").split("/")
        key = _key(file) if ("", _key(file)) in self._index else _key(UPLOAD_MARK.sub("", file))
        if not folders:
            hinted = (x for hint in hints if hint for x in self._index.get((_plain(hint), key), ()))
            found = self._index.get(("", key), [])
            return (list(hinted) or found) if len(found) > MANY else found

        def ends_alike(name: str) -> bool:
            own = _plain(name).split("/")[:-1]
            return all(a == b for a, b in zip(own[::-1], folders[::-1], strict=False))

        near = [*self._index.get((folders[-1], key), ()), *self._index.get((".", key), ())]
        if (alike := list(filter(ends_alike, near))) or not is_foreign:
            return alike
        return near if folders[-1] in self._folders else self._index.get(("", key), [])

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[str]]:
        """The images by their folder's name and their own, and with "" for any folder."""
        found = defaultdict(list)
        for name in self._everything():
            *_, folder, file = f"./{_plain(name)}".split("/")
            found[folder, _key(file)].append(name)
            found["", _key(file)].append(name)
        return found

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for folder, _ in self._index if folder}


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _key(file: str) -> str:
    """Spreadsheets drop the zeros before a number."""
    name = stem(file) if has_image_suffix(file) else file
    return name.lstrip("0") if name.isdigit() else name
