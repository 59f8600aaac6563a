"""What a supernet of cells is given to train on."""

from typing import Any

from torch import nn

from hesm.cells.nn.parts import Parts
from hesm.cells.sizes import Stack
from hesm.core import Architecture
from hesm.training import Task


class SupernetTask(Task):
    space: Any  # a CellSpace

    def parts(self, seed: int) -> Parts:
        """A new store of weights, on the run's device."""
        return Parts(seed, self.loader.device.place, self.recipe.near_identity)

    def network(self, architecture: Architecture, parts: Parts) -> nn.Module:
        """A network that shares its weights with all others that are built from `parts`."""
        return self.space.stack_cells(architecture, Stack.of(self.context), parts)
