"""Tells which kind of source the user means, and catalogues it."""

import os
from pathlib import Path
from typing import Any

from hesm.core import InputError, unknown
from hesm.data.catalogue import Catalogue
from hesm.data.sources import archives, arrays, folders, idx, manifests, named, npz


def find(source: Any) -> Catalogue:
    """Catalogue a name, a path, or images in memory. See docs/data.md for all the forms."""
    if not isinstance(source, str | os.PathLike):
        return arrays.from_memory(source)
    if source == arrays.NAME:
        raise InputError("That run's images were given in Python. Give the data again.")
    path = Path(source).expanduser()
    try:
        if str(source) and path.exists():
            return _from_path(Path(os.path.abspath(path)))  # noqa: PTH100 (a link keeps its name)
        if name := named.recognise(str(source)):
            return named.from_name(name)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror}.") from None
    if path.suffix or os.sep in str(source):
        raise InputError(
            f"There is no file or folder {path.absolute()}. Check the path, or name a data set: "
            f"{', '.join(named.NAMES)}."
        )
    error_text = unknown("data set", str(source), named.NAMES)
    raise InputError(f"{error_text} Nor is there a file or folder {path.absolute()}.")


def _from_path(path: Path) -> Catalogue:
    if path.is_dir():
        return named.from_cifar_folder(path) or idx.from_folder(path) or folders.from_folder(path)
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return npz.from_npz(path)
    if suffix in (".csv", ".tsv", ".txt"):
        return manifests.from_manifest(path)
    if idx.NAME.fullmatch(path.name) and (catalogue := idx.from_folder(path.parent)):
        return catalogue
    return archives.from_archive(path)
