"""A timm model, taken apart into a stem and a sequence of blocks."""

import copy
import math
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from hesm.core import InputError
from hesm.data import Shape
from hesm_pretrained import hub
from hesm_pretrained.fusing import ConvNorm, fuse, use_fused_attention

# By timm's names: the layers with which an inverted residual block widens its input.
EXPANSIONS = (
    ("conv_pw", "bn1", "conv_pwl"),
    ("conv_exp", "bn1", "conv_pwl"),
    ("dw_start", "pw_exp", "pw_proj"),
)
MIN_DEPTH = 1 / 3  # a network keeps this share of the blocks, and these are never pruned
MIN_SIDE, SIDE_STEP = 32, 8  # of a convolutional network's input


class Trunk(nn.Module):
    """A timm model without its classifier."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        features = self.model.forward_features(images)
        is_channels_last = features.ndim == 4 and getattr(self.model, "output_fmt", "") == "NHWC"
        return features.permute(0, 3, 1, 2) if is_channels_last else features


class GreyAsColour(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.expand(-1, 3, -1, -1)


@dataclass(frozen=True, eq=False)
class Backbone:
    config: dict[str, Any]  # timm's `pretrained_cfg`
    stem: nn.Module
    blocks: list[nn.Module]
    widths: list[int]  # the channels of the stem's output, and of each block's
    residual: list[int]  # the blocks that a network may skip, counted from 1
    norm: nn.Module | None = None  # a vision transformer's last
    prefix_tokens: int = 0  # that come before the patches, such as the class token

    @property
    def is_transformer(self) -> bool:
        return self.norm is not None

    @property
    def cuts(self) -> range:
        """The numbers of blocks that a network may have."""
        return range(math.ceil(MIN_DEPTH * len(self.blocks)), len(self.blocks) + 1)

    @property
    def parameter_count(self) -> int:
        return sum(each.numel() for block in self.blocks for each in block.parameters())

    @property
    def fixed_size(self) -> int | None:
        """The only size that it takes, if there is only one."""
        is_fixed = self.config.get("fixed_input_size") and not self.is_transformer
        return self.config["input_size"][1] if is_fixed else None

    def statistic(self, name: str, colours: int) -> list[float]:
        """The `mean` or `std` with which the backbone was trained."""
        values = self.config[name]
        return list(values) if colours == len(values) else [statistics.fmean(values)]

    def input(self, size: int, native: Shape) -> Shape:
        """The nearest shape to size × size pixels that the backbone takes."""
        if self.fixed_size:
            _, height, width = self.config["input_size"]
            return Shape(height, width, native.colours)
        stem: Any = self.stem
        step = stem.model.patch_embed.patch_size[0] if self.is_transformer else SIDE_STEP
        stretch, least = math.sqrt(native.height / native.width), math.ceil(MIN_SIDE / step)
        height, width = (max(round(size * x / step), least) * step for x in (stretch, 1 / stretch))
        return Shape(height, width, native.colours)

    def stem_for(self, shape: Shape) -> nn.Module:
        """A copy that takes images of this shape."""
        stem: Any = copy.deepcopy(self.stem)
        if self.is_transformer:
            stem.model.set_input_size(shape[:2])
        first = next((x for x in stem.modules() if isinstance(x, nn.Conv2d)), None)
        if shape.colours == 1 and first and first.in_channels == 3:
            first.weight, first.in_channels = nn.Parameter(first.weight.sum(1, keepdim=True)), 1
        elif shape.colours == 1:
            return nn.Sequential(GreyAsColour(), stem)
        return stem

    def ending(self, blocks: int) -> nn.Module:
        """What follows a cut. The next block's expansion gives many more features, cheaply."""
        if self.norm is not None:
            return self.norm
        for block in self.blocks[blocks : blocks + 1]:
            for *layers, projection in EXPANSIONS:
                if all(hasattr(block, name) for name in (*layers, projection)):
                    return nn.Sequential(*(getattr(block, name) for name in layers))
        return nn.Identity()


def open_backbone(source: str, needs_weights: bool = False) -> Backbone:
    """A saved model's structure can be built again without the weights, and so with no download."""
    if needs_weights and not hub.local_weights(source):  # as on another node of a cluster
        hub.download(source)
    return _open(source, hub.local_weights(source))


@cache
@torch.random.fork_rng(devices=[])
@torch.no_grad()
def _open(source: str, weights: Path | None) -> Backbone:
    try:
        if hub.is_folder(source):
            model: Any = timm.create_model(f"local-dir:{source}", pretrained=True)
        else:
            overlay = {"file": str(weights)} if weights else None
            model = timm.create_model(source, bool(weights), pretrained_cfg_overlay=overlay)
    except Exception as error:  # timm, safetensors and json each raise their own kinds
        raise InputError(
            f"Cannot load the backbone {source} from {weights}: {error!r}. If the file is "
            "damaged, delete it and get it again."
        ) from error
    model.reset_classifier(0)
    config = dict(model.eval().pretrained_cfg)
    if isinstance(model, VisionTransformer):
        return _split_transformer(model, config)
    side = config["input_size"][1] if config.get("fixed_input_size") else 2 * MIN_SIDE
    images = torch.randn(1, 3, side, side, generator=torch.Generator().manual_seed(0))
    expected = Trunk(model)(images)
    with suppress(RuntimeError, TypeError, ValueError, AttributeError, AssertionError):
        return _split_in_order(copy.deepcopy(model), config, images, expected)
    # Its layers do not simply run one after another, so it cannot be cut.
    width = expected.shape[1 if expected.ndim == 4 else -1]
    return Backbone(config, nn.Identity(), [Trunk(model)], [3, width], [])


def _split_transformer(model: Any, config: dict[str, Any]) -> Backbone:
    blocks, norm = list(model.blocks), model.norm
    use_fused_attention(model, False)
    model.blocks, model.norm = nn.Sequential(), nn.Identity()
    model.fc_norm, model.attn_pool = nn.Identity(), None
    widths, first = [model.embed_dim] * (len(blocks) + 1), math.ceil(MIN_DEPTH * len(blocks))
    residual = list(range(first + 1, len(blocks) + 1))
    return Backbone(config, Trunk(model), blocks, widths, residual, norm, model.num_prefix_tokens)


def _split_in_order(model: Any, config: dict[str, Any], x: Tensor, expected: Tensor) -> Backbone:
    """Run the model's parts in the order in which it lists them, until they give its features."""
    fuse(model)
    groups: list[list[nn.Module]] = [[]]  # the stem's layers, and then each block's
    shapes = [x.shape]
    for part in _parts(model.eval()):
        is_layer = isinstance(part, ConvNorm | nn.BatchNorm2d) or not any(part.children())
        if not is_layer and groups[0]:
            groups.append([])
            shapes.append(x.shape)
        groups[-1].append(part)
        x = part(x)
        shapes[-1] = x.shape
        if x.shape == expected.shape and (x - expected).norm() <= 1e-3 * expected.norm():
            break
    else:
        raise ValueError("the parts never give the model's features")
    stem, *blocks = (each[0] if len(each) == 1 else nn.Sequential(*each) for each in groups)
    if not blocks or any(len(each) != 4 for each in shapes):
        raise ValueError("the model has no blocks of images")
    residual = [
        number
        for number, block in enumerate(blocks, start=1)
        if number > math.ceil(MIN_DEPTH * len(blocks))
        and shapes[number] == shapes[number - 1]
        and getattr(block, "has_skip", True)
    ]
    return Backbone(config, stem, blocks, [each[1] for each in shapes], residual)


def _parts(module: nn.Module) -> Iterator[nn.Module]:
    """The children, with stages opened up into their blocks."""
    for child in module.children():
        is_stage = isinstance(getattr(child, "blocks", None), nn.Sequential)
        if isinstance(child, nn.Sequential) or is_stage:
            yield from _parts(child)
        else:
            yield child
