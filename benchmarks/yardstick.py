"""Searches the NAS-Bench-201 space on real images, and looks up the picks' published accuracy.

No search sees the table. Random search and Optuna's TPE get hesm's trainer, workers, network size
and wall time, all of it for short trainings, and pick by validation accuracy. "random-loss" picks
among the same random trainings by late training loss, as hesm does. The control is hesm on shuffled
labels. Finished runs are kept in --out, so the benchmark can be stopped and started again.
"""

import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, wait
from functools import partial
from pathlib import Path

import click
import numpy as np
import optuna
from common import pick, spread, verdict

from hesm.core.journal import select
from hesm.core.records import Trial
from hesm.data import find, load
from hesm.measurers.images.job import TrainingJob
from hesm.measurers.images.measurer import MIN_VALIDATION_IMAGES
from hesm.measurers.images.trainer import Trainer
from hesm.nn import Context, Recipe
from hesm.training import Effort, FitPlan
from hesm.workers.local import Processes
from hesm_nb201.space import Nb201Space
from hesm_nb201.table import load as load_table

TARGET = 90.5
FIRST_SEED = 120  # the stages were chosen on lower seeds
SPACE = Nb201Space()


def search(source, allowed, seed, folder):
    flags = [f"--data={source}", "--space=nb201", f"--time={allowed}", f"--seed={seed}"]
    return pick(flags, folder)


def with_hesm(source, allowed, seed, out):
    return search(source, allowed, seed, out / f"hesm-{seed}")[1]


def with_shuffled_labels(source, allowed, seed, out):
    data, arrays = load(find(source)), {}
    labels = np.random.default_rng(seed).permutation(data.labels)
    for name, at in {"train": data.train, "val": data.validation, "test": data.test}.items():
        arrays |= {f"x_{name}": data.images[at], f"y_{name}": labels[at]}
    with tempfile.TemporaryDirectory() as home:
        np.savez(file := Path(home, "shuffled.npz"), **arrays)
        return search(file, allowed, seed, out / f"shuffled-{seed}")[1]


def with_optuna(sampler, source, allowed, seed, out, merit=lambda each: each["score"]):
    kept = out / f"{sampler}-{seed}.json"
    if not kept.exists():
        ours, _ = search(source, allowed, seed, out / f"hesm-{seed}")
        kept.write_text(json.dumps(short_trainings(sampler, ours, source, seed)))
    return max(json.loads(kept.read_text()), key=merit)["cell"]


def short_trainings(sampler, ours, source, seed):
    """Of the cells that the sampler asks for, each trained as the candidates of `ours` were."""
    end, size = time.monotonic() + ours.config["time"], ours.config["network"]
    steps = int(select(ours.events, "measurement")[0]["metrics"]["steps"])
    data, recipe, requested = load(find(source)), Recipe(), SPACE.NetworkOptions(**size)
    context = SPACE.proxy(Context(len(data.classes), data.shape, recipe, requested, requested))
    sample = max(steps * recipe.batch_size / 2, MIN_VALIDATION_IMAGES)
    job = TrainingJob(context, data, FitPlan(Effort(steps), seed, validation_images=sample))
    study = optuna.create_study(
        direction="maximize", sampler=getattr(optuna.samplers, sampler)(seed=seed)
    )
    pool = Processes(Trainer(SPACE, "auto"), ours.config["workers"], [])
    futures, waiting = {}, {}
    while time.monotonic() < end:
        trial = study.ask()
        cell = tuple(trial.suggest_categorical(str(edge), range(5)) for edge in range(6))
        if cell not in futures:  # a repeat is free
            futures[cell] = pool.submit(Trial(trial.number, 0, cell, 0, None), job)
        waiting[trial.number] = futures[cell]
        if len(busy := {x for x in waiting.values() if not x.done()}) == pool.width:
            wait(busy, return_when=FIRST_COMPLETED)
        for number in [number for number, future in waiting.items() if future.done()]:
            study.tell(number, waiting.pop(number).result().score)
    outcomes = {cell: future.result() for cell, future in futures.items() if future.done()}
    pool.close()
    return [
        {"cell": SPACE.format(cell), "score": each.score, "loss": each.metrics["train_loss"]}
        for cell, each in outcomes.items()
    ]


ENTRANTS = {
    "hesm": with_hesm,
    "random": partial(with_optuna, "RandomSampler"),
    "random-loss": partial(with_optuna, "RandomSampler", merit=lambda each: -each["loss"]),
    "optuna": partial(with_optuna, "TPESampler"),
    "shuffled": with_shuffled_labels,
}


@click.command(help=__doc__)
@click.argument("source")
@click.option("--time", "allowed", default="10m")
@click.option("--seeds", default=5)
@click.option("--entrant", "rivals", multiple=True, default=list(ENTRANTS))
@click.option("--out", type=Path, default="runs/yardstick")
def main(source, allowed, seeds, rivals, out):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    truth, found = load_table("cifar10").truth, {name: [] for name in ("hesm", *rivals)}
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        for name, each in found.items():
            each.append(100 * truth[SPACE.parse(ENTRANTS[name](source, allowed, seed, out))])
            print(f"{name}, seed {seed}: {each[-1]:.2f}", flush=True)
    for name, each in found.items():
        print(f"{name:12} {spread(each)}")
    means = {name: statistics.fmean(each) for name, each in found.items()}
    ours = means.pop("hesm")
    results = [verdict(f"hesm averages {TARGET}", ours >= TARGET)]
    results += [verdict(f"hesm beats {name}", ours > mean) for name, mean in means.items()]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
