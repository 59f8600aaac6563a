"""How well each cheap score ranks NAS-Bench-201's cells, and what it costs.

Kendall's τ is against the published CIFAR-10 accuracy after 200 epochs: on random cells, and on
cells from the best tenth. Seconds are those of one thread for one cell.
"""

import json
import time
from functools import cache, partial
from pathlib import Path

import click
import numpy as np
import torch
from common import cell_task
from joblib import Parallel, delayed
from scipy.stats import bootstrap, kendalltau

from hesm.data import find, load
from hesm.nn import Recipe
from hesm.training import BatchLoader, Device, Effort, evaluate, recalibrate, train
from hesm_nb201.space import Nb201Space
from hesm_nb201.table import load as load_table
from hesm_supernet.supernet import SinglePath

SUPERNET_STEPS = 2000
VALIDATION_IMAGES = 2000


@cache
def loader_of(source, side):
    return BatchLoader(load(find(source), (side, side)), Device.choose("cpu"))


def task_of(source, cells=3, side=32, stride=2, near_identity=True):
    loader, recipe = loader_of(source, side), Recipe(near_identity=near_identity)
    return cell_task(Nb201Space(), loader, recipe, cells=cells, channels=16, stem_stride=stride)


def trained(task, cell, steps, supernet=None):
    network, scores = task.network(cell, task.parts(0)), {}
    if supernet:
        network.load_state_dict(supernet.inherit(cell))
    if steps:
        curve = []
        late = train(network, task.loader, task.recipe, Effort(steps), 0, curve.append).loss
        scores = {"summed loss": -sum(each.loss for each in curve), "late loss": -late}
    recalibrate(network, task.loader)
    images = np.random.default_rng(0).permutation(task.loader.data.validation)
    found = evaluate(network, task.loader, images[:VALIDATION_IMAGES])
    if supernet:
        supernet.write_back(cell, network.state_dict())
    return scores | {"accuracy": found.score, "validation loss": -found.loss}


def from_scratch(steps, **size):
    return lambda source: partial(trained, task_of(source, **size), steps=steps)


def inherited(steps, write_back=0.0):
    def prepare(source):
        task, supernet = task_of(source), SinglePath(write_back=write_back)
        supernet.pretrain(task, Effort(SUPERNET_STEPS), 0)
        return partial(trained, task, steps=steps, supernet=supernet)

    return prepare


def untrained(score):
    def prepare(source):
        task = task_of(source)
        images, _ = next(task.loader.training(task.recipe, 0))
        return lambda cell: {"": score(task.network(cell, task.parts(0)), images)}

    return prepare


def parameters(network, images):
    return sum(each.numel() for each in network.parameters())


def synaptic_flow(network, images):
    """After Tanaka et al., NeurIPS 2020."""
    weights = list(network.double().eval().parameters())
    for each in weights:
        each.detach().abs_()
    network(torch.ones_like(images[:1]).double()).sum().backward()
    return sum((x * x.grad).sum().item() for x in weights if x.grad is not None)


def activation_spread(network, images):
    """After Mellor et al., ICML 2021: how unlike the images' patterns of signs are."""
    agreements = torch.eye(len(images), dtype=torch.float64)

    def count(layer, inputs, output):
        signs = output.flatten(1).sign()
        agreements.add_((signs @ signs.T + signs.shape[1]) / 2)

    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.register_forward_hook(count)
    with torch.no_grad():
        network(images)
    return agreements.logdet().item()


LEVELS = {
    "the default at ten minutes": from_scratch(156, cells=6, near_identity=False),
    "the same, near the identity": from_scratch(156, cells=6),
    "scratch, 300 steps": from_scratch(300),
    "scratch, 100 steps, 32 px": from_scratch(100, stride=1),
    "scratch, 100 steps, 9 cells": from_scratch(100, cells=9),
    "scratch, 100 steps, 9 cells, 8 px by stride": from_scratch(100, cells=9, stride=4),
    "inherited, 100 steps": inherited(100),
    "inherited, 100 steps, write-back": inherited(100, write_back=1.0),
    "scratch, 100 steps": from_scratch(100),
    "scratch, 100 steps, 8 px": from_scratch(100, side=16),
    "inherited, 30 steps": inherited(30),
    "inherited": inherited(0),
    "scratch, 30 steps": from_scratch(30),
    "parameters": untrained(parameters),
    "synaptic flow": untrained(synaptic_flow),
    "activation spread": untrained(activation_spread),
}


def run_level(name, source, cells):
    torch.set_num_threads(1)
    task_of(source), task_of(source, side=16)
    started = time.process_time()
    score = LEVELS[name](source)
    prepared = time.process_time()
    scores = [score(cell) for cell in cells]
    return {
        "preparation": prepared - started,
        "seconds": (time.process_time() - prepared) / len(cells),
        "scores": {key: [each[key] for each in scores] for key in scores[0]},
    }


def tau(scores, truth):
    def statistic(*columns):
        return kendalltau(*columns).statistic

    error = bootstrap((scores, truth), statistic, n_resamples=200, paired=True, rng=0)
    return f"{statistic(scores, truth):5.2f} ± {error.standard_error:.2f}"


@click.command(help=__doc__)
@click.argument("source")
@click.option("--cells", "count", default=36, help="Of each kind.")
@click.option("--output", type=Path, help="A JSON file for all the scores.")
@click.option("--level", "names", multiple=True, default=list(LEVELS))
def main(source, count, output, names):
    truth, rng = load_table("cifar10").truth, np.random.default_rng(0)
    ranked = sorted(truth, key=truth.get, reverse=True)
    picks = [rng.choice(len(ranked) // share, count, replace=False) for share in (1, 10)]
    cells = [ranked[at] for pair in zip(*picks, strict=True) for at in pair]  # taking turns
    answers = [truth[cell] for cell in cells]
    task_of(source), task_of(source, side=16)
    results = Parallel(-1)(delayed(run_level)(name, source, cells) for name in names)
    if output:
        levels = dict(zip(names, results, strict=True))
        output.write_text(json.dumps({"cells": cells, "truth": answers, "levels": levels}))
    print(f"{'':60} {'τ, all':>12} {'τ, top tenth':>12} {'seconds':>8} {'once':>5}")
    for name, result in zip(names, results, strict=True):
        for key, scores in result["scores"].items():
            taus = (tau(scores[kind::2], answers[kind::2]) for kind in (0, 1))
            print(f"{name + ': ' + key:60}", *taus, end=" ")
            print(f"{result['seconds']:8.2f} {result['preparation']:5.0f}")


if __name__ == "__main__":
    import levels  # under a name by which worker processes can import it too

    levels.main()
