"""The operations on a cell's edges, by the names that the field uses.

Each keeps the number of channels and maps a side of n to ceil(n / stride), odd sides included.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from hesm.nn.layers.depthwise import AveragePool, Depthwise
from hesm.nn.layers.folding import Folding
from hesm.nn.layers.layout import concatenate, diagonal_halves
from hesm.nn.layers.norm import BatchNorm


class Rectified(Folding):
    """Layers that follow a ReLU. The caller applies it, once for all who read the same node."""


def convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False),
        BatchNorm(outputs),
    ]


def factorized_reduce(inputs: int, outputs: int) -> Rectified:
    return Rectified(_OffsetPair(inputs, outputs), BatchNorm(outputs))


class _OffsetPair(nn.Module):
    """Two strided 1×1 convolutions, one pixel apart, so that fewer pixels go unread."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.even = nn.Conv2d(inputs, outputs // 2, 1, bias=False)
        self.odd = nn.Conv2d(inputs, outputs - outputs // 2, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        # Sliced, not strided: oneDNN's strided 1×1 backward corrupts memory with few channels.
        even, odd = diagonal_halves(x)
        return concatenate([self.even(even), self.odd(odd)])


def _depthwise(channels: int, size: int, stride: int, dilation: int = 1) -> list[nn.Module]:
    return [Depthwise(channels, size, stride, dilation), *convolution(channels, channels)]


def _separable(size: int, channels: int, stride: int) -> Rectified:
    first, second = _depthwise(channels, size, stride), _depthwise(channels, size, 1)
    return Rectified(*first, nn.ReLU(inplace=True), *second)


def _dilated(size: int, channels: int, stride: int) -> Rectified:
    return Rectified(*_depthwise(channels, size, stride, dilation=2))


def _plain(size: int, channels: int, stride: int) -> Rectified:
    if size == 1 and stride > 1:  # subsample first, for the reason given in `_OffsetPair`
        return Rectified(nn.MaxPool2d(1, stride), *convolution(channels, channels))
    return Rectified(*convolution(channels, channels, size, stride))


def _row_then_column(size: int, channels: int, stride: int) -> Rectified:
    return Rectified(
        nn.Conv2d(channels, channels, (1, size), (1, stride), (0, size // 2), bias=False),
        nn.Conv2d(channels, channels, (size, 1), (stride, 1), (size // 2, 0), bias=False),
        BatchNorm(channels),
    )


def _max_pool(size: int, channels: int, stride: int) -> nn.Module:
    return nn.MaxPool2d(size, stride, size // 2)


def _average_pool(size: int, channels: int, stride: int) -> nn.Module:
    return AveragePool(size, stride)


def _skip(channels: int, stride: int) -> nn.Module:
    return nn.Identity() if stride == 1 else factorized_reduce(channels, channels)


class Zero(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        return torch.zeros_like(x[:, :, :: self.stride, :: self.stride])


OPERATIONS: dict[str, Callable[[int, int], nn.Module]] = {
    "none": Zero,
    "skip_connect": _skip,
    **{f"max_pool_{n}x{n}": partial(_max_pool, n) for n in (3, 5, 7)},
    **{f"avg_pool_{n}x{n}": partial(_average_pool, n) for n in (3, 5, 7)},
    **{f"sep_conv_{n}x{n}": partial(_separable, n) for n in (3, 5, 7)},
    **{f"dil_conv_{n}x{n}": partial(_dilated, n) for n in (3, 5, 7)},
    **{f"conv_{n}x{n}": partial(_plain, n) for n in (1, 3)},
    **{f"conv_{n}x1_1x{n}": partial(_row_then_column, n) for n in (3, 7)},
}
"""Builders by name. Each takes the number of channels and the stride."""
