"""Batches from a data set that lives on the device as one tensor."""

import copy
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hesm.core import derive_rng, derive_seed
from hesm.data import ImageSet, Shape
from hesm.nn import Recipe
from hesm.training.augmentation import crop_and_turn, cut_out, resize, shift_and_flip
from hesm.training.device import Device

DEVICE_MEMORY_SHARE = 0.25  # images that need less of a GPU's memory stay on it
MAX_MAPPED_BYTES = 2**29  # of the images' file, that count towards the memory of this process

Batch = tuple[Tensor, Tensor]  # images and labels


class BatchLoader:
    def __init__(
        self,
        data: ImageSet,
        device: Device,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
    ) -> None:
        """`mean` and `std` are on a scale of 0 to 1. By default they are the training images'."""
        self.data = data
        self.device = device
        self.pieces = 1  # a batch goes through a network in this many pieces, to save memory
        own = data.statistics() if mean is None or std is None else ([], [])
        self.mean, self.std = (  # on a scale of 0 to 255
            own[at]
            if given is None
            else (255 * np.broadcast_to(given, data.shape.colours)).tolist()
            for at, given in enumerate((mean, std))
        )
        place = device.place
        with warnings.catch_warnings(action="ignore"):  # torch warns of a read-only array
            self._images = torch.from_numpy(data.images)
        if place.type == "cuda":
            memory = torch.cuda.get_device_properties(place).total_memory
            if data.images.nbytes < DEVICE_MEMORY_SHARE * memory:
                self._images = self._images.to(place)
        self._labels = torch.tensor(data.labels, device=self._images.device)
        self._scale = 1 / torch.tensor(self.std, device=place)
        self._offset = -torch.tensor(self.mean, device=place) * self._scale
        self._mapped_bytes = 0
        self._cumulative_odds = None
        if data.is_unbalanced:
            labels = data.labels[data.train]
            chances = np.cumsum(1 / np.bincount(labels)[labels])
            self._cumulative_odds = chances / chances[-1]

    def in_pieces(self, pieces: int) -> Self:
        """The same loader, for a network that needs too much memory for whole batches."""
        other = copy.copy(self)
        other.pieces = pieces
        return other

    def at(self, shape: Shape) -> BatchLoader:
        """The same loader, with its images resized to this shape."""
        other = copy.copy(self)
        other.data = replace(self.data, resized=shape)
        return other

    def training(self, recipe: Recipe, seed: int, start: int = 0) -> Iterator[Batch]:
        """Endless augmented batches, all full: one epoch runs on into the next.

        A batch depends only on the seed and the step, so a training can resume at any step.
        """
        generator, order = self.device.generator(seed), self.order(recipe.batch_size, seed, start)
        mirroring = self._mirroring(seed)
        for step, indices in enumerate(order, start):
            images, labels = self._gather(indices)
            generator.manual_seed(derive_seed(seed, "batch", step))
            images = crop_and_turn(images, recipe, derive_rng(seed, "crop", step))
            images, mirrored = resize(images, self.data.shape), mirroring(indices, step, generator)
            images = self._normalise(shift_and_flip(images, recipe, generator, mirrored))
            if recipe.cutout:
                images = cut_out(images, recipe, generator)
            yield images.permute(0, 3, 1, 2), labels

    def _mirroring(self, seed: int) -> Callable[[Tensor, int, torch.Generator], Tensor]:
        """An image shows its other side in each epoch, as in Keller Jordan's airbench."""
        coins = derive_rng(seed, "mirror").integers(2, size=len(self._images), dtype=np.int8)
        first_sides, place = torch.from_numpy(coins).to(self._images.device), self.device.place

        def mirrored(indices: Tensor, step: int, generator: torch.Generator) -> Tensor:
            if self._cumulative_odds is not None:  # a rare image comes many times in one epoch
                return torch.rand(len(indices), generator=generator, device=place) < 0.5
            draws = step * len(indices) + torch.arange(len(indices), device=indices.device)
            return ((first_sides[indices] + draws // len(self.data.train)) % 2 == 1).to(place)

        return mirrored

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[Batch]:
        """The given images in order, without augmentation."""
        for batch in torch.tensor(indices, device=self._images.device).split(batch_size):
            images, labels = self._gather(batch)
            yield self._normalise(resize(images, self.data.shape)).permute(0, 3, 1, 2), labels

    def order(self, batch_size: int, seed: int, start: int = 0) -> Iterator[Tensor]:
        """The indices of each training batch, from the step `start` on."""
        first_epoch, used = divmod(start * batch_size, len(self.data.train))
        epochs = (self._epoch(seed, number) for number in itertools.count(first_epoch))
        queue = next(epochs)[used:]
        while True:
            while len(queue) < batch_size:
                queue = torch.cat([queue, next(epochs)])
            yield queue[:batch_size]
            queue = queue[batch_size:]

    def _epoch(self, seed: int, number: int) -> Tensor:
        """Every training image once or, if the classes are unbalanced, every class equally."""
        train, rng = self.data.train, derive_rng(seed, "epoch", number)
        if self._cumulative_odds is None:
            order = rng.permutation(train)
        else:
            order = train[self._cumulative_odds.searchsorted(rng.random(len(train)))]
        return torch.from_numpy(order).to(self._images.device, non_blocking=True)

    def _gather(self, indices: Tensor) -> Batch:
        images, labels = (
            each.index_select(0, indices).to(self.device.place, non_blocking=True)
            for each in (self._images, self._labels)
        )
        self._mapped_bytes += images.nbytes
        if MAX_MAPPED_BYTES < self._mapped_bytes < self.data.images.nbytes:
            self._mapped_bytes = 0
            self.data.release_pages()
        return images, labels

    def _normalise(self, images: Tensor) -> Tensor:
        # Row by row, since a pixel's three values do not fill a vector.
        offset, scale = (each.repeat(images.shape[2]) for each in (self._offset, self._scale))
        rows = images.flatten(2).float()
        return torch.addcmul(offset, rows, scale, out=rows).view(images.shape)
