"""Whether a search in the DARTS space beats random cells, when all are retrained alike.

Each network is trained from scratch at the size that the searches chose, for the same steps, and
scored on the test split. Finished searches are kept in --out.
"""

import statistics
import sys
from functools import partial
from itertools import count, islice
from pathlib import Path

import click
import numpy as np
import torch
from common import DARTS_V2, pick, spread, verdict
from joblib import Parallel, delayed
from peers import ResNet

from hesm.cells import Stack
from hesm.cells.nn import Parts
from hesm.data import find, load
from hesm.nn import Recipe
from hesm.training import BatchLoader, Device, Effort, evaluate, recalibrate, train
from hesm_darts.space import DartsSpace

SPACE = DartsSpace()
SEARCH_SEEDS, TRAINING_SEEDS, RANDOM_SEED = (200, 201, 202), (300, 301), 400
RANDOM_CELLS = 8


def of_cell(cell, stack, seed=0):
    return SPACE.stack_cells(cell, stack, Parts(seed, near_identity=Recipe().near_identity))


def size_of(build):
    return sum(each.numel() for each in build().parameters())


def accuracy(build, seed, source, config, steps):
    torch.set_num_threads(1)
    data = load(find(source), (config["network"]["height"], config["network"]["width"]))
    loader, network = BatchLoader(data, Device.choose("cpu")), build(seed)
    train(network, loader, Recipe(**config["training"]), Effort(steps), seed)
    recalibrate(network, loader)
    return 100 * evaluate(network, loader, data.test).score


@click.command(help=__doc__)
@click.argument("source")
@click.option("--time", "allowed", default="5m")
@click.option("--max-params", "cap", default=150_000)
@click.option("--steps", default=1000)
@click.option("--out", type=Path, default="runs/luck")
def main(source, allowed, cap, steps, out):
    flags = [f"--data={source}", "--space=darts", f"--time={allowed}", f"--max-params={cap}"]
    searches = [pick([*flags, f"--seed={x}"], out / str(x)) for x in SEARCH_SEEDS]
    run, _ = searches[0]
    size, data = run.config["network"], run.start["data"]
    shape = len(data["classes"]), data["shape"][2], size["stem_stride"]
    stack, rng = Stack(size["cells"], size["channels"], *shape), np.random.default_rng(RANDOM_SEED)

    winners = [partial(of_cell, SPACE.parse(text), stack) for _, text in searches]
    drawn = (partial(of_cell, SPACE.sample(rng), stack) for _ in count())
    usual = statistics.fmean(map(size_of, winners))
    resnets = [partial(ResNet, width, stack) for width in range(4, 100)]
    entrants = {
        "winners": winners,
        "random cells": list(islice((x for x in drawn if size_of(x) <= cap), RANDOM_CELLS)),
        "DARTS_V2": [partial(of_cell, SPACE.parse(DARTS_V2), stack)],
        "ResNet": [min(resnets, key=lambda each: abs(size_of(each) - usual))],
    }
    jobs = [
        (name, build, seed)
        for name, builds in entrants.items()
        for build in builds
        for seed in TRAINING_SEEDS[: 1 if name == "random cells" else None]
    ]
    scores = Parallel(-1)(delayed(accuracy)(*x[1:], source, run.config, steps) for x in jobs)
    found = {
        name: [x for job, x in zip(jobs, scores, strict=True) if job[0] == name]
        for name in entrants
    }
    print(stack)
    for name, each in found.items():
        params = statistics.fmean(map(size_of, entrants[name]))
        print(f"{name:14}{spread(each)}%, {params:,.0f} parameters:", *(f"{x:.2f}" for x in each))
    lead = statistics.fmean(found["winners"]) - statistics.fmean(found["random cells"])
    lead /= statistics.stdev(found["random cells"])
    cells = [SPACE.parse(text).normal.edges for _, text in searches]
    skips = [sum(x.operation == "skip_connect" for x in edges) for edges in cells]
    results = [
        verdict(f"the winners lead by {lead:.2f} standard deviations", lead >= 1),
        verdict(f"their normal cells have {skips} skip connections in 8 edges", max(skips) < 4),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    import luck  # under a name by which worker processes can import it too

    luck.main()
