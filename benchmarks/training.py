"""hesm's training and validation beside NNI 3.0's network of the same genotype in a plain loop.

hesm pays for building the network, inheriting, capturing, batching, augmenting and Muon. The peer
is timed on its steps alone, after a warm-up. With `--peer plain`, which needs no NNI, the peer is
our own network without any fast path.
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean, harmonic_mean
from typing import NamedTuple

import click
import numpy as np
import torch
from common import DARTS_V2, cell_task, verdict
from peers import PeerLoop, nni_network, plain_network

from hesm.cells import Stack
from hesm.data import find, load
from hesm.nn import Recipe
from hesm.training import BatchLoader, Device, Effort, evaluate, train
from hesm_darts.space import DartsSpace
from hesm_supernet.supernet import SinglePath

SPACE = DartsSpace()
SEED = 50_001  # of the random genotypes; tuning used others


class Load(NamedTuple):
    stack: Stack
    batch_size: int
    steps: int
    peer_steps: int
    images: int  # to validate on
    target: float | None  # for training


SEARCH, FINAL = Stack(8, 16, 10), Stack(20, 36, 10)
LOADS = {
    "cpu": {"search": Load(SEARCH, 64, 20, 4, 512, 3), "final": Load(FINAL, 32, 5, 1, 128, 3)},
    "cuda": {
        "search": Load(SEARCH, 64, 300, 20, 4096, 5),
        "final": Load(FINAL, 96, 150, 10, 1920, 2),
    },
}


def per_second(device, count, work, *arguments):
    started = device.clock()
    work(*arguments)
    return count / (device.clock() - started)


def peer_speeds(network, device, load, tuned):
    loop = PeerLoop(network, device, load.batch_size, tuned)
    loop.train(1)
    training = per_second(device, load.peer_steps * load.batch_size, loop.train, load.peer_steps)
    loop.validate(load.batch_size)
    return training, per_second(device, load.images, loop.validate, load.images)


def hesm_speeds(task, genotype, load, supernet):
    device, built = task.loader.device, []

    def fit():
        built.append(task.network(genotype, task.parts(0)))
        if supernet:
            built[0].load_state_dict(supernet.inherit(genotype))
        train(built[0], task.loader, task.recipe, Effort(load.steps), seed=0)

    training = per_second(device, load.steps * load.batch_size, fit)
    images = np.arange(load.images)
    return training, per_second(device, load.images, evaluate, built[0], task.loader, images)


def measure(name, load, loader, genotypes, build_peer):
    """Images a second for each genotype, by workload and then by entrant."""
    size = {"cells": load.stack.cells, "channels": load.stack.channels, "stem_stride": 1}
    task = cell_task(SPACE, loader, Recipe(batch_size=load.batch_size), **size)
    device = loader.device
    supernet = SinglePath() if name == "search" else None
    if supernet:
        steps = 3 * load.steps if device.place.type == "cpu" else load.steps
        pretraining = per_second(
            device, steps * load.batch_size, supernet.pretrain, task, Effort(steps), 0
        )
    rows = {"peer": [], "tuned peer": [], "hesm": []}
    for genotype in genotypes:
        network = build_peer(SPACE, genotype, load.stack)
        rows["peer"].append(peer_speeds(network, device, load, tuned=False))
        rows["tuned peer"].append(peer_speeds(network, device, load, tuned=True))
        del network
        rows["hesm"].append(hesm_speeds(task, genotype, load, supernet))
    speeds = {
        f"{workload}, {name} size": {who: [x[at] for x in each] for who, each in rows.items()}
        for at, workload in enumerate(("training", "validation"))
    }
    if supernet:  # beside a peer that would switch between the random genotypes at no cost
        fixed = speeds["training, search size"]
        speeds["supernet"] = {who: [harmonic_mean(each[1:])] for who, each in fixed.items()}
        speeds["supernet"]["hesm"] = [pretraining]
    return speeds


def ratios(speeds, peer="peer"):
    return np.divide(speeds["hesm"], speeds[peer])


def checks(speeds, sizes, kind):
    for size in sizes:
        found, target = ratios(speeds[f"training, {size} size"]), LOADS[kind][size].target
        yield verdict(f"training at {size} size is {target}×", geometric_mean(found) >= target)
        if kind == "cpu":
            yield verdict(f"no genotype is under 2.5× at {size} size", found.min() >= 2.5)
            found = ratios(speeds[f"validation, {size} size"])
            yield verdict(f"validation at {size} size is 3×", geometric_mean(found) >= 3)


@click.command(help=__doc__)
@click.option("--device", default="auto")
@click.option("--precision", default="auto")
@click.option("--peer", type=click.Choice(["nni", "plain"]), default="nni")
@click.option("--size", "sizes", multiple=True, default=["search", "final"])
@click.option("--random", "count", default=10, help="Random genotypes beside DARTS_V2.")
@click.option("--output", type=Path, help="A JSON file for all the figures.")
def main(device, precision, peer, sizes, count, output):
    rng, device = np.random.default_rng(SEED), Device.choose(device, precision)
    genotypes = [SPACE.parse(DARTS_V2), *(SPACE.sample(rng) for _ in range(count))]
    data = load(find((rng.integers(256, size=(5000, 32, 32, 3), dtype="u1"), np.arange(5000) % 10)))
    loader, kind, speeds = BatchLoader(data, device), device.place.type, {}
    build_peer = nni_network if peer == "nni" else plain_network
    for size in sizes:
        speeds |= measure(size, LOADS[kind][size], loader, genotypes, build_peer)
    where = f"{torch.cuda.get_device_name(device.place)}, {device}" if kind == "cuda" else device
    print(f"Images a second on {where}, beside {peer}; geometric means")
    print(f"{'':24} {'peer':>7} {'tuned':>7} {'hesm':>7}  ratio (range), and to the tuned peer")
    for workload, each in speeds.items():
        found = ratios(each)
        print(
            f"{workload:24}",
            *(f"{geometric_mean(x):7.0f}" for x in each.values()),
            f" {geometric_mean(found):.2f} ({found.min():.2f} to {found.max():.2f}),",
            f"{geometric_mean(ratios(each, 'tuned peer')):.2f}",
        )
    if output:
        output.write_text(json.dumps({"device": str(where), "peer": peer, "speeds": speeds}))
    sys.exit(not all(list(checks(speeds, sizes, kind))))


if __name__ == "__main__":
    main()
