"""The shape of each layer of a network, and from those its costs. No module is built."""

import math
from functools import lru_cache
from typing import NamedTuple

from hesm.data import Shape
from hesm.nn import Cost, Workload
from hesm_convnet.architecture import Convnet

PATCHES = {1: 2, 2: 4, 4: 4}  # the side of the stem's kernel, by its stride
MAX_COMPONENTS = 24  # of a patch, that the stem keeps
MIN_HALVED_SIDE = 4  # a shorter side of a feature map stays as it is

type Pair = tuple[int, int]  # height and width


class Convolution(NamedTuple):
    inputs: int
    outputs: int
    kernel: Pair
    stride: Pair
    area: int  # of its output, before any pooling
    separable: bool = False
    pool: Pair = (1, 1)

    @property
    def weights(self) -> int:
        taps = math.prod(self.kernel)
        return self.inputs * (taps + self.outputs if self.separable else taps * self.outputs)


class Geometry(NamedTuple):
    stem: Convolution
    stages: list[list[Convolution]]

    @property
    def convolutions(self) -> list[Convolution]:
        return [each for stage in self.stages for each in stage]

    @property
    def features(self) -> int:
        return self.stages[-1][-1].outputs


def geometry(convnet: Convnet, image: Shape) -> Geometry:
    height, width, colours = convnet.input(image)
    patch = min(PATCHES[convnet.stem], height), min(PATCHES[convnet.stem], width)
    height, width = (height - patch[0]) // convnet.stem + 1, (width - patch[1]) // convnet.stem + 1
    channels = 2 * min(colours * math.prod(patch), MAX_COMPONENTS)  # each with both signs
    stem = Convolution(colours, channels, patch, (convnet.stem, convnet.stem), height * width)
    stages = []
    for outputs, depth, side, separable in convnet.stages:
        down, across = halving = 1 + (height >= MIN_HALVED_SIDE), 1 + (width >= MIN_HALVED_SIDE)
        first = Convolution(channels, outputs, (side, side), (1, 1), height * width, separable)
        if convnet.downsampling == "stride":
            height, width = math.ceil(height / down), math.ceil(width / across)
            first = first._replace(stride=halving, area=height * width)
        else:
            height, width = height // down, width // across
            first = first._replace(pool=halving)
        later = Convolution(outputs, outputs, (side, side), (1, 1), height * width, separable)
        stages.append([first, *[later] * (depth - 1)])
        channels = outputs
    return Geometry(stem, stages)


@lru_cache(4096)
def count_cost(convnet: Convnet, image: Shape, classes: int) -> Cost:
    layers = geometry(convnet, image)
    every, head = [layers.stem, *layers.convolutions], layers.features * classes
    norms = sum(2 * each.outputs for each in layers.convolutions)
    params = sum(each.weights for each in every) + norms + head + classes
    return Cost(params, 2 * (sum(each.weights * each.area for each in every) + head))


@lru_cache(4096)
def workload(convnet: Convnet, image: Shape) -> Workload:
    stem, _ = layers = geometry(convnet, image)
    count, activations = 4, 2 * stem.outputs * stem.area
    for each in layers.convolutions:
        is_pooled, pooled_area = each.pool != (1, 1), each.area // math.prod(each.pool)
        count += 3 + each.separable + is_pooled
        activations += (each.outputs + each.separable * each.inputs) * each.area
        activations += (2 + is_pooled) * each.outputs * pooled_area
    params, flops = count_cost(convnet, image, classes=0)
    return Workload(count, activations, flops, params)
