"""Batches that have already been through a network's frozen first layers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from hesm.core import derive_rng
from hesm.data import Shape
from hesm.nn import Recipe
from hesm.training import Batch, BatchLoader, inference_batch_size

Key = tuple[int, bool]  # an image's index, and whether it is mirrored


class PrefixLoader(BatchLoader):
    def __init__(self, source: BatchLoader, prefix: nn.Module) -> None:
        self.data, self.device, self.pieces = source.data, source.device, source.pieces
        self._source, self._prefix = source, prefix

    def training(self, recipe: Recipe, seed: int, start: int = 0) -> Iterator[Batch]:
        return map(self._through_prefix, self._source.training(recipe, seed, start))

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[Batch]:
        return map(self._through_prefix, self._source.plain(indices, batch_size))

    def order(self, batch_size: int, seed: int, start: int = 0) -> Iterator[Tensor]:
        return self._source.order(batch_size, seed, start)

    def at(self, shape: Shape) -> PrefixLoader:
        """For images of another shape, and without any cache."""
        return PrefixLoader(self._source.at(shape), self._prefix)

    @torch.no_grad()
    def _through_prefix(self, batch: Batch) -> Batch:
        images, labels = batch
        pieces = images.to(self.device.dtype).split(inference_batch_size(self))
        return torch.cat([self._prefix(each) for each in pieces]), labels


class CachingLoader(PrefixLoader):
    """Each plain image goes through the prefix only once."""

    def __init__(self, source: BatchLoader, prefix: nn.Module, outputs: dict[Key, Tensor]) -> None:
        super().__init__(source, prefix)
        self._outputs = outputs

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[Batch]:
        for batch in _batches(indices, batch_size):
            self._store(batch, is_mirrored=False)
            yield self._cached(batch, np.zeros(len(batch), bool))

    def _store(self, batch: np.ndarray, is_mirrored: bool) -> None:
        keys = [(index, is_mirrored) for index in batch.tolist()]
        if not all(key in self._outputs for key in keys):
            images, labels = next(self._source.plain(batch, len(batch)))
            outputs, _ = self._through_prefix((images.flip(3) if is_mirrored else images, labels))
            self._outputs.update(zip(keys, outputs, strict=True))

    def _cached(self, indices: np.ndarray, mirrored: np.ndarray) -> Batch:
        keys = zip(indices.tolist(), mirrored.tolist(), strict=True)
        outputs = torch.stack([self._outputs[key] for key in keys])
        if outputs.ndim == 4:
            outputs = outputs.contiguous(memory_format=torch.channels_last)
        return outputs, torch.from_numpy(self.data.labels[indices])


class ReplayingLoader(CachingLoader):
    """Trains on the cache too: on the images that `plain` was asked for, and any mirrored ones."""

    def __init__(self, source: BatchLoader, prefix: nn.Module, outputs: dict[Key, Tensor]) -> None:
        super().__init__(source, prefix, outputs)
        self._seen, self._mirrored = np.zeros((2, len(source.data.labels)), bool)

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[Batch]:
        self._seen[indices] = True
        return super().plain(indices, batch_size)

    def training(self, recipe: Recipe, seed: int, start: int = 0) -> Iterator[Batch]:
        order = self.order(recipe.batch_size, seed, start)
        for step, indices in enumerate((each.numpy() for each in order), start):
            coins = derive_rng(seed, "mirror", step).random(len(indices)) < 0.5
            yield self._cached(indices, coins & self._mirrored[indices])

    def order(self, batch_size: int, seed: int, start: int = 0) -> Iterator[Tensor]:
        data = replace(self.data, train=self.data.train[self._seen[self.data.train]])
        return BatchLoader(data, self.device).order(batch_size, seed, start)

    def add_mirrored(self, indices: np.ndarray, batch_size: int) -> None:
        self._mirrored[indices] = True
        for batch in _batches(indices, batch_size):
            self._store(batch, is_mirrored=True)


def _batches(indices: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(indices, range(size, len(indices), size))
