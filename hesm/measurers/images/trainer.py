"""Carries out training jobs. It knows nothing of the search, so it can run in any process."""

import math
import sys
import time
from dataclasses import replace
from typing import Any

from hesm.core.records import Outcome, Trial
from hesm.data import ImageSet
from hesm.measurers.images.checkpoints import CheckpointStore
from hesm.measurers.images.job import DelegatedJob, PackedWeights, TrainingJob
from hesm.nn import Context, NetworkSpec, TrainableSpace
from hesm.training import BatchLoader, Device, Task, fit
from hesm.training.checkpoint import Checkpoint
from hesm.training.memory import within_memory


class Trainer:
    def __init__(
        self, space: TrainableSpace[Any], device: str, store: CheckpointStore | None = None
    ) -> None:
        """Only the main process has the `store`, since only it may write to the journal."""
        self._space = space
        self._device = device
        self._store = store
        self._loaders: dict[str, BatchLoader] = {}

    def task(self, context: Context, spec: NetworkSpec, data: ImageSet) -> Task:
        """The latest loader is kept, since making one may copy the images to a GPU."""
        key = repr((data.shape, spec.mean, spec.std, spec.recipe.precision))
        if key not in self._loaders:
            self._loaders.clear()
            device = Device.choose(self._device, spec.recipe.precision)
            self._loaders[key] = BatchLoader(data, device, spec.mean, spec.std)
        return Task(self._space, context, self._loaders[key], spec.recipe)

    def measure(self, trial: Trial, job: TrainingJob | DelegatedJob) -> Outcome:
        deadline = time.monotonic() + (math.inf if trial.allowance is None else trial.allowance)
        spec = self._space.network(trial.architecture, job.context)

        def measure(task: Task) -> Outcome:
            if job.checkpoint and self._store:
                task = self._store.observe(task, job.checkpoint[0], trial)
            elif job.checkpoint and job.checkpoint[0].parent.is_dir():  # not on another machine
                task = replace(task, checkpoint=Checkpoint(*job.checkpoint))
            if isinstance(job, TrainingJob):
                outcome = fit(task, spec, job.plan, deadline)
                metrics = dict(outcome.metrics)
                metrics |= {"ranking_loss": metrics["train_loss"]} if job.rank_by_loss else {}
            else:
                outcome = job.measure(task, job.assignment)
                metrics = {"steps": 0, "batch_size": task.recipe.batch_size, **outcome.metrics}
                metrics["allowed_seconds"] = min(job.assignment.seconds, sys.float_info.max)
            weights = outcome.weights and PackedWeights(outcome.weights)
            return replace(outcome, metrics=metrics, costs=job.costs, weights=weights)

        return within_memory(self.task(job.context, spec, job.data), measure)
