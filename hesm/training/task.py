"""All that the trainings of one run have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hesm.config import Recipe
from hesm.core import Architecture
from hesm.nn import Network, Parts, Stack, TrainableSpace
from hesm.training.feed import Feed
from hesm.training.loop import Progress


@dataclass(frozen=True)
class Task:
    space: TrainableSpace[Any]
    stack: Stack
    feed: Feed
    recipe: Recipe
    # Told of each point of a long training's curve.
    on_progress: Callable[[Progress], None] = lambda progress: None

    def parts(self, seed: int) -> Parts:
        return Parts(seed, self.feed.device.place, self.recipe.near_identity)

    def network(self, architecture: Architecture, parts: Parts) -> Network:
        return self.space.network(architecture, self.stack, parts)
