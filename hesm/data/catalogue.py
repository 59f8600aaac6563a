"""What a source holds, known before any image is decoded."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hesm.core import InputError
from hesm.data.pixels import Shape, as_shown, has_colour, upright_size
from hesm.data.stores import Store

PROBED_IMAGES = 32
LISTED_NAMES = 5


class Split(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2


SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing", "t10k"), Split.TEST),
}


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"t10k|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", name)]


def split_named(name: str) -> Split | None:
    """The one split that a name such as `training_set` or `segTest` mentions."""
    found = {SPLIT_NAMES[word] for word in words(name) if word in SPLIT_NAMES}
    return found.pop() if len(found) == 1 else None


@dataclass
class Catalogue:
    name: str
    store: Store
    classes: tuple[str, ...]
    labels: NDArray[np.int64]
    splits: NDArray[np.int8]  # as the source gives them; all TRAIN if it gives none
    version: str | None = None  # changes when the files do; None for what is not cached
    mirrorable: bool = False  # whether mirroring is known to keep the labels true
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.classes) < 2:
            raise InputError(
                f"{self.name} has only one class, {self.classes[0]!r}. A classifier needs two "
                "or more: give the folder above the class folders, or add a class."
            )
        if gaps := self.gaps(self.splits):
            raise InputError(
                f"The classes of {self.name} differ between its splits: {gaps}. "
                "Give every split the same classes, spelt alike."
            )

    def gaps(self, splits: NDArray[np.int8]) -> str:
        """Which classes the training split lacks, and any other split that has images."""
        found = []
        for split in Split:
            counts = np.bincount(self.labels[splits == split], minlength=len(self.classes))
            if not counts.all() and (counts.any() or split == Split.TRAIN):
                lacking = listing(np.compress(counts == 0, self.classes))
                found.append(f"{split.name.lower()} has no images of {lacking}")
        return "; ".join(found)

    @property
    def train_count(self) -> int:
        return int((self.splits == Split.TRAIN).sum())

    @cached_property
    def native_shape(self) -> Shape:
        """The median size of a sample of the training images, and whether any has colour."""
        train = np.flatnonzero(self.splits == Split.TRAIN)
        sizes, is_coloured = [], False
        for index in train[:: max(len(train) // PROBED_IMAGES, 1)].tolist():
            # Decoding reports each unreadable image later.
            with suppress(Exception), self.store.open(index) as image:
                size = upright_size(image)
                is_coloured = is_coloured or has_colour(as_shown(image, side=16))
                sizes.append(size)
        if not sizes:
            raise self._unreadable(int(train[0]))
        height, width = np.median(sizes, axis=0).round().astype(int).tolist()
        return Shape(height, width, 3 if is_coloured else 1)

    def _unreadable(self, index: int) -> InputError:
        reason = ""
        try:
            as_shown(self.store.open(index)).load()
        except Exception as error:
            reason = str(error)
        return InputError(
            f"The images of {self.name} cannot be read. {self.store.name(index)}: {reason}"
        )


def number_classes(names: Iterable[str]) -> dict[str, int]:
    """Each distinct name's label, in the order that people count in: 2 comes before 10."""

    def natural(name: str) -> tuple[list[str | int], str]:
        pieces = re.split(r"([0-9]{1,18})", name)
        return [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], name

    return {name: label for label, name in enumerate(sorted(set(names), key=natural))}


def listing(names: Sequence[str] | NDArray[np.str_]) -> str:
    """The first few names, for a message."""
    shown = ", ".join(repr(str(name)) for name in names[:LISTED_NAMES])
    return shown + (f" and {len(names) - LISTED_NAMES:,} more" if len(names) > LISTED_NAMES else "")
