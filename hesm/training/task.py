"""A training's data, recipe and observers, held together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn

from hesm.nn import Context, Recipe, TrainableSpace
from hesm.training.checkpoint import Checkpoint
from hesm.training.loader import BatchLoader
from hesm.training.loop import Effort, Progress, Training, train


@dataclass(frozen=True)
class Task:
    space: TrainableSpace[Any]
    context: Context
    loader: BatchLoader
    recipe: Recipe
    on_progress: Callable[[Progress], None] | None = None  # gets each point of the training curve
    checkpoint: Checkpoint | None = None

    @property
    def epoch_steps(self) -> float:
        return len(self.loader.data.train) / self.recipe.batch_size

    def train(
        self,
        network: nn.Module | Callable[[], nn.Module],
        effort: Effort,
        seed: int,
        should_stop: Callable[[int], bool] | None = None,
    ) -> Training:
        """Train, going on from the checkpoint if there is one. See `hesm.training.train`."""
        observers = self.on_progress, should_stop, self.checkpoint
        return train(network, self.loader, self.recipe, effort, seed, *observers)

    def recall(self, compute: Callable[[], float]) -> float:
        """Compute a value from the current weights or, on resuming, give the one from that step."""
        return self.checkpoint.recall(compute) if self.checkpoint else compute()
