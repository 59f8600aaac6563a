"""The long measurement: a head on all the images, then fine-tuning. The better of them is kept."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hesm.core import Outcome, Weights
from hesm.training import (
    RECALIBRATION_IMAGES,
    Assignment,
    Effort,
    Task,
    Training,
    infer,
    inference_batch_size,
    recalibrate,
    score_logits,
    settle_ties,
)
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.costs import nominal_seconds
from hesm_pretrained.distilling import Student, TeachingLoader, teachers_features
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import build_subnetwork, count_frozen
from hesm_pretrained.planning import MAX_VALIDATION_IMAGES, tie_cost
from hesm_pretrained.prefix import CachingLoader, Key, PrefixLoader
from hesm_pretrained.probing import interleave_classes
from hesm_pretrained.ridge import brier_loss, fit_ridge
from hesm_pretrained.space import PretrainedSpace

HEAD_SHARE = 0.6  # of the time for training, at most, goes to computing the head's features
MIN_HEAD_SHARE = 0.25  # of all the time left, in case scoring and exporting would take the rest
HEAD_IMAGES = 2000  # are enough for a head that tuning will go on from
CACHE_BYTES = 1.2e9
MIRROR_SHARE = 0.2  # of the time, at most, goes to caching mirror images
TEACHER_SHARE = 0.6  # of the time left; a slower teacher is not consulted
MIN_STEPS = 20  # a shorter tuning does not beat the head that it starts from
ENOUGH_EPOCHS, ENOUGH_STEPS = 30, 300  # without --time, a tuning ends once it has had both
BACKWARD_COST = 4  # tuning a layer takes so many times as long as running it frozen
TIMED_IMAGES = 16
# What follows the last tuning.
DECODING_SECONDS_PER_PIXEL = 2e-8
EXPORT_SECONDS, EXPORT_SECONDS_PER_PARAMETER = 1.5, 2e-7


class Contender(NamedTuple):
    loss: float
    logits: Tensor
    weights: Weights
    is_tuned: bool
    is_distilled: bool


class Tuning:
    def __init__(self, task: Task, assignment: Assignment) -> None:
        self._began = time.perf_counter()
        self._task, self._assignment = task, assignment
        space, subnetwork, loader = task.space, assignment.architecture, task.loader
        assert isinstance(space, PretrainedSpace)
        self._space, self._data, device = space, loader.data, loader.device
        backbone, shape = space.backbone(subnetwork.backbone, needs_weights=True), self._data.shape
        self._network = build_subnetwork(backbone, subnetwork, shape, task.context.classes)
        self._network.to(device.place)

        frozen = count_frozen(backbone, subnetwork)
        prefix, self._suffix = frozen_copy(self._network[:frozen], device), self._network[frozen:]
        self._validation = interleave_classes(self._data, self._data.validation)[
            :MAX_VALIDATION_IMAGES
        ]
        seconds = self._nominal_seconds(subnetwork)
        self._pass_seconds, self._prefix_share = sum(seconds), sum(seconds[:frozen]) / sum(seconds)
        if assignment.by_clock:
            self._pass_seconds = self._time_one_image()

        # A transformer's prefix costs several times as much as tuning the rest of it.
        self._loader = PrefixLoader(loader, prefix)
        output, _ = next(self._loader.plain(self._validation[:1], 1))
        self._prefix_shape = output.shape[1:]
        self._cache_bytes = output.nbytes * (len(self._data.train) + len(self._validation))
        self._is_cached = backbone.is_transformer and device.place.type == "cpu"
        self._is_cached &= self._cache_bytes <= CACHE_BYTES
        if self._is_cached:
            outputs: dict[Key, Tensor] = space.prefix_outputs.recall(
                (subnetwork.body, frozen), dict, capacity=1
            )
            self._loader = CachingLoader(loader, prefix, outputs)
        self._is_resumed = bool(task.checkpoint and task.checkpoint.position)
        self._contenders: list[Contender] = []
        self._nominally_spent = self._validate_seconds = 0.0

    def run(self) -> Outcome:
        inherited, was_tuned = self._assignment.weights, self._assignment.earlier.get("tuned")
        # The order matters: tuning goes on from the last of these.
        if inherited and not was_tuned:
            self._network.load_state_dict(inherited)
            self._validate(is_tuned=False)
        if self._is_cached or not (inherited and was_tuned):
            self._fit_head()
            self._validate(is_tuned=False)
        if inherited and was_tuned:
            self._network.load_state_dict(inherited)
            self._validate(is_tuned=True)
        self._add_mirror_images()
        done = self._fine_tune(self._consult_teacher())

        best = min(self._contenders, key=lambda each: each.loss)
        logits = best.logits
        if self._assignment.is_last:
            self._network.load_state_dict(best.weights)
            logits = settle_ties(logits, self._network.eval(), self._task.loader, self._validation)
        scored = score_logits(logits, self._data, self._validation)
        metrics = {"ranking_loss": best.loss, "loss": scored.loss, "score_error": scored.error}
        metrics |= {"steps": done.steps, "train_loss": done.loss, "tuned": int(best.is_tuned)}
        metrics |= {"distilled": int(best.is_distilled)}
        metrics |= {"first_loss": self._contenders[0].loss, "last_loss": self._contenders[-1].loss}
        seconds = time.perf_counter() - self._began - self._validate_seconds
        return Outcome(scored.score, seconds, self._validate_seconds, metrics, weights=best.weights)

    def _fit_head(self) -> None:
        """On as many training images as there is time for."""
        loader, images = self._loader, interleave_classes(self._data, self._data.train)
        least, size = 2 * len(self._data.classes), 4 * inference_batch_size(loader)
        if not self._is_cached:
            images = images[: max(HEAD_IMAGES, 10 * least)]
        left = self._seconds_left()
        allowed = max(HEAD_SHARE * (left - self._seconds_after_tuning()), MIN_HEAD_SHARE * left)
        reserved = left - allowed if left < math.inf else 0.0
        if (
            self._is_resumed and self._assignment.by_clock
        ):  # its cache was lost, and is needed whole
            reserved = -math.inf
        features: list[Tensor] = []
        for start in range(0, len(images), size):
            if start >= least and self._seconds_left() < reserved:
                break
            features.append(infer(self._suffix[:-1].eval(), loader, images[start : start + size]))
            self._nominally_spent += len(features[-1]) * self._pass_seconds
        known = torch.cat(features)
        fit_ridge(known, self._data, images[: len(known)]).copy_to(self._suffix[-1])

    def _add_mirror_images(self) -> None:
        """To the cache, if that takes little of the time and memory."""
        loader, train = self._loader, self._data.train
        seconds = len(train) * self._prefix_share * self._pass_seconds
        is_cheap = seconds < MIRROR_SHARE * (self._seconds_left() - self._seconds_after_tuning())
        has_room = 2 * self._cache_bytes <= CACHE_BYTES
        if isinstance(loader, CachingLoader) and self._task.recipe.flip and is_cheap and has_room:
            loader.add_mirrored(train, inference_batch_size(loader))
            self._nominally_spent += seconds

    def _consult_teacher(self) -> Tensor | None:
        """Only the last stage learns from a teacher, so the one before it is the rival to beat."""
        task, assignment, teacher = self._task, self._assignment, self._space.teacher
        if not (teacher and assignment.is_last and assignment.steps):
            return None
        own, teachers = (sum(self._nominal_seconds(x)) for x in (assignment.architecture, teacher))
        seconds = len(self._data.train) * self._pass_seconds * teachers / own
        has_time = seconds < TEACHER_SHARE * self._seconds_left() or assignment.steps < math.inf
        if not task.recall(lambda: has_time):  # a resumed training must have the same layers
            return None
        self._nominally_spent += seconds
        return teachers_features(task, teacher, assignment.architecture)

    def _fine_tune(self, taught: Tensor | None) -> Training:
        task, steps = replace(self._task, loader=self._loader), self._assignment.steps
        network: nn.Module = self._suffix
        if taught is not None:
            task = replace(task, loader=TeachingLoader(self._loader, taught))
            network = Student(self._suffix, taught.shape[1], self._prefix_shape)
            network.to(self._loader.device.place)
        seconds = self._seconds_left() - self._seconds_after_tuning()
        passes = BACKWARD_COST * (1 - self._prefix_share)
        passes += 0 if self._is_cached else self._prefix_share
        affordable = seconds / (task.recipe.batch_size * passes * self._pass_seconds)
        if steps == 0 or (steps == math.inf and affordable < MIN_STEPS and not self._is_resumed):
            return Training(0, 0.0, 0.0)
        if self._assignment.by_clock:
            effort = Effort(steps, seconds)
        else:
            enough = max(ENOUGH_EPOCHS * task.epoch_steps, ENOUGH_STEPS)
            effort = Effort(round(min(affordable, enough)) if steps == math.inf else steps)
        try:
            done = task.train(network, effort, self._assignment.seed)
        except FloatingPointError:  # it diverged, so the weights from before it are the better
            return Training(0, 0.0, 0.0)
        if not self._is_cached:  # the statistics are still those of augmented images
            recalibrate(self._suffix, self._loader)
        self._validate(is_tuned=True, is_distilled=taught is not None)
        return done

    def _validate(self, is_tuned: bool, is_distilled: bool = False) -> None:
        began = time.perf_counter()
        logits = infer(self._suffix.eval(), self._loader, self._validation)
        weights = {name: x.to("cpu", copy=True) for name, x in self._network.state_dict().items()}
        loss = brier_loss(logits, self._data, self._validation)
        self._contenders.append(Contender(loss, logits, weights, is_tuned, is_distilled))
        self._validate_seconds += time.perf_counter() - began

    def _seconds_left(self) -> float:
        if self._assignment.by_clock:
            return self._assignment.seconds - (time.perf_counter() - self._began)
        return self._assignment.seconds - self._nominally_spent

    def _seconds_after_tuning(self) -> float:
        """For validation and, after the last stage, for the test split and the export."""
        data, native = self._data, self._task.context.native
        passes: float = len(self._validation) + RECALIBRATION_IMAGES
        if self._is_cached:
            passes = len(self._validation) * (1 - self._prefix_share)
        if not (self._assignment.is_last and self._assignment.by_clock):
            return passes * self._pass_seconds
        ties = tie_cost(self._loader.device) * (len(data.test) + len(self._validation))
        passes += len(data.test) + ties
        decoding = len(data.test) * native.height * native.width * DECODING_SECONDS_PER_PIXEL
        params = sum(each.numel() for each in self._network.parameters())
        export = EXPORT_SECONDS + params * EXPORT_SECONDS_PER_PARAMETER
        return passes * self._pass_seconds + decoding + export

    def _nominal_seconds(self, subnetwork: Subnetwork) -> list[float]:
        shape = self._space.network(subnetwork, self._task.context).input
        backbone, device = self._space.backbone(subnetwork.backbone), self._task.loader.device
        return nominal_seconds(backbone, subnetwork, shape, device.place.type)

    def _time_one_image(self) -> float:
        loader, passes = self._task.loader, []
        for _ in range(2):  # the first prepares the kernels
            began = time.perf_counter()
            infer(self._network, loader, np.resize(self._validation, TIMED_IMAGES))
            passes.append(time.perf_counter() - began)
        return min(passes) / TIMED_IMAGES
