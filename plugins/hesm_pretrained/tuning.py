"""The long measurement: a head on many images, fine-tuning, and a new head. The best is kept."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hesm.core import Outcome, Weights
from hesm.data import ImageSet
from hesm.probes import brier_loss, brier_loss_and_error, fit_ridge, interleave_classes
from hesm.training import (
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
from hesm_pretrained.distilling import Student, TeachingLoader, teachers_features
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import Head, build_subnetwork, count_frozen
from hesm_pretrained.planning import MAX_VALIDATION_IMAGES
from hesm_pretrained.prefix import CachingLoader, Key, PrefixLoader, ReplayingLoader
from hesm_pretrained.space import PretrainedSpace
from hesm_pretrained.timetable import Timetable

MIN_HEAD_SHARE = 0.25  # of the time left goes to the head, even if the test would take it all
HEAD_IMAGES, HEAD_IMAGES_PER_CLASS = 3000, 20  # with more, tuning is the better use of the time
EXTRA_IMAGES_SHARE = 0.6  # of the time, at most, goes to caching more, for a transformer to tune on
TRANSFORMER_CACHE_BYTES, CACHE_BYTES = 1.2e9, 0.4e9
MIRROR_SHARE = 0.2  # of the time, at most, goes to caching mirror images
MAX_TEACHING_SHARE = 0.6  # of the time left; a slower teacher is not consulted
CLEAR_HARM = 1.5  # standard errors
# A convolutional network is tuned on crops that are shrunk a little: it takes more steps, and
# then does better on the full size (Touvron et al., "Fixing the train-test resolution", 2019).
TRAINING_SCALE, MIN_TRAINING_SIZE = 0.86, 64


class Contender(NamedTuple):
    loss: float
    logits: Tensor
    weights: Weights
    is_tuned: bool
    is_distilled: bool


def choose(contenders: list[Contender], data: ImageSet, images: np.ndarray) -> Contender:
    """Tuning usually helps, so a lead of one lucky image must not undo it."""
    best = min(contenders, key=lambda each: each.loss)
    tuned = min((x for x in contenders if x.is_tuned), key=lambda each: each.loss, default=best)
    harm, error = brier_loss_and_error(tuned.logits, data, images, rival=best.logits)
    return tuned if harm <= CLEAR_HARM * error else best


class Tuning:
    def __init__(self, task: Task, assignment: Assignment) -> None:
        self._began = time.perf_counter()
        space, subnetwork, data = task.space, assignment.architecture, task.loader.data
        assert isinstance(space, PretrainedSpace)
        self._task, self._assignment, self._space, self._data = task, assignment, space, data
        self._backbone = space.backbone(subnetwork.backbone, needs_weights=True)
        self._network = build_subnetwork(self._backbone, subnetwork, data.shape, len(data.classes))
        self._network.to(task.loader.device.place)
        frozen = count_frozen(self._backbone, subnetwork, space.options.frozen)
        self._suffix = self._network[frozen:]
        self._time = Timetable(task, assignment, self._network, frozen, self._began)

        self._validation = interleave_classes(data, data.validation)[:MAX_VALIDATION_IMAGES]
        self._head_images = interleave_classes(data, data.train)
        self._loader = self._choose_loader(frozen)
        self._is_cached = isinstance(self._loader, CachingLoader)
        self._trains_on_cache = isinstance(self._loader, ReplayingLoader)
        if not self._trains_on_cache:
            self._head_images = self._head_images[: self._most_head_images]
        self._is_resumed = bool(task.checkpoint and task.checkpoint.position)
        self._contenders: list[Contender] = []
        self._validate_seconds = 0.0

    @property
    def _most_head_images(self) -> int:
        return max(HEAD_IMAGES, HEAD_IMAGES_PER_CLASS * len(self._data.classes))

    def _choose_loader(self, frozen: int) -> PrefixLoader:
        """A transformer's prefix costs several times as much as tuning the rest of it, so it is
        run only once. Other networks gain more from augmentation, and cache only plain images."""
        source, is_transformer = self._task.loader, self._backbone.is_transformer
        prefix = frozen_copy(self._network[:frozen], source.device)
        loader = PrefixLoader(source, prefix)
        output, _ = next(loader.plain(self._validation[:1], 1))
        images = len(self._head_images)
        images = images if is_transformer else min(images, self._most_head_images)
        room = TRANSFORMER_CACHE_BYTES if is_transformer else CACHE_BYTES
        self._cache_copies = room / (output.nbytes * (images + len(self._validation)))
        if self._cache_copies < 1 or source.device.place.type != "cpu":
            return loader
        key = self._assignment.architecture.body, frozen
        memo = self._space.prefix_outputs[is_transformer]
        outputs: dict[Key, Tensor] = memo.recall(key, dict, capacity=1)
        return (ReplayingLoader if is_transformer else CachingLoader)(source, prefix, outputs)

    def run(self) -> Outcome:
        inherited, earlier = self._assignment.weights, self._assignment.earlier
        # The order matters: tuning goes on from the last of these.
        if inherited and not earlier.get("tuned"):
            self._network.load_state_dict(inherited)
            self._validate(is_tuned=False)
        held_out = self._fit_first_head()
        probed = self._validate(is_tuned=False)
        if inherited and earlier.get("tuned"):
            self._network.load_state_dict(inherited)
            self._validate(is_tuned=True, is_distilled=bool(earlier.get("distilled")))
        self._add_mirror_images()
        done = self._fine_tune(self._consult_teacher())

        best = choose(self._contenders, self._data, self._validation)
        logits = best.logits
        if self._assignment.is_last:
            self._network.load_state_dict(best.weights)
            logits = settle_ties(logits, self._network.eval(), self._task.loader, self._validation)
        scored = score_logits(logits, self._data, self._validation)
        metrics = {"loss": scored.loss, "score_error": scored.error}
        metrics |= self._ranking(best, probed, held_out)
        metrics |= {"steps": done.steps, "train_loss": done.loss}
        metrics |= {"tuned": int(best.is_tuned), "distilled": int(best.is_distilled)}
        metrics |= {"first_loss": self._contenders[0].loss, "last_loss": self._contenders[-1].loss}
        seconds = time.perf_counter() - self._began - self._validate_seconds
        return Outcome(scored.score, seconds, self._validate_seconds, metrics, weights=best.weights)

    def _ranking(self, best: Contender, probed: Contender, held_out: Tensor) -> dict[str, float]:
        """Validation images are too few to order networks, so they measure only what tuning added.

        That scales the untuned network's loss, which is cross-validated on training images too.
        """
        images = np.concatenate([self._head_images, self._validation])
        loss, error = brier_loss_and_error(torch.cat([held_out, probed.logits]), self._data, images)
        one_mistake = 1 / len(self._validation)
        factor = (best.loss + one_mistake) / (probed.loss + one_mistake)
        return {"ranking_loss": factor * loss, "ranking_error": factor * error}

    def _fit_first_head(self) -> Tensor:
        """On as many training images as there is time for. Returns their held-out logits."""
        least, size = 2 * len(self._data.classes), 4 * inference_batch_size(self._loader)
        left = self._time.left
        caching = len(self._validation) * self._time.prefix_share * self._is_cached
        spare = left - self._time.closing(self._is_cached) - caching
        # A resumed training has lost its cache, and needs it whole.
        is_unhurried = left == math.inf or (self._is_resumed and self._assignment.by_clock)
        features: list[Tensor] = []
        for start in range(0, len(self._head_images), size):
            share = 1 if start < self._most_head_images else EXTRA_IMAGES_SHARE
            allowed = max(share * spare, MIN_HEAD_SHARE * left)
            if start >= least and not is_unhurried and self._time.left < left - allowed:
                self._head_images = self._head_images[:start]
                break
            features.append(self._features(self._head_images[start : start + size]))
            self._time.spend(len(features[-1]))
        return self._fit_head(torch.cat(features))

    def _fit_head(self, features: Tensor) -> Tensor:
        ridge = fit_ridge(features, self._data, self._head_images)
        head = self._suffix[-1]
        assert isinstance(head, Head)
        head.set_to(ridge)
        return ridge.held_out

    def _features(self, images: np.ndarray) -> Tensor:
        return infer(self._suffix[:-1].eval(), self._loader, images)

    @property
    def _spare_passes(self) -> float:
        return self._time.left - self._time.closing(self._is_cached, len(self._head_images))

    def _add_mirror_images(self) -> None:
        """To the cache, if that takes little of the time and memory."""
        loader, train = self._loader, self._data.train
        passes = len(train) * self._time.prefix_share
        is_cheap = passes < MIRROR_SHARE * self._spare_passes and self._cache_copies >= 2
        if isinstance(loader, ReplayingLoader) and self._task.recipe.flip and is_cheap:
            loader.add_mirrored(train, inference_batch_size(loader))
            self._time.spend(passes)

    def _consult_teacher(self) -> Tensor | None:
        """Only the last stage learns from a teacher, so the one before it is the rival to beat."""
        task, assignment, teacher = self._task, self._assignment, self._space.teacher
        if not (teacher and assignment.is_last and assignment.steps):
            return None
        passes = len(self._data.train) * self._time.passes_of(teacher)
        has_time = passes < MAX_TEACHING_SHARE * self._spare_passes or assignment.steps < math.inf
        if not task.recall(lambda: has_time):  # a resumed training must have the same layers
            return None
        features = teachers_features(task, teacher, assignment.architecture)
        self._time.spend(0 if features is None else passes)
        return features

    def _effort(self) -> Effort | None:
        return self._time.effort(self._spare_passes, self._trains_on_cache, self._is_resumed)

    def _fine_tune(self, taught: Tensor | None) -> Training:
        if not (effort := self._effort()) and self._assignment.by_clock:
            self._time.time_again(self._network)
            effort = self._effort()
        if not effort:
            return Training(0, 0.0, 0.0)
        task = replace(self._task, loader=self._training_loader())
        network: nn.Module = self._suffix
        if taught is not None:
            inputs, _ = next(task.loader.training(task.recipe, seed=0))
            network = Student(self._suffix, taught.shape[1], inputs.shape[1:]).to(inputs.device)
            task = replace(task, loader=TeachingLoader(task.loader, taught))
        try:
            done = task.train(network, effort, self._assignment.seed)
        except FloatingPointError:  # it diverged, so the weights from before it are the better
            return Training(0, 0.0, 0.0)
        if not self._trains_on_cache:  # the statistics are still those of augmented images
            recalibrate(self._suffix, self._loader)
        self._validate(is_tuned=True, is_distilled=taught is not None)
        # A short training leaves the head noisy, and the features better than it shows.
        features = self._features(self._head_images)
        if features.isfinite().all():
            self._fit_head(features)
            self._validate(is_tuned=True, is_distilled=taught is not None)
        return done

    def _training_loader(self) -> PrefixLoader:
        size, backbone = self._assignment.architecture.size, self._backbone
        smaller = round(size * TRAINING_SCALE * (1 + self._task.recipe.crop) / 2)
        if backbone.is_transformer or size <= MIN_TRAINING_SIZE:
            return self._loader
        return self._loader.at(backbone.input(max(smaller, MIN_TRAINING_SIZE), self._data.shape))

    def _validate(self, is_tuned: bool, is_distilled: bool = False) -> Contender:
        began = time.perf_counter()
        logits = infer(self._suffix.eval(), self._loader, self._validation)
        weights = {name: x.to("cpu", copy=True) for name, x in self._network.state_dict().items()}
        loss = brier_loss(logits, self._data, self._validation)
        self._contenders.append(Contender(loss, logits, weights, is_tuned, is_distilled))
        self._validate_seconds += time.perf_counter() - began
        return self._contenders[-1]
