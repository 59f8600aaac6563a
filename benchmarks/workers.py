"""Trials a minute with two single-threaded workers, beside one, in the default image search."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from common import spread, verdict

from hesm.core.journal import read_journal, select

TARGET = 1.8
UNTIMED = 2  # trials, while workers start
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


def trials_a_minute(source, workers, trials, seed):
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--data={source}", f"--workers={workers}", f"--trials={trials}", f"--seed={seed}"]
        flags += [f"--set={key}={value}" for key, value in ONLY_CANDIDATES.items()]
        subprocess.run(
            [sys.executable, "-m", "hesm", "run", *flags, "--no-tracking", f"--out={out}"],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            check=True,
        )
        done = select(read_journal(Path(out, "journal.jsonl")), "measurement")[UNTIMED - 1 : trials]
    return 60 * (len(done) - 1) / (done[-1]["elapsed"] - done[0]["elapsed"])


@click.command(help=__doc__)
@click.argument("source")
@click.option("--trials", default=26)
def main(source, trials):
    pairs = [[trials_a_minute(source, x, trials, seed) for x in (1, 2)] for seed in (11, 12, 13)]
    one, two = zip(*pairs, strict=True)
    ratios = [second / first for first, second in pairs]
    claim = f"{spread(two, 1)} trials a minute against {spread(one, 1)}: {spread(ratios)}×"
    sys.exit(not verdict(claim, statistics.fmean(ratios) >= TARGET))


if __name__ == "__main__":
    main()
