"""The interface of a source of images, and finding the source that can read the user's data."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hesm.core import InputError, unknown
from hesm.core.registry import OWN_PACKAGE, installed
from hesm.data.arrays import IN_MEMORY, from_memory
from hesm.data.catalogue import Catalogue
from hesm.data.selection import Selection


class Source:
    """Reads one form of data. Each method returns None for data that is not of its form."""

    names: Sequence[str] = ()  # that `read_name` knows; they are suggested after a typo
    is_fallback = False  # if so, it is only asked once all others have returned None
    follows_selection = False  # whether it heeds all of `selection`
    selection = Selection()  # the user's, which is set before it is asked

    def read_path(self, path: Path) -> Catalogue | None:
        """`path` is absolute, and is a file or folder that exists."""
        return None

    def read_name(self, text: str) -> Catalogue | None:
        """`text` is what the user gave as the data, when there is no such file or folder."""
        return None


def find(data: Any, selection: Selection = Source.selection) -> Catalogue:
    """Catalogue a name, a path, or images in memory. See docs/data.md for all the forms."""
    is_named = isinstance(data, str | os.PathLike)
    source, catalogue = _read(data, selection) if is_named else (Source(), from_memory(data))
    if selection.needs_files and not source.follows_selection:
        raise InputError(
            "--include, --exclude, --labels and --group are for image files: a folder, an archive "
            f"or a list. They do not apply to {catalogue.name}."
        )
    catalogue.selection = selection
    return catalogue


def _read(data: Any, selection: Selection) -> tuple[Source, Catalogue]:
    if data == IN_MEMORY:
        raise InputError("That run's images were given in Python. Give the data again.")
    text, sources = str(data), _sources()
    path = Path(os.path.abspath(Path(data).expanduser()))  # noqa: PTH100 (a link keeps its name)
    try:
        for source in sources:
            source.selection = selection
            catalogue = source.read_path(path) if text and path.exists() else source.read_name(text)
            if catalogue:
                return source, catalogue
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or data}: {error.strerror}.") from None
    names = [name for source in sources for name in source.names]
    if Path(text).suffix or os.sep in text:
        raise InputError(
            f"There is no file or folder {path}. Check the path, or name a data set: "
            f"{', '.join(names)}."
        )
    raise InputError(f"{unknown('data set', text, names)} Nor is there a file or folder {path}.")


def _sources() -> list[Source]:
    """In the order in which they are asked: the bundled ones, other packages', the fallbacks."""
    registry, found = installed(), []
    for name in dict.fromkeys(each.name for each in registry.entries if each.kind == "source"):
        with suppress(InputError):  # `hesm plugins list` reports a broken one
            entry = registry.find("source", name)
            found.append((entry.load(Source)(), entry.package != OWN_PACKAGE))
    found.sort(key=lambda each: (each[0].is_fallback, each[1]))
    return [source for source, _ in found]
