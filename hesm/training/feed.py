"""Batches from a data set that lives on the device as one tensor."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from hesm.config import Recipe
from hesm.data import ImageSet
from hesm.training.augmentation import cut_out, shift_and_flip
from hesm.training.device import Device

DEVICE_MEMORY_SHARE = 0.25


class Feed:
    def __init__(self, data: ImageSet, device: Device) -> None:
        self.data = data
        self.device = device
        self.mean, self.std = data.statistics()
        place = device.place
        with warnings.catch_warnings(action="ignore"):  # that the memory map is read-only
            self._images = torch.from_numpy(data.images)
        if place.type == "cuda":
            memory = torch.cuda.get_device_properties(place).total_memory
            if data.images.nbytes < DEVICE_MEMORY_SHARE * memory:
                self._images = self._images.to(place)
        self._labels = torch.tensor(data.labels, device=place)
        self._train = torch.tensor(data.train, device=place)
        self._scale = 1 / torch.tensor(self.std, device=place)
        self._offset = -torch.tensor(self.mean, device=place) * self._scale
        self._chances = None
        if data.is_unbalanced:
            labels = data.labels[data.train]
            chances = np.cumsum(1 / np.bincount(labels)[labels])
            self._chances = torch.tensor(chances / chances[-1], device=place)

    def training(
        self, recipe: Recipe, generator: torch.Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Endless augmented batches, all full: one epoch runs on into the next."""
        queue = self._train[:0]
        while True:
            while len(queue) < recipe.batch_size:
                queue = torch.cat([queue, self._epoch(generator)])
            indices, queue = queue[: recipe.batch_size], queue[recipe.batch_size :]
            images = self._normalise(shift_and_flip(self._gather(indices), recipe, generator))
            if recipe.cutout:
                images = cut_out(images, recipe, generator)
            yield images.permute(0, 3, 1, 2), self._labels[indices]

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[tuple[Tensor, Tensor]]:
        """The given images in order, without augmentation."""
        for batch in torch.tensor(indices, device=self.device.place).split(batch_size):
            yield self._normalise(self._gather(batch)).permute(0, 3, 1, 2), self._labels[batch]

    def _epoch(self, generator: torch.Generator) -> Tensor:
        """Every training image once or, if the classes are unbalanced, every class equally."""
        count, place = len(self._train), self.device.place
        if self._chances is None:
            return self._train[torch.randperm(count, generator=generator, device=place)]
        draws = torch.rand(count, generator=generator, device=place, dtype=torch.float64)
        return self._train[torch.searchsorted(self._chances, draws)]

    def _gather(self, indices: Tensor) -> Tensor:
        return self._images.index_select(0, indices.to(self._images.device)).to(self.device.place)

    def _normalise(self, images: Tensor) -> Tensor:
        return torch.addcmul(self._offset, images.float(), self._scale)
