"""Inherited weights beside equally short training from scratch, at a finished run's settings.

Each seed pre-trains a supernet of its own, and tries it on random architectures.
"""

import statistics
import sys
from pathlib import Path

import click
from common import spread, verdict

from hesm.config import combine
from hesm.config.layers import file_layer
from hesm.core import derive_rng
from hesm.data import find, load
from hesm.nn import Stack
from hesm.training import Device, Effort, Feed, Task, assess, recalibrate, train


def accuracy(task, architecture, weights, steps, seed):
    network = task.network(architecture, task.parts(seed))
    if weights:
        network.load_state_dict(weights)
    train(network, task.feed, task.recipe, Effort(steps), seed)
    recalibrate(network, task.feed)
    return 100 * assess(network, task.feed, task.feed.data.validation).score


@click.command(help=__doc__)
@click.argument("run", type=Path)
@click.option("--seeds", default=2)
@click.option("--architectures", default=3, help="For each seed.")
def main(run, seeds, architectures):
    config = combine(file_layer(run / "config.toml"))
    size, space = config.network, config.build("space")
    data = load(find(config.settings.data), (size.height, size.width))
    stack = Stack(
        size.cells, size.channels, len(data.classes), data.shape.colours, size.stem_stride
    )
    task = Task(space, stack, Feed(data, Device.choose()), config.training)
    pretraining, steps = (
        round(epochs * len(data.train) / task.recipe.batch_size)
        for epochs in (config.plan.supernet_epochs, config.plan.candidate_epochs)
    )
    pairs = []
    for seed in range(1, seeds + 1):
        supernet = config.build("supernet", space.supernet)
        supernet.pretrain(task, Effort(pretraining), seed)
        for number in range(architectures):
            architecture = space.sample(derive_rng(seed, "benchmark", number))
            starts = supernet.inherit(architecture), None
            pairs.append([accuracy(task, architecture, each, steps, seed) for each in starts])
    inherited, scratch = zip(*pairs, strict=True)
    gains = [first - second for first, second in pairs]
    print(f"{pretraining} steps of pre-training, then {steps} steps for each of {len(pairs)}")
    print(f"inherited {spread(inherited, 1)}%, from scratch {spread(scratch, 1)}%")
    is_clear = statistics.fmean(gains) > 2 * statistics.stdev(gains)
    sys.exit(
        not verdict(f"inheriting gains {spread(gains, 1)} points, over twice its spread", is_clear)
    )


if __name__ == "__main__":
    main()
