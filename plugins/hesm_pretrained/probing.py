"""The cheap measurement: a linear head on frozen features, scored by cross-validation."""

import time

import numpy as np
import torch
from torch import Tensor

from hesm.core import Outcome
from hesm.probes import brier_loss, fit_ridge, probed_images
from hesm.training import Assignment, BatchLoader, Task, inference_batch_size, score_logits
from hesm_pretrained.architecture import POOLINGS, Subnetwork
from hesm_pretrained.backbone import Backbone
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import Pooling, frozen_layers
from hesm_pretrained.planning import MIN_PROBE_IMAGES
from hesm_pretrained.space import PretrainedSpace

REMEMBERED_IMAGES = 20_000  # over all bodies; the features of each take up to 40 kB

Features = dict[int, dict[str, Tensor]]  # by the number of blocks, and by the kind of pooling


def probe(task: Task, assignment: Assignment) -> Outcome:
    """Its head is never shipped, so it is cross-validated on training and validation images."""
    assert isinstance(task.space, PretrainedSpace)
    return probe_subnetwork(task.space, assignment.architecture, task.loader)


def probe_subnetwork(
    space: PretrainedSpace, subnetwork: Subnetwork, loader: BatchLoader
) -> Outcome:
    began, data = time.perf_counter(), loader.data
    images = probed_images(data, space.options.probe_images or MIN_PROBE_IMAGES)
    backbone = space.backbone(subnetwork.backbone, needs_weights=True)
    pooled = space.pooled_features.recall(
        subnetwork.body,
        lambda: pool_every_cut(backbone, subnetwork.body, loader, images),
        capacity=max(REMEMBERED_IMAGES // len(images), 1),
    )[subnetwork.blocks]
    kinds = Pooling(subnetwork.pooling, backbone.prefix_tokens).parts
    ridge = fit_ridge(torch.cat([pooled[each] for each in kinds], dim=1), data, images)
    scored = score_logits(ridge.held_out, data, images)
    metrics = {"loss": scored.loss, "score_error": scored.error}
    metrics["ranking_loss"] = brier_loss(ridge.held_out, data, images)
    return Outcome(scored.score, time.perf_counter() - began, metrics=metrics)


@torch.inference_mode()
def pool_every_cut(
    backbone: Backbone, body: Subnetwork, loader: BatchLoader, images: np.ndarray
) -> Features:
    device, pooling = loader.device, Pooling(POOLINGS[-1], backbone.prefix_tokens)
    whole = body._replace(blocks=len(backbone.blocks))
    layers = frozen_layers(backbone, whole, loader.data.shape, device)
    endings = {cut: frozen_copy(backbone.ending(cut), device) for cut in backbone.cuts}
    batches: dict[int, list[list[Tensor]]] = {cut: [] for cut in endings}
    for x, _ in loader.plain(images, inference_batch_size(loader)):
        x = x.to(device.dtype)
        for number, layer in enumerate(layers):
            x = layer(x)
            if number in endings:
                batches[number].append(pooling.pool(endings[number](x)))
    return {
        cut: dict(
            zip(pooling.parts, (torch.cat(x).cpu() for x in zip(*parts, strict=True)), strict=True)
        )
        for cut, parts in batches.items()
    }
