"""What a space must offer for its architectures to be trained.

It imports no torch, so that such a space can be searched on a table without waiting for it.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from hesm.core import SearchSpace

if TYPE_CHECKING:
    from hesm.nn import Network, Parts

A = TypeVar("A", bound=Hashable)


@dataclass(frozen=True)
class Stack:
    """Everything about a network that is not searched."""

    cells: int
    channels: int
    classes: int
    colours: int = 3
    stem_stride: int = 1  # a power of two
    auxiliary: bool = False


class TrainableSpace(SearchSpace[A]):
    supernet = "single-path"
    step_cost = 1.0  # of its networks beside DARTS's of equal cells and channels; it sizes a run
    starts_near_identity = True  # whether `training.near_identity` applies outside a supernet too

    @abstractmethod
    def network(self, architecture: A, stack: Stack, parts: Parts) -> Network:
        """Build a network, taking every module that has weights from `parts`."""
