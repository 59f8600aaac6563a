"""What a space must offer for its architectures to be trained."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeVar

from torch import Tensor, nn

from hesm.core import SearchSpace
from hesm.nn.cell import DropPath
from hesm.nn.folding import Folding
from hesm.nn.operations import convolution
from hesm.nn.parts import Parts

A = TypeVar("A", bound=Hashable)


@dataclass(frozen=True)
class Stack:
    """Everything about a network that is not searched."""

    cells: int
    channels: int
    classes: int
    colours: int = 3
    stem_stride: int = 1  # a power of two
    auxiliary: bool = False


class Network(nn.Module):
    """Maps normalised images to logits."""

    def training_logits(
        self, images: Tensor, drop_path: DropPath | None
    ) -> tuple[Tensor, Tensor | None]:
        """The logits, and those of the auxiliary head if there is one."""
        return self(images), None


class TrainableSpace(SearchSpace[A]):
    supernet = "single-path"

    @abstractmethod
    def network(self, architecture: A, stack: Stack, parts: Parts) -> Network:
        """Build a network, taking every module that has weights from `parts`."""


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
