"""What networks that are not trained can tell: which augmentation is safe, and a search's error."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from hesm.nn import Brief, Context, NetworkSpec
from hesm.probes import Judge, fit_ridge, probed_images, scaled_error
from hesm.training import BatchLoader, inference_batch_size, recalibrate, score_logits
from hesm_convnet.architecture import Convnet, ConvStage
from hesm_convnet.geometry import count_cost
from hesm_convnet.network import whitening_weights
from hesm_convnet.space import ConvnetSpace

IMAGES, IMAGES_PER_CLASS = 1000, 8  # random features need more images than learned ones
NETWORK = Convnet(24, 1, (ConvStage(24, depth=1), ConvStage(128, depth=1)), pooling="mean")
LATE_LAYERS = 6  # about the second stage and the head
GRID = 2  # the last feature map is averaged in so many rows and columns
ERROR_POWER = 0.4  # a small error falls by this power of the images that it learns from
USEFUL_EPOCHS = 3  # an image counts as new at most so many times

type LoaderAt = Callable[[NetworkSpec], BatchLoader]


def make_judge(space: ConvnetSpace, loader_at: LoaderAt, context: Context) -> Judge:
    network, loader = _untrained(space, NETWORK, loader_at, context)

    def extract(images: Tensor) -> tuple[Tensor, Tensor]:
        with loader.device.autocast():
            early = network[:-LATE_LAYERS](images)
            return early, network[-LATE_LAYERS:-1](early)

    return Judge(extract, loader, IMAGES)


def forecast_error(space: ConvnetSpace, loader_at: LoaderAt, brief: Brief) -> float:
    """A linear probe's error, scaled to all that the winner would learn from."""
    context = brief.context
    fits = brief.may_fit(count_cost(NETWORK, context.image, context.classes))
    network, loader = _untrained(space, NETWORK if fits else space.start, loader_at, context)
    data = loader.data
    images = probed_images(data, max(IMAGES, IMAGES_PER_CLASS * context.classes))
    with torch.inference_mode(), loader.device.autocast():
        maps = (network[:-2](x) for x, _ in loader.plain(images, inference_batch_size(loader)))
        features = torch.cat([adaptive_avg_pool2d(x.float(), GRID).flatten(1) for x in maps])
    probe = score_logits(fit_ridge(features.cpu(), data, images).held_out, data, images)
    error = 1 - probe.score + probe.error  # so that luck on a few images does not decide
    seen = len(data.train) * min(space.epochs, USEFUL_EPOCHS)
    return scaled_error(error, context.classes, (seen / len(images)) ** -ERROR_POWER)


def _untrained(
    space: ConvnetSpace, convnet: Convnet, loader_at: LoaderAt, context: Context
) -> tuple[Any, BatchLoader]:
    spec = space.network(convnet, context)
    loader = loader_at(spec)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = spec.build().to(loader.device.place)
    network.load_state_dict(whitening_weights(convnet, loader), strict=False)
    recalibrate(network, loader)
    return network.eval(), loader
