"""Gives timm's convolutions and batch norms the fast paths of hesm's own layers."""

import copy
from itertools import pairwise
from typing import Any

import torch
from timm.models.efficientnet import SqueezeExcite  # type: ignore[attr-defined]
from torch import Tensor, nn

from hesm.nn.layers import BatchNorm, Depthwise, folded, spatial_mean
from hesm.training import Device


class ConvNorm(nn.Module):
    """A convolution and its batch norm. In evaluation mode, they run as one convolution."""

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        (size, _), (stride, _), (dilation, _) = conv.kernel_size, conv.stride, conv.dilation
        self.conv = conv
        if conv.groups == conv.in_channels == conv.out_channels > 1 and conv.bias is None:
            fast = Depthwise(conv.in_channels, size, stride, dilation)
            if _geometry(fast) == _geometry(conv):
                self.conv, fast.weight = fast, conv.weight
        self.norm = BatchNorm(norm.num_features, norm.eps)
        self.norm.load_state_dict(norm.state_dict())

    def forward(self, x: Tensor) -> Tensor:
        if self.training or torch.onnx.is_in_onnx_export():  # the exporter folds them itself
            return self.norm(self.conv(x))
        conv, (weight, bias) = self.conv, folded(self.conv, self.norm)
        return nn.functional.conv2d(x, weight, bias, *_geometry(conv)[1:], conv.groups)

    def as_one(self) -> nn.Conv2d:
        inputs, outputs, groups = self.conv.in_channels, self.conv.out_channels, self.conv.groups
        conv = nn.Conv2d(inputs, outputs, *_geometry(self.conv), groups, device="meta")
        conv.weight, conv.bias = map(nn.Parameter, folded(self.conv, self.norm))
        return conv


class Excitation(nn.Module):
    """timm's squeeze-and-excitation, with gradients that stay channels-last."""

    def __init__(self, original: nn.Module) -> None:
        super().__init__()
        for name, layer in original.named_children():
            self.add_module(name, layer)

    def forward(self, x: Tensor) -> Tensor:
        gate = spatial_mean(x)[:, :, None, None]
        for layer in self.children():
            gate = layer(gate)
        return x * gate


def fuse(model: nn.Module) -> None:
    """Join each convolution with a batch norm that is listed right after it."""
    for parent in list(model.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for name, child in children:
            if type(child) is SqueezeExcite:
                setattr(parent, name, Excitation(child))
        for (name, conv), (next_name, norm) in pairwise(children):
            is_pair = type(conv) is nn.Conv2d and isinstance(norm, nn.BatchNorm2d)
            if is_pair and conv.out_channels == norm.num_features and norm.affine:
                setattr(parent, name, ConvNorm(conv, norm))
                setattr(parent, next_name, getattr(norm, "act", nn.Identity()))  # timm's have one


@torch.no_grad()
def frozen_copy[Module: nn.Module](module: Module, device: Device) -> Module:
    """For inference alone: its batch norms are folded once, and it computes in one precision."""
    holder: Any = nn.Sequential(copy.deepcopy(module))
    for parent in list(holder.modules()):
        for name, child in parent.named_children():
            if isinstance(child, ConvNorm):
                setattr(parent, name, child.as_one())
    use_fused_attention(holder, (device.place.type, device.precision) != ("cpu", "bf16"))
    return channels_last(holder[0]).requires_grad_(False).eval().to(device.place, device.dtype)


def use_fused_attention(module: nn.Module, is_fused: bool) -> None:
    """On a CPU in bf16, plain matrix products train three times as fast as torch's fused kernel."""
    for each in module.modules():
        if hasattr(each, "fused_attn"):
            vars(each)["fused_attn"] = is_fused


def channels_last[Module: nn.Module](module: Module) -> Module:
    for each in module.modules():
        if isinstance(each, nn.Conv2d):
            each.to(memory_format=torch.channels_last)
    return module


def _geometry(conv: nn.Conv2d) -> tuple[Any, Any, Any, Any]:
    return conv.kernel_size, conv.stride, conv.padding, conv.dilation
