"""hesm's training step beside the same network in a plain fp32 PyTorch loop.

hesm's time includes batching, augmentation and its default update rule. The plain loop is handed
a ready batch, and uses SGD.
"""

import statistics
import sys

import click
import numpy as np
import torch
from common import DARTS_V2, spread, verdict

from hesm.data import find, load
from hesm.nn import Parts, Stack
from hesm.training import Device, Effort, Feed, Recipe, train
from hesm_darts.space import DartsSpace

TARGET = 2.0
STACK, BATCH, STEPS, ROUNDS = Stack(cells=8, channels=16, classes=10), 64, 6, 3


def plain_loop(network, device):
    network.to(device.place, memory_format=torch.contiguous_format)
    optimizer = torch.optim.SGD(network.parameters(), 0.025, momentum=0.9, weight_decay=3e-4)
    images = torch.randn(BATCH, 3, 32, 32, device=device.place)
    labels = torch.randint(10, (BATCH,), device=device.place)

    def run(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()

    return run


def hesm_loop(network, feed):
    return lambda steps: train(network, feed, Recipe(batch_size=BATCH), Effort(steps), seed=0)


def images_per_second(loops, device):
    """Each loop's median speed, over rounds in which they take turns."""
    speeds = [[] for _ in loops]
    for loop in loops:
        loop(2)
    for _ in range(ROUNDS):
        for loop, seen in zip(loops, speeds, strict=True):
            started = device.clock()
            loop(STEPS)
            seen.append(STEPS * BATCH / (device.clock() - started))
    return map(statistics.median, speeds)


@click.command(help=__doc__)
@click.option("--device", default="auto")
@click.option("--random", "count", default=4, help="Random genotypes beside DARTS_V2.")
def main(device, count):
    rng, space = np.random.default_rng(2027), DartsSpace()
    genotypes = {"DARTS_V2": space.parse(DARTS_V2)}
    genotypes |= {f"random {number}": space.sample(rng) for number in range(count)}
    data = load(find((rng.integers(256, size=(2000, 32, 32, 3), dtype="u1"), np.arange(2000) % 10)))
    auto, fp32 = Device.choose(device), Device.choose(device, "fp32")
    print(
        f"Images/s on {auto}\n"
        f"{'':10} {'plain':>7} {'hesm':>7} {'ratio':>6} {'fp32':>7} {'ratio':>6}"
    )
    ratios = []
    for name, genotype in genotypes.items():
        networks = [space.network(genotype, STACK, Parts(0, auto.place)) for _ in range(3)]
        loops = [plain_loop(networks[0], auto)]
        loops += map(hesm_loop, networks[1:], (Feed(data, auto), Feed(data, fp32)))
        plain, ours, ours_fp32 = images_per_second(loops, auto)
        ratios.append(ours / plain)
        print(f"{name:10} {plain:7.0f} {ours:7.0f} {ours / plain:6.2f}", end=" ")
        print(f"{ours_fp32:7.0f} {ours_fp32 / plain:6.2f}")
    sys.exit(
        not verdict(f"every ratio is {TARGET} or more: {spread(ratios)}", min(ratios) >= TARGET)
    )


if __name__ == "__main__":
    main()
