"""The features by which augmentation is chosen: those of a small network that is not trained."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hesm.nn import Context, NetworkSpec
from hesm.probes import Judge
from hesm.training import BatchLoader, recalibrate
from hesm_convnet.architecture import Convnet, ConvStage
from hesm_convnet.network import whitening_weights
from hesm_convnet.space import ConvnetSpace

IMAGES = 1000  # random features need more than learned ones
NETWORK = Convnet(24, 1, (ConvStage(24, depth=1), ConvStage(128, depth=1)), pooling="mean")
LATE_LAYERS = 6  # about the second stage and the head


def make_judge(
    space: ConvnetSpace, loader_at: Callable[[NetworkSpec], BatchLoader], context: Context
) -> Judge:
    spec = space.network(NETWORK, context)
    loader = loader_at(spec)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network: Any = spec.build().to(loader.device.place)
    network.load_state_dict(whitening_weights(NETWORK, loader), strict=False)
    recalibrate(network, loader)
    network.eval()

    def extract(images: Tensor) -> tuple[Tensor, Tensor]:
        with loader.device.autocast():
            early = network[:-LATE_LAYERS](images)
            return early, network[-LATE_LAYERS:-1](early)

    return Judge(extract, loader, IMAGES)
