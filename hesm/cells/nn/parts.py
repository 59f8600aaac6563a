"""A store of named modules. Networks built from the same store share their weights."""

from collections.abc import Callable

import torch
from torch import nn

from hesm.cells.nn.operations import OPERATIONS
from hesm.core import derive_seed

IDENTITY_NOISE = 0.3  # share of the usual random weights that is added to the identity


class Parts:
    """Makes each module when it is first asked for, from the seed and its name alone.

    A network on its own takes its parts from a new store. A supernet is a store that is kept.
    """

    def __init__(
        self, seed: int = 0, device: torch.device | str = "cpu", near_identity: bool = False
    ) -> None:
        self.modules: dict[str, nn.Module] = {}
        self._seed = seed
        self._device = device
        self._near_identity = near_identity

    def get(self, name: str, build: Callable[[], nn.Module]) -> nn.Module:
        if name not in self.modules:
            # Layers initialise themselves from torch's global generator; leave it as it was.
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(derive_seed(self._seed, name))
                module = build()
            module.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.modules[name] = module
        return self.modules[name]

    def operation(self, place: str, name: str, channels: int, stride: int) -> nn.Module:
        def build() -> nn.Module:
            operation = OPERATIONS[name](channels, stride)
            if self._near_identity:
                _start_near_identity(operation)
            return operation

        return self.get(f"{place}/{name}", build)


@torch.no_grad()
def _start_near_identity(operation: nn.Module) -> None:
    """Make all operations agree at first on what a channel means, so paths can share layers."""
    for layer in operation.modules():
        if isinstance(layer, nn.Conv2d) and layer.in_channels == layer.out_channels:
            _, inputs, height, width = layer.weight.mul_(IDENTITY_NOISE).shape
            # As `nn.init.dirac_`, without its loop over the channels.
            layer.weight[:, :, height // 2, width // 2] += torch.eye(inputs).repeat(layer.groups, 1)
