"""Images that are already in memory: arrays, tensors and torch data sets."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from hesm.core import InputError, unknown
from hesm.data.catalogue import SPLIT_NAMES, Catalogue, Split, number_classes
from hesm.data.stores import Items

IN_MEMORY = "the data given in Python"
EXPECTED = (
    "Expected (images, labels), a torch Dataset of (image, label) pairs, or a dict of these "
    "with the keys 'train' and, if you have them, 'val' and 'test'."
)


def from_memory(source: Any) -> Catalogue:
    given = source if isinstance(source, Mapping) else {"train": source}
    for key in given:
        if key not in SPLIT_NAMES:
            raise unknown("split", str(key), SPLIT_NAMES)
    if len({SPLIT_NAMES[key] for key in given}) < len(given):
        raise InputError(f"Two of the keys {list(given)} name the same split. Keep one.")
    known = {tuple(names) for each in given.values() if (names := _class_names(each))}
    if len(known) > 1:
        raise InputError(f"The classes differ between the splits: {sorted(known)}.")
    parts = {SPLIT_NAMES[key]: _images_and_labels(each) for key, each in given.items()}
    return from_arrays(IN_MEMORY, parts, known.pop() if known else None)


def from_arrays(
    name: str,
    parts: Mapping[Split, tuple[Any, Any]],
    class_names: Sequence[str] | None = None,
    version: str | None = None,
) -> Catalogue:
    """Catalogue each split's (images, labels). `class_names` names whole-number labels."""
    if any(getattr(x, "ndim", 1) == 0 or not isinstance(x, Sized) for x, _ in parts.values()):
        raise InputError(f"The images in {name} must be an array or a list.")
    if Split.TRAIN not in parts or not len(parts[Split.TRAIN][0]):
        raise InputError(f"There are no training images in {name}.")
    order = sorted(parts)
    values = [_flat_labels(name, *parts[split]) for split in order]
    distinct, inverse = np.unique(np.concatenate(values), return_inverse=True)
    if class_names is not None and distinct.dtype.kind in "iu":
        if distinct[0] < 0 or distinct[-1] >= len(class_names):
            raise InputError(
                f"The labels of {name} run from {distinct[0]} to {distinct[-1]}, but its "
                f"{len(class_names)} class names are for 0 to {len(class_names) - 1}."
            )
        classes, labels = tuple(str(class_names[value]) for value in distinct), inverse
    else:
        numbers = number_classes(map(str, distinct))
        classes, labels = tuple(numbers), np.array([numbers[str(x)] for x in distinct])[inverse]
    store = Items([parts[split][0] for split in order])
    splits = np.repeat(np.array(order, np.int8), [len(each) for each in values])
    catalogue = Catalogue(name, store, classes, labels, splits, version)
    if store.source_range:
        catalogue.notes.append(
            "The pixel values are not those of plain images, so each channel's range was "
            "stretched to 0 to 255. The model's inputs need the same; see `source_range` in "
            "model.json. For a model that takes image files, give images that are not normalised."
        )
    return catalogue


def _flat_labels(name: str, images: Any, labels: Any) -> Any:
    try:
        values = np.asarray(labels.cpu() if hasattr(labels, "cpu") else labels)
    except ValueError:
        raise InputError(f"Some images in {name} have several labels. Give each one.") from None
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.shape != (len(images),):
        raise InputError(
            f"There are {len(images):,} images in {name}, but labels of the shape {values.shape}. "
            "Give one label for each image."
        )
    if values.dtype.kind == "f":
        if not (np.isfinite(values) & (values == values.round())).all():
            raise InputError(f"The labels of {name} must be whole numbers or names.")
        return values.astype(np.int64)
    if values.dtype.kind == "O" and any(each is None or each != each for each in values):
        raise InputError(f"Some labels of {name} are missing. Leave those images out.")
    return values.astype(str) if values.dtype.kind in "OS" else values


def _class_names(dataset: Any) -> Sequence[str] | None:
    """As torchvision's data sets keep them, also behind a `Subset`."""
    if np.ndim(getattr(dataset, "classes", 0)) == 1:
        return list(dataset.classes)
    return _class_names(dataset.dataset) if hasattr(dataset, "dataset") else None


def _images_and_labels(source: Any) -> tuple[Any, Any]:
    if isinstance(source, tuple | list) and len(source) == 2:
        return source[0], source[1]
    if isinstance(source, np.ndarray) or not hasattr(source, "__getitem__"):
        raise InputError(f"Cannot use a {type(source).__name__} as data. {EXPECTED}")
    if any(each.__name__ == "IterableDataset" for each in type(source).__mro__):
        source = list(source)
    if not isinstance(source, Sized):
        raise InputError(f"The data set has no length. {EXPECTED}")
    pairs = _Pairs(source)
    return pairs, [np.asarray(pairs.pair(index)[1]).tolist() for index in range(len(pairs))]


class _Pairs:
    """Indexes as the images of a data set of (image, label) pairs."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> Any:
        return self.pair(index)[0]

    def pair(self, index: int) -> tuple[Any, Any]:
        try:
            item = self._dataset[index]
        except Exception as error:
            raise InputError(f"Item {index} of the data set raised {error!r}.") from error
        match item:
            case (image, label, *_) | {"image": image, "label": label}:
                return image, label
        raise InputError(f"Item {index} of the data is not an (image, label) pair. {EXPECTED}")
