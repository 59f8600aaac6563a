"""A training's data, recipe and observers, held together."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from hesm.core import Architecture, Weights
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


@dataclass(frozen=True)
class Assignment:
    """What a stage's own `measure` function is asked to do.

    Attributes:
        architecture: The one to measure.
        seed: For every random draw.
        seconds: How long it may take.
        by_clock: Whether those are real seconds, as under `--time`. If not, the function must turn
            them into an amount of work without a clock, so that the run can be repeated exactly.
        steps: The length of its training if the user has set one, and otherwise infinite.
        weights: Those that this architecture's latest measurement returned, if any.
        earlier: That measurement's metrics.
        is_last: Whether it may be shipped as it is. It must then return weights, with their exact
            validation score, and leave time for scoring the test split.
    """

    architecture: Architecture
    seed: int
    seconds: float
    by_clock: bool = False
    steps: float = math.inf
    weights: Weights | None = None
    earlier: Mapping[str, float] = field(default_factory=dict)
    is_last: bool = False
