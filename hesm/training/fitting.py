"""One architecture's training, from its first weights to the best that validation saw."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hesm.core import Outcome, Weights, derive_rng
from hesm.nn import NetworkSpec
from hesm.nn.building import build_network
from hesm.training.evaluation import RECALIBRATION_IMAGES, Evaluation, evaluate, recalibrate
from hesm.training.loop import Effort
from hesm.training.task import Task

MIN_WINNER_STEPS = 100  # every run gives a network that is trained from scratch at least these
MAX_LOSS_RANKED_EPOCHS = 2  # later, a low training loss may come from learning images by heart
TIMED_IMAGES = 128  # are scored, to learn how long the closing scores will take


@dataclass(frozen=True)
class FitPlan:
    effort: Effort
    seed: int
    weights: Weights | None = None  # to start from, in place of the specification's
    validation_images: float = math.inf  # the most to score it on
    patience: int | None = None  # stop after this many epochs without a better score
    is_last: bool = False  # score it as the saved model
    keeps_better_start: bool = True  # in the last training, `weights` are kept if they stay best
    fills_time: bool = False  # train until the deadline leaves just enough time for scoring


def fit(task: Task, spec: NetworkSpec, plan: FitPlan, deadline: float = math.inf) -> Outcome:
    """Build, train and score a network. `deadline` is on `time.monotonic`."""
    return _Fitting(task, spec, plan).run(deadline)


class _Fitting:
    _best: Evaluation

    def __init__(self, task: Task, spec: NetworkSpec, plan: FitPlan) -> None:
        self._started = time.perf_counter()
        self._task = task
        self._plan = plan
        self._images = _sample(task.loader.data.validation, plan.validation_images)
        network = build_network(spec, task.context.classes, plan.seed)
        if plan.weights:
            network.load_state_dict(plan.weights)
        elif spec.weights and (unknown := network.load_state_dict(spec.weights(), False)[1]):
            raise ValueError(f"the network has no place for the starting weight {unknown[0]!r}")
        self._network = network.to(task.loader.device.place)
        self._best_weights: Weights = {}
        self._validate_seconds = 0.0
        self._checks_without_gain = 0

    def run(self, deadline: float) -> Outcome:
        plan, task, effort = self._plan, self._task, self._plan.effort
        if plan.is_last and plan.weights and plan.keeps_better_start:
            self._validate()
        if plan.fills_time and deadline < math.inf:
            closing = self._closing_seconds()
            effort = replace(effort, seconds=deadline - time.monotonic() - closing)
        stop = {"should_stop": partial(self._has_converged, plan.patience)} if plan.patience else {}
        began = time.perf_counter()
        done = task.train(self._network, effort, plan.seed, **stop)
        before_resuming = max(done.seconds - (time.perf_counter() - began), 0)
        recalibrate(self._network, task.loader)
        self._validate()
        seconds = time.perf_counter() - self._started + before_resuming
        metrics = {
            "train_loss": done.loss,
            "steps": done.steps,
            "batch_size": task.recipe.batch_size,
            "step_seconds": done.seconds / max(done.steps, 1),
            "pieces": task.loader.pieces,
            "loss": self._best.loss,
            "score_error": self._best.error,
        }
        return Outcome(
            score=self._best.score,
            train_seconds=seconds - self._validate_seconds,
            validate_seconds=self._validate_seconds,
            metrics=metrics,
            weights=self._best_weights,
        )

    def _validate(self) -> None:
        """Score the current weights, and keep them if they are the best yet."""
        latest = self._evaluate(self._images)
        self._validate_seconds += latest.seconds
        has_risen = not self._best_weights or latest.score > self._best.score
        self._checks_without_gain = 0 if has_risen else self._checks_without_gain + 1
        if has_risen or (latest.score == self._best.score and latest.loss < self._best.loss):
            self._best = latest
            self._best_weights = {name: x.clone() for name, x in self._network.state_dict().items()}

    def _evaluate(self, images: np.ndarray) -> Evaluation:
        return evaluate(self._network, self._task.loader, images, exact=self._plan.is_last)

    def _closing_seconds(self) -> float:
        """About how long the validation and test scores will take, once training has ended."""
        sample = np.resize(self._images, TIMED_IMAGES)
        seconds = min(self._evaluate(sample).seconds for _ in range(2))
        images = RECALIBRATION_IMAGES + len(self._images) + len(self._task.loader.data.test)
        return seconds * images / TIMED_IMAGES

    def _has_converged(self, patience: int, step: int) -> bool:
        if step % math.ceil(self._task.epoch_steps):
            return False
        self._validate()
        return self._checks_without_gain >= patience


def _sample(images: np.ndarray, count: float) -> np.ndarray:
    """The same images every time."""
    if count >= len(images):
        return images
    return np.sort(derive_rng(0, "sample").choice(images, int(count), replace=False))
