"""Batches that have already been through a network's frozen first layers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from hesm.nn import Recipe
from hesm.training import Batch, BatchLoader


class PrefixLoader(BatchLoader):
    def __init__(self, source: BatchLoader, prefix: nn.Module) -> None:
        self.data, self.device, self.pieces = source.data, source.device, source.pieces
        self._source, self._prefix = source, prefix

    def training(self, recipe: Recipe, seed: int, start: int = 0) -> Iterator[Batch]:
        return map(self._through_prefix, self._source.training(recipe, seed, start))

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[Batch]:
        return map(self._through_prefix, self._source.plain(indices, batch_size))

    @torch.no_grad()
    def _through_prefix(self, batch: Batch) -> Batch:
        images, labels = batch
        pieces = images.to(self.device.dtype).tensor_split(self.pieces)
        return torch.cat([self._prefix(each) for each in pieces]), labels


class CachingLoader(PrefixLoader):
    """Each image goes through the prefix once, so there is no augmentation.

    It trains only on the training images that `plain` has been asked for.
    """

    def __init__(self, source: BatchLoader, prefix: nn.Module, outputs: dict[int, Tensor]) -> None:
        super().__init__(source, prefix)
        self._outputs, self._seen = outputs, np.zeros(len(source.data.labels), bool)

    def training(self, recipe: Recipe, seed: int, start: int = 0) -> Iterator[Batch]:
        data = replace(self.data, train=self.data.train[self._seen[self.data.train]])
        order = BatchLoader(data, self.device).order(recipe.batch_size, seed, start)
        return (self._cached(each.numpy()) for each in order)

    def plain(self, indices: np.ndarray, batch_size: int) -> Iterator[Batch]:
        self._seen[indices] = True
        for batch in np.split(indices, range(batch_size, len(indices), batch_size)):
            if not all(each in self._outputs for each in batch.tolist()):
                outputs, _ = next(super().plain(batch, batch_size))
                self._outputs.update(zip(batch.tolist(), outputs, strict=True))
            yield self._cached(batch)

    def _cached(self, indices: np.ndarray) -> Batch:
        outputs = torch.stack([self._outputs[each] for each in indices.tolist()])
        return outputs, torch.from_numpy(self.data.labels[indices])
