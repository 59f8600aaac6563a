"""Chooses augmentation by measurement: a change is safe if a head still knows changed images."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from hesm.data import ImageSet
from hesm.nn import Context, NetworkSpec, Recipe
from hesm.training import BatchLoader, inference_batch_size
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.costs import estimate_cost
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import build_subnetwork
from hesm_pretrained.probing import evenly
from hesm_pretrained.ridge import brier_scores, fit_ridge
from hesm_pretrained.space import PretrainedSpace

IMAGES, IMAGES_PER_CLASS, FOLDS = 300, 8, 4
SIZE, DEPTH = 96, 0.75  # of the network that judges
CROP = 0.75
# A head that has never seen changed images may lose this much of its skill on them.
TOLERANCE, CLASS_TOLERANCE = 0.25, 0.6


def _corner(images: Tensor) -> Tensor:
    height, width = images.shape[2:]
    share = (1 + CROP) / 2
    corner = images[..., : round(share * height), : round(share * width)]
    return nn.functional.interpolate(corner, (height, width), mode="bilinear")


# By their settings: the change, and the setting's values if it is safe and if it is not.
CHANGES: dict[str, tuple[Callable[[Tensor], Tensor], float, float]] = {
    "flip": (lambda x: x.flip(3), True, False),
    "flip_vertically": (lambda x: x.flip(2), True, False),
    "quarter_turns": (
        lambda x: nn.functional.interpolate(x.rot90(1, (2, 3)), x.shape[2:], mode="bilinear"),
        True,
        False,
    ),
    "crop": (_corner, CROP, 1.0),
}


def choose_augmentation(
    space: PretrainedSpace, loader_at: Callable[[NetworkSpec], BatchLoader], context: Context
) -> Recipe:
    """Settings that the user has given stay as they are."""
    undecided = [name for name in CHANGES if name not in context.recipe.model_fields_set]
    if not undecided:
        return context.recipe
    judge = _judge(space, context)
    loader = loader_at(space.network(judge, context))
    data, backbone = loader.data, space.backbone(judge.backbone, needs_weights=True)
    images = evenly(data, data.train)[: max(IMAGES, IMAGES_PER_CLASS * context.classes)]
    with torch.random.fork_rng(devices=[]):
        network = build_subnetwork(backbone, judge, data.shape, context.classes)
    network = frozen_copy(network[:-1], loader.device)

    @torch.inference_mode()
    def features(change: Callable[[Tensor], Tensor]) -> Tensor:
        batches = (change(x) for x, _ in loader.plain(images, inference_batch_size(loader)))
        inputs = (x.to(loader.device.dtype, memory_format=torch.channels_last) for x in batches)
        return torch.cat([network(each) for each in inputs]).float().cpu()

    views = [features(lambda x: x), *(features(CHANGES[name][0]) for name in undecided)]
    plain, *changed = _held_out_losses(views, data, images)
    labels = data.labels[images]
    return context.recipe.with_defaults(
        **{
            name: CHANGES[name][1 if is_safe(plain, losses, labels) else 2]
            for name, losses in zip(undecided, changed, strict=True)
        }
    )


def is_safe(plain: np.ndarray, changed: np.ndarray, labels: np.ndarray) -> bool:
    """From each image's loss. One class can forbid a change, as the letter b forbids mirroring."""
    counts = np.bincount(labels)
    before, after = (np.bincount(labels, each) / counts for each in (plain, changed))
    skill = (1 - 1 / len(counts)) / 2 - before  # what the head gains over a blind guess
    noise = (changed - plain).std() / np.sqrt(counts)
    is_spoiled = after - before - noise > CLASS_TOLERANCE * skill.clip(min=skill.mean())
    return bool((after - before).mean() < TOLERANCE * skill.mean() and not is_spoiled.any())


def _judge(space: PretrainedSpace, context: Context) -> Subnetwork:
    """A part of the cheapest backbone."""

    def part(name: str) -> Subnetwork:
        backbone = space.backbone(name)
        return Subnetwork(name, SIZE, max(round(DEPTH * len(backbone.blocks)), backbone.cuts[0]))

    def flops(part: Subnetwork) -> int:
        backbone = space.backbone(part.backbone)
        shape = backbone.input(SIZE, context.image)
        return estimate_cost(backbone, part, shape, context.classes).flops

    return min(map(part, space.sources), key=flops)


def _held_out_losses(views: list[Tensor], data: ImageSet, images: np.ndarray) -> np.ndarray:
    """For each view and image, under a head that was fitted to the first view of other images."""
    losses, labels = np.zeros((len(views), len(images))), torch.from_numpy(data.labels[images])
    folds = labels.argsort(stable=True).argsort().numpy() % FOLDS
    for is_held_out in (folds == each for each in np.unique(folds)):
        ridge = fit_ridge(views[0][~is_held_out], data, images[~is_held_out])
        for row, view in zip(losses, views, strict=True):
            row[is_held_out] = brier_scores(ridge.logits(view[is_held_out]), labels[is_held_out])
    return losses
