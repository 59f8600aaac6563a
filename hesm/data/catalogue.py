"""What a source holds, known before any image is decoded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hesm.core import InputError
from hesm.data.pictures import Picture
from hesm.data.pixels import PixelRule, Shape, fit_rule, has_colour, needs_a_rule
from hesm.data.selection import Selection
from hesm.data.stores import Store

PROBED_IMAGES, PROBED_SIDE = 32, 16
RULE_IMAGES = 256  # are read to find the range of values, if the first few call for that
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
    layout: str = "the images and their labels are given as arrays"  # how the source was read
    left_out: dict[str, str] = field(default_factory=dict)  # why, by each file's name
    groups: NDArray[np.str_] | None = None  # that no split may divide; empty for an image in none
    selection: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        if len(self.classes) < 2:
            raise InputError(
                f"{self.name} has only one class, {self.classes[0]!r}. A classifier needs two "
                "or more: give the folder above the class folders, or add a class."
            )
        counts = np.bincount(self.labels[self.splits == Split.TRAIN], minlength=len(self.classes))
        if not counts.all():
            raise InputError(
                f"The classes of {self.name} differ between its splits: train has no images of "
                f"{listing(np.compress(counts == 0, self.classes))}. Spell the classes alike, "
                "move some of those images into train, or leave them out with --exclude."
            )

    @property
    def train_count(self) -> int:
        return int((self.splits == Split.TRAIN).sum())

    @property
    def native_shape(self) -> Shape:
        """The median size of a sample of the training images, and whether any has colour."""
        return self._first_look[0]

    @property
    def pixel_rule(self) -> PixelRule:
        return self._first_look[1]

    @cached_property
    def _first_look(self) -> tuple[Shape, PixelRule]:
        sizes, is_coloured, is_unusual, rules = [], False, False, self.selection.rules
        for picture in self._sample(PROBED_IMAGES):
            sizes.append(picture.upright_size)
            is_unusual = is_unusual or needs_a_rule(picture)
            is_coloured = is_coloured or _has_colour(picture, PixelRule())
        rule = PixelRule(rules=rules)
        if is_unusual and rules > 1:
            rule = fit_rule(self._sample(RULE_IMAGES))
            is_coloured = any(_has_colour(x, rule) for x in self._sample(PROBED_IMAGES))
        height, width = np.median(sizes, axis=0).round().astype(int).tolist()
        return Shape(height, width, 3 if is_coloured else 1), rule

    def _sample(self, count: int) -> Iterator[Picture]:
        """Of the training images. Decoding reports each unreadable one later."""
        train, errors = np.flatnonzero(self.splits == Split.TRAIN), []
        indices = train[:: max(len(train) // count, 1)].tolist()
        for index in indices:
            try:
                picture = self.store.read(index, self.selection.rules, PROBED_SIDE)
            except Exception as error:  # the decoders raise many kinds
                errors.append(f"{self.store.name(index)}: {str(error).rstrip('.')}.")
            else:
                yield picture
        if len(errors) == len(indices):
            raise InputError(f"The images of {self.name} cannot be read. {errors[0]}")


def _has_colour(picture: Picture, rule: PixelRule) -> bool:
    try:
        return has_colour(rule.shown(picture))
    except ValueError:  # its values do not suit the rule, which decoding reports
        return False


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
