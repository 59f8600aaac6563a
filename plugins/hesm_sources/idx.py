"""IDX files, the format of MNIST and its relatives, gzipped or not."""

import gzip
import math
import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hesm.core import InputError
from hesm.data import (
    Catalogue,
    Pixels,
    Source,
    Split,
    file_version,
    from_arrays,
    listing,
    split_named,
)
from hesm_sources.archives import check_limits, reporting_damage

NAME = re.compile(r"(?P<prefix>.*?)(?P<role>images|labels)[-._]idx\d[-._]ubyte(\.gz)?", re.I)
UNSIGNED_BYTES = b"\0\0\x08"


class Idx(Source):
    """A folder of IDX files, as MNIST comes, or one of those files."""

    def read_path(self, path: Path) -> Catalogue | None:
        if path.is_dir():
            return from_folder(path)
        return from_folder(path.parent) if NAME.fullmatch(path.name) else None


def from_folder(folder: Path, class_names: Sequence[str] | None = None) -> Catalogue | None:
    """The IDX files in `folder`, or in the `raw` folder where torchvision keeps them."""
    files: dict[tuple[str, str], Path] = {}
    for path in sorted([*folder.glob("*ubyte*"), *folder.glob("raw/*ubyte*")]):
        if (match := NAME.fullmatch(path.name)) and path.is_file():
            files.setdefault((match["prefix"].lower(), match["role"].lower()), path)
    if not files:
        return None
    parts = {}
    for prefix in sorted({prefix for prefix, _ in files}):
        split = split_named(prefix) or Split.TRAIN
        if split in parts or any((prefix, role) not in files for role in ("images", "labels")):
            raise InputError(
                f"{folder} must have one images file and one labels file for each split, but has "
                f"{listing([path.name for path in files.values()])}."
            )
        parts[split] = _read(files[prefix, "images"]), _read(files[prefix, "labels"])
    version = ",".join(f"{path.name}:{file_version(path)}" for path in files.values())
    return from_arrays(str(folder), parts, class_names, version)


def _read(path: Path) -> Pixels:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with reporting_damage(path), opener(path, "rb") as file:
            magic, dimensions = struct.unpack("3sB", file.read(4))
            if magic == UNSIGNED_BYTES and dimensions:
                shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
                check_limits(path, math.prod(shape))
                content = file.read(math.prod(shape))
                if len(content) == math.prod(shape):
                    return np.frombuffer(content, np.uint8).reshape(shape)
    except struct.error, gzip.BadGzipFile:
        pass
    raise InputError(f"{path} is not a whole IDX file of unsigned bytes. Get it again.")
