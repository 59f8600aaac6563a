"""Batch norm is folded into the convolution before it, when a network only has to answer."""

import torch
from torch import Tensor, nn


class Folding(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_inference_mode_enabled() or any(each.training for each in self):
            return super().forward(input)
        layers = list(self)
        while layers:
            match layers:
                case [nn.Conv2d() as first, nn.BatchNorm2d() as norm, *layers]:
                    input = first._conv_forward(input, *folded(first, norm))
                case [first, *layers]:
                    input = first(input)
        return input


def folded(convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that does the work of both."""
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    mean = norm.running_mean if convolution.bias is None else norm.running_mean - convolution.bias
    return convolution.weight * scale.view(-1, 1, 1, 1), norm.bias.addcmul(mean, scale, value=-1)
