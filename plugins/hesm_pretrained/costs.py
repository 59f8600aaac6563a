"""The costs of a subnetwork, added up from those of its blocks."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from hesm.data import Shape
from hesm.nn import Cost
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.backbone import Backbone
from hesm_pretrained.fusing import ConvNorm
from hesm_pretrained.network import feature_count, layers_of

REFERENCE_SIZE = 96  # costs at other sizes are estimated from those at this one
# The seconds that inference takes for a FLOP and for a convolution's output value. The CPU's are
# fitted to two cores with bf16. The GPU's are a guess that no GPU has checked.
NOMINAL_SECONDS = {"cpu": (3e-12, 4e-10), "cuda": (2e-14, 4e-12)}

Row = tuple[int, int, int]  # parameters, FLOPs and output values


def count_cost(backbone: Backbone, subnetwork: Subnetwork, shape: Shape, classes: int) -> Cost:
    return _total(backbone, subnetwork, _rows(backbone, subnetwork, shape), classes)


def estimate_cost(backbone: Backbone, subnetwork: Subnetwork, shape: Shape, classes: int) -> Cost:
    return _total(backbone, subnetwork, _estimated_rows(backbone, subnetwork, shape), classes)


def nominal_seconds(
    backbone: Backbone, subnetwork: Subnetwork, shape: Shape, device: str
) -> list[float]:
    """For one image: the time of the stem, of each block, and of the ending."""
    return (_estimated_rows(backbone, subnetwork, shape)[:, 1:] @ NOMINAL_SECONDS[device]).tolist()


def _total(backbone: Backbone, subnetwork: Subnetwork, rows: np.ndarray, classes: int) -> Cost:
    params, flops, _ = rows.sum(axis=0)
    head = feature_count(backbone, subnetwork) * classes
    return Cost(round(params) + head + classes, round(flops) + 2 * head)


def _estimated_rows(backbone: Backbone, subnetwork: Subnetwork, shape: Shape) -> np.ndarray:
    reference = backbone.input(REFERENCE_SIZE, Shape(1, 1, shape.colours))
    area = shape.height * shape.width / (reference.height * reference.width)
    return _rows(backbone, subnetwork, reference) * (1, area, area)


def _rows(backbone: Backbone, subnetwork: Subnetwork, shape: Shape) -> np.ndarray:
    layers, endings = _table(backbone, shape, subnetwork.inner)
    rows = np.array([*layers[: subnetwork.blocks + 1], endings[subnetwork.blocks]], np.float64)
    rows[list(subnetwork.skipped)] = 0
    return rows


@cache
@torch.no_grad()
def _table(backbone: Backbone, shape: Shape, inner: int) -> tuple[list[Row], dict[int, Row]]:
    """The costs of each layer of the uncut network, and of the ending that each cut has."""
    whole = Subnetwork("", 0, len(backbone.blocks), inner=inner)
    x, layers, endings = torch.zeros(1, shape.colours, shape.height, shape.width), [], {}
    with FlopCounterMode(display=False) as counter:

        def run(module: nn.Module, inputs: Tensor) -> tuple[Tensor, Row]:
            before, values = counter.get_total_flops(), []
            hooks = [
                each.register_forward_hook(lambda _, __, output: values.append(output.numel()))
                for each in module.modules()
                if isinstance(each, ConvNorm | nn.Conv2d | nn.Linear)
            ]
            outputs = module(inputs)
            for hook in hooks:
                hook.remove()
            params = sum(each.numel() for each in module.parameters())
            return outputs, (params, counter.get_total_flops() - before, sum(values))

        for number, layer in enumerate(layers_of(backbone, whole, shape)):
            x, row = run(layer, x)
            layers.append(row)
            if number in backbone.cuts:
                endings[number] = run(backbone.ending(number), x)[1]
    return layers, endings
