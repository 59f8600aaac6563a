"""Kills runs at random moments, resumes them, and compares their ends with unbroken runs'.

Each run is killed several times. Trials, training curves and the model's bytes must be the same;
a tracked run must also be one MLflow run, with each point once.
"""

import csv
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import numpy as np
from common import DARTS_V2, verdict
from joblib import Parallel, delayed

from hesm.core.journal import read_journal, select

KILLS_IN_A_RUN = 5
SIGNALS = [signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT]
SMALL = {"network.cells": 3, "network.channels": 4, "checkpoint_interval": "100ms"}
PLAN = {
    "plan.supernet_epochs": 1.5,
    "plan.candidate_epochs": 0.1,
    "plan.finalists": 2,
    "plan.finalist_epochs": 0.6,
    "plan.winner_epochs": 1.5,
}
SHARING = {"supernet.write_back": 1, "supernet.sampling": "learned", "workers": 2}


def flags(options):
    return [f"--set={key}={value}" for key, value in options.items()]


KINDS = {
    "search, tracked": ["run", "--trials=10", *flags(SMALL | PLAN)],
    "search, two workers": ["run", "--trials=10", "--no-tracking", *flags(SMALL | PLAN | SHARING)],
    "training": ["train", DARTS_V2, "--epochs=4", "--no-tracking", *flags(SMALL)],
    "table, tracked": ["run", "--table=nb201:cifar10", "--trials=60"],
}


def start(home, arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "hesm", *arguments],
        cwd=home,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def milestones(home):
    """The journal's lines that an unbroken run has too."""
    path = Path(home, "run/journal.jsonl")
    events = read_journal(path) if path.exists() else []
    kinds = ("start", "phase", "curve", "measurement")
    return [x for x in events if x["event"] in kinds or x.get("status") == "finished"]


def ending(home):
    folder = Path(home, "run")
    with (folder / "trials.csv").open() as file:
        trials = [row | {"seconds": None} for row in csv.DictReader(file)]
    result = json.loads((folder / "result.json").read_text())
    curves = [(x["trial"], x["step"], x["loss"]) for x in select(milestones(home), "curve")]
    models = [each.read_bytes() for each in folder.glob("model.*")]
    return trials, curves, sorted(models), result["best"], result["mlflow"] and points(result)


def points(result):
    from hesm.views.mlflow.client import import_mlflow

    client = import_mlflow().MlflowClient(result["mlflow"]["tracking_uri"])
    (run,) = client.search_runs([client.get_experiment_by_name("hesm").experiment_id])
    histories = {key: client.get_metric_history(run.info.run_id, key) for key in run.data.metrics}
    return run.info.status, {key: sorted(x.step for x in each) for key, each in histories.items()}


def unbroken(kind):
    with tempfile.TemporaryDirectory() as home:
        assert start(home, [*KINDS[kind], "--out=run"]).wait() == 0
        return ending(home), len(milestones(home))


def broken(kind, expected, length, seed):
    """Whether it ended as expected, and the phase of each kill."""
    rng, phases = np.random.default_rng(seed), []
    with tempfile.TemporaryDirectory() as home:
        arguments = [*KINDS[kind], "--out=run"]
        for line in sorted(rng.choice(length, KILLS_IN_A_RUN, replace=False)):
            process, arguments = start(home, arguments), ["resume", "run"]
            while len(milestones(home)) <= line and process.poll() is None:
                time.sleep(0.02)
            time.sleep(rng.random() * 0.05)
            if process.poll() is None:
                process.send_signal(rng.choice(SIGNALS))
                seen = [x.get("name") or x.get("status") for x in milestones(home)]
                phases.append([*filter(None, ["start", *seen])][-1])
            process.wait()
        return start(home, arguments).wait() == 0 and ending(home) == expected, phases


@click.command(help=__doc__)
@click.option("--kills", default=100)
def main(kills):
    parallel, kinds = Parallel(-1, prefer="threads"), list(KINDS)
    references = dict(zip(kinds, parallel(map(delayed(unbroken), kinds)), strict=True))
    phases, failures, seed = Counter(), [], 0
    while phases.total() < kills:  # a run may end before its last kill
        seeds = range(seed, seed + -(-(kills - phases.total()) // KILLS_IN_A_RUN))
        jobs = [(kinds[x % len(kinds)], x) for x in seeds]
        results = parallel(delayed(broken)(kind, *references[kind], x) for kind, x in jobs)
        for job, (is_same, seen) in zip(jobs, results, strict=True):
            phases.update(seen)
            failures += [job] * (not is_same)
        seed = seeds.stop
    print("Kills by phase:", dict(phases), "\nRuns that ended otherwise:", failures)
    claim = f"{seed} runs, killed {phases.total()} times in all, end as unbroken ones"
    sys.exit(not verdict(claim, not failures))


if __name__ == "__main__":
    main()
