"""A 3×3 convolution that needs a quarter of the multiplications, or fewer (Lavin and Gray, 2016).

Tiles of the input and the kernels are mapped to the values of polynomials at a few points. There a
convolution is one matrix product for each point. It serves a CPU in fp32: 16 bits are too coarse.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hesm.nn.layers.layout import is_tuned

POINTS = (0, 1, -1, 2, -0.5, -2, 0.5, 4, -0.25)  # and infinity; these keep rounding errors small
# The longest sides of a tile. Relative errors are then about 1e-4, and 1e-6.
TRAINING_TILE, SCORING_TILE = 8, 4
MIN_PIXELS = 1024  # in a batch; with fewer, mapping the kernels costs more than is saved
CHUNK_VALUES = 2**19  # in one row of the images that are taken together, to stay in the cache


class Conv3x3(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=False)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if not (_is_cpu_fp32(input) and is_tuned(input) and _pays(input, len(weight))):
            return super()._conv_forward(input, weight, bias)
        longest = TRAINING_TILE if self.training else SCORING_TILE
        down, across = (_axis(side, longest) for side in input.shape[2:])
        taps = weight.permute(2, 3, 1, 0)
        kernels = torch.kron(down.kernel, across.kernel) @ taps.reshape(9, -1)
        output = _Winograd.apply(input, kernels.view(-1, *taps.shape[2:]), down, across)
        return output if bias is None else output.add_(bias.view(-1, 1, 1))


def _is_cpu_fp32(x: Tensor) -> bool:
    return x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def _pays(x: Tensor, outputs: int) -> bool:
    """The saving grows with the product of the channels, and the mapping with their sum."""
    batch, inputs, height, width = x.shape
    is_wide = inputs * outputs / (inputs + outputs) >= 16 + width / 4
    return is_wide and batch * height * width >= MIN_PIXELS


class _Axis(NamedTuple):
    """The linear maps along one side of a feature map."""

    kernel: Tensor  # (points, taps)
    input: Tensor  # (points, tiles, pixels), which also does the padding
    output: Tensor  # (pixels, points, tiles)

    def each_tile(self) -> Iterator[tuple[slice, Tensor, slice, Tensor]]:
        """The pixels that a tile reads and their map, then those that it writes and theirs."""
        points, count, _ = self.input.shape
        for at in range(count):
            written = slice(at * (points - 2), (at + 1) * (points - 2))
            read = slice(max(written.start - 1, 0), written.stop + 1)
            yield read, self.input[:, at, read], written, self.output[written, :, at]

    def all_tiles(self, copies: int) -> tuple[Tensor, Tensor]:
        """The two maps for a whole row, each as a batch of equal matrices."""
        to_points, from_points = self.input.flatten(0, 1), self.output.flatten(1)
        return to_points.expand(copies, -1, -1), from_points.expand(copies, -1, -1)


@cache
@torch.inference_mode(False)  # the tensors are kept, and a training may use them later
def _axis(length: int, longest_tile: int) -> _Axis:
    count = math.ceil(length / longest_tile)
    side = math.ceil(length / count)
    points = side + 2

    def evaluation(coefficients: int) -> np.ndarray:
        finite = np.vander(POINTS[: points - 1], coefficients, increasing=True)
        return np.vstack([finite, np.eye(coefficients)[-1]])

    input = np.zeros((points, count, count * side + 2))
    output = np.zeros((count * side, points, count))
    for tile, start in enumerate(range(0, length, side)):
        input[:, tile, start : start + points] = np.linalg.inv(evaluation(points)).T
        output[start : start + side, :, tile] = evaluation(side).T
    maps = evaluation(3), input[:, :, 1 : length + 1], output[:length]
    return _Axis(*(torch.tensor(each, dtype=torch.float32).contiguous() for each in maps))


class _Winograd(torch.autograd.Function):
    """One row of tiles at a time: map it down, then across, multiply, and map it back."""

    @staticmethod
    def forward(context: Any, x: Tensor, kernels: Tensor, down: _Axis, across: _Axis) -> Tensor:
        (points, inputs, outputs), width = kernels.shape, x.shape[3]
        spread, gather = across.all_tiles(len(down.kernel))
        result, mapped = _empty_map(x, outputs), []
        for source, target in _chunks(x, result):
            source = source.contiguous()
            for read, to_points, written, from_points in down.each_tile():
                rows = (to_points @ source[read].flatten(1)).view(len(spread), width, -1)
                tiles = spread.bmm(rows).view(points, -1, inputs)
                if context.needs_input_grad[1]:
                    mapped.append(tiles)
                rows = gather.bmm(tiles.bmm(kernels).view(*spread.shape[:2], -1))
                target[written] = (from_points @ rows.flatten(1)).view(target[written].shape)
        context.save_for_backward(kernels, *mapped)
        context.axes = down, across
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        """The transposes of the same maps, in reverse order."""
        (kernels, *mapped), (down, across) = context.saved_tensors, context.axes
        (points, inputs, outputs), width = kernels.shape, gradient.shape[3]
        spread, gather = across.all_tiles(len(down.kernel))
        by_input, by_kernels = _empty_map(gradient, inputs), torch.zeros_like(kernels)
        for source, target in _chunks(gradient, by_input):
            total = target.new_zeros(target.shape)
            for read, to_points, written, from_points in down.each_tile():
                rows = (from_points.T @ source[written].flatten(1)).view(len(gather), width, -1)
                tiles = gather.mT.bmm(rows).view(points, -1, outputs)
                if mapped:
                    by_kernels.baddbmm_(mapped.pop(0).mT, tiles)
                rows = spread.mT.bmm(tiles.bmm(kernels.mT).view(*spread.shape[:2], -1))
                total[read].flatten(1).addmm_(to_points.T, rows.flatten(1))
            target.copy_(total)
        return by_input, by_kernels, None, None


def _empty_map(like: Tensor, channels: int) -> Tensor:
    shape = len(like), channels, *like.shape[2:]
    return torch.empty(shape, dtype=like.dtype, memory_format=torch.channels_last)


def _chunks(source: Tensor, target: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Views of a few images as (height, width, batch, channels), where each map is a product."""
    batch, channels, _, width = source.shape
    count = math.ceil(batch * width * (channels + target.shape[1]) / CHUNK_VALUES)
    sources, targets = (x.permute(2, 3, 0, 1).chunk(count, dim=2) for x in (source, target))
    return zip(sources, targets, strict=True)
