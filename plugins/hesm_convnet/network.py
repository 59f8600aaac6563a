"""The module that a `Convnet` stands for. Its design follows Keller Jordan's airbench (2024)."""

import torch
from torch import Tensor, nn

from hesm.core import Weights
from hesm.data import Shape
from hesm.nn.layers import BatchNorm, Conv3x3, Depthwise, Folding, spatial_mean
from hesm.training import BatchLoader
from hesm_convnet.architecture import Convnet
from hesm_convnet.geometry import Convolution, geometry

WHITENING_PIXELS = 200_000
WHITENING_EPSILON = 5e-4  # so that a component that is only noise is not amplified without end


class Shortcut(Folding):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class GlobalPool(nn.Module):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, x: Tensor) -> Tensor:
        return spatial_mean(x) if self.kind == "mean" else x.permute(0, 2, 3, 1).amax((1, 2))


def build_convnet(convnet: Convnet, image: Shape, classes: int, near_identity: bool) -> nn.Module:
    stem, stages = layers = geometry(convnet, image)
    whitening = nn.Conv2d(stem.inputs, stem.outputs, stem.kernel, stem.stride, bias=False)
    modules = [whitening.requires_grad_(False), nn.ReLU(inplace=True)]
    for stage in stages:
        first, *later = (_block(each, near_identity) for each in stage)
        rest = [layer for block in later for layer in block]
        modules += [*first, *([Shortcut(*rest)] if convnet.shortcuts and rest else rest)]
    return Folding(*modules, GlobalPool(convnet.pooling), nn.Linear(layers.features, classes))


def _block(shape: Convolution, near_identity: bool) -> list[nn.Module]:
    """Pooling comes before batch norm and ReLU, which then have a quarter of the work."""
    inputs, outputs, (side, _), stride, *_ = shape
    layers: list[nn.Module] = []
    if shape.separable:
        is_even = stride[0] == stride[1]  # as the fast layer needs
        layers.append(
            Depthwise(inputs, side, stride[0], dilation=1)
            if is_even
            else nn.Conv2d(inputs, inputs, side, stride, side // 2, groups=inputs, bias=False)
        )
        side, stride = 1, (1, 1)
    if (side, stride) == (3, (1, 1)):
        mixing: nn.Conv2d = Conv3x3(inputs, outputs)
    else:
        mixing = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    layers.append(mixing)
    if near_identity:
        nn.init.dirac_(mixing.weight[:inputs])
    if shape.pool != (1, 1):
        layers.append(nn.MaxPool2d(shape.pool))
    norm = BatchNorm(outputs)
    norm.weight.requires_grad_(False)  # the next convolution can do the scaling
    return [*layers, norm, nn.ReLU(inplace=True)]


def whitening_weights(convnet: Convnet, loader: BatchLoader) -> Weights:
    """The stem, which is never trained: the principal components of patches, at unit variance."""
    data = loader.data
    stem = geometry(convnet, data.shape).stem
    count = max(WHITENING_PIXELS // (data.shape.height * data.shape.width), 16)
    sample = data.train[:: max(len(data.train) // count, 1)]
    images, _ = next(loader.plain(sample, len(sample)))
    patches = nn.functional.unfold(images, stem.kernel, stride=stem.kernel).mT.flatten(0, 1)
    variances, components = torch.linalg.eigh((patches.T @ patches / len(patches)).cpu())
    scaled = components * (variances.clamp(min=0) + WHITENING_EPSILON).rsqrt()
    kept = scaled.T.flip(0)[: stem.outputs // 2].reshape(-1, stem.inputs, *stem.kernel)
    return {"0.weight": torch.cat([kept, -kept])}  # both signs, since a ReLU follows
