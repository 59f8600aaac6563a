"""Measures architectures by training them, with more steps at each stage."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from numpy.random import Generator

from hesm.core import (
    Architecture,
    Measurement,
    SearchSpace,
    Weights,
    WeightSharingModel,
    derive_seed,
)
from hesm.core.measuring import Measurer
from hesm.core.records import Level, Outcome, Trial
from hesm.images.keeping import Keeper
from hesm.images.limits import Limits
from hesm.images.plan import Plan
from hesm.images.timing import slowdown
from hesm.images.trainer import Brief, Portable, Trainer
from hesm.nn import Stack
from hesm.training import Effort, Task
from hesm.training.memory import within_memory

# Until the final: of the images trained on, and half of that where the score ranks nothing.
VALIDATED_SHARE, LEAST_VALIDATION_IMAGES = 0.5, 1000
FRESH_EPOCHS = 2  # within them, a low training loss is not yet from learning images by heart
FIRST_TRIAL_SHARE = 0.25  # of the search's time, at most
SPARE_DESCENTS = 32
TIMING_SHARE = 0.05  # of a finalist's time
FINALIST_OVERRUN = 2.0  # the clock cuts a finalist's equal steps short only past this
SCORING_COST = 0.3  # of an image, in trainings on one


class ImageMeasurer(Measurer):
    def __init__(
        self,
        task: Task,
        search_stack: Stack,
        plan: Plan,
        limits: Limits,
        supernet: WeightSharingModel | None,
        keeper: Keeper,
        device: str,
    ) -> None:
        self._task = task
        # Without finalists, a candidate's weights are shipped, so it must have the full size.
        self._search_stack = search_stack if plan.steps["finalist"] else task.stack
        self._plan = plan
        self._limits = limits
        self._supernet = supernet
        self._keeper = keeper
        self._trainer = Trainer(task, device, keeper.watch)
        self.preparation = Level("supernet", plan.shares["supernet"]) if supernet else None
        finalists = {"candidate": 0, "semifinalist": 0, "finalist": plan.finalists, "winner": 1}
        self.levels = [
            Level(name, plan.shares[name], count)
            for name, count in finalists.items()
            if plan.steps[name] or name == "candidate"
        ]

    def prepare(self, seed: int, allowance: float | None) -> None:
        self._seed = seed
        self._steps = dict(self._plan.steps)
        self._measured: list[Measurement] = []
        self._leaders: dict[int, Measurement] = {}  # by level
        if self._supernet:
            effort = Effort(self._steps["supernet"], math.inf if allowance is None else allowance)
            task = replace(self._task, stack=self._search_stack)
            within_memory(task, partial(self._pretrain, self._supernet, effort))

    def _pretrain(self, supernet: WeightSharingModel, effort: Effort, task: Task) -> None:
        supernet.pretrain(self._keeper.watch(task, None), effort, self._seed)

    def admits(self, architecture: Architecture) -> bool:
        return self._limits.admits(architecture)

    def confirms(self, architecture: Architecture) -> bool:
        return self._limits.is_fast_enough(architecture)

    def spares(self, space: SearchSpace[Any], rng: Generator) -> Iterator[Architecture]:
        return (self._limits.draw(rng) for _ in range(SPARE_DESCENTS))

    def worker(self) -> Trainer:
        return self._trainer

    def measure(self, trial: Trial, brief: Brief) -> Outcome:
        return self._trainer.measure(trial, brief)

    def brief(self, trial: Trial) -> Brief:
        level, is_last = self.levels[trial.level], trial.level == len(self.levels) - 1
        effort = self._effort(level.name, trial.allowance)
        by_loss = not is_last and self._ranks_by_loss(level, effort)
        trained_on = effort.steps * self._task.recipe.batch_size
        sample = max(trained_on * VALIDATED_SHARE / (2 if by_loss else 1), LEAST_VALIDATION_IMAGES)
        weights = self._starting_weights(trial)
        return Brief(
            self._task.stack if level.finalists else self._search_stack,
            effort,
            # All at one level see the same batches, so that luck has less say in their order.
            seed=derive_seed(self._seed, "level", trial.level),
            costs=self._limits.metrics(trial.architecture),
            weights=weights and Portable(weights),
            sample=math.inf if level.finalists or is_last else sample,
            patience=self._plan.given.patience if level.name == "candidate" else None,
            by_training_loss=by_loss,
            checkpoint=self._keeper.place(self._task, trial) if level.finalists else None,
            is_last=is_last,
            fills_time=level.name == "winner",
        )

    def absorb(self, measurement: Measurement, weights: Weights | None) -> None:
        name = self.levels[measurement.level].name
        if not self._measured and measurement.metrics["cut_short"]:
            share = measurement.metrics["steps"] / self._steps[name]
            self._steps |= {
                x: math.ceil(self._steps[x] * share) for x in ("candidate", "semifinalist")
            }
        self._measured.append(measurement)
        leader = self._leaders.setdefault(measurement.level, measurement)
        if measurement.merit > leader.merit:
            self._leaders[measurement.level] = leader = measurement
        supernet = self._supernet
        takes_back = supernet and supernet.takes_back and measurement.level == 0
        if weights and (takes_back or leader is measurement):
            self._keeper.save(measurement.trial, weights)
        if supernet and takes_back:
            weights = weights or self._keeper.load(measurement.trial)
            supernet.write_back(measurement.architecture, weights)

    def has_full_size(self, measurement: Measurement) -> bool:
        is_final = bool(self.levels[measurement.level].finalists)
        return is_final or self._search_stack == self._task.stack

    def _ranks_by_loss(self, level: Level, effort: Effort) -> bool:
        """The same for all at a level, even if the clock has lowered their steps since."""
        steps = effort.steps if level.finalists else self._plan.steps[level.name]
        given, is_fresh = self._plan.given, steps <= FRESH_EPOCHS * self._plan.epoch_steps
        return is_fresh and given.rank_by == "loss" and not given.patience

    def _starting_weights(self, trial: Trial) -> Weights | None:
        """Finalists start fresh: a supernet that takes weights back favours late trials."""
        level = self.levels[trial.level]
        if level.name == "winner":
            own = [each for each in self._measured if each.architecture == trial.architecture]
            latest = max(own, key=lambda each: each.merit)
            return self._keeper.load(latest.trial) if self.has_full_size(latest) else None
        if self._supernet and not level.finalists:
            return self._supernet.inherit(trial.architecture)
        return None

    def _effort(self, stage: str, allowance: float | None) -> Effort:
        """All at a stage get the same steps."""
        steps = self._steps[stage]
        if stage == "finalist":
            steps = self._keeper.journal.recall("finalist steps", lambda: self._fitting(allowance))
        if allowance is None or stage in ("semifinalist", "winner"):
            return Effort(steps)
        if stage == "finalist":
            return Effort(steps, FINALIST_OVERRUN * allowance)
        # The first candidate finds out whether the time allows that many.
        return Effort(steps, math.inf if self._measured else FIRST_TRIAL_SHARE * allowance)

    def _fitting(self, allowance: float | None) -> float:
        """The steps for each finalist: the plan's or, if it leaves them open, as many as fit."""
        if self._steps["finalist"] < math.inf or allowance is None:
            return self._steps["finalist"]
        leaders = sorted(self._measured, key=lambda each: each.merit)[-self._plan.finalists :]
        step_seconds = max(fmean(each.metrics["step_seconds"] for each in leaders), 1e-3)
        with suppress(Exception):  # what cannot train at full size will fail as a finalist
            best, seconds = leaders[-1].architecture, TIMING_SHARE * allowance
            step_seconds *= slowdown(
                self._task, self._search_stack, best, self._plan.workers, seconds
            )
        scoring = SCORING_COST * len(self._task.feed.data.validation) / self._task.recipe.batch_size
        return max(int(allowance / step_seconds - scoring), 1)
