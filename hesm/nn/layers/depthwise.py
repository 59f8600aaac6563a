"""Depthwise convolution and average pooling, built from oneDNN's fast kernels alone.

On the CPU, oneDNN has fast forward kernels for every depthwise shape. Its gradients fall back to
generic code, 10 to 50 times slower, for 5×5, dilated and strided bf16 ones.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight

from hesm.nn.layers.layout import is_tuned, widened

MIN_POOLED_PIXELS = 50  # on smaller images, torch's own pooling is as fast


class Depthwise(nn.Conv2d):
    def __init__(self, channels: int, size: int, stride: int, dilation: int) -> None:
        padding = dilation * (size // 2)
        super().__init__(channels, channels, size, stride, padding, dilation, channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and is_tuned(input):
            return _Convolve.apply(input, self.weight, self.stride[0], self.dilation[0])
        return super().forward(input)


class AveragePool(nn.AvgPool2d):
    """The mean of the pixels under the window; padding does not count."""

    def __init__(self, size: int, stride: int) -> None:
        super().__init__(size, stride, size // 2, count_include_pad=False)
        self._size, self._stride = size, stride
        self._shares: dict[tuple[Any, ...], Tensor] = {}

    def forward(self, input: Tensor) -> Tensor:
        _, channels, height, width = input.shape
        if not (input.is_cpu and is_tuned(input)) or height * width < MIN_POOLED_PIXELS:
            return super().forward(input)
        ones = input.new_ones(channels, 1, self._size, self._size)
        key = height, width, input.dtype, input.requires_grad
        if key not in self._shares:
            self._shares[key] = 1 / _convolve(torch.ones_like(input[:1]), ones, self._stride, 1)
        return _Convolve.apply(input, ones, self._stride, 1).mul_(self._shares[key])


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, stride: int, dilation: int) -> Tensor:
        weight = weight.to(x.dtype)
        context.save_for_backward(x, weight)
        context.stride, context.dilation = stride, dilation
        return _convolve(x, weight, stride, dilation)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        stride, dilation = context.stride, context.dilation
        spread, by_weight = gradient, None
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = gradient
        if context.needs_input_grad[1]:
            by_weight = _weight_gradient(x, gradient, weight.shape[-1], stride, dilation)
        return _convolve(spread, weight.flip(2, 3), 1, dilation), by_weight, None, None


def _convolve(x: Tensor, weight: Tensor, stride: int, dilation: int) -> Tensor:
    padding = dilation * (weight.shape[-1] // 2)
    return functional.conv2d(x, weight, None, stride, padding, dilation, len(weight))


def _weight_gradient(x: Tensor, gradient: Tensor, size: int, stride: int, dilation: int) -> Tensor:
    """The one fast kernel is three columns wide, undilated, and needs an image taller than it."""
    batch, channels, height, width = x.shape
    reach = dilation * (size // 2)
    if reach == 1:
        return conv2d_weight(x, (channels, 1, 3, 3), gradient, stride, 1, 1, channels)
    if stride == 1 and size <= 5 and width % reach == 0 and height > 3 * reach:
        return _by_column_pairs(x, gradient, size, dilation)
    # Each image's channel is convolved with its own gradient; stride and dilation swap roles.
    planes = x.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
    kernels = gradient.contiguous().flatten(0, 1).unsqueeze(1)
    each = functional.conv2d(planes, kernels, None, dilation, reach, stride, len(kernels))
    return each[0, :, :size, :size].reshape(batch, channels, 1, size, size).sum(0)


def _by_column_pairs(x: Tensor, gradient: Tensor, size: int, dilation: int) -> Tensor:
    """Once n pixels of a row are seen as one pixel's channels, those n apart are neighbours."""
    _, channels, height, _ = x.shape
    middle, reach = size // 2, dilation * (size // 2)
    result = x.new_empty(channels, 1, size, size)
    for offset in range(1, middle + 1):
        pixels = offset * dilation
        wide = pixels * channels
        inputs, upstream = widened(x, pixels, height), widened(gradient, pixels, height)
        tall = conv2d_weight(inputs, (wide, 1, 2 * reach + 1, 3), upstream, 1, (reach, 1), 1, wide)
        columns = tall.view(pixels, channels, 1, -1, 3)[..., ::dilation, :].sum(0)
        result[..., middle - offset : middle + offset + 1 : offset] = columns
    return result
