"""The one training loop, for supernets, candidates and winners."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hesm.config import Recipe
from hesm.nn import DropPath, Network
from hesm.training.augmentation import drop_paths
from hesm.training.feed import Feed
from hesm.training.optimizers import UPDATE_RULES, UpdateRule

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
    generator = device.generator(seed)
    batches = feed.training(recipe, generator)
    rule = UPDATE_RULES[recipe.optimizer](recipe)
    totals = torch.zeros(2, device=device.place, dtype=torch.float64)  # loss and accuracy
    reported, reported_step, points = totals.clone(), 0, 0
    current, step, progress = None, 0, 0.0 if min(effort.steps, effort.seconds) > 0 else 1.0
    while progress < 1:
        path = network if isinstance(network, Network) else network()
        if path is not current:
            current, parameters = path, list(path.parameters())
        if not path.training:
            path.train()
        drop_path = partial(drop_paths, rate=recipe.drop_path * progress, generator=generator)
        with device.autocast():
            loss, accuracy = _loss(path, *next(batches), recipe, drop_path)
        loss.backward()
        _update(rule, parameters, recipe.rate(progress))
        totals += torch.stack([loss.detach(), accuracy])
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


@torch.no_grad()
def _update(rule: UpdateRule, parameters: Sequence[Tensor], rate: float) -> None:
    used = [each for each in parameters if each.grad is not None]
    rule.step(used, rate)
    for each in used:
        each.grad = None


def _loss(
    network: Network, images: Tensor, labels: Tensor, recipe: Recipe, drop_path: DropPath
) -> tuple[Tensor, Tensor]:
    logits, auxiliary = network.training_logits(images, drop_path if recipe.drop_path else None)
    loss = cross_entropy(logits.float(), labels, label_smoothing=recipe.label_smoothing)
    if auxiliary is not None:
        loss = loss + recipe.auxiliary_weight * cross_entropy(auxiliary.float(), labels)
    return loss, (logits.argmax(dim=1) == labels).float().mean()
