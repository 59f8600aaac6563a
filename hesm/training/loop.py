"""The one training loop, for supernets, candidates and winners."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from hesm.config import Recipe
from hesm.core import derive_seed
from hesm.nn import Network
from hesm.training import capture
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
    loss: float  # the mean over all steps


def train(
    network: Network | Callable[[], Network],
    feed: Feed,
    recipe: Recipe,
    effort: Effort,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    should_stop: Callable[[int], bool] | None = None,
) -> Training:
    """Train a network or, given a function, whichever network it returns for each step."""
    device = feed.device
    started = device.clock()
    batches = feed.training(recipe, seed)
    update: Step | capture.CapturedStep
    update = eager = Step(device, recipe)
    record = capture.RECORDERS.get(device.place.type)
    is_worth_recording = isinstance(network, Network) and effort.steps >= capture.LEAST_STEPS
    if record and recipe.capture and is_worth_recording:
        update = capture.CapturedStep(eager, record)
    totals = eager.totals
    reported, reported_step, points = totals.clone(), 0, 0
    step, progress = 0, 0.0 if min(effort.steps, effort.seconds) > 0 else 1.0
    while progress < 1:
        update.schedule(progress, derive_seed(seed, "drop", step))
        update(network if isinstance(network, Network) else network(), *next(batches))
        step += 1
        progress = effort.progress(step, time.perf_counter() - started)
        if should_stop and should_stop(step):
            progress = 1.0
        if on_progress and progress * CURVE_POINTS >= points + 1:
            means = (totals - reported) / (step - reported_step)
            on_progress(Progress(step, min(progress, 1.0), *_finite(means)))
            reported, reported_step, points = totals.clone(), step, int(progress * CURVE_POINTS)
    mean_loss, _ = _finite(totals / max(step, 1))
    return Training(step, device.clock() - started, mean_loss)


def _finite(figures: Tensor) -> list[float]:
    if not figures.isfinite().all():
        raise FloatingPointError("training diverged; lower the learning rate")
    return figures.tolist()
