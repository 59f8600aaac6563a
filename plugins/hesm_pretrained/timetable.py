"""Divides the seconds of one tuning among its parts. Work is counted in passes of one image."""

import math
import time

import numpy as np
from torch import nn

from hesm.training import RECALIBRATION_IMAGES, Assignment, Effort, Task, infer
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.costs import nominal_seconds
from hesm_pretrained.planning import MAX_VALIDATION_IMAGES, tie_cost
from hesm_pretrained.space import PretrainedSpace

MIN_STEPS = 20  # a shorter tuning does not beat the head that it starts from
ENOUGH_EPOCHS, ENOUGH_STEPS = 30, 300  # without --time, a tuning ends once it has had both
BACKWARD_COST = 4  # tuning a layer takes so many times as long as running it frozen
TIMED_IMAGES = 16
# What follows the last tuning.
DECODING_SECONDS_PER_PIXEL = 2e-8
EXPORT_SECONDS, EXPORT_SECONDS_PER_PARAMETER = 1.5, 2e-7


class Timetable:
    """Under `--time` it goes by the clock. Otherwise it adds up nominal times, which repeat."""

    def __init__(
        self, task: Task, assignment: Assignment, network: nn.Module, frozen: int, began: float
    ) -> None:
        """The `network`'s first layers are `frozen`. `began` is on `time.perf_counter`."""
        self._task, self._assignment, self._began = task, assignment, began
        self._params = sum(each.numel() for each in network.parameters())
        layers = self._nominal_seconds(assignment.architecture)
        self.prefix_share, self._nominal_pass = sum(layers[:frozen]) / sum(layers), sum(layers)
        self._pass = self._time_one_pass(network) if assignment.by_clock else self._nominal_pass
        self._spent = 0.0

    def passes_of(self, other: Subnetwork) -> float:
        """What one image costs in another network."""
        return sum(self._nominal_seconds(other)) / self._nominal_pass

    def time_again(self, network: nn.Module) -> None:
        """The machine may have stalled during the first timing."""
        self._pass = min(self._pass, self._time_one_pass(network))

    def spend(self, passes: float) -> None:
        self._spent += passes

    @property
    def left(self) -> float:
        if self._assignment.by_clock:
            return (self._assignment.seconds - (time.perf_counter() - self._began)) / self._pass
        return self._assignment.seconds / self._pass - self._spent

    def closing(self, is_cached: bool, head_images: int = 0) -> float:
        """For the new head and validation and, after the last stage, the test and the export."""
        data, native = self._task.loader.data, self._task.context.native
        validation = min(len(data.validation), MAX_VALIDATION_IMAGES)
        passes = (head_images + 2 * validation) * (1 - self.prefix_share * is_cached)
        if not (self._assignment.is_last and self._assignment.by_clock):
            return passes
        passes += len(data.test) + tie_cost(self._task.loader.device) * (
            len(data.test) + validation
        )
        decoding = len(data.test) * native.height * native.width * DECODING_SECONDS_PER_PIXEL
        export = EXPORT_SECONDS + self._params * EXPORT_SECONDS_PER_PARAMETER
        return passes + (decoding + export) / self._pass

    def effort(self, passes: float, trains_on_cache: bool, is_resumed: bool) -> Effort | None:
        """For a training that has the time of so many `passes`. None if it is not worth doing."""
        steps = self._assignment.steps
        cost = BACKWARD_COST * (1 - self.prefix_share)
        if not trains_on_cache:
            passes, cost = passes - RECALIBRATION_IMAGES, cost + self.prefix_share
        affordable = passes / (self._task.recipe.batch_size * cost)
        if steps == 0 or (steps == math.inf and affordable < MIN_STEPS and not is_resumed):
            return None
        if self._assignment.by_clock:
            return Effort(steps, passes * self._pass)
        enough = max(ENOUGH_EPOCHS * self._task.epoch_steps, ENOUGH_STEPS)
        return Effort(round(min(affordable, enough)) if steps == math.inf else steps)

    def _nominal_seconds(self, subnetwork: Subnetwork) -> list[float]:
        space, place = self._task.space, self._task.loader.device.place
        assert isinstance(space, PretrainedSpace)
        shape = space.network(subnetwork, self._task.context).input
        return nominal_seconds(space.backbone(subnetwork.backbone), subnetwork, shape, place.type)

    def _time_one_pass(self, network: nn.Module) -> float:
        loader, times = self._task.loader, []
        for _ in range(2):  # the first prepares the kernels
            began = time.perf_counter()
            infer(network, loader, np.resize(loader.data.validation, TIMED_IMAGES))
            times.append(time.perf_counter() - began)
        return min(times) / TIMED_IMAGES
