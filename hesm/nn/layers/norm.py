"""Batch norm that is as fast for any number of channels.

torch's channels-last kernel is up to ten times slower when a pixel's channels do not fill whole
vectors. Here several pixels are seen as one, whose channels do.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from hesm.nn.layers.layout import is_tuned, widened

VECTOR = 16  # channels
MIN_PIXELS = 8000  # in a batch; with fewer, the extra calls cost more than they save


class BatchNorm(nn.BatchNorm2d):
    running_mean: Tensor
    running_var: Tensor

    def forward(self, input: Tensor) -> Tensor:
        channels, area = self.num_features, input.shape[2] * input.shape[3]
        if channels % VECTOR and self.training and input.is_cpu and is_tuned(input):
            pixels = 2 * VECTOR // math.gcd(channels, 2 * VECTOR)
            if area % pixels == 0 and len(input) * area >= MIN_PIXELS:
                return _Normalise.apply(input, self.weight, self.bias, self, pixels)
        # Unlike torch's class, this does not count its batches, which nothing reads.
        return nn.functional.batch_norm(
            input,
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            self.training,
            self.momentum or 0.0,
            self.eps,
        )


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: BatchNorm, pixels: int
    ) -> Tensor:
        wide, count = widened(x, pixels), x.numel() // len(weight)
        unused = weight.new_zeros(wide.shape[1])  # makes the statistics as precise as the weights
        means, variances = torch.batch_norm_update_stats(wide, unused, unused.clone(), 0.0)
        between, mean = torch.var_mean(means.view(pixels, -1), dim=0, correction=0)
        variance = between + variances.view(pixels, -1).mean(0)
        norm.running_mean.lerp_(mean, norm.momentum or 0.0)
        norm.running_var.lerp_(variance * (count / (count - 1)), norm.momentum or 0.0)
        inverse = (variance + norm.eps).rsqrt()
        context.save_for_backward(x, mean, inverse, scale := weight * inverse)
        context.pixels = pixels
        return _affine(x, pixels, mean, scale, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, mean, inverse, scale), pixels = context.saved_tensors, context.pixels
        means, inverses, scales = torch.stack([mean, inverse, scale]).repeat(1, pixels)
        upstream, wanted = widened(gradient, pixels), [False, True, True]
        _, *sums = torch.ops.aten.native_batch_norm_backward(
            upstream, widened(x, pixels), scales, None, None, means, inverses, True, 0.0, wanted
        )
        by_weight, by_bias = (each.view(pixels, -1).sum(0) for each in sums)
        share = scale / -(x.numel() // len(scale))
        by_input = _affine(x, pixels, mean, share * by_weight * inverse, share * by_bias)
        widened(by_input, pixels).addcmul_(upstream, scales.to(x.dtype).view(-1, 1, 1))
        return by_input, by_weight, by_bias, None, None


def _affine(x: Tensor, pixels: int, mean: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """(x − mean) × scale + shift, in one pass and with full precision inside."""
    result = torch.empty_like(x, memory_format=torch.channels_last)
    scales, shifts, means = torch.stack([scale, shift, mean]).repeat(1, pixels)
    statistics = means, torch.ones_like(means)
    outputs = widened(result, pixels), means.new_empty(0), means.new_empty(0)
    torch.native_batch_norm(
        widened(x, pixels), scales, shifts, *statistics, False, 0.0, 0.0, out=outputs
    )
    return result
