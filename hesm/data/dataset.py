"""The one form in which training sees any source."""

import mmap
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hesm.data.catalogue import Catalogue, Split, listing
from hesm.data.decoding import OnProgress, decode, decode_some
from hesm.data.pixels import Pixels, Shape
from hesm.data.splitting import assign_splits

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
    unreadable: dict[str, str]  # why, by name
    notes: list[str]
    source_range: list[list[float]] | None
    resized: Shape | None = None  # the shape that batches are given, if it is not the images' own

    @property
    def shape(self) -> Shape:
        return self.resized or Shape(*self.images.shape[1:])

    @property
    def is_unbalanced(self) -> bool:
        counts = [np.bincount(self.labels[part]) for part in (self.train, self.validation)]
        return any(each.max() > UNBALANCED_RATIO * each.min() for each in counts)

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
    digests = np.ascontiguousarray(decoded.facts["digest"])
    splits, notes = assign_splits(catalogue, digests, list(decoded.unreadable), split_seed)
    unreadable = {catalogue.store.name(index): why for index, why in decoded.unreadable.items()}
    if unreadable:
        notes.append(
            f"Left out {len(unreadable):,} unreadable files: {listing(list(unreadable))}. "
            f"The first: {next(iter(unreadable.values()))}."
        )
    train, validation, test = (np.flatnonzero(splits == split) for split in Split)
    content = b"".join(each.tobytes() for each in (digests, catalogue.labels, splits))
    return ImageSet(
        name=catalogue.name,
        images=decoded.images,
        labels=catalogue.labels,
        classes=catalogue.classes,
        train=train,
        validation=validation,
        test=test,
        digest=blake2b(content, digest_size=8).hexdigest(),
        unreadable=unreadable,
        notes=[*catalogue.notes, *notes],
        source_range=catalogue.store.source_range,
    )
