"""The paper's three evaluators on real images, and Eq. 6's estimate beside the saving seen.

It is the paper's preset, scaled down to minutes. Finished runs are kept in --out.
"""

from pathlib import Path

import click
from common import spread

import hesm
from hesm.views.comparison.formats import as_text

SEEDS = (500, 501, 502)
EVALUATORS = ("precise", "hierarchical", "surrogate")
SCALED_DOWN = {
    "generations": 4,
    "evaluator.initial": 8,
    "evaluator.candidates": 10,
    "network.cells": 3,
    "network.stem_stride": 2,
    "plan.supernet_epochs": 0.3,
    "plan.candidate_epochs": 0.08,
    "plan.finalists": 1,
    "plan.finalist_epochs": 0.6,
}


def run(source, evaluator, seed, out):
    if out.exists():
        return hesm.resume(out)
    options = SCALED_DOWN | ({"evaluator.measure": 2} if evaluator == "hierarchical" else {})
    arguments = {"evaluator": evaluator, "seed": seed, "options": options, "out": out}
    return hesm.search(source, preset="paper", tracking=False, progress=False, **arguments)


@click.command(help=__doc__)
@click.argument("source")
@click.option("--out", type=Path, default="runs/evaluators")
def main(source, out):
    results = {name: [] for name in EVALUATORS}
    for seed in SEEDS:
        for name in EVALUATORS:
            results[name].append(run(source, name, seed, out / f"{name}-{seed}"))
    print(as_text(hesm.compare(x.folder for each in results.values() for x in each)))
    for name in EVALUATORS[1:]:
        seen = [
            a.seconds - b.seconds for a, b in zip(results["precise"], results[name], strict=True)
        ]
        estimated = [each.savings.saved_seconds for each in results[name]]
        print(f"{name} saves {spread(seen, 0)} s; Eq. 6 estimates {spread(estimated, 0)} s")


if __name__ == "__main__":
    main()
