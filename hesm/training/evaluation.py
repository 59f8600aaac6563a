"""Scoring a trained network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from hesm.data import ImageSet
from hesm.nn import Recipe
from hesm.training.loader import BatchLoader

# A CPU is fastest while a batch fits its caches, a GPU with few launches.
BATCH_PIXELS = {"cpu": 128 * 32 * 32, "cuda": 1024 * 32 * 32}
MAX_BATCH_PIXELS = 32 * 192 * 192  # larger images go in smaller batches, to save memory
RECALIBRATION_IMAGES = 512
TIE_BATCH_SIZE = 32
SAFE_LEAD = 4.0  # times the largest rounding error seen; two logits may each be off, and by more
BATCH_NORMS = nn.BatchNorm1d | nn.BatchNorm2d


@dataclass(frozen=True)
class Evaluation:
    score: float  # accuracy, or balanced accuracy if the data set is unbalanced
    error: float  # the score's standard error, from the number of images
    loss: float
    seconds: float
    guesses: list[int]


def evaluate(
    network: nn.Module,
    loader: BatchLoader,
    indices: np.ndarray,
    exact: bool = False,
    batch_statistics: bool = False,
) -> Evaluation:
    """Score the given images.

    `exact` gives the answers of the saved model, which computes in fp32. `batch_statistics` is for
    a supernet's path, which has no batch-norm statistics of its own.
    """
    started = loader.device.clock()
    logits = infer(network.train(batch_statistics), loader, indices)
    if exact:
        logits = settle_ties(logits, network, loader, indices)
    return score_logits(logits, loader.data, indices, loader.device.clock() - started)


@torch.inference_mode()
def infer(
    network: nn.Module, loader: BatchLoader, indices: np.ndarray, in_fp32: bool = False
) -> Tensor:
    """The logits of the given images, on the CPU."""
    batches = []
    for images, _ in loader.plain(indices, inference_batch_size(loader)):
        with loader.device.autocast(enabled=not in_fp32):
            batches.append(network(images).float())
    return torch.cat(batches).cpu()


def settle_ties(
    logits: Tensor, network: nn.Module, loader: BatchLoader, indices: np.ndarray
) -> Tensor:
    """Compute again in fp32 wherever 16-bit rounding may have decided the answer."""
    if loader.device.dtype == torch.float32:
        return logits
    first, second = logits.topk(2).values.T
    settled, leads, rounding = logits.clone(), first - second, 0.0
    for rows in leads.argsort(stable=True).split(TIE_BATCH_SIZE):
        if rounding and leads[rows[0]] > SAFE_LEAD * rounding:
            break
        settled[rows] = infer(network, loader, indices[rows.numpy()], in_fp32=True)
        rounding = max(rounding, (settled[rows] - logits[rows]).abs().max().item())
    return settled


def score_logits(
    logits: Tensor, data: ImageSet, indices: np.ndarray, seconds: float = 0.0
) -> Evaluation:
    truth, guesses = data.labels[indices], logits.argmax(dim=1).numpy()
    losses = cross_entropy(logits, torch.from_numpy(truth), reduction="none").numpy()
    weights = data.weights(indices)
    score, loss = (float(np.average(x, weights=weights)) for x in (guesses == truth, losses))
    if not np.isfinite(loss):
        raise FloatingPointError("the network's outputs are not finite; lower the learning rate")
    error = _standard_error(score, count=weights.sum() ** 2 / (weights**2).sum())
    return Evaluation(score, error, loss, seconds, guesses.tolist())


def _standard_error(accuracy: float, count: float) -> float:
    """Agresti and Coull's, which does not vanish when every answer is right."""
    share = (accuracy * count + 2) / (count + 4)
    return float(share * (1 - share) / (count + 4)) ** 0.5


@torch.inference_mode()
def recalibrate(network: nn.Module, loader: BatchLoader) -> None:
    """Replace the batch-norm statistics with this network's own, from fixed training images."""
    # A layer that stays in evaluation mode during training has frozen statistics, and keeps them.
    norms = [x for x in network.train().modules() if isinstance(x, BATCH_NORMS) and x.training]
    if not norms:
        return
    momenta = [norm.momentum for norm in norms]
    images = min(RECALIBRATION_IMAGES, len(loader.data.train))
    size = min(inference_batch_size(loader), images)
    batches = loader.training(Recipe(batch_size=size, shift=0.0), seed=0)
    network.eval()  # so that dropout does not widen the statistics
    for number in range(images // size):
        for norm in norms:
            norm.train().momentum = 1 / (number + 1)  # a plain mean, which forgets what was there
        with loader.device.autocast():
            network(next(batches)[0])
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum


def inference_batch_size(loader: BatchLoader) -> int:
    height, width, _ = loader.data.shape
    whole = int(np.clip(BATCH_PIXELS[loader.device.place.type] // (height * width), 32, 1024))
    return max(min(whole, MAX_BATCH_PIXELS // (height * width)) // loader.pieces, 2)
