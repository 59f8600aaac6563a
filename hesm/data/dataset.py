"""The one form in which training sees any source."""

import mmap
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hesm.data.catalogue import Catalogue, Split, listing
from hesm.data.decoding import OnProgress, decode, decode_some
from hesm.data.pixels import PixelRule, Pixels, Shape
from hesm.data.splitting import UNUSED, assign_splits
from hesm.data.survey import notes_on_leaks, notes_on_left_out, survey

UNBALANCED_RATIO = 1.5  # of the largest class to the smallest
STATISTICS_PIXELS = 1_000_000
DETAIL_SHARE = 0.7  # of the pixels wanted; a network may round its input up a little


@dataclass(frozen=True)
class ImageSet:
    name: str
    images: Pixels  # (count, height, width, colours), memory-mapped
    labels: NDArray[np.int64]
    classes: tuple[str, ...]
    train: NDArray[np.int64]  # indices
    validation: NDArray[np.int64]
    test: NDArray[np.int64]
    digest: str  # of pixels, labels and splits
    left_out: dict[str, str]  # why, by name
    notes: list[str]
    source_range: list[list[float]] | None
    resized: Shape | None = None  # the shape that batches are given, if it is not the images' own
    is_unbalanced: bool = False
    pixel_rule: PixelRule = field(default_factory=PixelRule)
    survey: dict[str, Any] = field(default_factory=dict)

    @property
    def shape(self) -> Shape:
        return self.resized or Shape(*self.images.shape[1:])

    @property
    def metric(self) -> str:
        return "balanced accuracy" if self.is_unbalanced else "accuracy"

    def weights(self, indices: NDArray[np.int64]) -> NDArray[np.float64]:
        """How much each of these images counts towards the `metric`."""
        labels = self.labels[indices]
        return 1 / np.bincount(labels)[labels] if self.is_unbalanced else np.ones(len(labels))

    def release_pages(self) -> None:
        """Leave the images that have been read to the system's file cache, which can drop them."""
        source: Any = self.images
        while isinstance(source, np.memmap):
            source = source.base
        if isinstance(source, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):  # Windows lacks it
            source.madvise(mmap.MADV_DONTNEED)

    def statistics(self) -> tuple[list[float], list[float]]:
        """Each colour's mean and standard deviation in a sample of the training split, of 255."""
        step = max(len(self.train) * _area(self.images.shape[1:]) // STATISTICS_PIXELS, 1)
        sample = self.images[self.train[::step]].reshape(-1, self.shape.colours)
        return sample.mean(axis=0).tolist(), np.maximum(sample.std(axis=0), 1.0).tolist()


def load_at(catalogue: Catalogue, data: ImageSet, shape: Shape) -> ImageSet:
    """The same images at another shape. They are decoded again only if they lack the detail."""
    if shape == data.shape:
        return data
    needed = DETAIL_SHARE * min(_area(shape), _area(catalogue.native_shape))
    if shape.colours == data.shape.colours and _area(data.shape) >= needed:
        return replace(data, resized=shape)
    return replace(data, images=decode(catalogue, shape, lambda done, total: None).images)


def decode_test_split(catalogue: Catalogue, data: ImageSet) -> ImageSet:
    """With the very pixels that `hesm predict` would read, which resizing twice does not give."""
    if not data.resized:
        return data
    images, every = (
        decode_some(catalogue, data.test.tolist(), data.shape),
        np.arange(len(data.test)),
    )
    splits: Any = dict.fromkeys(("train", "validation", "test"), every)
    return replace(data, images=images, labels=data.labels[data.test], resized=None, **splits)


def _area(shape: tuple[int, ...]) -> int:
    return shape[0] * shape[1]


def load(
    catalogue: Catalogue,
    size: tuple[int, int] | None = None,
    split_seed: int = 0,
    on_progress: OnProgress = lambda done, total: None,
) -> ImageSet:
    """Decode at `size` (height, width), by default the source's own, and split."""
    native = catalogue.native_shape
    shape = Shape(*size, native.colours) if size else native
    decoded = decode(catalogue, shape, on_progress)
    if decoded.facts["coloured"][catalogue.splits != Split.TEST].any():
        decoded = decode(catalogue, shape._replace(colours=3), on_progress)
    splits, copies, notes = assign_splits(catalogue, decoded, split_seed)
    dropped = {index: f"unreadable: {why}" for index, why in decoded.unreadable.items()} | copies
    left_out = catalogue.left_out | {catalogue.store.name(x): why for x, why in dropped.items()}
    notes += [*notes_on_left_out(left_out), *notes_on_leaks(catalogue, decoded, splits)]
    facts = survey(catalogue, decoded, splits)
    for split in (Split.VALIDATION, Split.TEST):
        if absent := [name for name, counts in facts["counts"].items() if not counts[split]]:
            notes.append(
                f"The {split.name.lower()} split has no images of {listing(absent)}, so it scores "
                "only the other classes."
            )
    train, validation, test = (np.flatnonzero(splits == split) for split in Split)
    content = b"".join(
        each.tobytes() for each in (decoded.facts["digest"], catalogue.labels, splits)
    )
    return ImageSet(
        name=catalogue.name,
        images=decoded.images,
        labels=catalogue.labels,
        classes=catalogue.classes,
        train=train,
        validation=validation,
        test=test,
        digest=blake2b(content, digest_size=8).hexdigest(),
        left_out=left_out,
        notes=[*catalogue.notes, *catalogue.pixel_rule.notes(), *notes],
        source_range=catalogue.store.source_range,
        is_unbalanced=_is_unbalanced(catalogue, splits),
        pixel_rule=catalogue.pixel_rule,
        survey=facts,
    )


def _is_unbalanced(catalogue: Catalogue, splits: NDArray[np.int8]) -> bool:
    """By the splits that the source gives, since the drawn ones are uneven by chance."""
    if catalogue.selection.rules > 1:
        splits = np.where(splits == UNUSED, UNUSED, catalogue.splits)
    parts = (catalogue.labels[splits == each] for each in (Split.TRAIN, Split.VALIDATION))
    counts = (np.unique(each, return_counts=True)[1] for each in parts if len(each))
    return any(each.max() > UNBALANCED_RATIO * each.min() for each in counts)
