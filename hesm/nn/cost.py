"""Parameters and FLOPs, quick enough to ask of every candidate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hesm.core import Architecture
from hesm.nn.network import Network
from hesm.nn.parts import Parts
from hesm.trainable import Stack, TrainableSpace


class Cost(NamedTuple):
    params: int
    flops: int  # for one image: two for each multiply-add of a convolution or linear layer


class Costs:
    """Sums the costs of a network's parts, each of which is counted only once."""

    def __init__(self, space: TrainableSpace[Any], stack: Stack, size: tuple[int, int]) -> None:
        self._space = space
        self._stack = replace(stack, auxiliary=False)
        self._image = torch.zeros(1, stack.colours, *size)
        self._parts = _WatchedParts()
        self._known: dict[nn.Module, Cost] = {}

    def of(self, architecture: Architecture) -> Cost:
        self._parts.used = []
        network = self._space.network(architecture, self._stack, self._parts)
        if new := [part for part in self._parts.used if part not in self._known]:
            flops = self._layer_flops(network)
            for part in new:
                self._known[part] = Cost(
                    sum(each.numel() for each in part.parameters()),
                    sum(flops.get(layer, 0) for layer in part.modules()),
                )
        return Cost(*map(sum, zip(*(self._known[x] for x in self._parts.used), strict=True)))

    @torch.no_grad()
    def _layer_flops(self, network: Network) -> dict[nn.Module, int]:
        flops: dict[nn.Module, int] = {}

        def count(layer: Any, inputs: Any, output: Tensor) -> None:
            flops[layer] = flops.get(layer, 0) + 2 * output.numel() * layer.weight[0].numel()

        layers = [x for x in network.modules() if isinstance(x, nn.Conv2d | nn.Linear)]
        hooks = [layer.register_forward_hook(count) for layer in layers]
        network.eval()(self._image)
        for hook in hooks:
            hook.remove()
        return flops


class _WatchedParts(Parts):
    used: list[nn.Module]

    def get(self, name: str, build: Callable[[], nn.Module]) -> nn.Module:
        self.used.append(super().get(name, build))
        return self.used[-1]
