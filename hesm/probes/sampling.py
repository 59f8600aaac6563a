"""Which images a probe is fitted to."""

import numpy as np

from hesm.core import derive_rng
from hesm.data import ImageSet


def interleave_classes(data: ImageSet, images: np.ndarray) -> np.ndarray:
    """The images in a fixed order, in which the classes take turns for as long as they last."""
    images = derive_rng(0, "evenly").permutation(images)
    images = images[data.labels[images].argsort(kind="stable")]
    labels = data.labels[images]
    turns = np.arange(len(images)) - labels.searchsorted(labels)
    return images[turns.argsort(kind="stable")]


def probed_images(data: ImageSet, count: int) -> np.ndarray:
    """For a head that is only cross-validated, and so may learn from validation images too."""
    return interleave_classes(data, np.concatenate([data.train, data.validation]))[:count]
