"""The surrogate beside random picks in the space `pretrained`: the best probe that each finds.

Test errors are too noisy to tell the two apart, so this repeats the search stage alone, on many
seeds. Each probe is made once, on DATA/NAME/train, and later searches are charged its seconds.
"""

import math
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, stdev

import click
from common import verdict

from hesm.core.journal import Journal
from hesm.core.loop import Method, search
from hesm.core.measurer import Measurer
from hesm.core.records import Budget
from hesm.data import expected_counts, find, load, load_at
from hesm.measurers.images.costs import CostModel
from hesm.measurers.images.limits import Limits
from hesm.nn import Brief, Context, NetworkOptions, Recipe
from hesm.training import Assignment, BatchLoader, Device, Task
from hesm_evaluators.evaluators import Hierarchical, Precise
from hesm_evolution.baselines import RandomSearch
from hesm_evolution.roulette import Roulette
from hesm_gp.surrogate import GaussianProcess
from hesm_pretrained.probing import probe
from hesm_pretrained.space import PretrainedSpace

CASES = {"5m": (290, {}), "1m, 600k": (50, {"params": 600_000})}  # the seconds of all the stages
METHODS = {"surrogate": (Roulette, Hierarchical), "random picks": (RandomSearch, Precise)}


class ChargedJournal(Journal):
    """Its clock runs only while the search proposes, and gains each probe's recorded seconds."""

    charged = 0.0

    @property
    def elapsed(self):
        return super().elapsed + self.charged


class Probes(Measurer):
    """Of one set, in the space that a run on this machine would have."""

    def __init__(self, source, seconds, limits):
        self.catalogue, self.device = find(source), Device.choose()
        classes, native = len(self.catalogue.classes), self.catalogue.native_shape
        context, counts = (
            Context(classes, native, Recipe(), NetworkOptions()),
            expected_counts(self.catalogue),
        )
        brief = Brief(context, counts, seconds, True, limits, self.device, nullcontext, print)
        self.space = PretrainedSpace().adapt(brief)
        self.context = self.space.default_size(context)
        self.data = load(self.catalogue, self.context.image[:2])
        self.limits = Limits(limits, CostModel(self.space, self.context, times_latency=False))
        self.seconds = seconds * self.space.stages[0].share
        self.outcomes, self.pass_seconds = {}, {}

    def may_fit_limits(self, architecture):
        return self.limits.may_fit(architecture)

    def outcome(self, architecture):
        if architecture not in self.outcomes:
            spec = self.space.network(architecture, self.context)
            data = load_at(self.catalogue, self.data, spec.input)
            loader = BatchLoader(data, self.device, spec.mean, spec.std)
            work = (
                Task(self.space, self.context, loader, spec.recipe),
                Assignment(architecture, 0, 0),
            )
            if architecture.body not in self.pass_seconds:
                self.pass_seconds[architecture.body] = probe(*work).train_seconds
            self.outcomes[architecture] = probe(*work)
        return self.outcomes[architecture]

    def measure(self, trial, job):
        began, body = time.monotonic(), trial.architecture.body
        outcome = self.outcome(trial.architecture)
        is_new = all(each.body != body for each in self.found)
        seconds = self.pass_seconds[body] if is_new else outcome.train_seconds
        self.journal.charged += seconds - (time.monotonic() - began)
        self.found[trial.architecture] = outcome.metrics["ranking_loss"]
        return replace(outcome, train_seconds=seconds)

    def search(self, optimizer, evaluator, seed):
        """The loss of each architecture that a search measures."""
        self.found, self.journal = {}, ChargedJournal(None)
        method = Method(self.space, optimizer, evaluator, GaussianProcess())
        search(method, self, Budget(seconds=self.seconds), seed, self.journal)
        return self.found


def best_loss(space, found):
    """Of the best network and the best convolutional one, since both may enter the final."""
    convolutional = (
        x for each, x in found.items() if not space.backbone(each.backbone).is_transformer
    )
    return math.sqrt(min(found.values()) * min(convolutional, default=0.5))


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--set", "names", multiple=True, default=["flowers", "solar", "tiles"])
@click.option("--seeds", default=10)
@click.option("--seed", "first", default=100, help="The first; the search was tuned on lower ones.")
def main(data, names, seeds, first):
    holds = []
    for case, (seconds, limits) in CASES.items():
        ratios = []
        for name in names:
            probes = Probes(data / name / "train", seconds, limits)
            for seed in range(first, first + seeds):
                found = [probes.search(a(), b(), seed) for a, b in METHODS.values()]
                ours, random = (best_loss(probes.space, each) for each in found)
                ratios.append(ours / random)
            print(f"{case}, {name}: {geometric_mean(ratios[-seeds:]):.3f}")
        ratio, error = geometric_mean(ratios), stdev(map(math.log, ratios)) / len(ratios) ** 0.5
        claim = f"{case}: the surrogate's loss is {ratio:.3f} ± {1.96 * error:.3f} of random picks'"
        holds.append(verdict(claim, ratio + 1.96 * error < 1))
    sys.exit(not all(holds))


if __name__ == "__main__":
    main()
