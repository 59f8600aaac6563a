"""Removing the least used of a block's inner channels."""

import torch
from torch import Tensor, nn

from hesm_pretrained.fusing import ConvNorm

CHANNEL_STEP = 8  # widths that are multiples of this run fastest
WIDTH_FIELDS = (
    "in_channels",
    "out_channels",
    "groups",
    "num_features",
    "in_features",
    "out_features",
)


@torch.no_grad()
def prune(block: nn.Module, percent: int, outer_widths: list[int]) -> None:
    """The inner channels are those that the block's last dense layer reads.

    A block is left whole if they are as many as its inputs or outputs, and so cannot be told apart.
    """
    block = getattr(block, "mlp", block)  # a transformer's attention stays whole
    layers = [x for x in block.modules() if isinstance(x, nn.Conv2d | nn.Linear)]
    dense = [each for each in layers if getattr(each, "groups", 1) == 1]
    if len(dense) < 2 or (width := dense[-1].weight.shape[1]) in outer_widths:
        return
    if any(getattr(each, "groups", 1) not in (1, width) for each in layers):
        return
    count = max(round(width * percent / 100 / CHANNEL_STEP), 1) * CHANNEL_STEP
    kept = _importance(block, dense[-1].weight).argsort(descending=True)[:count].sort().values
    for module in block.modules():
        for name, tensor in [
            *module.named_parameters(recurse=False),
            *module.named_buffers("", False),
        ]:
            smaller = tensor
            for axis in (axis for axis, length in enumerate(tensor.shape[:2]) if length == width):
                smaller = smaller.index_select(axis, kept)
            is_parameter = isinstance(tensor, nn.Parameter)
            setattr(module, name, nn.Parameter(smaller) if is_parameter else smaller)
        for name in WIDTH_FIELDS:
            if getattr(module, name, None) == width:
                setattr(module, name, len(kept))


def _importance(block: nn.Module, projection: Tensor) -> Tensor:
    """How strongly each channel is read, times how widely its values spread."""
    read = projection.transpose(0, 1).flatten(1).norm(dim=1)
    norms = [each.norm for each in block.modules() if isinstance(each, ConvNorm)]
    spreads = [each.weight.abs() for each in norms if each.num_features == len(read)]
    return read * spreads[-1] if spreads else read
