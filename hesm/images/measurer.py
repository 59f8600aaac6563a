"""Measures architectures by training them: candidates, then finalists, then the winner."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from numpy.random import Generator

from hesm.core import (
    Architecture,
    Measurement,
    SearchSpace,
    Weights,
    WeightSharingModel,
    derive_rng,
)
from hesm.core.measuring import Measurer
from hesm.core.records import Level, Outcome, Trial
from hesm.images.fitting import Fitting
from hesm.images.limits import Limits
from hesm.images.plan import Plan
from hesm.training import Effort, Progress, Task

LEAST_VALIDATION_IMAGES = 1000
FEWEST_TRIALS = 4
SPARE_DESCENTS = 32
FINALIST_OVERRUN = 1.5  # the clock cuts a finalist's equal steps short only past this

OnCurve = Callable[[int | None, Progress], None]  # the trial's number, or None for the supernet


class ImageMeasurer(Measurer):
    def __init__(
        self,
        task: Task,
        plan: Plan,
        limits: Limits,
        supernet: WeightSharingModel | None,
        on_curve: OnCurve,
    ) -> None:
        self._task = task
        self._plan = plan
        self._limits = limits
        self._supernet = supernet
        self._on_curve = on_curve
        self._steps = dict(plan.steps)
        self._measured: list[Measurement] = []
        self._leader: Measurement | None = None
        self.leading_weights: Weights = {}
        self.preparation = Level("supernet", plan.shares["supernet"]) if supernet else None
        finalists = {"candidate": 0, "finalist": plan.finalists, "winner": 1}
        self.levels = [
            Level(name, plan.shares[name], count)
            for name, count in finalists.items()
            if plan.steps[name] or not count
        ]

    def prepare(self, seed: int, allowance: float | None) -> None:
        assert self._supernet
        effort = Effort(self._steps["supernet"], math.inf if allowance is None else allowance)
        task = replace(self._task, on_progress=partial(self._on_curve, None))
        self._supernet.pretrain(task, effort, seed)

    def admits(self, architecture: Architecture) -> bool:
        return self._limits.admits(architecture)

    def confirms(self, architecture: Architecture) -> bool:
        return self._limits.is_fast_enough(architecture)

    def spares(self, space: SearchSpace[Any], rng: Generator) -> Iterator[Architecture]:
        return (self._limits.draw(rng) for _ in range(SPARE_DESCENTS))

    def starting_weights(self, trial: Trial) -> Weights | None:
        """Finalists start fresh: the supernet favours those that were measured late."""
        match self.levels[trial.level].name:
            case "candidate" if self._supernet:
                return self._supernet.inherit(trial.architecture)
            case "winner":
                return self.leading_weights
        return None

    def measure(self, trial: Trial, weights: Weights | None) -> Outcome:
        end = time.monotonic() + (math.inf if trial.allowance is None else trial.allowance)
        phase, data = self.levels[trial.level].name, self._task.feed.data
        is_last = trial.level == len(self.levels) - 1
        validation = data.validation if is_last or trial.level else self._quick_sample()
        fitting = Fitting(self._task, trial, weights, validation, exact=is_last)
        if phase == "candidate":
            fitting.train(
                self._candidate_effort(trial), None, partial(self._has_converged, fitting)
            )
        else:
            if phase == "winner":
                fitting.check()  # more training must not leave the user with a worse model
            effort = self._final_effort(phase, fitting, end)
            fitting.train(effort, partial(self._on_curve, trial.number))
        return fitting.outcome(self._limits.metrics(trial.architecture))

    def absorb(self, measurement: Measurement, weights: Weights | None) -> None:
        assert weights
        self._measured.append(measurement)
        if self._leader is None or measurement.merit > self._leader.merit:
            self._leader, self.leading_weights = measurement, weights
        if measurement.trial == 0 and measurement.metrics["cut_short"]:
            self._steps["candidate"] = measurement.metrics["steps"]
        if self._supernet and measurement.level == 0:
            self._supernet.write_back(measurement.architecture, weights)

    def _quick_sample(self) -> np.ndarray:
        """The same validation images for every candidate, and no more than it trains on."""
        data = self._task.feed.data
        count = max(
            self._plan.steps["candidate"] * self._task.recipe.batch_size, LEAST_VALIDATION_IMAGES
        )
        if count >= len(data.validation):
            return data.validation
        return np.sort(derive_rng(0, "sample").choice(data.validation, int(count), replace=False))

    def _has_converged(self, fitting: Fitting, step: int) -> bool:
        if self._plan.patience is None or step % math.ceil(self._plan.epoch_steps):
            return False
        fitting.check()
        return fitting.checks_without_gain >= self._plan.patience

    def _candidate_effort(self, trial: Trial) -> Effort:
        """All get the same steps. The first finds out whether the time allows that many."""
        if trial.number == 0 and trial.allowance is not None:
            return Effort(self._steps["candidate"], trial.allowance / FEWEST_TRIALS)
        return Effort(self._steps["candidate"])

    def _final_effort(self, phase: str, fitting: Fitting, end: float) -> Effort:
        if end == math.inf:
            return Effort(self._steps[phase])
        data = self._task.feed.data
        scored = len(data.validation) + (len(data.test) if phase == "winner" else 0)
        closing = fitting.scoring_seconds(scored)
        seconds = end - time.monotonic() - closing
        if phase == "winner":
            return Effort(self._steps[phase], seconds)
        if self._steps[phase] == math.inf:
            leaders = sorted(self._measured, key=lambda each: each.merit)[-self._plan.finalists :]
            step_seconds = fmean(each.metrics["step_seconds"] for each in leaders)
            self._steps[phase] = max(int(seconds / max(step_seconds, 1e-3)), 1)
        return Effort(self._steps[phase], FINALIST_OVERRUN * seconds)
