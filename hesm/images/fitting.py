"""One architecture's training, from its first weights to the best that validation saw."""

import math
import time
from collections.abc import Mapping
from functools import partial

import numpy as np

from hesm.core import Architecture, Weights
from hesm.core.records import Outcome
from hesm.training import Assessment, Effort, Task, assess, recalibrate
from hesm.training.scoring import RECALIBRATION_IMAGES

TIMED_IMAGES = 256


class Fitting:
    _best: Assessment

    def __init__(
        self,
        task: Task,
        architecture: Architecture,
        seed: int,
        weights: Weights | None,
        images: np.ndarray,
        exact: bool,
    ) -> None:
        """`images` are those to validate on; `exact` is as `assess` has it."""
        self._started = time.perf_counter()
        self._task = task
        self._seed = seed
        self._images = images
        self._exact = exact
        self._network = task.fresh_network(architecture, seed)
        if weights:
            self._network.load_state_dict(weights)
        self.best_weights: Weights = {}
        self._validate_seconds = 0.0
        self._metrics: dict[str, float] = {}
        self._checks_without_gain = 0

    def check(self) -> None:
        """Validate, and keep these weights if they are the best yet."""
        latest = assess(self._network, self._task.feed, self._images, self._exact)
        self._validate_seconds += latest.seconds
        has_risen = not self.best_weights or latest.score > self._best.score
        self._checks_without_gain = 0 if has_risen else self._checks_without_gain + 1
        if has_risen or (latest.score == self._best.score and latest.loss < self._best.loss):
            self._best = latest
            self.best_weights = {name: x.clone() for name, x in self._network.state_dict().items()}

    def scoring_seconds(self, count: int) -> float:
        """About how long it will take to end the training and score `count` images."""
        sample = np.resize(self._images, TIMED_IMAGES)
        runs = [assess(self._network, self._task.feed, sample, self._exact) for _ in range(2)]
        return runs[-1].seconds * (count + RECALIBRATION_IMAGES) / TIMED_IMAGES

    def train(self, effort: Effort, patience: int | None) -> None:
        task, began = self._task, time.perf_counter()
        should_stop = partial(self._has_converged, patience) if patience else None
        done = task.train(self._network, effort, self._seed, should_stop)
        self._started -= max(done.seconds - (time.perf_counter() - began), 0)  # before a resume
        self._metrics = {
            "train_loss": done.loss,
            "steps": done.steps,
            "step_seconds": done.seconds / max(done.steps, 1),
            "cut_short": int(done.seconds >= effort.seconds),
            "pieces": task.feed.pieces,
        }
        recalibrate(self._network, task.feed)
        self.check()

    def outcome(self, costs: Mapping[str, float]) -> Outcome:
        figures = {"loss": self._best.loss, "score_error": self._best.error}
        return Outcome(
            score=self._best.score,
            train_seconds=time.perf_counter() - self._started - self._validate_seconds,
            validate_seconds=self._validate_seconds,
            metrics={**costs, **self._metrics, **figures},
        )

    def _has_converged(self, patience: int, step: int) -> bool:
        if step % math.ceil(self._task.epoch_steps):
            return False
        self.check()
        return self._checks_without_gain >= patience
