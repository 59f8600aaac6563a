"""All that the trainings of one run have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hesm.config import Recipe
from hesm.core import Architecture
from hesm.nn import Network, Parts, Stack, TrainableSpace
from hesm.training.checkpoint import Checkpoint
from hesm.training.feed import Feed
from hesm.training.loop import Effort, Progress, Training, train


@dataclass(frozen=True)
class Task:
    space: TrainableSpace[Any]
    stack: Stack
    feed: Feed
    recipe: Recipe
    # Told of each point of a long training's curve.
    on_progress: Callable[[Progress], None] | None = None
    checkpoint: Checkpoint | None = None

    @property
    def epoch_steps(self) -> float:
        return len(self.feed.data.train) / self.recipe.batch_size

    def parts(self, seed: int) -> Parts:
        return Parts(seed, self.feed.device.place, self.recipe.near_identity)

    def fresh_network(self, architecture: Architecture, seed: int) -> Network:
        """One that shares no weights."""
        near_identity = self.recipe.near_identity and self.space.starts_near_identity
        return self.network(architecture, Parts(seed, self.feed.device.place, near_identity))

    def network(self, architecture: Architecture, parts: Parts) -> Network:
        return self.space.network(architecture, self.stack, parts)

    def train(
        self,
        network: Network | Callable[[], Network],
        effort: Effort,
        seed: int,
        should_stop: Callable[[int], bool] | None = None,
    ) -> Training:
        """Train, going on from the checkpoint. A function is first called for each saved step."""
        watchers = self.on_progress, should_stop, self.checkpoint
        return train(network, self.feed, self.recipe, effort, seed, *watchers)

    def recall(self, compute: Callable[[], float]) -> float:
        """For a choice of path that rests on the weights: on resume, the value that it had then."""
        return self.checkpoint.recall(compute) if self.checkpoint else compute()
