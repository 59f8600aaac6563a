"""How well short trainings order the networks of `convnet`, with fresh and with inherited weights.

The truth is each network's validation accuracy after it has trained for --seconds. An heir starts
from every weight that it has in common with the first candidate, trained for a finalist's time.
"""

import math
from pathlib import Path

import click
import numpy as np
from scipy.stats import spearmanr
from torch import nn

from hesm.core import derive_rng
from hesm.data import expected_counts, find, load
from hesm.nn import Brief, Context, NetworkOptions, Recipe
from hesm.nn.building import build_network
from hesm.training import Assignment, BatchLoader, Device, Effort, FitPlan, Task, fit
from hesm_convnet.geometry import geometry
from hesm_convnet.measuring import measure_candidate, measure_leader
from hesm_convnet.network import whitening_weights
from hesm_convnet.space import CLEAR_LEAD, ConvnetSpace

PARENT_SHARE = 0.1  # of the winner's time


def layers_by_place(network, convnet, image):
    """The dense convolutions and the batch norms, by their stage and their number in it."""
    stages = geometry(convnet, image).stages
    places = [(stage, at) for stage, each in enumerate(stages) for at in range(len(each))]
    mixing = [x for x in network.modules() if isinstance(x, nn.Conv2d) and x.groups == 1][1:]
    norms = [x for x in network.modules() if isinstance(x, nn.BatchNorm2d)]
    layers = zip(places, mixing, norms, strict=True)
    return {place: (x.weight, norm.bias) for place, x, norm in layers} | {
        "head": tuple(network[-1].parameters())
    }


def inherit(heir, parent):
    for place in heir.keys() & parent.keys():
        for own, theirs in zip(heir[place], parent[place], strict=True):
            if own.shape[2:] == theirs.shape[2:]:
                common = tuple(map(slice, np.minimum(own.shape, theirs.shape)))
                own.data[common] = theirs.data[common]


class Bench:
    def __init__(self, source, seconds):
        catalogue, self.device, self.seconds = find(source), Device.choose(), seconds
        context = Context(
            len(catalogue.classes), catalogue.native_shape, Recipe(), NetworkOptions()
        )
        total, counts = seconds / ConvnetSpace.stages[-1].share, expected_counts(catalogue)
        brief = Brief(context, counts, total, True, {}, self.device, None, print)
        self.space = ConvnetSpace().adapt(brief)
        context = self.space.default_size(context)
        self.loader = BatchLoader(load(catalogue, context.image[:2]), self.device)
        recipe = self.space.choose_recipe(lambda spec: self.loader.at(spec.input), context)
        self.context = Context(**vars(context) | {"recipe": recipe})

    def task(self, convnet):
        spec = self.space.network(convnet, self.context)
        return Task(self.space, self.context, self.loader.at(spec.input), spec.recipe), spec

    def trained(self, convnet, share):
        assignment = Assignment(convnet, 0, share * self.seconds, by_clock=True)
        return measure_leader(self.task(convnet)[0], assignment)

    def layers(self, convnet, weights):
        network = build_network(self.task(convnet)[1], self.context.classes)
        network.load_state_dict(weights, strict=False)
        return network, layers_by_place(network, convnet, self.context.image)

    def short_losses(self, convnet, parent, seed):
        """Fresh and inheriting, each as it is and as a forecast."""
        task, spec = self.task(convnet)
        fresh = measure_candidate(task, Assignment(convnet, seed, math.inf)).metrics
        network, heir = self.layers(convnet, whitening_weights(convnet, task.loader))
        inherit(heir, parent)
        plan = FitPlan(Effort(fresh["steps"]), seed, network.state_dict(), validation_images=100)
        losses = fresh["train_loss"], fit(task, spec, plan).metrics["train_loss"]
        return [x * y for x in losses for y in (1, fresh["ranking_loss"] / fresh["train_loss"])]


@click.command(help=__doc__)
@click.argument("source", type=Path)
@click.option("--seconds", default=25.0)
@click.option("--networks", "count", default=16)
@click.option("--seed", default=0)
def main(source, seconds, count, seed):
    bench, rng = Bench(source, seconds), derive_rng(seed, "networks")
    start = bench.space.start
    _, parent = bench.layers(start, bench.trained(start, PARENT_SHARE).weights)
    scores, losses = [], []
    for convnet in [start, *(bench.space.sample(rng) for _ in range(count - 1))]:
        scores.append(bench.trained(convnet, 1).score)
        losses.append(bench.short_losses(convnet, parent, seed))
        print(f"{scores[-1]:.1%} {np.round(losses[-1], 3)} {convnet}", flush=True)
    print(f"The first candidate has {scores[0]:.1%}, and the best {max(scores):.1%}.")
    names = "fresh loss", "fresh forecast", "inherited loss", "inherited forecast"
    for name, values in zip(names, np.transpose(losses), strict=True):
        # The first candidate is left out, since it inherits from itself.
        correlation = -spearmanr(values[1:], scores[1:]).statistic
        picked = np.argmin([CLEAR_LEAD * values[0], *values[1:]])
        print(f"{name}: Spearman {correlation:.2f}; its pick has {scores[picked]:.1%}")


if __name__ == "__main__":
    main()
