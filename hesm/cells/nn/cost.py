"""Parameters and FLOPs of a network of cells, in a millisecond or two."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from hesm.cells.nn.parts import Parts
from hesm.data import Shape
from hesm.nn import Cost
from hesm.nn.building import blank_images


class PartCounter(Parts):
    """Adds up the costs of a network's parts, and remembers them for the next network."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self._shape = shape
        self._used: list[nn.Module] = []
        self._known: dict[nn.Module, Cost] = {}

    def get(self, name: str, build: Callable[[], nn.Module]) -> nn.Module:
        self._used.append(super().get(name, build))
        return self._used[-1]

    def count(self, build: Callable[[Parts], nn.Module]) -> Cost:
        self._used = []
        network = build(self)
        if new := [part for part in self._used if part not in self._known]:
            for part, flops in self._flops(network, new).items():
                self._known[part] = Cost(sum(each.numel() for each in part.parameters()), flops)
        return Cost(*map(sum, zip(*map(self._known.__getitem__, self._used), strict=True)))

    def _flops(self, network: nn.Module, parts: list[nn.Module]) -> dict[nn.Module, int]:
        """Each part's FLOPs are what the running total rises by while the part runs."""
        counter, flops = FlopCounterMode(display=False), dict.fromkeys(parts, 0)

        def before(part: nn.Module, *_: Any) -> None:
            flops[part] -= counter.get_total_flops()

        def after(part: nn.Module, *_: Any) -> None:
            flops[part] += counter.get_total_flops()

        hooks = [part.register_forward_pre_hook(before) for part in flops]
        hooks += [part.register_forward_hook(after) for part in flops]
        with counter, torch.no_grad():
            network.eval()(blank_images(self._shape))
        for hook in hooks:
            hook.remove()
        return flops
