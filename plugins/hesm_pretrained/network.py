"""The module that a subnetwork stands for."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from hesm.core import InputError
from hesm.data import Shape
from hesm.training import Device
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.backbone import Backbone
from hesm_pretrained.fusing import channels_last, frozen_copy
from hesm_pretrained.pruning import prune

DROPOUT = 0.2
TUNED_TRANSFORMER_BLOCKS = 2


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
        places, axes = (x, (2, 3)) if x.ndim == 4 else (x[:, self._prefix_tokens :], (1,))
        reduce: dict[str, Any] = {"mean": places.mean, "max": places.amax}
        return [reduce[part](axes) if part in reduce else x[:, 0].clone() for part in self.parts]


class Head(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(features, affine=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.linear = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return self.linear(self.dropout(self.norm(features.float())))


def check_fits(backbone: Backbone, subnetwork: Subnetwork) -> None:
    if subnetwork.blocks not in backbone.cuts or set(subnetwork.skipped) - set(backbone.residual):
        raise InputError(
            f"{subnetwork} does not fit its backbone, which can be cut after {backbone.cuts[0]} to "
            f"{backbone.cuts[-1]} blocks, and can skip the blocks {backbone.residual}."
        )


def layers_of(backbone: Backbone, subnetwork: Subnetwork, shape: Shape) -> list[nn.Module]:
    """Copies of the stem and the blocks. A skipped block keeps its place, as an identity."""
    layers = [backbone.stem_for(shape)]
    for number, block in enumerate(backbone.blocks[: subnetwork.blocks], start=1):
        layers.append(nn.Identity() if number in subnetwork.skipped else copy.deepcopy(block))
        if subnetwork.inner < 100 and number > backbone.cuts[0]:
            prune(layers[-1], subnetwork.inner, backbone.widths[number - 1 : number + 1])
    return layers


def frozen_layers(
    backbone: Backbone, subnetwork: Subnetwork, shape: Shape, device: Device
) -> nn.Sequential:
    return frozen_copy(nn.Sequential(*layers_of(backbone, subnetwork, shape)), device)


def count_frozen(backbone: Backbone, subnetwork: Subnetwork) -> int:
    """How many of the first layers are never tuned. Those after any pruning must be."""
    if backbone.is_transformer:
        frozen = max(subnetwork.blocks + 1 - TUNED_TRANSFORMER_BLOCKS, 1)
    else:
        frozen = 1 + subnetwork.blocks // 2
    pruned = [backbone.cuts[0] + 1] * (subnetwork.inner < 100)
    return min([frozen, *pruned, *subnetwork.skipped])


def feature_count(backbone: Backbone, subnetwork: Subnetwork) -> int:
    convolutions = [
        x for x in backbone.ending(subnetwork.blocks).modules() if isinstance(x, nn.Conv2d)
    ]
    width = convolutions[-1].out_channels if convolutions else backbone.widths[subnetwork.blocks]
    return width * (len(subnetwork.pooling.split("+")) + bool(backbone.prefix_tokens))


def build_subnetwork(
    backbone: Backbone, subnetwork: Subnetwork, shape: Shape, classes: int
) -> nn.Sequential:
    """The stem, the blocks, the ending, the pooling and a new head."""
    network = nn.Sequential(
        *layers_of(backbone, subnetwork, shape),
        copy.deepcopy(backbone.ending(subnetwork.blocks)),
        Pooling(subnetwork.pooling, backbone.prefix_tokens),
        Head(feature_count(backbone, subnetwork), classes),
    )
    return channels_last(network).eval()
