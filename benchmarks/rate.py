"""The training speed of `convnet`, as a share of that of a large matrix product, in the same run.

A step counts as three times the FLOPs of a plain forward pass, less the gradients that the frozen
stem does not need. Its time includes batching, augmentation and the optimizer.
"""

import sys
from statistics import fmean

import click
import torch
from common import spread, verdict

from hesm.data import Shape
from hesm.nn import Context, NetworkOptions, Recipe
from hesm.training import Device, timed_step_seconds
from hesm_convnet.architecture import Convnet, ConvStage
from hesm_convnet.geometry import geometry
from hesm_convnet.space import ConvnetSpace

IMAGE, SIDE, TARGET = Shape(32, 32, 3), 2048, 0.5
# The widths and the batch size that runs of about this length get on two cores.
NETWORKS = {"one minute": ((24, 64, 112), 128), "ten minutes": ((48, 128, 192), 256)}


def product_rate(device):
    matrix, seconds = torch.randn(SIDE, SIDE).to(device.place, device.dtype), []
    for _ in range(5):
        began = device.clock()
        matrix @ matrix
        seconds.append(device.clock() - began)
    return 2 * SIDE**3 / min(seconds)


def training_rate(widths, batch_size, device):
    convnet = Convnet(32, 1, tuple(map(ConvStage, widths)), shortcuts=True, pooling="mean")
    recipe = Recipe(batch_size=batch_size, flip=True, small_start=0.0)
    context = Context(10, IMAGE, recipe, NetworkOptions()).with_size(32)
    layers = geometry(convnet, IMAGE)
    stem, first, *rest = (2 * x.weights * x.area for x in (layers.stem, *layers.convolutions))
    flops = batch_size * (stem + 2 * first + 3 * sum(rest))
    return flops / timed_step_seconds(ConvnetSpace(), convnet, context, device)


@click.command(help=__doc__)
@click.option("--repeats", default=7)
def main(repeats):
    device, met = Device.choose(), []
    for name, network in NETWORKS.items():
        shares = [training_rate(*network, device) / product_rate(device) for _ in range(repeats)]
        claim = f"on {device}, the network for {name} has {spread(shares)} of a product's rate"
        met.append(verdict(claim, fmean(shares) >= TARGET))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
