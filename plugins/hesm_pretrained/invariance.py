"""Chooses augmentation by measurement: a change is safe if heads still know the changed images.

There are two heads. One reads deep features, and notices when a crop loses what matters. But
backbones were taught to ignore mirroring, so the other reads where early features lie in the image.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from hesm.data import ImageSet
from hesm.nn import Context, NetworkSpec, Recipe
from hesm.training import BatchLoader, inference_batch_size
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import build_subnetwork
from hesm_pretrained.probing import interleave_classes
from hesm_pretrained.ridge import brier_scores, fit_ridge
from hesm_pretrained.space import PretrainedSpace

IMAGES, IMAGES_PER_CLASS, FOLDS = 300, 8, 4
SIZE, DEEP, EARLY = 96, 0.75, 0.25  # the judging network's input, and shares of its blocks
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


def choose_augmentation(
    space: PretrainedSpace, loader_at: Callable[[NetworkSpec], BatchLoader], context: Context
) -> Recipe:
    """Settings that the user has given stay as they are."""
    undecided = {x: CHANGES[x] for x in CHANGES if x not in context.recipe.model_fields_set}
    if not undecided:
        return context.recipe
    judge = Judge(space, loader_at, context)
    chosen = {name: x.if_safe if judge.allows(x) else x.otherwise for name, x in undecided.items()}
    return context.recipe.with_defaults(**chosen)


class Judge:
    """Both heads, on a part of the cheapest backbone."""

    def __init__(
        self,
        space: PretrainedSpace,
        loader_at: Callable[[NetworkSpec], BatchLoader],
        context: Context,
    ) -> None:
        name = min(space.sources, key=lambda each: space.backbone(each).parameter_count)
        backbone = space.backbone(name, needs_weights=True)
        part = Subnetwork(name, SIZE, math.ceil(DEEP * len(backbone.blocks)))
        self._loader = loader_at(space.network(part, context))
        data = self._loader.data
        self._images = interleave_classes(data, data.train)[
            : max(IMAGES, IMAGES_PER_CLASS * context.classes)
        ]
        self._labels = data.labels[self._images]
        network = build_subnetwork(backbone, part, data.shape, context.classes)
        network, early = (
            frozen_copy(network, self._loader.device),
            round(EARLY * len(backbone.blocks)),
        )
        self._early, self._deep = network[: early + 1], network[early + 1 : -1]
        self._prefix_tokens = backbone.prefix_tokens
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
            early = self._early(images.to(loader.device.dtype, memory_format=torch.channels_last))
            layouts.append(self._layout(early))
            depths.append(self._deep(early))
        return torch.cat(layouts).float().cpu(), torch.cat(depths).float().cpu()

    def _layout(self, x: Tensor) -> Tensor:
        if x.ndim == 3:  # a transformer's tokens, row by row
            height, width, _ = self._loader.data.shape
            patches = x[:, self._prefix_tokens :].mT
            x = patches.unflatten(2, (round(math.sqrt(patches.shape[2] * height / width)), -1))
        grid = max(math.ceil(math.sqrt(LAYOUT_FEATURES / x.shape[1])), 3)
        return adaptive_avg_pool2d(x.float(), grid).flatten(1)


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
