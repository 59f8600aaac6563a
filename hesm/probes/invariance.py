"""Chooses augmentation by measurement: a change is safe if heads still know the changed images.

There are two heads. One reads deep features, and notices when a crop loses what matters. But those
may ignore mirroring, so the other reads where early features lie in the image.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from hesm.data import ImageSet
from hesm.nn import Recipe
from hesm.probes.ridge import brier_scores, fit_ridge
from hesm.probes.sampling import interleave_classes
from hesm.training import BatchLoader, inference_batch_size

IMAGES_PER_CLASS, FOLDS = 8, 4
LAYOUT_FEATURES = 200  # at least; they come from a grid of 3 × 3 or more
CROP = 0.75
# A head's skill is what it gains in loss over a blind guess. A change may cost this share of it.
DEEP_TOLERANCE, LAYOUT_TOLERANCE = 0.25, 0.5
CLASS_FACTOR = 2.4  # one class alone may lose so many times as much
MIN_SKILL = 0.02  # a head with less has learned nothing that a change could spoil


class Change(NamedTuple):
    apply: Callable[[Tensor], Tensor]
    if_safe: float = True  # the value of its setting
    otherwise: float = False
    may_move_things: bool = False


def _corner(images: Tensor) -> Tensor:
    """A crop of average size, as far from the centre as it can be."""
    height, width = (round(side * (1 + CROP) / 2) for side in images.shape[2:])
    return images[..., :height, :width]


CHANGES = {
    "flip": Change(lambda images: images.flip(3)),
    "flip_vertically": Change(lambda images: images.flip(2)),
    "quarter_turns": Change(lambda images: images.rot90(1, (2, 3))),
    "crop": Change(_corner, CROP, 1.0, may_move_things=True),
}


def choose_augmentation(recipe: Recipe, make_judge: Callable[[], Judge]) -> Recipe:
    """Settings that the user has given stay as they are."""
    undecided = {x: CHANGES[x] for x in CHANGES if x not in recipe.model_fields_set}
    if not undecided:
        return recipe
    judge = make_judge()
    chosen = {name: x.if_safe if judge.allows(x) else x.otherwise for name, x in undecided.items()}
    return recipe.with_defaults(**chosen)


class Judge:
    """Both heads, fitted to about `count` training images."""

    def __init__(
        self, extract: Callable[[Tensor], tuple[Tensor, Tensor]], loader: BatchLoader, count: int
    ) -> None:
        """`extract` gives a batch's early feature maps, and a vector of deep features for each."""
        self._extract, self._loader, data = extract, loader, loader.data
        count = max(count, IMAGES_PER_CLASS * len(data.classes))
        self._images = interleave_classes(data, data.train)[:count]
        self._labels = data.labels[self._images]
        plain = self._features(lambda images: images)
        self._heads = [FoldedHead(each, data, self._images) for each in plain]

    def allows(self, change: Change) -> bool:
        (layout, deep), (by_layout, by_depth) = self._heads, self._features(change.apply)
        if not skill(deep.losses, self._labels).mean() > MIN_SKILL:
            return False
        if is_spoiled(deep.losses, deep.losses_of(by_depth), self._labels, DEEP_TOLERANCE):
            return False
        return change.may_move_things or not is_spoiled(
            layout.losses, layout.losses_of(by_layout), self._labels, LAYOUT_TOLERANCE
        )

    @torch.inference_mode()
    def _features(self, change: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        loader, layouts, depths = self._loader, [], []
        for images, _ in loader.plain(self._images, inference_batch_size(loader)):
            images = interpolate(change(images), images.shape[2:], mode="bilinear")
            early, deep = self._extract(images.contiguous(memory_format=torch.channels_last))
            grid = max(math.ceil(math.sqrt(LAYOUT_FEATURES / early.shape[1])), 3)
            layouts.append(adaptive_avg_pool2d(early.float(), grid).flatten(1))
            depths.append(deep)
        return torch.cat(layouts).cpu(), torch.cat(depths).float().cpu()


class FoldedHead:
    """Scores each image by a head that was fitted to the plain features of other images."""

    def __init__(self, plain: Tensor, data: ImageSet, images: np.ndarray) -> None:
        self._labels = torch.from_numpy(data.labels[images])
        folds = self._labels.argsort(stable=True).argsort().numpy() % FOLDS
        self._folds = [folds == each for each in np.unique(folds)]
        self._ridges = [fit_ridge(plain[~each], data, images[~each]) for each in self._folds]
        self.losses = self.losses_of(plain)

    def losses_of(self, features: Tensor) -> np.ndarray:
        losses = np.zeros(len(features))
        for fold, ridge in zip(self._folds, self._ridges, strict=True):
            losses[fold] = brier_scores(ridge.logits(features[fold]), self._labels[fold]).numpy()
        return losses


def skill(losses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In each class."""
    counts = np.bincount(labels)
    return (1 - 1 / len(counts)) / 2 - np.bincount(labels, losses) / counts


def is_spoiled(
    plain: np.ndarray, changed: np.ndarray, labels: np.ndarray, tolerance: float
) -> bool:
    """From each image's loss. One class can forbid a change, as the letter b forbids mirroring."""
    before = skill(plain, labels)
    lost, usual = before - skill(changed, labels), max(before.mean(), MIN_SKILL)
    noise = (changed - plain).std() / np.sqrt(np.bincount(labels))
    in_one_class = lost - noise > CLASS_FACTOR * tolerance * before.clip(min=usual)
    return bool(lost.mean() > tolerance * usual or in_one_class.any())
