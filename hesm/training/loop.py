"""The one training loop, for supernets, candidates and winners."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from hesm.core import derive_seed
from hesm.nn import Recipe
from hesm.training import capture
from hesm.training.augmentation import shrink
from hesm.training.checkpoint import Checkpoint
from hesm.training.loader import BatchLoader
from hesm.training.step import Step

CURVE_POINTS = 25


@dataclass(frozen=True)
class Effort:
    """How long to train. The schedule is fitted to whichever bound is reached first."""

    steps: float = math.inf
    seconds: float = math.inf
    min_steps: int = 0  # these are trained even if they take more than `seconds`

    def progress(self, steps: int, seconds: float) -> float:
        """The share of the training that is done."""
        by_clock = seconds / self.seconds if self.seconds > 0 else 1.0
        if self.min_steps:
            by_clock = min(by_clock, steps / self.min_steps)
        return min(max(steps / self.steps if self.steps else 1.0, by_clock), 1.0)


@dataclass(frozen=True)
class Progress:
    """A point on a training curve. The figures are means since the point before."""

    step: int
    fraction: float
    loss: float
    accuracy: float


@dataclass(frozen=True)
class Training:
    steps: int
    seconds: float
    loss: float  # the mean over the second half of the steps


@dataclass
class Position:
    """How far a training is. With the weights, it is all that a checkpoint needs."""

    effort: tuple[Any, ...]
    step: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0])  # of loss and accuracy
    early_steps: int = 0  # in the first half of the training
    early_loss: float = 0.0  # summed over those steps
    # The number of points on the curve so far, and the step and totals at the last of them.
    points: int = 0
    reported_step: int = 0
    reported: list[float] = field(default_factory=lambda: [0.0, 0.0])

    def next_point(self) -> Progress:
        steps = self.step - self.reported_step
        means = [(now - then) / steps for now, then in zip(self.totals, self.reported, strict=True)]
        self.points = int(self.progress * CURVE_POINTS)
        self.reported_step, self.reported = self.step, self.totals
        return Progress(self.step, self.progress, *means)


@torch.random.fork_rng(devices=[])
def train(
    network: nn.Module | Callable[[], nn.Module],
    loader: BatchLoader,
    recipe: Recipe,
    effort: Effort,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    should_stop: Callable[[int], bool] | None = None,
    checkpoint: Checkpoint | None = None,
) -> Training:
    """Train a network on the loader's training images.

    Args:
        network: A module, or for a supernet a function that returns the module for the next step.
            On resuming, the function is first called once for each step that was already done.
        loader: The source of the batches.
        recipe: The optimizer, schedule and augmentation.
        effort: How long to train.
        seed: It decides the batches and every other random draw.
        on_progress: Called with each point of the training curve.
        should_stop: Called with the step's number after each step. True ends the training.
        checkpoint: Where to save the training now and then, and to resume it from.
    """
    device, eager = loader.device, Step(loader.device, recipe, loader.pieces)

    def next_network() -> nn.Module:
        path = network if isinstance(network, nn.Module) else network()
        if checkpoint:
            checkpoint.track(path)
        return path

    at = Position(astuple(effort), progress=effort.progress(0, 0.0))
    if checkpoint and checkpoint.position:
        at = Position(**checkpoint.position)
        for _ in range(at.step):
            next_network()
        checkpoint.restore(eager.rule)
        eager.totals += torch.tensor(at.totals, dtype=torch.float64, device=device.place)
    effort, started = Effort(*at.effort), device.clock() - at.seconds
    batches = loader.training(recipe, seed, at.step)
    is_fixed = isinstance(network, nn.Module) and effort.steps - at.step >= capture.MIN_STEPS
    record = capture.RECORDERS.get(device.place.type) if is_fixed and recipe.capture else None
    update = capture.CapturedStep(eager, record) if record else eager
    while at.progress < 1:
        if at.progress >= 0.5 and not at.early_steps:
            at.early_steps, (at.early_loss, _) = at.step, _finite(eager.totals)
        update.schedule(at.progress, derive_seed(seed, "drop", at.step))
        images, labels = next(batches)
        images = shrink(images) if at.progress < recipe.small_start else images
        update(next_network(), images, labels)
        at.step, at.seconds = at.step + 1, time.perf_counter() - started
        has_converged = should_stop and should_stop(at.step)
        at.progress = 1.0 if has_converged else effort.progress(at.step, at.seconds)
        if on_progress and at.progress * CURVE_POINTS >= at.points + 1:
            at.totals = _finite(eager.totals)
            on_progress(at.next_point())
        if checkpoint and (checkpoint.is_due or at.progress == 1):
            at.totals = _finite(eager.totals)
            checkpoint.save(asdict(at), eager.rule)
    late_loss = (_finite(eager.totals)[0] - at.early_loss) / max(at.step - at.early_steps, 1)
    return Training(at.step, device.clock() - started, late_loss)


def _finite(figures: Tensor) -> list[float]:
    if not figures.isfinite().all():
        raise FloatingPointError("training diverged; lower the learning rate")
    return figures.tolist()
