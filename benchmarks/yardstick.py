"""Searches the NAS-Bench-201 space on real images, and looks up the picks' published accuracy.

No search sees the table. Random search and Optuna's TPE get hesm's trainer, workers, network size
and wall time, all of it for short trainings. The control is hesm on shuffled labels. Finished runs
are kept in --out, so the benchmark can be stopped and started again.
"""

import json
import statistics
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

import click
import numpy as np
from common import pick, spread, verdict

from hesm.core.journal import select
from hesm.core.records import Trial
from hesm.data import find, load
from hesm.images.trainer import Brief, Trainer
from hesm.nn import Stack
from hesm.tracking.stored import StoredRun
from hesm.training import Device, Effort, Feed, Recipe, Task
from hesm.workers.local import Processes
from hesm_nb201.space import Nb201Space
from hesm_nb201.table import load as load_table

TARGET = 90.5
FIRST_SEED = 120  # the stages were chosen on lower seeds
SPACE = Nb201Space()


def with_hesm(source, allowed, seed, out):
    return pick([f"--data={source}", "--space=nb201", f"--time={allowed}", f"--seed={seed}"], out)[
        1
    ]


def with_shuffled_labels(source, allowed, seed, out):
    data, arrays = load(find(source)), {}
    labels = np.random.default_rng(seed).permutation(data.labels)
    for name, at in {"train": data.train, "val": data.validation, "test": data.test}.items():
        arrays |= {f"x_{name}": data.images[at], f"y_{name}": labels[at]}
    with tempfile.TemporaryDirectory() as home:
        np.savez(file := Path(home, "shuffled.npz"), **arrays)
        return with_hesm(file, allowed, seed, out)


def with_optuna(sampler, source, allowed, seed, out):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ours = StoredRun.open(out.with_name(f"hesm-{seed}"))
    end, size = time.monotonic() + ours.config["time"], ours.config["network"]
    steps = select(ours.events, "measurement")[0]["metrics"]["steps"]
    stack = Stack(size["search_cells"], size["search_channels"], 10, 3, size["search_stem_stride"])
    task = Task(SPACE, stack, Feed(load(find(source)), Device.choose()), Recipe())
    brief = Brief(stack, Effort(steps), seed, {}, sample=steps * task.recipe.batch_size / 2)
    study = optuna.create_study(
        direction="maximize", sampler=getattr(optuna.samplers, sampler)(seed=seed)
    )
    pool, futures, flying = (
        Processes(Trainer(task, "auto"), ours.config["workers"], []),
        {},
        deque(),
    )
    while time.monotonic() < end:
        trial = study.ask()
        cell = tuple(trial.suggest_categorical(str(edge), range(5)) for edge in range(6))
        if cell not in futures:  # a repeat is free
            futures[cell] = pool.submit(Trial(trial.number, 0, cell, 0, None), brief)
        flying.append((trial, futures[cell]))
        if len(flying) == pool.width:
            trial, future = flying.popleft()
            study.tell(trial, future.result().score)
    pool.close()
    return SPACE.format(tuple(study.best_params[str(edge)] for edge in range(6)))


ENTRANTS = {
    "hesm": with_hesm,
    "random": partial(with_optuna, "RandomSampler"),
    "optuna": partial(with_optuna, "TPESampler"),
    "shuffled": with_shuffled_labels,
}


@click.command(help=__doc__)
@click.argument("source")
@click.option("--time", "allowed", default="10m")
@click.option("--seeds", default=5)
@click.option("--entrant", "names", multiple=True, default=list(ENTRANTS))
@click.option("--out", type=Path, default="runs/yardstick")
def main(source, allowed, seeds, names, out):
    truth, found = load_table("cifar10").truth, {name: [] for name in names}
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        for name in names:
            kept = out / f"{name}-{seed}.json"
            if not kept.exists():
                kept.write_text(
                    json.dumps(ENTRANTS[name](source, allowed, seed, kept.with_suffix("")))
                )
            found[name].append(100 * truth[SPACE.parse(json.loads(kept.read_text()))])
            print(f"{name}, seed {seed}: {found[name][-1]:.2f}", flush=True)
    means = {name: statistics.fmean(each) for name, each in found.items()}
    for name, each in found.items():
        print(f"{name:10} {spread(each)}")
    results = [verdict(f"hesm averages {TARGET}", means["hesm"] >= TARGET)]
    results += [verdict(f"hesm beats {x}", means["hesm"] > means[x]) for x in names if x != "hesm"]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
