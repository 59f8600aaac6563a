"""The features by which augmentation is chosen: those of a part of the cheapest backbone."""

import math
from collections.abc import Callable

from torch import Tensor

from hesm.nn import Context, NetworkSpec
from hesm.probes import Judge
from hesm.training import BatchLoader
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import build_subnetwork
from hesm_pretrained.space import PretrainedSpace

IMAGES, SIZE = 300, 96
DEEP, EARLY = 0.75, 0.25  # shares of the backbone's blocks


def make_judge(
    space: PretrainedSpace, loader_at: Callable[[NetworkSpec], BatchLoader], context: Context
) -> Judge:
    name = min(space.sources, key=lambda each: space.backbone(each).parameter_count)
    backbone = space.backbone(name, needs_weights=True)
    part = Subnetwork(name, SIZE, math.ceil(DEEP * len(backbone.blocks)))
    loader = loader_at(space.network(part, context))
    shape, split = loader.data.shape, round(EARLY * len(backbone.blocks)) + 1
    network = frozen_copy(build_subnetwork(backbone, part, shape, context.classes), loader.device)

    def extract(images: Tensor) -> tuple[Tensor, Tensor]:
        early = network[:split](images.to(loader.device.dtype))
        deep = network[split:-1](early)
        if early.ndim == 3:  # a transformer's tokens, row by row
            patches = early[:, backbone.prefix_tokens :].mT
            rows = round(math.sqrt(patches.shape[2] * shape.height / shape.width))
            early = patches.unflatten(2, (rows, -1))
        return early, deep

    return Judge(extract, loader, IMAGES)
