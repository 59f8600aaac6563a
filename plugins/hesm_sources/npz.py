"""NumPy's .npz files, with the array names that Keras, MedMNIST and people use."""

import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from hesm.core import InputError
from hesm.data import (
    SPLIT_NAMES,
    Catalogue,
    Source,
    Split,
    cached,
    file_version,
    from_arrays,
    listing,
    require_room,
    split_named,
    words,
)
from hesm_sources.archives import check_limits, reporting_damage

ROLES = {
    **dict.fromkeys(("x", "images", "image", "imgs", "data", "arr0"), "images"),
    **dict.fromkeys(("y", "labels", "label", "targets", "target", "arr1"), "labels"),
    **dict.fromkeys(("classes", "classnames", "labelnames", "targetnames"), "classes"),
}


class Npz(Source):
    """A NumPy .npz file with arrays of images and labels."""

    def read_path(self, path: Path) -> Catalogue | None:
        return from_npz(path) if path.suffix.lower() == ".npz" and path.is_file() else None


def from_npz(path: Path) -> Catalogue:
    version = file_version(path)
    with reporting_damage(path), zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        folder = cached(str(path), version, "arrays", lambda to: _unpack(path, archive, to))
    arrays: dict[tuple[str, Split], Any] = {}
    unused = []
    for number, key in enumerate(keys):
        role = ROLES.get("".join(x for x in words(key) if x not in (*SPLIT_NAMES, "set")))
        split = split_named(key) or Split.TRAIN
        if not role or (role, split) in arrays:
            unused.append(key)
        else:
            try:
                arrays[role, split] = np.load(folder / f"{number}.npy", mmap_mode="r")
            except ValueError as error:
                raise InputError(
                    f"Cannot read {key!r} in {path}: {error} Save plain numbers or strings."
                ) from None
    splits = [split for split in Split if {("images", split), ("labels", split)} & set(arrays)]
    if not splits or any((role, x) not in arrays for role in ("images", "labels") for x in splits):
        raise InputError(
            f"{path} holds {', '.join(keys) or 'nothing'}. Expected images and labels, named so, "
            "or x and y, or x_train, y_train and likewise for val and test."
        )
    parts = {split: (arrays["images", split], arrays["labels", split]) for split in splits}
    names = arrays.get(("classes", Split.TRAIN))
    classes = names.astype(str) if names is not None and names.ndim == 1 else None
    catalogue = from_arrays(str(path), parts, classes, version)
    if unused:
        catalogue.notes.append(f"Did not use the arrays {listing(unused)}.")
    return catalogue


def _unpack(path: Path, archive: zipfile.ZipFile, folder: Path) -> None:
    """Each array as a file of its own, which can be memory-mapped."""
    total = sum(member.file_size for member in archive.infolist())
    check_limits(path, total)
    require_room(total, f"Unpacking {path}")
    for number, member in enumerate(archive.infolist()):
        with archive.open(member) as content, (folder / f"{number}.npy").open("wb") as file:
            shutil.copyfileobj(content, file)
