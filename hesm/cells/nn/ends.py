"""The stem that comes before the cells, and the heads that come after them."""

from torch import Tensor, nn

from hesm.cells.nn.operations import convolution
from hesm.nn.layers.folding import Folding


def stem(colours: int, channels: int, stride: int) -> nn.Module:
    """One convolution, or one for each halving of the image, widening on the way."""
    halvings = stride.bit_length() - 1
    layers: list[nn.Module] = []
    for remaining in range(halvings - 1, 0, -1):
        width = max(channels >> remaining, 8)
        layers += [*convolution(colours, width, 3, stride=2), nn.ReLU(inplace=True)]
        colours = width
    return Folding(*layers, *convolution(colours, channels, 3, stride=min(stride, 2)))


class Head(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.mean(dim=(2, 3)))


def auxiliary_head(channels: int, classes: int) -> nn.Module:
    """DARTS's auxiliary classifier, with pooling that suits any image size."""
    return nn.Sequential(
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(2),
        *convolution(channels, 128),
        nn.ReLU(inplace=True),
        nn.Conv2d(128, 768, 2, bias=False),
        nn.BatchNorm2d(768),
        nn.ReLU(inplace=True),
        Head(768, classes),
    )
