"""What networks that are not trained can tell: which augmentation is safe, and a search's error."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from hesm.nn import Context, NetworkSpec
from hesm.probes import Judge, fit_ridge, probed_images
from hesm.training import BatchLoader, inference_batch_size, recalibrate, score_logits
from hesm_convnet.architecture import Convnet, ConvStage
from hesm_convnet.network import whitening_weights
from hesm_convnet.space import ConvnetSpace

IMAGES, IMAGES_PER_CLASS = 1000, 8  # random features need more images than learned ones
NETWORK = Convnet(24, 1, (ConvStage(24, depth=1), ConvStage(128, depth=1)), pooling="mean")
LATE_LAYERS = 6  # about the second stage and the head
GRID = 2  # the last feature map is averaged in so many rows and columns
ERROR_POWER = 0.25  # a search's error falls by this power of the images that it learns from
USEFUL_EPOCHS = 8  # an image counts as new at most so many times

type LoaderAt = Callable[[NetworkSpec], BatchLoader]


def make_judge(space: ConvnetSpace, loader_at: LoaderAt, context: Context) -> Judge:
    network, loader = _untrained(space, loader_at, context)

    def extract(images: Tensor) -> tuple[Tensor, Tensor]:
        with loader.device.autocast():
            early = network[:-LATE_LAYERS](images)
            return early, network[-LATE_LAYERS:-1](early)

    return Judge(extract, loader, IMAGES)


def forecast_error(space: ConvnetSpace, loader_at: LoaderAt, context: Context) -> float:
    """A linear probe's error, scaled to all that the winner would learn from."""
    network, loader = _untrained(space, loader_at, context)
    data = loader.data
    images = probed_images(data, max(IMAGES, IMAGES_PER_CLASS * len(data.classes)))
    with torch.inference_mode(), loader.device.autocast():
        maps = (network[:-2](x) for x, _ in loader.plain(images, inference_batch_size(loader)))
        features = torch.cat([adaptive_avg_pool2d(x.float(), GRID).flatten(1) for x in maps])
    error = 1 - score_logits(fit_ridge(features.cpu(), data, images).held_out, data, images).score
    seen = len(data.train) * min(space.epochs, USEFUL_EPOCHS)
    return min(error * (seen / len(images)) ** -ERROR_POWER, 1.0)


def _untrained(
    space: ConvnetSpace, loader_at: LoaderAt, context: Context
) -> tuple[Any, BatchLoader]:
    spec = space.network(NETWORK, context)
    loader = loader_at(spec)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = spec.build().to(loader.device.place)
    network.load_state_dict(whitening_weights(NETWORK, loader), strict=False)
    recalibrate(network, loader)
    return network.eval(), loader
