"""Judging a trained network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from hesm.config import Recipe
from hesm.nn import Network
from hesm.training.feed import Feed

# A CPU is fastest while a batch fits its caches, a GPU with few launches.
BATCH_PIXELS = {"cpu": 128 * 32 * 32, "cuda": 1024 * 32 * 32}
RECALIBRATION_IMAGES = 512


@dataclass(frozen=True)
class Assessment:
    score: float  # accuracy, or balanced accuracy if the data set is unbalanced
    loss: float
    seconds: float


@torch.inference_mode()
def assess(
    network: Network,
    feed: Feed,
    indices: np.ndarray,
    exact: bool = False,
    batch_statistics: bool = False,
) -> Assessment:
    """Score the given images.

    `exact` computes in fp32, as the saved model does. `batch_statistics` is for a supernet's
    path, which has no batch-norm statistics of its own.
    """
    started = feed.device.clock()
    network.train(batch_statistics)
    hits, losses = [], []
    for images, labels in feed.plain(indices, _batch_size(feed)):
        with feed.device.autocast(enabled=not exact):
            logits = network(images).float()
        hits.append(logits.argmax(dim=1) == labels)
        losses.append(cross_entropy(logits, labels, reduction="none"))
    labels_seen = feed.data.labels[indices]
    weights = 1 / np.bincount(labels_seen)[labels_seen] if feed.data.is_unbalanced else None
    score, loss = (
        float(np.average(torch.cat(each).cpu().numpy(), weights=weights)) for each in (hits, losses)
    )
    if not np.isfinite(loss):
        raise FloatingPointError("the network's outputs are not finite; lower the learning rate")
    return Assessment(score, loss, feed.device.clock() - started)


@torch.inference_mode()
def recalibrate(network: Network, feed: Feed) -> None:
    """Replace the batch-norm statistics with this network's own, from fixed training images."""
    norms = [each for each in network.modules() if isinstance(each, nn.BatchNorm2d)]
    momenta = [norm.momentum for norm in norms]
    size = min(_batch_size(feed), RECALIBRATION_IMAGES)
    batches = feed.training(Recipe(batch_size=size, shift=0.0), seed=0)
    network.train()
    for number in range(RECALIBRATION_IMAGES // size):
        for norm in norms:
            norm.momentum = 1 / (number + 1)  # a plain mean, which forgets what was there
        with feed.device.autocast():
            network(next(batches)[0])
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum


def _batch_size(feed: Feed) -> int:
    height, width, _ = feed.data.shape
    return int(np.clip(BATCH_PIXELS[feed.device.place.type] // (height * width), 32, 1024))
