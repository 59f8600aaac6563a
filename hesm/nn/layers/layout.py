"""Keeps tensors and their gradients dense and channels-last.

One gradient in another layout sends every layer before it down a path that is ten times slower.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def is_tuned(x: Tensor) -> bool:
    """Whether to take the fast path. Exports, and tensors in another layout, take torch's own."""
    return x.stride(1) == 1 and (x.requires_grad or torch.is_inference_mode_enabled())


def concatenate(tensors: Sequence[Tensor]) -> Tensor:
    if is_tuned(tensors[0]):
        return _Concatenate.apply(*tensors)
    return torch.cat(list(tensors), dim=1)


def diagonal_halves(x: Tensor) -> tuple[Tensor, Tensor]:
    """Every other pixel from (0, 0), and every other from (1, 1), padded to the same size."""
    return _DiagonalHalves.apply(x) if is_tuned(x) else _diagonal_halves(x)


def spatial_mean(x: Tensor) -> Tensor:
    """As `x.mean((2, 3))`, whose gradient is not channels-last."""
    return x.permute(0, 2, 3, 1).mean((1, 2)) if is_tuned(x) else x.mean((2, 3))


def widened(x: Tensor, pixels: int, rows: int = 1) -> Tensor:
    """A view in which so many `pixels` in a row are one pixel's channels."""
    batch, channels, _, _ = x.shape
    return x.permute(0, 2, 3, 1).reshape(batch, rows, -1, pixels * channels).permute(0, 3, 1, 2)


def _diagonal_halves(x: Tensor) -> tuple[Tensor, Tensor]:
    odd = torch.nn.functional.pad(x[:, :, 1::2, 1::2], (0, x.shape[3] % 2, 0, x.shape[2] % 2))
    return x[:, :, ::2, ::2], odd


def _dense(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


class _Concatenate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *tensors: Tensor) -> Tensor:
        context.widths = [tensor.shape[1] for tensor in tensors]
        return torch.cat(tensors, dim=1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(_dense, gradient.split(context.widths, dim=1)))


class _DiagonalHalves(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> tuple[Tensor, ...]:
        context.shape = x.shape
        even, odd = _diagonal_halves(x)
        return even.clone(memory_format=torch.channels_last), _dense(odd)

    @staticmethod
    def backward(context: Any, even: Tensor, odd: Tensor) -> Tensor:
        batch, channels, height, width = context.shape
        gradient = even.new_zeros(batch, height, width, channels).permute(0, 3, 1, 2)
        gradient[:, :, ::2, ::2] = even
        gradient[:, :, 1::2, 1::2] = odd[:, :, : height // 2, : width // 2]
        return gradient
