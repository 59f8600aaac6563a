"""A depthwise convolution whose backward pass is made of forward convolutions.

On the CPU, oneDNN has fast forward kernels for every depthwise shape, but its gradients fall back
to generic code, 10 to 50 times slower, for 5×5, dilated and strided bf16 ones.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class Depthwise(nn.Conv2d):
    def __init__(self, channels: int, size: int, stride: int, dilation: int) -> None:
        padding = dilation * (size // 2)
        super().__init__(channels, channels, size, stride, padding, dilation, channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if input.requires_grad and input.is_cpu and input.stride(1) == 1:
            return _Convolve.apply(input, self.weight, self.stride[0], self.dilation[0])
        return super().forward(input)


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
        spread = gradient
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = gradient
        x_gradient = _convolve(spread, weight.flip(2, 3), 1, dilation)
        return x_gradient, _weight_gradient(x, weight, gradient, stride, dilation), None, None


def _convolve(x: Tensor, weight: Tensor, stride: int, dilation: int) -> Tensor:
    padding = dilation * (weight.shape[-1] // 2)
    return functional.conv2d(x, weight, None, stride, padding, dilation, len(weight))


def _weight_gradient(
    x: Tensor, weight: Tensor, gradient: Tensor, stride: int, dilation: int
) -> Tensor:
    batch, channels, height, width = x.shape
    size = weight.shape[-1]
    padding = dilation * (size // 2)
    if padding == 1:  # the one shape with a fast kernel of its own
        return conv2d_weight(x, weight.shape, gradient, stride, padding, 1, channels)
    # Each image's channel is convolved with its own gradient; stride and dilation swap roles.
    planes = x.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
    kernels = gradient.contiguous().flatten(0, 1).unsqueeze(1)
    each = functional.conv2d(planes, kernels, None, dilation, padding, stride, len(kernels))
    return each[0, :, :size, :size].reshape(batch, *weight.shape).sum(0)
