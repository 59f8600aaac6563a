"""The one training loop, for supernets, candidates and winners."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, field

import torch
from torch import Tensor

from hesm.config import Recipe
from hesm.core import derive_seed
from hesm.nn import Network
from hesm.training import capture
from hesm.training.checkpoint import Checkpoint
from hesm.training.feed import Feed
from hesm.training.step import Step

CURVE_POINTS = 25


@dataclass(frozen=True)
class Effort:
    """How long to train. The schedule is fitted to whichever bound is reached first."""

    steps: float = math.inf
    seconds: float = math.inf

    def progress(self, steps: int, seconds: float) -> float:
        return max(steps / self.steps, seconds / self.seconds)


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
    loss: float  # the mean over the second half; the first only tells how quick the start was


@dataclass
class Position:
    """How far a training is. With the weights, it is all that a checkpoint needs."""

    effort: tuple[float, float]
    step: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0])  # of loss and accuracy
    early_steps: int = 0  # in the first half, and their summed loss
    early_loss: float = 0.0
    # As of the curve's last point.
    points: int = 0
    reported_step: int = 0
    reported: list[float] = field(default_factory=lambda: [0.0, 0.0])

    def next_point(self) -> Progress:
        steps = self.step - self.reported_step
        means = [(now - then) / steps for now, then in zip(self.totals, self.reported, strict=True)]
        self.points = int(self.progress * CURVE_POINTS)
        self.reported_step, self.reported = self.step, self.totals
        return Progress(self.step, self.progress, *means)


def train(
    network: Network | Callable[[], Network],
    feed: Feed,
    recipe: Recipe,
    effort: Effort,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    should_stop: Callable[[int], bool] | None = None,
    checkpoint: Checkpoint | None = None,
) -> Training:
    """Train a network or, given a function, whichever network it returns for each step."""
    device, eager = feed.device, Step(feed.device, recipe, feed.pieces)

    def next_network() -> Network:
        path = network if isinstance(network, Network) else network()
        if checkpoint:
            checkpoint.meet(path)
        return path

    at = Position((effort.steps, effort.seconds), progress=float(min(astuple(effort)) <= 0))
    if checkpoint and checkpoint.position:
        at = Position(**checkpoint.position)
        for _ in range(at.step):
            next_network()
        checkpoint.restore(eager.rule)
        eager.totals += torch.tensor(at.totals, dtype=torch.float64, device=device.place)
    effort, started = Effort(*at.effort), device.clock() - at.seconds
    batches = feed.training(recipe, seed, at.step)
    is_fixed = isinstance(network, Network) and effort.steps - at.step >= capture.LEAST_STEPS
    record = capture.RECORDERS.get(device.place.type) if is_fixed and recipe.capture else None
    update = capture.CapturedStep(eager, record) if record else eager
    while at.progress < 1:
        if at.progress >= 0.5 and not at.early_steps:
            at.early_steps, (at.early_loss, _) = at.step, _finite(eager.totals)
        update.schedule(at.progress, derive_seed(seed, "drop", at.step))
        update(next_network(), *next(batches))
        at.step, at.seconds = at.step + 1, time.perf_counter() - started
        has_converged = should_stop and should_stop(at.step)
        at.progress = 1.0 if has_converged else min(effort.progress(at.step, at.seconds), 1.0)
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
