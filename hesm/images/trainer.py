"""Trains one architecture as it is told. It knows nothing of the search, and can run anywhere."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import safetensors.torch
from torch import Tensor

from hesm.config import Recipe
from hesm.core import Weights, derive_rng
from hesm.core.records import Outcome, Trial
from hesm.data import ImageSet
from hesm.images.fitting import Fitting
from hesm.nn import Stack, TrainableSpace
from hesm.training import Device, Effort, Feed, Task
from hesm.training.checkpoint import Checkpoint, Place
from hesm.training.memory import within_memory


@dataclass(frozen=True)
class Brief:
    stack: Stack
    effort: Effort
    seed: int
    costs: Mapping[str, float]
    weights: Weights | None = None
    sample: float = math.inf  # of the validation images
    patience: int | None = None  # epochs without a better score, after which it stops
    by_training_loss: bool = False  # that, and not the score, is to rank it
    checkpoint: Place | None = None  # for a long training
    is_last: bool = False  # it is scored as the saved model will be, and never ends worse
    fills_time: bool = False  # it trains until only the scoring still fits the trial's allowance


class Portable(dict[str, Tensor]):
    """Weights that pickle in one piece, ten times as fast as tensor by tensor."""

    def __reduce__(self) -> Any:
        tensors = {name: each.contiguous() for name, each in self.items()}
        return safetensors.torch.load, (safetensors.torch.save(tensors),)


class Trainer:
    def __init__(
        self, task: Task, device: str, watch: Callable[[Task, Trial], Task] | None = None
    ) -> None:
        """`device` is the name to choose one by elsewhere. `watch` stays in this process."""
        self._task = task
        self._device = device
        self._watch = watch

    def __reduce__(self) -> Any:
        task = self._task
        return _set_up, (task.space, task.stack, task.feed.data, task.recipe, self._device)

    def measure(self, trial: Trial, brief: Brief) -> Outcome:
        end = time.monotonic() + (math.inf if trial.allowance is None else trial.allowance)
        return within_memory(
            replace(self._task, stack=brief.stack), partial(self._fit, trial, brief, end)
        )

    def _fit(self, trial: Trial, brief: Brief, end: float, task: Task) -> Outcome:
        if brief.checkpoint and self._watch:
            task = self._watch(task, trial)
        elif brief.checkpoint and brief.checkpoint.path.parent.is_dir():  # not on another machine
            task = replace(task, checkpoint=Checkpoint(brief.checkpoint))
        data, effort = task.feed.data, brief.effort
        images = _sample(data.validation, brief.sample)
        fitting = Fitting(
            task, trial.architecture, brief.seed, brief.weights, images, brief.is_last
        )
        if brief.is_last and brief.weights:
            fitting.check()
        if brief.fills_time and end < math.inf:
            closing = fitting.scoring_seconds(len(images) + len(data.test))
            effort = replace(effort, seconds=end - time.monotonic() - closing)
        fitting.train(effort, brief.patience)
        outcome = fitting.outcome(brief.costs)
        guide = {"ranking_loss": outcome.metrics["train_loss"]} if brief.by_training_loss else {}
        metrics = {**outcome.metrics, **guide}
        return replace(outcome, metrics=metrics, weights=Portable(fitting.best_weights))


def _set_up(
    space: TrainableSpace[Any], stack: Stack, data: ImageSet, recipe: Recipe, device: str
) -> Trainer:
    feed = Feed(data, Device.choose(device, recipe.precision))
    return Trainer(Task(space, stack, feed, recipe), device)


def _sample(images: np.ndarray, count: float) -> np.ndarray:
    """The same images every time."""
    if count >= len(images):
        return images
    return np.sort(derive_rng(0, "sample").choice(images, int(count), replace=False))
