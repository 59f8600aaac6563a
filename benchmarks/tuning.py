"""Fine-tuning a cut MobileNetV3 with hesm, beside the plain timm loop of `recipes.py`.

Both tune the same blocks on the same random images, with crops and mirroring, and take turns.
"""

import sys
from dataclasses import replace

import click
import numpy as np
import recipes
import torch
from common import spread, verdict
from torch import nn

from hesm.data import find, load
from hesm.nn import Context, NetworkOptions, Recipe
from hesm.training import BatchLoader, Device, Effort, train
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.fusing import frozen_copy
from hesm_pretrained.network import count_frozen
from hesm_pretrained.prefix import PrefixLoader
from hesm_pretrained.space import PretrainedSpace

BACKBONE, CLASSES, TARGET = "mobilenetv3_large_100.ra_in1k", 5, 2


def our_speed(data, blocks, seconds):
    space, device = PretrainedSpace(sizes=data.shape.height), Device.choose("cpu")
    part, backbone = Subnetwork(BACKBONE, data.shape.height, blocks), space.backbone(BACKBONE, True)
    context = Context(CLASSES, data.shape, Recipe(flip=True, crop=0.75), NetworkOptions())
    spec = space.network(part, context.with_size(data.shape.height))
    network, frozen = spec.build(), count_frozen(backbone, part)
    images = BatchLoader(replace(data, resized=spec.input), device, spec.mean, spec.std)
    loader = PrefixLoader(images, frozen_copy(network[:frozen], device))
    done = train(network.train()[frozen:], loader, spec.recipe, Effort(seconds=seconds), seed=0)
    return done.steps * spec.recipe.batch_size / done.seconds


def plain_speed(data, blocks, seconds):
    frozen, tuned = recipes.cut_mobilenet(blocks)
    tuned.append(nn.Linear(tuned[-3].num_features, CLASSES))
    images, labels = torch.tensor(data.images).permute(0, 3, 1, 2), torch.tensor(data.labels)
    return recipes.fine_tune(frozen, tuned, images, labels, seconds) / seconds


@click.command(help=__doc__)
@click.option("--rounds", default=3)
@click.option("--seconds", default=6)
def main(rounds, seconds):
    rng, results = np.random.default_rng(0), []
    for blocks, side in recipes.CUTS.values():
        images = rng.integers(256, size=(300, side, side, 3), dtype=np.uint8)
        data = load(find((images, np.arange(300) % CLASSES)))
        pairs = [
            [x(data, blocks, seconds) for x in (our_speed, plain_speed)] for _ in range(rounds)
        ]
        ours, plain = np.transpose(pairs)
        print(
            f"{blocks} blocks, {side} px: hesm {spread(ours, 0)}, timm {spread(plain, 0)} images/s"
        )
        results.append(verdict(f"{spread(ours / plain)} times", (ours / plain).mean() >= TARGET))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
