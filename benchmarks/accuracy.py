"""The fast path beside the plain fp32 one: validation accuracy after equal steps."""

import statistics
import sys

import click
from common import DARTS_V2, cell_task, spread, verdict
from peers import Plain

from hesm.data import find, load
from hesm.nn import Recipe
from hesm.training import BatchLoader, Device, Effort, evaluate, recalibrate, train
from hesm_darts.space import DartsSpace

SEEDS = (101, 102, 103)
# With pooling, 5×5 and 24 channels, so that every fast path takes part.
GENOTYPE = DARTS_V2.replace("'sep_conv_3x3', 1", "'sep_conv_5x5', 1", 1).replace("max", "avg", 2)


def accuracy(data, steps, seed, is_plain):
    loader = BatchLoader(data, Device.choose(precision="fp32" if is_plain else "auto"))
    task = cell_task(DartsSpace(), loader, Recipe(), cells=3, channels=24, stem_stride=2)
    network = task.network(task.space.parse(GENOTYPE), task.parts(seed))
    network = Plain(network) if is_plain else network
    train(network, loader, task.recipe, Effort(steps), seed)
    recalibrate(network, loader)
    return 100 * evaluate(network, loader, data.validation, exact=True).score


@click.command(help=__doc__)
@click.argument("source")
@click.option("--steps", default=300)
def main(source, steps):
    data = load(find(source))
    fast, plain = ([accuracy(data, steps, x, is_plain) for x in SEEDS] for is_plain in (0, 1))
    gap = statistics.fmean(fast) - statistics.fmean(plain)
    claim = f"fast {spread(fast)}% is within a point of plain {spread(plain)}%"
    sys.exit(not verdict(claim, abs(gap) <= 1))


if __name__ == "__main__":
    main()
