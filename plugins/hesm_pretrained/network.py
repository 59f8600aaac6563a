"""The module that a subnetwork stands for."""

import copy
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from hesm.core import InputError
from hesm.data import Shape
from hesm.probes import Ridge
from hesm.training import Device
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.backbone import Backbone
from hesm_pretrained.fusing import channels_last, frozen_copy
from hesm_pretrained.pruning import prune

DROPOUT = 0.2
MIN_VARIANCE = 1e-4
HEAD_GAIN = 0.1  # on its inputs, so that a head that was fitted well moves slowly in tuning
TUNED_TRANSFORMER_BLOCKS = 2
FROZEN_SHARE = 0.5  # of a convolutional network's blocks


class Pooling(nn.Module):
    """From a feature map, or a transformer's tokens, to one vector. A class token comes first."""

    def __init__(self, kind: str, prefix_tokens: int) -> None:
        super().__init__()
        self.parts = ["token"] * bool(prefix_tokens) + kind.split("+")
        self._prefix_tokens = prefix_tokens

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat(self.pool(x), dim=1)

    def pool(self, x: Tensor) -> list[Tensor]:
        """A vector for each of the `parts`."""
        if x.ndim == 4 and x.requires_grad:  # as a list of places, its gradient stays channels-last
            x = x.permute(0, 2, 3, 1).flatten(1, 2)
        places, axes = (x, (2, 3)) if x.ndim == 4 else (x[:, self._prefix_tokens :], (1,))
        mean = places.mean(axes, keepdim=True)
        vectors = {"mean": mean.flatten(1)}
        if "std" in self.parts:  # torch's own is slower, and its gradient is not finite at zero
            variance = (places - mean).float().square().mean(axes)
            vectors["std"] = (variance + MIN_VARIANCE).sqrt().to(x.dtype)
        return [vectors[part] if part in vectors else x[:, 0].clone() for part in self.parts]


class Head(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(features, affine=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.linear = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> Tensor:
        norm: Any = self.norm
        with torch.autocast(features.device.type, enabled=False):
            if norm.training:
                return self.linear(HEAD_GAIN * self.dropout(norm(features.float())))
            # Written out, since the quick ONNX exporter cannot tell a transformer's width.
            scale = HEAD_GAIN / (norm.running_var + norm.eps).sqrt()
            return self.linear((features - norm.running_mean) * scale)

    def set_to(self, ridge: Ridge) -> None:
        state = {"norm.running_mean": ridge.mean, "norm.running_var": ridge.variance}
        state |= {"linear.weight": ridge.weight.T / HEAD_GAIN, "linear.bias": ridge.bias}
        self.load_state_dict(self.state_dict() | state)


def check_fits(backbone: Backbone, subnetwork: Subnetwork) -> None:
    if subnetwork.blocks not in backbone.cuts or set(subnetwork.skipped) - set(backbone.residual):
        raise InputError(
            f"{subnetwork} does not fit its backbone, which can be cut after {backbone.cuts[0]} to "
            f"{backbone.cuts[-1]} blocks, and can skip the blocks {backbone.residual}."
        )


def layers_of(backbone: Backbone, subnetwork: Subnetwork, shape: Shape) -> list[nn.Module]:
    """The stem and the blocks. Networks share these blocks, so copy one before it is changed."""
    blocks = _kept_blocks(subnetwork, partial(_block, backbone, subnetwork.inner))
    return [backbone.stem_for(shape), *blocks]


def frozen_layers(
    backbone: Backbone, subnetwork: Subnetwork, shape: Shape, device: Device
) -> nn.Sequential:
    """The same for inference alone."""
    blocks = _kept_blocks(subnetwork, partial(_frozen_block, backbone, subnetwork.inner, device))
    return nn.Sequential(frozen_copy(backbone.stem_for(shape), device), *blocks)


def _kept_blocks(subnetwork: Subnetwork, block: Callable[[int], nn.Module]) -> list[nn.Module]:
    """A skipped block keeps its place, as an identity."""
    numbers = range(1, subnetwork.blocks + 1)
    return [nn.Identity() if each in subnetwork.skipped else block(each) for each in numbers]


@cache
def _block(backbone: Backbone, inner: int, number: int) -> nn.Module:
    block = backbone.blocks[number - 1]
    if inner < 100 and number > backbone.cuts[0]:
        block = copy.deepcopy(block)
        prune(block, inner, backbone.widths[number - 1 : number + 1])
    return block.eval()


@cache
def _frozen_block(backbone: Backbone, inner: int, device: Device, number: int) -> nn.Module:
    return frozen_copy(_block(backbone, inner, number), device)


def count_frozen(backbone: Backbone, subnetwork: Subnetwork, share: float | None = None) -> int:
    """How many of the first layers are never tuned. Those after any pruning must be."""
    if backbone.is_transformer:
        frozen = max(subnetwork.blocks + 1 - TUNED_TRANSFORMER_BLOCKS, 1)
    else:
        frozen = 1 + int(subnetwork.blocks * (FROZEN_SHARE if share is None else share))
    pruned = [backbone.cuts[0] + 1] * (subnetwork.inner < 100)
    return min([frozen, *pruned, *subnetwork.skipped])


def feature_count(backbone: Backbone, subnetwork: Subnetwork) -> int:
    convolutions = [
        x for x in backbone.ending(subnetwork.blocks).modules() if isinstance(x, nn.Conv2d)
    ]
    width = convolutions[-1].out_channels if convolutions else backbone.widths[subnetwork.blocks]
    return width * (len(subnetwork.pooling.split("+")) + bool(backbone.prefix_tokens))


@torch.random.fork_rng(devices=[])
def build_subnetwork(
    backbone: Backbone, subnetwork: Subnetwork, shape: Shape, classes: int
) -> nn.Sequential:
    """The stem, the blocks, the ending, the pooling and a new head."""
    network = nn.Sequential(
        *map(copy.deepcopy, layers_of(backbone, subnetwork, shape)),
        copy.deepcopy(backbone.ending(subnetwork.blocks)),
        Pooling(subnetwork.pooling, backbone.prefix_tokens),
        Head(feature_count(backbone, subnetwork), classes),
    )
    return channels_last(network).eval()
