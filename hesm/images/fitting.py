"""One architecture's training, from its first weights to the best that validation saw."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from hesm.core import Weights
from hesm.core.records import Outcome, Trial
from hesm.training import Assessment, Effort, Progress, Task, assess, recalibrate, train
from hesm.training.scoring import RECALIBRATION_IMAGES

TIMED_IMAGES = 256


class Fitting:
    _best: Assessment

    def __init__(
        self, task: Task, trial: Trial, weights: Weights | None, images: np.ndarray, exact: bool
    ) -> None:
        """`images` are those to validate on; `exact` is as `assess` has it."""
        self._started = time.perf_counter()
        self._task = task
        self._seed = trial.seed
        self._images = images
        self._exact = exact
        self._network = task.network(trial.architecture, task.parts(trial.seed))
        if weights:
            self._network.load_state_dict(weights)
        self._best_weights: Weights = {}
        self._validate_seconds = 0.0
        self._metrics: dict[str, float] = {}
        self.checks_without_gain = 0

    def check(self) -> None:
        """Validate, and keep these weights if they are the best yet."""
        latest = assess(self._network, self._task.feed, self._images, self._exact)
        self._validate_seconds += latest.seconds
        has_risen = not self._best_weights or latest.score > self._best.score
        self.checks_without_gain = 0 if has_risen else self.checks_without_gain + 1
        if has_risen or (latest.score == self._best.score and latest.loss < self._best.loss):
            self._best = latest
            self._best_weights = {name: x.clone() for name, x in self._network.state_dict().items()}

    def scoring_seconds(self, count: int) -> float:
        """About how long it will take to end the training and score `count` images."""
        sample = np.resize(self._images, TIMED_IMAGES)
        runs = [assess(self._network, self._task.feed, sample, self._exact) for _ in range(2)]
        return runs[-1].seconds * (count + RECALIBRATION_IMAGES) / TIMED_IMAGES

    def train(
        self,
        effort: Effort,
        on_progress: Callable[[Progress], None] | None = None,
        should_stop: Callable[[int], bool] | None = None,
    ) -> None:
        feed, recipe = self._task.feed, self._task.recipe
        done = train(self._network, feed, recipe, effort, self._seed, on_progress, should_stop)
        self._metrics = {
            "train_loss": done.loss,
            "steps": done.steps,
            "step_seconds": done.seconds / max(done.steps, 1),
            "cut_short": int(done.seconds >= effort.seconds),
        }
        recalibrate(self._network, feed)
        self.check()

    def outcome(self, costs: Mapping[str, float]) -> Outcome:
        return Outcome(
            score=self._best.score,
            train_seconds=time.perf_counter() - self._started - self._validate_seconds,
            validate_seconds=self._validate_seconds,
            metrics={**costs, **self._metrics, "loss": self._best.loss},
            weights=self._best_weights,
        )
