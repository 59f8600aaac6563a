"""Measures architectures by training them as the schedule says, and passes their weights on."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from numpy.random import Generator

from hesm.core import (
    Architecture,
    Costs,
    Measurement,
    SearchSpace,
    Weights,
    WeightSharingModel,
    derive_rng,
    derive_seed,
)
from hesm.core.measurer import Measurer
from hesm.core.records import Level, Outcome, Trial
from hesm.data import ImageSet, Shape
from hesm.measurers.images.checkpoints import CheckpointStore
from hesm.measurers.images.job import DelegatedJob, PackedWeights, TrainingJob
from hesm.measurers.images.limits import Limits
from hesm.measurers.images.schedule import Schedule
from hesm.measurers.images.trainer import Trainer
from hesm.nn import Context, Stage, TrainableSpace
from hesm.training import MAX_LOSS_RANKED_EPOCHS, MIN_WINNER_STEPS, Effort, FitPlan, Task
from hesm.training.device import torch_threads
from hesm.training.evaluation import RECALIBRATION_IMAGES
from hesm.training.memory import within_memory

MIN_VALIDATION_IMAGES = 1000  # a short training is scored on these, or on half as many as it saw
FALLBACK_CANDIDATES = 32
FINALIST_OVERRUN = 1.25  # times its allowance; only then is a finalist's training cut short
SCORING_COST = 0.3  # scoring an image takes this share of the time of training on it


@dataclass(frozen=True)
class Setup:
    """What all the trainings of a run have in common."""

    space: TrainableSpace[Any]
    context: Context
    data: ImageSet
    data_at: Callable[[Shape], ImageSet]  # the same images at another size
    device: str


class ImageMeasurer(Measurer):
    def __init__(
        self,
        setup: Setup,
        schedule: Schedule,
        limits: Limits,
        supernet: WeightSharingModel | None,
        store: CheckpointStore,
    ) -> None:
        self._setup = setup
        self._schedule = schedule
        self._limits = limits
        self._store = store
        self._threads = torch.get_num_threads()  # for the trainings in this process
        self.trainer = Trainer(setup.space, setup.device, store)
        self._stages = [each for each in schedule.stages if not each.pretrain]
        self.levels = [Level(x.name, x.share, x.entrants or 0) for x in self._stages]
        self._pretraining = next((each for each in schedule.stages if each.pretrain), None)
        self._supernet = supernet if self._pretraining else None
        if self._pretraining:
            self.preparation = Level(self._pretraining.name, self._pretraining.share)
        self._writes_back = bool(self._supernet and self._supernet.takes_back)
        # Writing back favours late trials, so those that go on must then start afresh.
        self._warm_start = schedule.plan.warm_start and not self._writes_back

    def prepare(self, seed: int, allowance: float | None) -> None:
        self._seed = seed
        self._epochs = [each.epochs for each in self._stages]
        self._measured: list[Measurement] = []
        self._stored: list[list[Measurement]] = [[] for _ in self._stages]  # with their weights
        if self._supernet and self._pretraining:
            self._pretrain(self._supernet, self._pretraining, allowance)

    def _pretrain(self, supernet: WeightSharingModel, stage: Stage, seconds: float | None) -> None:
        space, context = self._setup.space, self._context(stage)
        spec = space.network(space.sample(derive_rng(0, "supernet")), context)
        steps = self._steps(stage.epochs, spec.recipe.batch_size)
        effort = Effort(steps, math.inf if seconds is None else seconds)

        def pretrain(task: Task) -> None:
            task = self._store.observe(task, self._store.path("supernet"), None)
            supernet.pretrain(space.supernet_task(task), effort, self._seed)

        task = self.trainer.task(context, spec, self._setup.data_at(spec.input))
        with torch_threads(self._threads):
            within_memory(task, pretrain)

    def estimate_costs(self, architecture: Architecture) -> Costs:
        return self._limits.costs.estimate(architecture)

    def may_fit_limits(self, architecture: Architecture) -> bool:
        return self._limits.may_fit(architecture)

    def fits_limits(self, architecture: Architecture) -> bool:
        return self._limits.fits(architecture)

    def fallback_candidates(
        self, space: SearchSpace[Any], rng: Generator
    ) -> Iterator[Architecture]:
        return (
            self._limits.make_cheaper(space.sample(rng), rng) for _ in range(FALLBACK_CANDIDATES)
        )

    def shortlist(
        self, level: int, leaders: list[Architecture], seconds: float | None
    ) -> list[Architecture]:
        stage, journal = self._stages[level], self._store.journal
        if self._is_winner(level) or not leaders:
            return leaders
        # In an extended run, new finalists train for as long as the earlier ones did.
        earlier = max((self._epochs_of(x) for x in self._measured if x.level == level), default=0)
        if seconds is None or stage.epochs:
            self._epochs[level] = earlier if earlier and seconds is None else stage.epochs
            return leaders

        def decide() -> tuple[int, float]:
            count, epochs = self._fit_final(level, leaders, seconds, earlier)
            if not count:
                journal.write("note", text=f"The time is too short for the stage {stage.name!r}.")
            return count, epochs

        key = f"{stage.name}s after {len(self._measured)} trials"
        count, self._epochs[level] = journal.recall(key, decide)
        return leaders[:count]

    def _fit_final(
        self, level: int, leaders: list[Architecture], seconds: float, earlier: float
    ) -> tuple[int, float]:
        """How many finalists the time allows, and their epochs: no fewer than the last stage's."""
        speed, data = self._schedule.speed, self._setup.data
        assert speed
        scoring = SCORING_COST * (len(data.validation) + RECALIBRATION_IMAGES) / len(data.train)
        least = earlier or self._epochs[level - 1] or 0.0
        is_last = level == len(self._stages) - 1
        # A final of one decides nothing, unless it meets the finalists of an extended run.
        fewest = 1 if earlier or is_last or self._stages[level].entrants == 1 else 2
        for count in range(len(leaders), fewest - 1, -1):
            latest = [self._latest(each) for each in leaders[:count]]
            epoch_seconds = max(
                len(data.train) * x.metrics["step_seconds"] / x.metrics["batch_size"]
                * (1 if self.has_full_size(x) else speed.slowdown)
                for x in latest
            )  # fmt: skip
            rounds = math.ceil(count / self._schedule.workers)
            epochs = seconds / rounds / max(epoch_seconds, 1e-3) - scoring
            if epochs >= least:
                return count, earlier or epochs
        return int(is_last and not earlier), least

    def job(self, trial: Trial) -> TrainingJob | DelegatedJob:
        stage, plan = self._stages[trial.level], self._schedule.plan
        context, is_last = self._context(stage), trial.level == len(self._stages) - 1
        spec = self._setup.space.network(trial.architecture, context)
        effort = self._effort(trial, spec.recipe.batch_size)
        by_loss = not is_last and self._ranks_by_loss(trial.level)
        sample = effort.steps * spec.recipe.batch_size / (4 if by_loss else 2)
        weights = self._starting_weights(trial)
        is_long = stage.entrants or is_last
        fitting = FitPlan(
            effort,
            seed=self._seed_of(trial),
            weights=weights and PackedWeights(weights),
            validation_images=math.inf if is_long else max(sample, MIN_VALIDATION_IMAGES),
            patience=None if trial.level else plan.patience,
            is_last=is_last,
            fills_time=self._is_winner(trial.level),
        )
        data, costs = (
            self._setup.data_at(spec.input),
            self._limits.costs.measure(trial.architecture),
        )
        return TrainingJob(context, data, fitting, costs, by_loss, self._checkpoint(trial))

    def _seed_of(self, trial: Trial) -> int:
        """All at one level see the same batches, so that luck has less say in their order."""
        return derive_seed(self._seed, "level", trial.level)

    def _checkpoint(self, trial: Trial) -> tuple[Path, float] | None:
        path = self._store.training_path(trial.level, self._setup.space.format(trial.architecture))
        return (path, self._store.interval) if self._stages[trial.level].entrants else None

    def measure(self, trial: Trial, job: TrainingJob | DelegatedJob) -> Outcome:
        with torch_threads(self._threads):
            return self.trainer.measure(trial, job)

    def record(self, measurement: Measurement, weights: Weights | None) -> None:
        self._measured.append(measurement)
        if self._supernet and self._writes_back and measurement.level == 0:
            if weights:  # all are kept, since a resumed run writes each of them back again
                self._store.save(measurement.trial, weights)
            self._supernet.write_back(
                measurement.architecture, weights or self._store.load(measurement.trial)
            )
        else:
            self._store_if_leading(measurement, weights)

    def _store_if_leading(self, measurement: Measurement, weights: Weights | None) -> None:
        """Keep the weights of those that a later stage may ask for."""
        level, stored = measurement.level, self._stored[measurement.level]
        promotable = sum(each.level == level for each in self._measured) // 2
        places = max((x.entrants or promotable for x in self._stages[level + 1 :]), default=1)
        # Deleting lags by one trial, so that a kill before this one is journalled loses nothing.
        while len(stored) > places:
            self._store.delete(stored.pop().trial)
        stored.append(measurement)
        stored.sort(key=lambda each: each.merit, reverse=True)
        if weights and stored.index(measurement) < places:
            self._store.save(measurement.trial, weights)

    def has_full_size(self, measurement: Measurement) -> bool:
        return self._context(self._stages[measurement.level]) == self._setup.context

    def _starting_weights(self, trial: Trial) -> Weights | None:
        stage = self._stages[trial.level]
        if self._measured and trial.level and (self._warm_start or self._is_winner(trial.level)):
            latest = self._latest(trial.architecture)
            is_same_size = self._context(self._stages[latest.level]) == self._context(stage)
            if is_same_size and (self._is_winner(trial.level) or self._store.has(latest.trial)):
                return self._store.load(latest.trial)
        if self._supernet and not stage.entrants:
            return self._supernet.inherit(trial.architecture)
        return None

    def _effort(self, trial: Trial, batch_size: int) -> Effort:
        stage, steps = self._stages[trial.level], self._steps(self._epochs[trial.level], batch_size)
        if self._is_winner(trial.level):
            return Effort(steps, min_steps=int(min(steps, MIN_WINNER_STEPS)))
        if stage.entrants and trial.allowance is not None:
            return Effort(steps, FINALIST_OVERRUN * trial.allowance, min_steps=1)
        return Effort(steps, self._schedule.timeouts.get(stage.name, math.inf))

    def _ranks_by_loss(self, level: int) -> bool:
        plan, context = self._schedule.plan, self._context(self._stages[level])
        chain = range(level + 1) if self._warm_start else [level]
        epochs = sum(
            self._epochs[x] or 0 for x in chain if self._context(self._stages[x]) == context
        )
        return epochs <= MAX_LOSS_RANKED_EPOCHS and plan.rank_by == "loss" and not plan.patience

    def _is_winner(self, level: int) -> bool:
        return self._stages[level].name == self._schedule.winner

    def _latest(self, architecture: Architecture) -> Measurement:
        own = (each for each in self._measured if each.architecture == architecture)
        return max(own, key=lambda each: each.merit)

    def _context(self, stage: Stage) -> Context:
        setup = self._setup
        return setup.space.proxy(setup.context) if stage.proxy else setup.context

    def _steps(self, epochs: float | None, batch_size: int) -> float:
        if epochs is None:
            return math.inf
        return max(round(epochs * len(self._setup.data.train) / batch_size), int(epochs > 0))

    def _epochs_of(self, measurement: Measurement) -> float:
        images = measurement.metrics["steps"] * measurement.metrics["batch_size"]
        return images / len(self._setup.data.train)
