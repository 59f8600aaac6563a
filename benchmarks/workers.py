"""Trials a minute with two single-threaded workers, beside one, on the same random architectures.

It also says how much longer a trial takes beside another, which is the machine's doing.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from common import spread, verdict

from hesm.core.journal import read_journal, select

TARGET = 1.8
UNTIMED = 2  # trials at either end, while workers start and run dry
ONLY_CANDIDATES = {
    "network.cells": 5,
    "network.channels": 16,
    "network.stem_stride": 4,
    "plan.supernet_epochs": 0,
    "plan.candidate_epochs": 0.06,
    "plan.semifinalist_epochs": 0,
    "plan.finalists": 1,
    "plan.finalist_epochs": 0.001,
    "plan.winner_epochs": 0,
}


def timed(source, workers, trials, seed):
    """Trials a minute, and the seconds of one."""
    with tempfile.TemporaryDirectory() as out:
        flags = [
            f"--data={source}",
            "--space=darts",
            f"--workers={workers}",
            f"--trials={trials}",
            f"--seed={seed}",
        ]
        flags += [f"--set={key}={value}" for key, value in ONLY_CANDIDATES.items()] + [
            "--no-tracking"
        ]
        subprocess.run(
            [sys.executable, "-m", "hesm", "run", *flags, "--preset=random", f"--out={out}"],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            check=True,
        )
        done = select(read_journal(Path(out, "journal.jsonl")), "measurement")
    before, *done = done[UNTIMED - 1 : trials - UNTIMED]
    seconds = statistics.fmean(x["train_seconds"] + x["validate_seconds"] for x in done)
    return 60 * len(done) / (done[-1]["elapsed"] - before["elapsed"]), seconds


@click.command(help=__doc__)
@click.argument("source")
@click.option("--trials", default=22)
def main(source, trials):
    found = np.array([[timed(source, x, trials, seed) for x in (1, 2)] for seed in (11, 12, 13)])
    (one, two), (alone, beside) = found.T
    ratios = two / one
    print(f"A trial takes {spread(beside / alone)} times as long beside another")
    claim = f"{spread(two, 1)} trials a minute against {spread(one, 1)}: {spread(ratios)}×"
    sys.exit(not verdict(claim, statistics.fmean(ratios) >= TARGET))


if __name__ == "__main__":
    main()
