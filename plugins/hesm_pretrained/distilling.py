"""A small network learns to predict a large one's features, as well as the labels.

The teacher sees each training image once, without augmentation.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from hesm.nn import Recipe
from hesm.nn.layers import Regularised
from hesm.probes import EPSILON, brier_loss, fit_ridge, interleave_classes
from hesm.training import Batch, BatchLoader, Task, infer
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import build_subnetwork
from hesm_pretrained.planning import fewest_probe_images
from hesm_pretrained.space import PretrainedSpace

USEFUL_LOSS = 0.75  # a teacher's probe may have at most this share of the student's loss
WEIGHT = 3.0  # of the distance to the teacher's features, beside the loss on the labels


class Extractor:
    """The pooled features of a subnetwork that has not been tuned."""

    def __init__(self, task: Task, subnetwork: Subnetwork) -> None:
        assert isinstance(task.space, PretrainedSpace)
        backbone, device = task.space.backbone(subnetwork.backbone, True), task.loader.device
        spec = task.space.network(subnetwork, task.context)
        network = build_subnetwork(backbone, subnetwork, spec.input, task.context.classes)
        self._network = frozen_copy(network[:-1], device)
        data = replace(task.loader.data, resized=spec.input)
        self._loader = BatchLoader(data, device, spec.mean, spec.std).in_pieces(task.loader.pieces)

    def features(self, images: np.ndarray) -> Tensor:
        return infer(self._network, self._loader, images)


def teachers_features(task: Task, teacher: Subnetwork, student: Subnetwork) -> Tensor | None:
    """Standardised, with a row for each image. None if the teacher has little to teach."""
    data, extractor = task.loader.data, Extractor(task, teacher)
    images = interleave_classes(data, data.train)
    first, rest = np.split(images, [fewest_probe_images(len(data.classes))])
    features = extractor.features(first)
    teachers_loss, students_loss = (
        brier_loss(fit_ridge(each, data, first).held_out, data, first)
        for each in (features, Extractor(task, student).features(first))
    )
    if teachers_loss >= USEFUL_LOSS * students_loss:
        return None
    if len(rest):
        features = torch.cat([features, extractor.features(rest)])
    variance, mean = torch.var_mean(features, dim=0)
    rows = features.new_zeros(len(data.labels), features.shape[1])
    rows[images] = (features - mean) / (variance + EPSILON).sqrt()
    return rows


class TeachingLoader(BatchLoader):
    """A training batch has one row for each image: the source's values, then the teacher's.

    As one tensor, it can be split to save memory, or replayed on a GPU, as any other batch is.
    """

    def __init__(self, source: BatchLoader, features: Tensor) -> None:
        self.data, self.device, self.pieces = source.data, source.device, source.pieces
        self._source, self._features = source, features.to(source.device.place)

    def training(self, recipe: Recipe, seed: int, start: int = 0) -> Iterator[Batch]:
        order = self._source.order(recipe.batch_size, seed, start)
        batches = self._source.training(recipe, seed, start)
        for indices, (inputs, labels) in zip(order, batches, strict=True):
            targets = self._features[indices].to(inputs.dtype)
            yield torch.cat([inputs.flatten(1), targets], dim=1), labels


class Student(Regularised):
    """Takes the rows of a `TeachingLoader`. Its second head, for the features, is not shipped."""

    def __init__(self, network: nn.Sequential, width: int, input_shape: torch.Size) -> None:
        super().__init__()
        self.body, self.head = network[:-1], network[-1]
        own_width = self.head.get_parameter("linear.weight").shape[1]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            self.mimic = nn.Sequential(
                nn.BatchNorm1d(own_width, affine=False), nn.Linear(own_width, width)
            )
        self._input_shape = input_shape

    def logits_and_penalty(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        values, targets = inputs.tensor_split([self._input_shape.numel()], dim=1)
        values = values.unflatten(1, self._input_shape)
        if values.ndim == 4:
            values = values.contiguous(memory_format=torch.channels_last)
        features = self.body(values)
        likeness = cosine_similarity(self.mimic(features.float()).float(), targets.float())
        return self.head(features), WEIGHT * (1 - likeness.mean())
